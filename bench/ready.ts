// From the file to a Ready cluster of real nodes, and then one worker more.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Cluster } from '../lab/scenarios/support/index.js';
import { type Context, turns } from './benchmark.js';
import { type Contender, overkube, referee } from './contender.js';
import { bareCluster } from './floor/kubernetes.js';

export async function ready(context: Context): Promise<void> {
  const workers = (context.nodes ?? 7) - 1;
  const { concurrency } = context;
  // The kubeadm manual installs no cloud provider, so neither side does.
  const cluster = await Cluster.prepare('bench', {
    roles: { Compute: { count: workers } },
    cloudProvider: { enabled: false },
  });
  const oneMore = join(cluster.directory, 'one-more.yaml');
  writeFileSync(oneMore, stringify({ roles: { Compute: { count: workers + 1 } } }));
  const contenders: Record<string, () => Contender | Promise<Contender>> = {
    overkube: () =>
      overkube(cluster, { ready: ['apply', '--yes'], add: ['apply', '--yes', '-f', cluster.file, '-f', oneMore] }),
    floor: () => bareCluster(cluster, { workers, concurrency, serial: false }),
    serial: () => bareCluster(cluster, { workers, concurrency, serial: true }),
  };
  const play = await referee(context);
  for (const [name, prepare] of turns(context, contenders)) await play(name, await prepare());
}
