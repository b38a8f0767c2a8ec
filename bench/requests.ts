// The requests of a plan that finds no change, counted by the fake cloud.
import assert from 'node:assert/strict';
import { Cluster } from '../lab/scenarios/support/index.js';
import { FakeCloud } from '../test/fake-cloud/index.js';
import { type Context, turns } from './benchmark.js';

export async function requests(context: Context): Promise<void> {
  for (const [size, nodes] of turns(context, { small: 5, large: context.nodes ?? 500 })) {
    const cloud = new FakeCloud({ buildSeconds: 0, pendingSeconds: 0 });
    const served = await cloud.listen();
    const env = { ...served.env, OS_CLOUD: undefined, NO_PROXY: '127.0.0.1', no_proxy: '127.0.0.1' };
    const cluster = await Cluster.describe('requests', { roles: { Compute: { count: nodes - 1 } } });
    await cluster.run(['apply', '--yes', '--until', 'machines'], { env, show: undefined });
    assert.equal(cloud.state.servers.size, nodes);
    const before = cloud.log.length;
    await cluster.run(['plan', '--until', 'machines', '--detailed-exitcode'], { env, show: undefined });
    context.record(size, cloud.log.slice(before).filter(({ url }) => !new URL(url).searchParams.has('marker')).length);
    await served.close();
  }
}
