import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { judge, requirementLines, requirementProblem } from '../../../src/planner/adoption/judge.js';
import { found, HOSTS, MATCHING } from './support.js';

const NOTHING = { requirements: [], obstacles: [] };
const api = (host) => host.survey.controlPlane['kube-apiserver'];
const cri = (host) => host.survey.containerd.config.plugins['io.containerd.grpc.v1.cri'];

function verdict(edit, file?) {
  const cluster = found(file);
  edit({
    ...cluster,
    controllers: cluster.hosts.slice(0, 3),
    first: cluster.hosts[0],
    worker: cluster.hosts[3],
    ...cluster.cluster,
  });
  return judge(cluster);
}

test('a plain cluster and a file that matches it leave nothing to say', () => {
  expect(judge(found())).toEqual(NOTHING);
});

test('a file with only the hosts is told all that it must say', () => {
  const { requirements, obstacles } = judge(found({ name: 'old', hosts: HOSTS.map(({ hostname, ...host }) => host) }));
  const { name, hosts, ...settings } = MATCHING;
  expect(obstacles).toEqual([]);
  expect(parse(requirementLines(requirements))).toEqual(settings);
  expect(requirements.map(requirementProblem)).toContainEqual({
    message: 'The file must set hosts.3.hostname to "w0".',
    path: ['hosts', 3, 'hostname'],
  });
});

