// What the agent leaves to be seen, and ways to get in its way.
import assert from 'node:assert/strict';
import {
  assertReady,
  type Cluster,
  inventory,
  isReady,
  kubeNodes,
  log,
  onNode,
  type Pod,
  until,
} from '../support/index.js';

const SELECTOR = ['-n', 'kube-system', '-l', 'k8s-app=overkube-agent'];

/** Each add-on is a part of every new node's cost, and these have no part in repair. */
export const LEAN = { networkPolicy: false, metricsServer: false, cloudProvider: { storage: { enabled: false } } };

export function agentPod(cluster: Cluster): Promise<Pod> {
  return until(
    'the agent to be ready',
    async () => {
      const { items } = await cluster.get<{ items: Pod[] }>('pods', ...SELECTOR);
      return items.find((pod) => isReady(pod) && !pod.metadata.deletionTimestamp);
    },
    { seconds: 240 },
  );
}

export async function logAgent(cluster: Cluster): Promise<void> {
  log(await cluster.kubectl(['logs', '--tail=150', ...SELECTOR]).catch(String));
}

/** By the servers' names. */
export async function serverIds(cluster: Cluster): Promise<Record<string, string>> {
  const own = (await inventory('servers')).servers.filter(({ name }) => name.startsWith(`${cluster.name}-`));
  assert.equal(new Set(own.map(({ name }) => name)).size, own.length, 'two servers have one name');
  return Object.fromEntries(own.map(({ name, id }) => [name.slice(cluster.name.length + 1), id]));
}

/** The reasons of the agent's Events about that node, or about itself, oldest first. */
export async function eventsOf(cluster: Cluster, name: string): Promise<string[]> {
  const selector = `source=overkube-agent,involvedObject.name=${name}`;
  type Event = { metadata: { name: string }; reason: string };
  const { items } = await cluster.get<{ items: Event[] }>('events', '-A', '--field-selector', selector);
  return items.toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name)).map(({ reason }) => reason);
}

export async function untilEvent(cluster: Cluster, name: string, reason: string, seconds = 600): Promise<void> {
  await until(`the Event ${reason} of ${name}`, async () => (await eventsOf(cluster, name)).includes(reason), {
    seconds,
    every: 3,
  });
}

export async function metricsOf(cluster: Cluster): Promise<string> {
  const { metadata } = await agentPod(cluster);
  const read = "fetch('http://127.0.0.1:8085/metrics').then((reply) => reply.text()).then(console.log)";
  return cluster.kubectl(['-n', 'kube-system', 'exec', metadata.name, '--', 'node', '-e', read]);
}

/** Every process of its container, with no chance to clean up. */
export async function killAgent(cluster: Cluster, servers: Record<string, string>): Promise<void> {
  const { spec, status } = (await agentPod(cluster)) as Pod & {
    status: { containerStatuses: { containerID: string }[] };
  };
  const id = status.containerStatuses[0]?.containerID.replace('containerd://', '');
  await onNode(
    servers[spec.nodeName.slice(cluster.name.length + 1)] ?? '',
    `ctr -n k8s.io tasks kill --all -s KILL ${id}`,
  );
}

/** Exactly these nodes are Ready, the agent has nothing in hand, and a plan finds nothing to do. */
export async function untilSound(cluster: Cluster, names: string[], seconds = 600): Promise<void> {
  const isIdle = async (): Promise<boolean> => {
    const nodes = await kubeNodes(cluster);
    const { data } = await cluster.get<{ data?: { journal: string } }>(
      'cm',
      'overkube-agent-journal',
      '-n',
      'kube-system',
    );
    const { orders = [], cases = [] } = JSON.parse(data?.journal ?? '{}');
    return (
      nodes.length === names.length &&
      nodes.every(isReady) &&
      orders.length === 0 &&
      !cases.some(({ last }: { last?: object }) => last)
    );
  };
  await until(`${names.length} Ready nodes and an idle agent`, isIdle, { seconds, every: 3 });
  await assertReady(cluster, ...names);
  assert.deepEqual((await cluster.plan()).changes, []);
}
