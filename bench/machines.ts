// Servers that exist only in the API, with their network: the cloud's own work, and nothing on a host.
import { Cluster } from '../lab/scenarios/support/index.js';
import { type Context, turns } from './benchmark.js';
import { type Contender, overkube, referee } from './contender.js';
import { Machines } from './floor/machines.js';
import { heat } from './rivals/heat.js';
import { tofu } from './rivals/tofu.js';

async function compare(context: Context, nodes: number): Promise<void> {
  const workers = nodes - 1;
  const cluster = await Cluster.prepare('bench', { image: 'fake', roles: { Compute: { count: workers } } });
  cluster.edit({ ssh: { authorizedKeys: [cluster.publicKey] } });
  const userData = `#cloud-config\nssh_authorized_keys: [${cluster.publicKey}]\n`;
  const contenders: Record<string, () => Contender | Promise<Contender>> = {
    overkube: () =>
      overkube(cluster, {
        create: ['apply', '--yes', '--until', 'machines'],
        plan: ['plan', '--detailed-exitcode', '--until', 'machines'],
      }),
    floor: () => {
      const floor = new Machines('fake', userData, context.concurrency);
      const create = (): Promise<unknown> =>
        floor.create(workers).then(({ site, servers }) => Promise.all([site, ...servers]));
      return { steps: { create }, destroy: () => floor.destroy() };
    },
    heat: () => heat(cluster),
    tofu: () => tofu(workers, userData),
  };
  const play = await referee(context);
  for (const [name, prepare] of turns(context, contenders)) await play(name, await prepare());
}

export function machines(nodes: number): (context: Context) => Promise<void> {
  return (context) => compare(context, context.nodes ?? nodes);
}
