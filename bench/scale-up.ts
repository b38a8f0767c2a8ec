// From the autoscaler's request to a Ready worker, from a stock image and from a baked one.
import { setTimeout as sleep } from 'node:timers/promises';
import { Autoscaler, type Instance } from '../lab/scenarios/agent/protocol.js';
import { agentPod, LEAN } from '../lab/scenarios/agent/witness.js';
import { Cluster, cleanUp, isReady, type KubeNode, openstack, start, until } from '../lab/scenarios/support/index.js';
import { type Context, secondsOf, turns } from './benchmark.js';
import { bareCluster } from './floor/kubernetes.js';

const RUNNING = 1;
/** For what the cloud and the clusters still do after a node has gone. */
const SETTLE_SECONDS = 10;
const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';

/** Resident memory in MB, of the only Node.js process that the pod has while it is idle. */
async function agentMemory(cluster: Cluster): Promise<number> {
  const { metadata } = await agentPod(cluster);
  const script =
    'for process in /proc/[0-9]*; do if grep -qs main.cjs "$process/cmdline"; then grep VmRSS "$process/status"; fi; done';
  const read = (): Promise<string> =>
    cluster.kubectl(['-n', 'kube-system', 'exec', '-i', metadata.name, '--', 'sh'], { input: script });
  const [, kibibytes] = await until('the agent to be idle', async () => /^VmRSS:\s+(\d+) kB\n$/.exec(await read()));
  return (Number(kibibytes) * 1024) / 1e6;
}

export async function scaleUp(context: Context): Promise<void> {
  const autoscale = { max: 1 };
  const bare = await Cluster.describe('bench', { ...LEAN, cloudProvider: { enabled: false } });
  const floor = await bareCluster(bare, { workers: 0, concurrency: context.concurrency, serial: false });
  const cluster = await Cluster.prepare('bench', {
    ...LEAN,
    roles: { Compute: { count: 0 }, Stock: { autoscale }, Baked: { autoscale } },
    // The benchmark makes the requests, whether or not the lab's registry has the program.
    autoscaler: { extraArgs: { 'scan-interval': '1h' } },
  });
  const image = (await cluster.run(['image', 'build', '--role', 'Baked'])).stdout.trim();
  cleanUp(() => openstack(`image delete ${image}`));
  cleanUp(() => floor.destroy());
  await Promise.all([floor.build(), cluster.apply({ roles: { Baked: { image } } })]);
  const autoscaler = await (await Autoscaler.connect(cluster)).untilServed();

  async function grow(role: string): Promise<number> {
    // A watch, since polling would take the cores from what it waits for.
    const watch = ['--kubeconfig', cluster.kubeconfig, 'get', '--raw', '/api/v1/nodes?watch=1'];
    const nodes = start('kubectl', watch, { seconds: 900 });
    await nodes.line(/ADDED/);
    const isReadyWorker = (line: string): boolean => {
      const node: KubeNode = JSON.parse(line).object;
      const isTakenIn = !node.spec.taints?.some(({ key }) => key === UNINITIALIZED);
      return node.metadata.name === `bench-${role.toLowerCase()}-0` && isReady(node) && isTakenIn;
    };
    const seconds = await secondsOf(async () => {
      await autoscaler.call('NodeGroupIncreaseSize', { id: role, delta: 1 });
      await nodes.line(isReadyWorker);
    });
    await nodes.kill();
    const isDone = (all: Instance[]): boolean => all.every(({ status }) => status.state === RUNNING);
    await until('the run to end', async () => isDone(await autoscaler.instances(role)));
    await autoscaler.delete(role, await autoscaler.instances(role));
    await until('the node to go', async () => (await autoscaler.instances(role)).length === 0);
    return seconds;
  }

  async function growFloor(): Promise<number> {
    const seconds = await secondsOf(floor.add);
    await floor.shrink();
    return seconds;
  }

  // Each takes its node away again, so that all samples share the cores with the same two controllers.
  const contenders = { stock: () => grow('Stock'), baked: () => grow('Baked'), floor: growFloor };
  for (const [name, play] of turns(context, contenders)) {
    await sleep(SETTLE_SECONDS * 1000);
    context.record(name === 'floor' ? name : `${name} overkube`, await play());
    if (name === 'baked') context.record('memory', await agentMemory(cluster));
  }
}
