// The values are those of a cluster that Kubespray 2.30 made in the lab.
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { flagsOf } from '../../../src/node/adoption/survey.js';
import { etcdServiceWarnings } from '../../../src/planner/adoption/etcd-service.js';
import { judge, requirementLines } from '../../../src/planner/adoption/judge.js';
import { planAdoption } from '../../../src/planner/adoption/plan.js';
import { found, MATCHING } from './support.js';

const SSL = '/etc/kubernetes/ssl';
const NOTHING = { requirements: [], obstacles: [] };
const openFiles = (most) => [{ type: 'RLIMIT_NOFILE', hard: most, soft: most }];

function addFlags(pod, ...words) {
  for (const [name, values] of flagsOf(['program', ...words])) pod.flags.set(name, values);
}

function sprayController({ survey, rendered, address, place }) {
  const pods = survey.controlPlane;
  addFlags(pods['kube-apiserver'], `--client-ca-file=${SSL}/ca.crt`, '--etcd-cafile=/etc/ssl/etcd/ssl/ca.pem');
  addFlags(pods['kube-apiserver'], '--etcd-servers=https://a,https://b', '--profiling=False', '--anonymous-auth=True');
  addFlags(rendered['kube-apiserver'], '--client-ca-file=/etc/kubernetes/pki/ca.crt', '--etcd-servers=https://own');
  addFlags(pods['kube-scheduler'], '--config=/etc/kubernetes/kubescheduler-config.yaml', '--bind-address=::');
  addFlags(rendered.etcd, `--listen-client-urls=https://127.0.0.1:2379,https://${address}:2379`);
  delete pods.etcd;
  const flags = flagsOf(['etcd', '--data-dir=/var/lib/etcd', `--name=etcd${place + 1}`, '--enable-v2=true']);
  survey.etcdService = { version: '3.5.26', flags };
  addFlags(survey.etcdService, `--listen-client-urls=https://${address}:2379,https://127.0.0.1:2379`);
  addFlags(survey.etcdService, '--election-timeout=5000', '--max-wals=5', '--cert-file=/etc/ssl/etcd/ssl/member.pem');
  for (const [at, member] of survey.etcdMembers.entries()) member.name = `etcd${at + 1}`;
  survey.schedulerConfig = { kind: 'KubeSchedulerConfiguration', leaderElection: { leaseDuration: '15s' } };
  survey.certificateNames = ['192.0.2.11', '192.0.2.12', '192.0.2.13'];
}

function sprayed(file) {
  const cluster = found(file);
  Object.assign(cluster.cluster.configuration, { certificatesDir: SSL, controlPlaneEndpoint: '192.0.2.11:6443' });
  cluster.cluster.services = new Map([['10.88.0.3', 'kube-system/coredns']]);
  cluster.endpoint.kind = file.api?.endpoint ?? 'address';
  for (const host of cluster.hosts) {
    const { survey, address, place } = host;
    Object.assign(survey, { keyFolder: SSL, apiUrl: `https://${place < 3 ? '127.0.0.1' : 'localhost'}:6443` });
    addFlags(survey.kubelet, '--config=/etc/kubernetes/kubelet-config.yaml', '--runtime-cgroups=/system.slice/a');
    Object.assign(survey.kubelet.config, { address, maxPods: 110, protectKernelDefaults: true });
    Object.assign(survey.kubelet.config, { clusterDNS: ['10.88.0.3'] });
    survey.kubelet.config.authentication.x509 = { clientCAFile: `${SSL}/ca.crt` };
    const { runc } = survey.containerd.config.plugins['io.containerd.grpc.v1.cri'].containerd.runtimes;
    runc.base_runtime_spec = '/etc/containerd/cri-base.json';
    runc.options.BinaryName = '/usr/local/bin/runc';
    survey.baseSpec = {
      config: { process: { cwd: '/', rlimits: openFiles(65535) } },
      defaults: { process: { cwd: '/', rlimits: openFiles(1024) } },
    };
    if (place < 3) sprayController(host);
  }
  return cluster;
}

const WITHOUT_ADDRESS = { ...MATCHING, api: {} };
const ASKED = parse(requirementLines(judge(sprayed(WITHOUT_ADDRESS)).requirements));
const COMPLETE = { ...MATCHING, ...ASKED, api: { ...ASKED.api, ...MATCHING.api, endpoint: 'virtual-ip' } };

function obstaclesAfter(edit) {
  const cluster = sprayed(COMPLETE);
  edit(cluster.hosts[0].survey, cluster);
  return judge(cluster).obstacles.map(({ message }) => message);
}

