// The scripts that ask or change the cluster through a controller.
import dns from 'dns-packet';
import { helmUninstall, helmUpgrade } from '../fake-kubernetes/helm.js';
import { api, fail, type Handler } from './world.js';

function isHeld({ budgets }, pod) {
  return budgets.some(
    ({ namespace, matchLabels, disruptionsAllowed }) =>
      disruptionsAllowed === 0 &&
      namespace === pod.namespace &&
      Object.entries(matchLabels).every(([key, value]) => pod.labels[key] === value),
  );
}

const drain: Handler = async ({ world, machine, values }) => {
  const cluster = api(world, machine);
  const isThere = (pod) => pod.node === values.node_name;
  cluster.nodes.get(values.node_name).unschedulable = true;
  // kubectl then evicts nothing at all.
  if (values.unmanaged_pods !== 'true' && cluster.pods.some((pod) => isThere(pod) && pod.unmanaged)) return '';
  cluster.pods = cluster.pods.filter(
    (pod) => !isThere(pod) || (isHeld(cluster, pod) && values.ignore_budgets !== 'true'),
  );
  if (!cluster.pods.some(isThere)) return 'drained\n';
  await world.cloud.clock.sleep(Number(values.seconds) * 1000);
  return '';
};

export const CLUSTER_STEPS: Record<string, Handler> = {
  'control-plane/drain': drain,
  'control-plane/ask-dns': ({ world, machine, values }) => {
    const { objects, pods } = api(world, machine);
    const servers = pods.filter(({ labels }) => labels?.['k8s-app'] === 'kube-dns');
    if (objects.size === 0 || (servers.length > 0 && servers.every(({ status }) => status?.phase === 'Pending')))
      return '';
    const { id, questions } = dns.decode(Buffer.from(values.question, 'base64'));
    const answers = [{ type: 'A', name: questions[0].name, data: '10.96.0.1' }];
    return dns.encode({ type: 'response', id, questions, answers }).toString('base64');
  },
  'addons/make-certificate': ({ world }) => pemPair(world.cloud.clock.now()),
  'charts/install': ({ world, machine, values }) => helmUpgrade(api(world, machine), values, world.cloud.clock.now()),
  'charts/uninstall': ({ world, machine, values }) => helmUninstall(api(world, machine), values),
  'charts/fetch-manifest': ({ world, values }) =>
    world.state.urls.get(JSON.parse(values.url)) ?? fail('curl: (22) The requested URL returned error: 404'),
};

export function pemPair(serial: number): string {
  return ['PRIVATE KEY', 'CERTIFICATE']
    .map((label) => `-----BEGIN ${label}-----\n${serial}\n-----END ${label}-----\n`)
    .join('');
}
