import { CLI, Cluster, start, succeeded } from '../lab/scenarios/support/index.js';
import { type Context, turns } from './benchmark.js';

// One start is too short to stand for a run.
const STARTS_PER_RUN = 10;

export async function startup(context: Context): Promise<void> {
  const { directory } = await Cluster.describe('startup', {
    roles: { Controller: { count: 3 }, Compute: { count: 6 } },
  });
  const commands = { node: ['-e', '0'], help: [CLI, '--help'], 'render nodes': [CLI, 'render', 'nodes'] };
  for (const [name, args] of turns({ ...context, runs: context.runs * STARTS_PER_RUN }, commands)) {
    const { seconds } = succeeded(name, await start(process.execPath, args, { cwd: directory }).done);
    context.record(name, seconds * 1000);
  }
}
