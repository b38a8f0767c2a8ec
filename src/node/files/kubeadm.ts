// kubeadm's configuration, in version v1beta4.

import { secretDigest } from '../../core/digest.js';
import { toYaml } from '../../core/yaml.js';
import { cloudFlags, providerChoice } from '../../export/flags.js';
import { parseTaint } from '../../model/kubernetes/taints.js';
import { rangesOf } from '../../model/network/ranges.js';
import { API_PORT } from '../../model/network/security.js';
import { parseVersion } from '../../model/software/versions.js';
import type { Endpoint, Member } from '../../model/state.js';
import type { SpecWith } from '../../spec/schema.js';
import { hardenedApiFlags, LOG_FOLDER, NO_PROFILING, POLICY_FOLDER, policyDigest } from './hardening.js';

export const PKI = '/etc/kubernetes/pki';
const ENCRYPTION_FILE = `${PKI}/encryption.yaml`;
export const EXTRA_FILES = '/etc/kubernetes/extra';
const API_VERSION = 'kubeadm.k8s.io/v1beta4';

export interface KubeadmNode {
  spec: SpecWith<'name' | 'kubernetes'>;
  member: Member;
  address: string;
  ipv6Address?: string | undefined;
  endpoint: Endpoint;
}

export interface ControllerNode extends KubeadmNode {
  clusterId: string;
}

type Flags = Record<string, string | string[]>;

function argumentList(flags: Flags): { name: string; value: string }[] {
  return Object.entries(flags).flatMap(([name, values]) => [values].flat().map((value) => ({ name, value })));
}

function providerFlags({ spec }: KubeadmNode, component: keyof ReturnType<typeof cloudFlags>): Flags {
  const flags = cloudFlags(providerChoice(spec, 'external'))[component];
  return Object.fromEntries(flags.map((flag) => /^--([^=]+)=(.*)$/.exec(flag)?.slice(1) ?? []));
}

export function apiUrl(address: string): string {
  return `https://${address}:${API_PORT}`;
}

/** One of each family, joined by a comma. */
export function addressesOf({ address, ipv6Address }: Pick<KubeadmNode, 'address' | 'ipv6Address'>): string {
  return ipv6Address ? `${address},${ipv6Address}` : address;
}

function nodeRegistration(node: KubeadmNode): object {
  const { spec, member } = node;
  return {
    name: member.hostname,
    criSocket: 'unix:///run/containerd/containerd.sock',
    taints: member.role.taints.map(parseTaint),
    ignorePreflightErrors: spec.ignorePreflightErrors,
    imagePullSerial: false,
    kubeletExtraArgs: argumentList({
      // Both are explicit, since clouds add suffixes to host names and the virtual IP shares the interface.
      'hostname-override': member.hostname,
      'node-ip': addressesOf(node),
      ...providerFlags(node, member.role.controlPlane ? 'kubelet-control-plane' : 'kubelet-worker'),
    }),
  };
}

export function filesToWatch({ controlPlane }: KubeadmNode['spec']): string[][] {
  return controlPlane.files.flatMap(({ name, content }) => (content ? [[name, content]] : []));
}

type Component = Record<'extraArgs' | 'extraVolumes' | 'extraEnvs', object[]>;

function readOnlyVolume(name: string, path: string): object {
  return { name, hostPath: path, mountPath: path, readOnly: true, pathType: 'DirectoryOrCreate' };
}

function component({ spec, clusterId }: ControllerNode, flags: Flags, filesDigest: string | undefined): Component {
  const files = argumentList(flags).some(({ value }) => value.includes(EXTRA_FILES)) ? filesToWatch(spec) : [];
  return {
    extraArgs: argumentList(flags),
    extraVolumes: [
      readOnlyVolume('extra', EXTRA_FILES),
      { name: 'logs', hostPath: LOG_FOLDER, mountPath: LOG_FOLDER, pathType: 'DirectoryOrCreate' },
    ],
    // A changed file then changes the pod, which restarts it.
    extraEnvs:
      files.length > 0 ? [{ name: 'OVERKUBE_FILES', value: filesDigest ?? secretDigest(files, clusterId) }] : [],
  };
}

