// A cluster that plain kubeadm made, as `adopt` finds it, and a file that matches it.
import { parseSpec } from '../../../src/config/load.js';
import { membersOf } from '../../../src/model/members.js';
import { flagsOf } from '../../../src/node/adoption/survey.js';

const API = '192.0.2.10';
const NAMES = ['m0', 'm1', 'm2', 'w0'];
const addressOf = (place) => `192.0.2.${11 + place}`;

export const HOSTS = NAMES.map((hostname, place) => ({
  hostname,
  address: addressOf(place),
  role: hostname[0] === 'm' ? 'Controller' : 'Compute',
}));

export const MATCHING = {
  ...{ name: 'old', kubernetes: '1.33.4', cni: 'existing', hosts: HOSTS },
  network: { podCidr: '10.77.0.0/16', serviceCidr: '10.88.0.0/20' },
  api: { address: API },
};

const pod = (name, ...flags) => ({
  image: `registry.k8s.io/${name}:${name === 'etcd' ? '3.5.21-0' : 'v1.33.4'}`,
  flags: flagsOf([name, ...flags]),
  mounts: new Map(name === 'etcd' ? [['/var/lib/etcd', '/var/lib/etcd']] : []),
  variables: [],
  sidecars: [],
});

const staticPods = (ours: boolean) => ({
  etcd: pod('etcd', '--data-dir=/var/lib/etcd', `--initial-cluster=${ours ? 'one' : 'all'}`),
  'kube-apiserver': pod(
    'kube-apiserver',
    '--secure-port=6443',
    ...(ours ? ['--encryption-provider-config=/k', '--profiling=false'] : []),
  ),
  'kube-controller-manager': pod('kube-controller-manager', `--cluster-name=${ours ? 'old' : 'kubernetes'}`),
  'kube-scheduler': pod('kube-scheduler', '--bind-address=127.0.0.1'),
});

const runtime = (SystemdCgroup) => ({
  root: '/var/lib/containerd',
  plugins: {
    'io.containerd.grpc.v1.cri': {
      sandbox_image: 'registry.k8s.io/pause:3.6',
      containerd: { runtimes: { runc: { options: { SystemdCgroup } } } },
    },
  },
});

function surveyOf(name, place) {
  const isController = name[0] === 'm';
  return {
    kubelet: {
      flags: flagsOf([
        'kubelet',
        '--config=/var/lib/kubelet/config.yaml',
        '--kubeconfig',
        '/etc/kubernetes/kubelet.conf',
      ]),
      config: {
        ...{
          kind: 'KubeletConfiguration',
          cgroupDriver: 'systemd',
          clusterDNS: ['10.88.0.10'],
          clusterDomain: 'cluster.local',
        },
        ...{
          authentication: { anonymous: { enabled: false }, webhook: { cacheTTL: '0s', enabled: true } },
          memorySwap: {},
        },
        ...{ logging: { flushFrequency: 0, options: { json: { infoBufferSize: '0' } } }, rotateCertificates: true },
      },
    },
    containerd: { flags: flagsOf(['containerd']), config: runtime(true), defaults: runtime(false) },
    ...{ apiUrl: `https://${API}:6443`, authority: 'AB:CD', hasSwap: false, podNetworks: ['10-calico.conflist'] },
    ...{ keyFolder: '/etc/kubernetes/pki', leasedAddresses: [] },
    controlPlane: isController ? staticPods(false) : {},
    keys: isController ? ['ca.key', 'front-proxy-ca.key', 'sa.key', 'etcd/ca.key'] : [],
    certificateNames: isController
      ? [name, 'kubernetes', 'kubernetes.default.svc.cluster.local', '10.88.0.1', addressOf(place), API]
      : [],
    etcdMembers: isController
      ? NAMES.slice(0, 3).map((name, place) => ({ name, peerURLs: [`https://${addressOf(place)}:2380`] }))
      : undefined,
  };
}

export function found(file = MATCHING) {
  const spec = parseSpec(file);
  const taints = [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }];
  return {
    spec,
    endpoint: {
      kind: 'address',
      address: spec.api.address ?? addressOf(0),
      publicAddress: spec.api.address ?? addressOf(0),
    },
    hosts: membersOf(spec).map((member, place) => ({
      ...{ member, place, address: addressOf(place), survey: surveyOf(NAMES[place], place) },
      rendered: place < 3 ? staticPods(true) : undefined,
    })),
    cluster: {
      configuration: {
        ...{ kubernetesVersion: 'v1.33.4', controlPlaneEndpoint: `${API}:6443` },
        networking: { podSubnet: '10.77.0.0/16', serviceSubnet: '10.88.0.0/20', dnsDomain: 'cluster.local' },
      },
      nodes: NAMES.map((name, place) => ({
        name,
        addresses: [addressOf(place)],
        version: '1.33.4',
        taints: place < 3 ? taints : [],
      })),
      ...{
        pods: [],
        hasKubeProxy: true,
        hasCoreDns: true,
        services: new Map([['10.88.0.10', 'kube-system/kube-dns']]),
      },
    },
  };
}
