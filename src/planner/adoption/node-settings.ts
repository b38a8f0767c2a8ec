// The settings of the kubelets and of containerd that overkube's would replace.
import { isDeepStrictEqual } from 'node:util';
import { isFields } from '../../core/json.js';
import { addressIn } from '../../model/network/ranges.js';
import { byFault, type Configuration, type Found, type RunningHost, runningHosts, type Verdict } from './found.js';

type Settings = Record<string, unknown>;

const SOCKET = /^(unix:\/\/)?(\/var)?\/run\/containerd\/containerd\.sock$/;
/** They count only as a node registers, or overkube sets them alike. */
const KNOWN_KUBELET_FLAGS =
  /^((bootstrap-)?kubeconfig|config|container-runtime-endpoint|pod-infra-container-image|hostname-override|node-ip|node-labels|register-with-taints|v)$/;
const OWN_KUBELET_KEYS = /^(apiVersion|kind|cgroupDriver|containerRuntimeEndpoint|clusterDomain)$/;

/** By the end of its path: a setting of containerd's that changes nothing, or that overkube's own file has too. */
const KNOWN_RUNTIME_SETTINGS: [RegExp, RegExp][] = [
  [
    /^(version|imports|oom_score|debug\..*)$|\.opt\.path$|\.runc\.options\.SystemdCgroup$|\.discard_unpacked_layers$/,
    /^/,
  ],
  [/\.(sandbox_image|pinned_images\.sandbox)$/, /^(registry\.k8s\.io|k8s\.gcr\.io)\/pause:/],
  [/\.cni\.bin_dirs?$/, /^\/opt\/cni\/bin\/?$/],
  [/\.config_path$/, /^\/etc\/containerd\/certs\.d(:\/etc\/docker\/certs\.d)?$/],
];

/** Go writes a field that was never set as its zero. */
function isUnset(value: unknown): boolean {
  return Array.isArray(value) ? value.length === 0 : [undefined, null, '', 0, '0', '0s'].some((zero) => zero === value);
}

/** The part of `given` that `defaults` does not explain. */
function beyond(given: unknown, defaults: unknown): unknown {
  if (!isFields(given)) return isUnset(given) || isDeepStrictEqual(given, defaults) ? undefined : given;
  const left = Object.entries(given)
    .map(([key, value]) => [key, beyond(value, isFields(defaults) ? defaults[key] : undefined)])
    .filter(([, value]) => value !== undefined);
  return left.length > 0 ? Object.fromEntries(left) : undefined;
}

function leavesOf(value: unknown, path: string[] = []): [string, unknown][] {
  if (!isFields(value)) return value === undefined ? [] : [[path.join('.'), value]];
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
}

/** What a kubelet has that kubeadm does not give every one. */
function ownKubeletSettings({ config }: RunningHost['survey']['kubelet'], { networking }: Configuration): Settings {
  const ofKubeadm = {
    authentication: {
      anonymous: { enabled: false },
      webhook: { enabled: true },
      x509: { clientCAFile: '/etc/kubernetes/pki/ca.crt' },
    },
    authorization: { mode: 'Webhook' },
    clusterDNS: [addressIn(networking.serviceSubnet, 10)],
    healthzBindAddress: '127.0.0.1',
    healthzPort: 10248,
    resolvConf: config.resolvConf === '/etc/resolv.conf' ? config.resolvConf : '/run/systemd/resolve/resolv.conf',
    rotateCertificates: true,
    staticPodPath: '/etc/kubernetes/manifests',
  };
  const own = beyond(config, ofKubeadm);
  return Object.fromEntries(Object.entries(isFields(own) ? own : {}).filter(([key]) => !OWN_KUBELET_KEYS.test(key)));
}

