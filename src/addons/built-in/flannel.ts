import type { DaemonSet } from 'kubernetes-types/apps/v1.js';
import type { ConfigMap, Container, Namespace } from 'kubernetes-types/core/v1.js';
import { IPV6_HEADER_EXTRA, rangesOf } from '../../model/network/ranges.js';
import { FLANNEL_IMAGE, FLANNEL_PLUGIN_IMAGE } from './images.js';
import {
  allow,
  apiEnv,
  type BuiltIn,
  fromField,
  identity,
  type KubeObject,
  loopbackProbe,
  pods,
  READ,
  requests,
} from './objects.js';

export const FLANNEL_NAMESPACE = 'kube-flannel';
const HEALTH_PORT = 8081;
const SETTINGS_MOUNT = { name: 'settings', mountPath: '/etc/kube-flannel', readOnly: true };

const CNI_CHAIN = {
  name: 'cbr0',
  cniVersion: '0.3.1',
  plugins: [
    { type: 'flannel', delegate: { hairpinMode: true, isDefaultGateway: true } },
    { type: 'portmap', capabilities: { portMappings: true } },
  ],
};

const installers: Container[] = [
  {
    name: 'install-cni-plugin',
    image: FLANNEL_PLUGIN_IMAGE,
    command: ['cp', '-f', '/flannel', '/opt/cni/bin/flannel'],
    volumeMounts: [{ name: 'cni-programs', mountPath: '/opt/cni/bin' }],
  },
  {
    name: 'install-cni',
    image: FLANNEL_IMAGE,
    command: ['/opt/bin/install-conf', '/etc/kube-flannel/cni-conf.json', '/etc/cni/net.d/10-flannel.conflist'],
    volumeMounts: [{ name: 'cni-settings', mountPath: '/etc/cni/net.d' }, SETTINGS_MOUNT],
  },
];

const daemon: Container = {
  name: 'kube-flannel',
  image: FLANNEL_IMAGE,
  command: ['/opt/bin/flanneld'],
  args: [
    '--ip-masq',
    '--kube-subnet-mgr',
    // Given an address, flannel uses exactly that one. Left to choose, it could take the API's virtual IP.
    '--iface=$(NODE_IP)',
    '--healthz-ip=127.0.0.1',
    `--healthz-port=${HEALTH_PORT}`,
  ],
  readinessProbe: loopbackProbe(HEALTH_PORT, '/readyz'),
  livenessProbe: { ...loopbackProbe(HEALTH_PORT, '/healthz'), initialDelaySeconds: 60, periodSeconds: 30 },
  resources: requests('100m', '50Mi'),
  securityContext: { capabilities: { add: ['NET_ADMIN', 'NET_RAW'] } },
  volumeMounts: [
    SETTINGS_MOUNT,
    { name: 'run', mountPath: '/run/flannel' },
    { name: 'iptables-lock', mountPath: '/run/xtables.lock' },
  ],
};

/** `networkMtu` is the nodes' own: flannel takes VXLAN's 50 bytes off it. Without it, each interface's is used. */
function podNetwork([Network, IPv6Network]: string[], networkMtu: number | undefined): object {
  const MTU = IPv6Network && networkMtu ? networkMtu - IPV6_HEADER_EXTRA : networkMtu;
  return { Network, ...(IPv6Network && { EnableIPv6: true, IPv6Network }), Backend: { Type: 'vxlan', MTU } };
}

function objects(network: object, api: string | undefined): KubeObject[] {
  const env = [fromField('NODE_NAME', 'spec.nodeName'), fromField('NODE_IP', 'status.hostIP'), ...apiEnv(api)];
  const data = {
    'cni-conf.json': JSON.stringify(CNI_CHAIN, null, 2),
    'net-conf.json': JSON.stringify(network, null, 2),
  };
  const namespace: Namespace = {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: FLANNEL_NAMESPACE, labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } },
  };
  const settings: ConfigMap = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'kube-flannel-cfg', namespace: FLANNEL_NAMESPACE },
    data,
  };
  const daemons: DaemonSet = {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name: 'kube-flannel-ds', namespace: FLANNEL_NAMESPACE },
    spec: pods({ app: 'flannel' }, data, {
      serviceAccountName: 'flannel',
      priorityClassName: 'system-node-critical',
      hostNetwork: true,
      tolerations: [{ operator: 'Exists' }],
      initContainers: installers,
      containers: [{ ...daemon, env }],
      volumes: [
        { name: 'settings', configMap: { name: 'kube-flannel-cfg' } },
        { name: 'cni-programs', hostPath: { path: '/opt/cni/bin', type: 'DirectoryOrCreate' } },
        { name: 'cni-settings', hostPath: { path: '/etc/cni/net.d', type: 'DirectoryOrCreate' } },
        { name: 'run', hostPath: { path: '/run/flannel', type: 'DirectoryOrCreate' } },
        { name: 'iptables-lock', hostPath: { path: '/run/xtables.lock', type: 'FileOrCreate' } },
      ],
    }),
  };
  const rights = [allow('', ['pods'], ['get']), allow('', ['nodes'], READ), allow('', ['nodes/status'], ['patch'])];
  return [namespace, ...identity('flannel', FLANNEL_NAMESPACE, rights), settings, daemons];
}

export const flannel: BuiltIn = {
  name: 'flannel',
  objects({ spec, foundation }) {
    const network = podNetwork(rangesOf(spec, 'podCidr'), spec.network.mtu ?? foundation?.mtu);
    return spec.cni === 'flannel' ? objects(network, foundation?.endpoint.address) : [];
  },
};
