// What a machine of a cluster that kubeadm made is like. Nothing here changes it.
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import { z } from 'zod';
import { OverkubeError } from '../../core/errors.js';
import { parseJson } from '../../core/json.js';
import type { Host } from '../access/host.js';
import { script } from '../access/script.js';
import { type ControllerNode, renderControllerConfig } from '../files/kubeadm.js';

const COMPONENTS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;
export type Component = (typeof COMPONENTS)[number];

/** By name without the dashes. A flag may be repeated. */
export type Flags = Map<string, string[]>;

export interface StaticPod {
  image: string;
  flags: Flags;
  /** From the place in the container to that on the host. */
  mounts: Map<string, string | undefined>;
  variables: string[];
  sidecars: string[];
}

export type StaticPods = Partial<Record<Component, StaticPod>>;
type Settings = Record<string, unknown>;

export interface HostSurvey {
  kubelet: { flags: Flags; config: Settings };
  /** Absent where systemd runs none. */
  containerd: { flags: Flags; config: Settings; defaults: Settings } | undefined;
  /** What Kubespray has every container start from, and what containerd would. */
  baseSpec?: { config: Settings; defaults: Settings } | undefined;
  /** Where its kubelet finds the API. */
  apiUrl: string;
  /** The fingerprint of the cluster's authority. */
  authority: string;
  /** Where /etc/kubernetes/pki leads. */
  keyFolder: string;
  hasSwap: boolean;
  /** The names of files. */
  podNetworks: string[];
  /** The rest is empty on a worker. */
  controlPlane: StaticPods;
  /** An etcd that systemd runs, with its variables as flags. */
  etcdService?: { version: string; flags: Flags; hasV2Keys: boolean } | undefined;
  schedulerConfig?: Settings | undefined;
  flannel?: Flags | undefined;
  /** Those that came by DHCP. */
  leasedAddresses: string[];
  keys: string[];
  certificateNames: string[];
  /** Absent unless this controller's member is healthy. */
  etcdMembers: { name: string; peerURLs: string[] }[] | undefined;
}

const named = z.object({ name: z.string() });
const words = z.array(z.string()).default([]);
const containerSchema = named.extend({
  image: z.string(),
  command: words,
  args: words,
  env: z.array(named).default([]),
  volumeMounts: z.array(named.extend({ mountPath: z.string() })).default([]),
});
const podSchema = z.object({
  spec: z.object({
    containers: z.tuple([containerSchema], containerSchema),
    volumes: z.array(named.extend({ hostPath: z.object({ path: z.string() }).optional() })).default([]),
  }),
});
const membersSchema = z.object({ members: z.array(z.object({ name: z.string().default(''), peerURLs: words })) });
const settingsSchema = z.record(z.string(), z.unknown());

/** `command` starts with the program. A flag's value follows an equals sign, or is the next word. */
export function flagsOf(command: string[]): Flags {
  const flags: Flags = new Map();
  for (const [place, word] of command.entries()) {
    const [, name, value] = /^--?([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    const next = command[place + 1]?.startsWith('-') ? undefined : command[place + 1];
    if (name) flags.set(name, [...(flags.get(name) ?? []), value ?? next ?? 'true']);
  }
  return flags;
}

/** etcd reads ETCD_DATA_DIR as it does --data-dir. */
function etcdFlagsOf(variables: string[], command: string[]): Flags {
  const flagName = (_: string, name: string): string => `--${name.toLowerCase().replaceAll('_', '-')}=`;
  return flagsOf([...command, ...variables.map((variable) => variable.replace(/^ETCD_(\w+)=/, flagName))]);
}

function staticPodOf(manifest: string): StaticPod {
  const { containers, volumes } = podSchema.parse(parseYaml(manifest)).spec;
  const [{ image, command, args, env, volumeMounts }, ...sidecars] = containers;
  const onHost = (volume: string): string | undefined => volumes.find(({ name }) => name === volume)?.hostPath?.path;
  return {
    image,
    flags: flagsOf([...command, ...args]),
    mounts: new Map(volumeMounts.map(({ name, mountPath }) => [mountPath, onHost(name)])),
    variables: env.map(({ name }) => name),
    sidecars: sidecars.map(({ name }) => name),
  };
}

/** A parser's own message may quote a secret, so only the part is named. */
function partsOf(host: Host, output: string): <T>(name: string, read: (text: string) => T) => T | undefined {
  const texts = new Map(
    output.split('\n').map((line): [unknown, string | undefined] => [line.split(' ')[0], line.split(' ')[1]]),
  );
  return (name, read) => {
    const text = texts.get(name);
    try {
      return text ? read(Buffer.from(text, 'base64').toString()) : undefined;
    } catch {
      throw new OverkubeError('refused', `${host.name}: its ${name} is not as kubeadm or containerd write it.`);
    }
  };
}

const linesOf = (text: string): string[] => text.split('\n').filter(Boolean);

function staticPodsIn(part: ReturnType<typeof partsOf>): StaticPods {
  return Object.fromEntries(COMPONENTS.map((name) => [name, part(name, staticPodOf)]).filter(([, pod]) => pod));
}

/** Undefined where no kubelet runs. */
export async function surveyHost(host: Host): Promise<HostSurvey | undefined> {
  const part = partsOf(host, await host.read('look at the node', script('adopt/survey')));
  const [kubelet, containerd, flannel] = ['kubelet', 'containerd', 'flannel'].map((name) =>
    part(`${name}Command`, linesOf),
  );
  const lines = (name: string): string[] => part(name, linesOf) ?? [];
  if (!kubelet) return undefined;
  const settings = (name: string): Settings | undefined => part(name, (text) => settingsSchema.parse(parseYaml(text)));
  const [baseSpec, [etcdVersion]] = [settings('baseSpec'), lines('etcdVersion')];
  return {
    kubelet: { flags: flagsOf(kubelet), config: settings('kubeletConfig') ?? {} },
    containerd: containerd && {
      flags: flagsOf(containerd),
      config: part('containerdConfig', parseToml) ?? {},
      defaults: part('containerdDefaults', parseToml) ?? {},
    },
    baseSpec: baseSpec && { config: baseSpec, defaults: settings('baseSpecDefaults') ?? {} },
    apiUrl: lines('apiUrl')[0] ?? '',
    authority: lines('authority')[0] ?? '',
    keyFolder: lines('keyFolder')[0] ?? '',
    hasSwap: lines('swap').length > 0,
    podNetworks: lines('podNetworks'),
    controlPlane: staticPodsIn(part),
    etcdService: etcdVersion
      ? {
          version: etcdVersion,
          flags: etcdFlagsOf(lines('etcdSettings'), lines('etcdCommand')),
          hasV2Keys: lines('etcdV2Keys').length > 0,
        }
      : undefined,
    schedulerConfig: settings('schedulerConfig'),
    flannel: flannel && flagsOf(flannel),
    leasedAddresses: lines('leasedAddresses'),
    keys: lines('keys'),
    certificateNames:
      lines('certificateNames')
        .join()
        .match(/(?<=DNS:|IP Address:)[^,\s]+/g) ?? [],
    etcdMembers: part('etcdMembers', (text) => membersSchema.parse(parseJson(text)).members),
  };
}

/** The static pods that a controller would get from the file, as its own kubeadm renders them. */
export async function renderStaticPods(host: Host, node: ControllerNode): Promise<StaticPods> {
  const step = script('adopt/render-manifests', { config: renderControllerConfig(node) });
  return staticPodsIn(partsOf(host, await host.read("try the file's settings with kubeadm", step)));
}
