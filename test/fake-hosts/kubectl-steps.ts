// The steps that run kubectl on a controller.
import { messageOf } from '../../src/core/errors.js';
import { FakeController } from '../addons/fake-controller.js';
import { api, fail, type Handler, payloadFor, showNode } from './world.js';

const DNS_ANSWER = Buffer.from('6f6b818000010001000000000000', 'hex').toString('base64');
const ADDON_STEPS =
  '(apply|record|forget|delete objects of) add-on .*|list the installed add-ons|read the Secret .*|(un)?install the chart of .*|download the manifest of .*|check StorageClass.*|wait for \\S+ to restart';

const merged = (old, patch = {}) =>
  Object.fromEntries(Object.entries({ ...old, ...patch }).filter(([, value]) => value !== null));

function isHeld({ budgets }, pod) {
  return budgets.some(
    ({ namespace, matchLabels, disruptionsAllowed }) =>
      disruptionsAllowed === 0 &&
      namespace === pod.namespace &&
      Object.entries(matchLabels).every(([key, value]) => pod.labels[key] === value),
  );
}

const drain: Handler = async ({ world, machine, script, words: [name] }) => {
  const cluster = api(world, machine);
  cluster.nodes.get(name).unschedulable = true;
  const stays = (pod) => isHeld(cluster, pod) && !script.includes('--disable-eviction');
  cluster.pods = cluster.pods.filter((pod) => pod.node !== name || stays(pod));
  if (!cluster.pods.some((pod) => pod.node === name)) return 'drained\n';
  await world.cloud.clock.sleep(Number(/--timeout (\d+)s/.exec(script)[1]) * 1000);
  return '';
};

const patchNode: Handler = ({ world, machine, script, words: [name] }) => {
  const node = api(world, machine).nodes.get(name) ?? fail(`nodes "${name}" not found`);
  const { metadata, spec } = JSON.parse(payloadFor(script, 'kube patch'));
  if (Number(metadata.resourceVersion ?? node.resourceVersion) !== node.resourceVersion++) fail('Conflict');
  node.labels = merged(node.labels, metadata.labels);
  node.annotations = merged(node.annotations, metadata.annotations);
  node.taints = spec.taints ?? node.taints;
  if ('unschedulable' in spec) node.unschedulable = spec.unschedulable ?? undefined;
};

export const KUBECTL_STEPS: Record<string, Handler> = {
  'ask the API server': ({ world, machine }) => void api(world, machine),
  'read the Node (\\S+)': ({ world, machine, words: [name] }) =>
    api(world, machine).nodes.has(name) ? showNode(world, name) : '',
  'read nodes': ({ world, machine }) => ({
    items: [...api(world, machine).nodes.keys()].map((name) => showNode(world, name)),
  }),
  'change the Node (\\S+)': patchNode,
  'delete the Node (\\S+)': ({ world, machine, words: [name] }) => void api(world, machine).nodes.delete(name),
  'drain (\\S+)': drain,
  'delete the pods of (\\S+)': ({ world, machine, words: [name] }) => {
    const cluster = api(world, machine);
    cluster.pods = cluster.pods.filter((pod) => pod.node !== name);
  },
  'read pods --all-namespaces(?: --field-selector spec.nodeName=(\\S+))?': ({ world, machine, words: [name] }) => ({
    items: api(world, machine)
      .pods.filter(({ node }) => node === (name ?? node))
      .map(({ node, ...metadata }) => ({ metadata, spec: { nodeName: node } })),
  }),
  'read poddisruptionbudgets .*': ({ world, machine }) => ({
    items: api(world, machine).budgets.map(({ matchLabels, disruptionsAllowed, ...metadata }) => ({
      metadata,
      spec: { selector: { matchLabels } },
      status: { disruptionsAllowed },
    })),
  }),
  'read deployments,daemonsets --namespace (\\S+)': ({ world, machine, words: [namespace] }) => ({
    items: [...api(world, machine).objects.values()]
      .filter(({ kind, metadata }) => /^(Deployment|DaemonSet)$/.test(kind) && metadata.namespace === namespace)
      .map(({ metadata }) => ({ metadata, spec: { replicas: 1 }, status: { readyReplicas: 1 } })),
  }),
  'ask the cluster DNS': ({ world, machine }) => (api(world, machine).objects.size > 0 ? DNS_ANSWER : ''),
  [ADDON_STEPS]: ({ world, machine, step, script }) => {
    const { objects, releases } = api(world, machine);
    const controller = Object.assign(new FakeController(), { objects, releases });
    return controller.read(step, { text: script }).catch((error) => fail(messageOf(error)));
  },
};
