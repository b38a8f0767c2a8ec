// A cluster that is one core too large is refused with the numbers, and nothing is made.
import assert from 'node:assert/strict';
import { Cluster, check, cleanUp, cloudEntry, inventory, lab, scenario, startProxy } from './support/index.js';

/** One controller and two workers of `m1.small`. */
const CORES = 6;

const asAdministrator = (...args: string[]): Promise<string> =>
  lab(['openstack', ...args], { env: { LAB_CLOUD: 'admin' } });

async function coreQuota(): Promise<{ limit: number; used: number }> {
  const rows: { Name: string; Value: number }[] = JSON.parse(
    await lab(['openstack', 'limits', 'show', '--absolute', '-f', 'json']),
  );
  const value = (name: RegExp): number => rows.find(({ Name }) => name.test(Name))?.Value ?? assert.fail(`no ${name}`);
  return { limit: value(/^max_?total_?cores$/i), used: value(/^total_?cores_?used$/i) };
}

await scenario('quota', async () => {
  const cluster = await Cluster.prepare('quota', { image: 'fake', roles: { Compute: { count: 2 } } });
  const { limit, used } = await coreQuota();
  const allow = (cores: number): Promise<string> =>
    asAdministrator('quota', 'set', '--cores', String(cores), cloudEntry().auth.project_name);
  cleanUp(() => allow(limit));
  const before = await inventory();

  await check('plan and apply refuse a cluster that is one core too large, and make nothing', async () => {
    await allow(used + CORES - 1);
    const proxy = await startProxy();
    const numbers = new RegExp(`cores: ${CORES} needed, ${used} used, limit ${used + CORES - 1}\\b`);
    await cluster.refuses(['plan'], [numbers], { env: proxy.env });
    await cluster.refuses(['apply', '--yes'], [numbers], { env: proxy.env });
    assert.ok(proxy.requests.length > 0, 'no request came through the proxy');
    assert.deepEqual(
      proxy.requests.filter(({ write }) => write),
      [],
    );
    assert.deepEqual(await inventory(), before);
  });

  await check('with one more core it is built, and fills the quota', async () => {
    await allow(used + CORES);
    await cluster.apply({}, '--until', 'machines');
    assert.equal((await coreQuota()).used, used + CORES);
  });
});
