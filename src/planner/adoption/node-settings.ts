// The settings of the kubelets that overkube's would replace.
import { isDeepStrictEqual } from 'node:util';
import { isFields } from '../../core/json.js';
import { dnsAddress } from '../../model/network/ranges.js';
import { VOLUME_PLUGINS } from './equivalents.js';
import {
  byFault,
  type Configuration,
  type Found,
  isKubesprays,
  type Requirement,
  type RunningHost,
  runningHosts,
  type Verdict,
} from './found.js';
import { runtimeFaults } from './runtime.js';
import { beyond, type Settings } from './settings.js';

const SOCKET = /^(unix:\/\/)?(\/var)?\/run\/containerd\/containerd\.sock$/;
/** They count only as a node registers or for the runtime's metrics, or overkube sets them alike. */
const KNOWN_KUBELET_FLAGS =
  /^((bootstrap-)?kubeconfig|config|container-runtime-endpoint|pod-infra-container-image|hostname-override|node-ip|node-labels|register-with-taints|runtime-cgroups|v)$/;
const OWN_KUBELET_KEYS = /^(apiVersion|kind|cgroupDriver|containerRuntimeEndpoint|clusterDomain)$/;

/** The kubelet's own, which Kubespray writes out. */
const KUBELET_DEFAULTS = {
  containerLogMaxFiles: 5,
  containerLogMaxSize: '10Mi',
  eventRecordQPS: 50,
  failSwapOn: true,
  kubeletCgroups: '/system.slice/kubelet.service',
  maxParallelImagePulls: 1,
  maxPods: 110,
  nodeStatusUpdateFrequency: '10s',
  podPidsLimit: -1,
};

/** With `protectKernelDefaults`, a kubelet does not start on a node that lacks them. */
const KERNEL_DEFAULTS = {
  'kernel.keys.root_maxbytes': '25000000',
  'kernel.keys.root_maxkeys': '1000000',
  'kernel.panic': '10',
  'kernel.panic_on_oops': '1',
  'vm.overcommit_memory': '1',
  'vm.panic_on_oom': '0',
};

/** What a kubelet has that kubeadm does not give every one. */
function ownKubeletSettings({ survey, address }: RunningHost, { networking }: Configuration): Settings {
  const { config } = survey.kubelet;
  const ofKubeadm = {
    ...KUBELET_DEFAULTS,
    // The file cannot give each node its own, so the kubelet will listen on all.
    ...(isKubesprays(survey) && { address }),
    authentication: {
      anonymous: { enabled: false },
      webhook: { enabled: true },
      x509: { clientCAFile: `${survey.keyFolder}/ca.crt` },
    },
    authorization: { mode: 'Webhook' },
    clusterDNS: [dnsAddress(networking.serviceSubnet)],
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
  const isKnown = ([name, values]: [string, string[]]): boolean =>
    name === 'volume-plugin-dir' ? VOLUME_PLUGINS.test(values.join()) : KNOWN_KUBELET_FLAGS.test(name);
  const unknown = [...flags].flatMap((flag) => (isKnown(flag) || flag[0] === 'cloud-provider' ? [] : flag[0]));
  return [
    socket !== '' && !SOCKET.test(socket) && `the container runtime is at ${socket}, and is not containerd`,
    flags.has('cloud-provider') && 'the kubelet has a cloud provider, which overkube cannot take over',
    config.cgroupDriver !== 'systemd' && 'the kubelet does not use the cgroup driver systemd',
    unknown.length > 0 &&
      `the kubelet has the flags ${unknown.map((name) => `--${name}`).join(', ')}, which would be lost. Move them to its config file`,
  ];
}

function kernelRequirements({ member: { role }, survey }: RunningHost): Requirement[] {
  if ((role.kubelet.protectKernelDefaults ?? survey.kubelet.config.protectKernelDefaults) !== true) return [];
  return Object.entries(KERNEL_DEFAULTS)
    .filter(([name]) => !Object.hasOwn(role.node.sysctls, name))
    .map(([name, value]) => ({ path: ['node', 'sysctls', name], value }));
}

/** New nodes and a restore get only what the file says. What it sets itself is the operator's choice. */
export function judgeNodes(found: Found, configuration: Configuration): Verdict {
  const hosts = runningHosts(found);
  const own = new Map(hosts.map((host) => [host, ownKubeletSettings(host, configuration)]));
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
    requirements: [
      ...new Map(
        [...requirements, ...firsts.flatMap(kernelRequirements)].map((one) => [one.path.join(), one]),
      ).values(),
    ],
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