function kubeletFaults({ survey: { kubelet } }: RunningHost): (string | false)[] {
  const { flags, config } = kubelet;
  const socket = String(flags.get('container-runtime-endpoint')?.at(-1) ?? config.containerRuntimeEndpoint ?? '');
  const unknown = [...flags.keys()].filter((name) => !KNOWN_KUBELET_FLAGS.test(name) && name !== 'cloud-provider');
  const file = flags.get('config')?.at(-1);
  return [
    socket !== '' && !SOCKET.test(socket) && `the container runtime is at ${socket}, and is not containerd`,
    flags.has('cloud-provider') && 'the kubelet has a cloud provider, which overkube cannot take over',
    file !== '/var/lib/kubelet/config.yaml'
      ? `the kubelet reads ${file ?? 'no file'}, as Kubespray's does, and not kubeadm's /var/lib/kubelet/config.yaml`
      : config.cgroupDriver !== 'systemd' && 'the kubelet does not use the cgroup driver systemd',
    unknown.length > 0 &&
      `the kubelet has the flags ${unknown.map((name) => `--${name}`).join(', ')}, which would be lost. Move them to its config.yaml`,
  ];
}

/** Values may be logins, so only the keys are named. */
function runtimeFaults({ spec }: Found, { survey: { containerd } }: RunningHost): (string | false)[] {
  if (!containerd) return ['systemd runs no containerd'];
  const isMirrored = spec.mirrors.registries['registry.k8s.io'] !== undefined;
  const defaults = new Map(leavesOf(containerd.defaults));
  const lost = leavesOf(beyond(containerd.config, containerd.defaults))
    .filter(([path, value]) => value !== false || defaults.has(path))
    .filter(
      ([path, value]) => !KNOWN_RUNTIME_SETTINGS.some(([key, known]) => key.test(path) && known.test(String(value))),
    )
    .map(([path]) => path.replace(/^plugins\.io\.containerd\./, ''))
    .filter((path) => !(isMirrored && /sandbox(_image)?$/.test(path)));
  const flags = [...containerd.flags.keys()].filter((name) => name !== 'log-level');
  return [
    lost.length > 0 && `containerd has settings that overkube's config.toml would lose: ${lost.join(', ')}`,
    flags.length > 0 && `containerd has the flags ${flags.map((name) => `--${name}`).join(', ')}, which would be lost`,
  ];
}

/** New nodes and a restore get only what the file says. What it sets itself is the operator's choice. */
export function judgeNodes(found: Found, configuration: Configuration): Verdict {
  const hosts = runningHosts(found);
  const own = new Map(hosts.map((host) => [host, ownKubeletSettings(host.survey.kubelet, configuration)]));
  const unsaid = (host: RunningHost): [string, unknown][] =>
    Object.entries(own.get(host) ?? {}).filter(([key]) => !Object.hasOwn(host.member.role.kubelet, key));
  const isShared = (among: RunningHost[], key: string, value: unknown): boolean =>
    among.every((host) => isDeepStrictEqual(own.get(host)?.[key], value));
  const peersOf = ({ member }: RunningHost): RunningHost[] =>
    hosts.filter((host) => host.member.role.name === member.role.name);
  const firsts = hosts.filter((host) => peersOf(host)[0] === host);
  const requirements = firsts.flatMap((host) =>
    unsaid(host)
      .filter(([key, value]) => isShared(peersOf(host), key, value))
      .map(([key, value]) => ({
        path: isShared(hosts, key, value) ? ['kubelet', key] : ['roles', host.member.role.name, 'kubelet', key],
        value,
      })),
  );
  return {
    requirements: [...new Map(requirements.map((one) => [one.path.join(), one])).values()],
    obstacles: byFault(found, hosts, (host) => [
      ...kubeletFaults(host),
      ...runtimeFaults(found, host),
      ...unsaid(host).map(
        ([key, value]) =>
          !isShared(peersOf(host), key, value) &&
          `the kubelet's ${key} is not that of the whole role. Use a role for each value, or set kubelet.${key}`,
      ),
    ]),
  };
}