test('the file is asked only for what differs from the defaults, and for the sysctls that new kubelets need', () => {
  expect(ASKED).toEqual({
    api: { extraNames: ['192.0.2.12', '192.0.2.13', '192.0.2.11'] },
    controlPlane: {
      scheduler: { extraArgs: { 'bind-address': '::' } },
      etcd: { extraArgs: { 'election-timeout': '5000' } },
    },
    kubelet: { clusterDNS: ['10.88.0.3'], protectKernelDefaults: true },
    node: { sysctls: expect.objectContaining({ 'vm.overcommit_memory': '1', 'kernel.panic': '10' }) },
  });
});

test('those lines and an address for all controllers are enough', () => {
  expect(judge(sprayed(COMPLETE))).toEqual(NOTHING);
});

test.each([undefined, '192.0.2.11', '192.0.2.12'])('the nodes are not left with the one controller %s', (address) => {
  const { obstacles } = judge(sprayed({ ...COMPLETE, api: { ...ASKED.api, address } }));
  expect(obstacles).toEqual([{ message: expect.stringMatching(/proxies of their own/), path: ['api', 'address'] }]);
});

test.each([
  ['a member on another machine', (one) => one.etcdMembers.push({ peerURLs: ['https://far:2380'] }), /far:2380/],
  ["data in etcd's API v2", (one) => Object.assign(one.etcdService, { hasV2Keys: true }), /keys of its API v2/],
  ['another folder for etcd', (one) => addFlags(one.etcdService, '--data-dir=/data'), /--data-dir of its own/],
  ['an etcd that is too new', (one) => Object.assign(one.etcdService, { version: '3.6.1' }), /etcd is 3\.6,/],
  ['an etcd that is too old', (one) => Object.assign(one.etcdService, { version: '3.4.9' }), /etcd is 3\.4,/],
  ["a lost key of etcd's authority", (one) => one.keys.pop(), /lacks etcd\/ca\.key/],
  [
    'a second etcd for Events',
    (one) => addFlags(one.controlPlane['kube-apiserver'], '--etcd-servers-overrides=/events#a'),
    /--etcd-servers-overrides of its own/,
  ],
  ['profiles of the scheduler', (one) => Object.assign(one.schedulerConfig, { profiles: [{}] }), /has --config=/],
  ['more in the base spec', (one) => Object.assign(one.baseSpec.config, { hooks: { a: 1 } }), /hooks\.a of cri-base/],
  [
    'a Flannel that would take the virtual IP',
    (one) => Object.assign(one, { flannel: flagsOf(['flanneld']), leasedAddresses: ['192.0.2.11'] }),
    /On m0, flanneld would take/,
  ],
])('%s is refused by name', (_, edit, cause) => {
  expect(obstaclesAfter(edit)).toContainEqual(expect.stringMatching(cause));
});

test.each([
  ['a fixed address', { flannel: flagsOf(['flanneld']) }],
  ['its --iface', { flannel: flagsOf(['flanneld', '--iface=192.0.2.11']), leasedAddresses: ['192.0.2.11'] }],
])('%s keeps Flannel from the virtual IP', (_, facts) => {
  expect(obstaclesAfter((one) => Object.assign(one, facts))).toEqual([]);
});

test('etcd may go to its next minor, with a warning from an early patch', () => {
  const cluster = sprayed(COMPLETE);
  expect(etcdServiceWarnings(cluster)).toEqual([]);
  for (const { rendered } of cluster.hosts.slice(0, 3)) rendered.etcd.image = 'registry.k8s.io/etcd:3.6.5-0';
  expect(judge(cluster)).toEqual(NOTHING);
  expect(etcdServiceWarnings(cluster)).toMatchObject([{ message: expect.stringMatching(/3\.5\.26 to 3\.6/) }]);
});

test('the plan shows the new address and etcd, and tries the address before any host is in the record', () => {
  const cluster = sprayed(COMPLETE);
  const members = cluster.hosts.map(({ member }) => member);
  const enrollment = { actions: [], warnings: [], problems: [], usage: [], totals: { nodes: 4 } };
  const { plan } = planAdoption({ spec: cluster.spec, members, machines: [], enrollment, found: cluster });
  expect(plan.actions.filter((id) => id.startsWith('adoption.')).slice(0, 3)).toEqual([
    'adoption.back-up:Controller/0',
    'adoption.share-address:old',
    'adoption.enter:Controller/0',
  ]);
  expect(plan.changes.flatMap(({ fields = [] }) => fields)).toEqual(
    expect.arrayContaining([
      { name: 'api.address', from: '192.0.2.11', to: '192.0.2.10' },
      { name: 'etcd', from: 'a service, 3.5.26', to: "kubeadm's static pod" },
    ]),
  );
});