function clusterConfiguration(node: ControllerNode, version: string, filesDigest?: string): object {
  const { spec, endpoint } = node;
  const { apiServer, controllerManager, scheduler, etcd } = spec.controlPlane;
  const apiFlags = {
    'encryption-provider-config': ENCRYPTION_FILE,
    // Without it, an API server that stops serves nobody and waits for its watches, until it is killed after 30 s.
    'shutdown-watch-termination-grace-period': '5s',
    ...hardenedApiFlags(spec, version),
    ...providerFlags(node, 'kube-apiserver'),
    ...apiServer.extraArgs,
  };
  const { extraArgs, extraVolumes, extraEnvs } = component(node, apiFlags, filesDigest);
  return {
    apiVersion: API_VERSION,
    kind: 'ClusterConfiguration',
    clusterName: spec.name,
    kubernetesVersion: `v${version}`,
    controlPlaneEndpoint: `${endpoint.address}:${API_PORT}`,
    networking: {
      podSubnet: rangesOf(spec, 'podCidr').join(),
      serviceSubnet: rangesOf(spec, 'serviceCidr').join(),
      dnsDomain: spec.network.dnsDomain,
    },
    apiServer: {
      extraArgs,
      extraVolumes: [...extraVolumes, readOnlyVolume('policy', POLICY_FOLDER)],
      extraEnvs: [...extraEnvs, { name: 'OVERKUBE_POLICY', value: policyDigest(spec) }],
      certSANs: [...new Set(['127.0.0.1', endpoint.address, endpoint.publicAddress, ...spec.api.extraNames])],
    },
    controllerManager: component(
      node,
      {
        ...NO_PROFILING,
        ...providerFlags(node, 'kube-controller-manager'),
        ...controllerManager.extraArgs,
      },
      filesDigest,
    ),
    scheduler: component(node, { ...NO_PROFILING, ...scheduler.extraArgs }, filesDigest),
    etcd: { local: { extraArgs: argumentList(etcd.extraArgs) } },
  };
}

/** What `kubeadm init` and its phases read on a controller. It holds no key or token. */
export function renderControllerConfig(
  node: ControllerNode,
  { version = parseVersion(node.spec.kubernetes).text, filesDigest }: { version?: string; filesDigest?: string } = {},
): string {
  const { failCgroupV1 } = node.spec.kubelet;
  return toYaml(
    {
      apiVersion: API_VERSION,
      kind: 'InitConfiguration',
      localAPIEndpoint: { advertiseAddress: node.address, bindPort: API_PORT },
      nodeRegistration: nodeRegistration(node),
      // A recent kubeadm makes its first call before it waits for the API server, and would give up after a minute.
      timeouts: { kubernetesAPICall: '4m0s' },
    },
    clusterConfiguration(node, version, filesDigest),
    // The other kubelet settings are drop-in files on each node, so that roles can differ and a setting can be unset.
    {
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      cgroupDriver: 'systemd',
      failCgroupV1,
    },
  );
}

export function renderJoinConfig(node: KubeadmNode, token: string, discoveryFile: string): string {
  return toYaml({
    apiVersion: API_VERSION,
    kind: 'JoinConfiguration',
    // Discovery from a file does not wait for the controller manager to sign cluster-info.
    discovery: { file: { kubeConfigPath: discoveryFile }, tlsBootstrapToken: token },
    nodeRegistration: nodeRegistration(node),
    controlPlane: node.member.role.controlPlane
      ? { localAPIEndpoint: { advertiseAddress: node.address, bindPort: API_PORT } }
      : undefined,
  });
}

export interface Access {
  name: string;
  server: string;
  /** In base64. */
  authority: string;
  user: Record<string, string>;
  /** Whose login it is, if not the administrator's. */
  person?: string | undefined;
}

export function renderKubeconfig({ name, server, authority, user, person = 'admin' }: Access): string {
  const userName = `${name}-${person}`;
  return toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': authority } }],
    users: [{ name: userName, user }],
    contexts: [{ name, context: { cluster: name, user: userName } }],
    'current-context': name,
  });
}