test('the lines that it asks for are enough, whatever flags, names and kubelet settings the cluster has', () => {
  const word = fc.stringMatching(/^[a-z]{2,8}$/).map((text) => `x${text}x`);
  const values = fc.array(
    fc.string().filter((text) => !/^\/|:\/\//.test(text)),
    { minLength: 1, maxLength: 2 },
  );
  const own = fc.record({
    flags: fc.dictionary(word, values),
    names: fc.array(word),
    ofAll: fc.dictionary(word, fc.boolean()),
    maxPods: fc.nat(200),
  });
  fc.assert(
    fc.property(own, fc.boolean(), ({ flags, names, ofAll, maxPods }, isUntainted) => {
      const edit = ({ controllers, hosts, worker, nodes }) => {
        for (const host of controllers)
          for (const [name, value] of Object.entries(flags)) api(host).flags.set(name, value);
        for (const host of hosts) Object.assign(host.survey.kubelet.config, ofAll);
        controllers[1].survey.certificateNames.push(...names);
        worker.survey.kubelet.config.maxPods = maxPods;
        if (isUntainted) nodes[2].taints = [];
      };
      const lines = parse(requirementLines(verdict(edit).requirements) ?? '{}', { version: '1.1' });
      expect(verdict(edit, { ...MATCHING, ...lines, api: { ...MATCHING.api, ...lines.api } })).toEqual(NOTHING);
    }),
    { numRuns: 30 },
  );
});

test.each([
  ['etcd on other machines', ({ first }) => delete first.survey.controlPlane.etcd, /On m0, no etcd runs/],
  [
    "a Service at DNS's address",
    ({ services }) => services.set('10.88.0.10', 'shop/cart'),
    /shop\/cart has 10\.88\.0\.10/,
  ],
  [
    'keys elsewhere',
    ({ configuration }) => Object.assign(configuration, { certificatesDir: '/etc/kubernetes/ssl' }),
    /keys are in \/etc\/kubernetes\/ssl/,
  ],
  ['another port', ({ configuration }) => Object.assign(configuration, { controlPlaneEndpoint: 'lb:8443' }), /lb:8443/],
  [
    'dual stack',
    ({ configuration }) => Object.assign(configuration.networking, { serviceSubnet: '10.88.0.0/20,fd00::/112' }),
    /has IPv6/,
  ],
  [
    'no pod range',
    ({ configuration }) => Object.assign(configuration.networking, { podSubnet: undefined }),
    /no range of pods/,
  ],
  ['no kube-proxy', ({ cluster }) => Object.assign(cluster, { hasKubeProxy: false }), /no kube-proxy/],
  ['no kubeadm', ({ cluster }) => Object.assign(cluster, { configuration: undefined }), /kubeadm did not make it/],
  ['a node that is not listed', ({ hosts }) => hosts.pop(), /node w0 \(192\.0\.2\.14\) is not in `hosts`/],
  ['a node that is down', ({ nodes }) => Object.assign(nodes[3], { notReady: 'off' }), /On w0, the Node is not Ready/],
  ['half an upgrade', ({ nodes }) => Object.assign(nodes[3], { version: '1.32.1' }), /On w0, the kubelet is 1\.32\.1/],
  ['a bare pod', ({ pods }) => pods.push({ namespace: 'shop', name: 'db', unmanaged: true }), /shop\/db/],
  [
    "another cluster's node",
    ({ worker }) => Object.assign(worker.survey, { authority: 'EF' }),
    /On w0, the cluster's authority is another/,
  ],
  [
    'another way to the API',
    ({ worker }) => Object.assign(worker.survey, { apiUrl: 'https://localhost:8443' }),
    /finds the API at https:\/\/localhost/,
  ],
  [
    'low ports for root only, where that is no default',
    ({ worker }) =>
      Object.assign(cri(worker), { enable_unprivileged_ports: false }) &&
      Object.assign(worker.survey.containerd.defaults.plugins['io.containerd.grpc.v1.cri'], {
        enable_unprivileged_ports: true,
      }),
    /would lose: .*enable_unprivileged_ports/,
  ],
  [
    'kubelets that listen on one address, where that is no default',
    ({ hosts }) => hosts.map(({ survey, address }) => Object.assign(survey.kubelet.config, { address })),
    /address is not that of the whole role/,
  ],
  ['swap', ({ worker }) => Object.assign(worker.survey, { hasSwap: true }), /swap is on/],
  ['an authority without its key', ({ first }) => first.survey.keys.shift(), /On m0, .* lacks ca\.key/],
  ['a stranger in etcd', ({ first }) => first.survey.etcdMembers.push({ name: 'gone' }), /members gone, m0, m1, m2/],
  [
    'a restored etcd folder',
    ({ first }) => first.survey.controlPlane.etcd.mounts.set('/var/lib/etcd', '/var/lib/restored'),
    /from \/var\/lib\/restored/,
  ],
  [
    'a newer etcd',
    ({ first }) => Object.assign(first.survey.controlPlane.etcd, { image: 'registry.k8s.io/etcd:3.6.1' }),
    /etcd is 3\.6\.1/,
  ],
  [
    'its own encryption at our path',
    ({ first }) => api(first).flags.set('encryption-provider-config', ['/k']),
    /--encryption-provider-config of its own/,
  ],
  [
    'a flag on one controller',
    ({ first }) => api(first).flags.set('v', ['9']),
    /On m0, kube-apiserver has a --v that not every/,
  ],
  [
    'a flag that names a file',
    ({ controllers }) => controllers.map((host) => api(host).flags.set('oidc-ca-file', ['/etc/ca'])),
    /On m0, m1, m2, .*controlPlane\.files/,
  ],
  [
    'a cloud provider',
    ({ worker }) => worker.survey.kubelet.flags.set('cloud-provider', ['external']),
    /has a cloud provider/,
  ],
  ["a kubelet's flag", ({ worker }) => worker.survey.kubelet.flags.set('root-dir', ['/data']), /flags --root-dir/],
  [
    'CRI-O',
    ({ worker }) => worker.survey.kubelet.flags.set('container-runtime-endpoint', ['unix:///run/crio/crio.sock']),
    /is not containerd/,
  ],
  [
    'kubelets of a role that differ',
    ({ first }) => Object.assign(first.survey.kubelet.config, { maxPods: 9 }),
    /maxPods is not that of the whole role/,
  ],
  [
    "containerd's root",
    ({ worker }) => Object.assign(worker.survey.containerd.config, { root: '/data' }),
    /would lose: root/,
  ],
  [
    'a second runtime',
    ({ worker }) => Object.assign(cri(worker).containerd.runtimes, { nvidia: { runtime_type: 'x' } }),
    /runtimes\.nvidia/,
  ],
])('%s is refused by name', (_, edit, cause) => {
  expect(verdict(edit).obstacles.map(({ message }) => message)).toContainEqual(expect.stringMatching(cause));
});

test("a flag that the file sets is the operator's choice", () => {
  const file = {
    ...MATCHING,
    controlPlane: { apiServer: { extraArgs: { 'oidc-ca-file': '/etc/kubernetes/extra/ca' } } },
  };
  expect(verdict(({ first }) => api(first).flags.set('oidc-ca-file', ['/etc/ca']), file)).toEqual(NOTHING);
});

test('no secret of the cluster shows', () => {
  const { requirements, obstacles } = verdict(({ controllers, hosts }) => {
    for (const host of controllers)
      api(host).flags.set('client-secret', ['hunter2']).set('hook', ['https://a:hunter2@b']);
    for (const host of hosts) {
      host.survey.kubelet.config.staticPodURLHeader = { Authorization: ['hunter2'] };
      cri(host).registry = { configs: { 'r.test': { auth: { password: 'hunter2' } } } };
    }
  });
  const said = JSON.stringify([obstacles, requirements.map(requirementProblem), requirementLines(requirements)]);
  expect(said).toMatch(/auth\.password.*client-secret.*hook.*staticPodURLHeader/);
  expect(said).not.toContain('hunter2');
});
