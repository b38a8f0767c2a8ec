// Kubernetes 1.33 becomes 1.34 in place, while a Service keeps answering.
import assert from 'node:assert/strict';
import {
  assertReady,
  assertVersion,
  Cluster,
  check,
  KUBERNETES,
  OLDER,
  scenario,
  startTraffic,
} from './support/index.js';

const ALL = ['controller-0', 'novacompute-0', 'novacompute-1'];

await scenario('upgrade', async () => {
  const cluster = await Cluster.prepare('upgrade', { kubernetes: OLDER, roles: { Compute: { count: 2 } } });

  await check(`apply builds one controller and two workers at ${OLDER}`, async () => {
    await cluster.apply();
    await assertReady(cluster, ...ALL);
    await assertVersion(cluster, OLDER);
  });
  const nodes = await cluster.nodes();
  const controller = nodes.get('controller-0');
  const assertNoRequestFailed = await startTraffic(cluster, controller);

  await check('skipping a minor is refused', () => cluster.refuses(['plan', '--kubernetes', '1.35.0'], [/1\.34/]));

  await check(`a new value upgrades every part to ${KUBERNETES}, on the same servers`, async () => {
    await controller.exec('touch /var/tmp/before-upgrade');
    await cluster.apply({ kubernetes: KUBERNETES });
    await assertReady(cluster, ...ALL);
    await assertVersion(cluster, KUBERNETES);
    const ids = ({ all }: typeof nodes): string[] => all.map(({ serverId }) => serverId);
    assert.deepEqual(ids(await cluster.nodes()), ids(nodes));
    assert.deepEqual((await cluster.plan()).changes, []);
  });

  await check('a snapshot was taken before the API server changed', async () => {
    const between = '-newer /var/tmp/before-upgrade ! -newer /etc/kubernetes/manifests/kube-apiserver.yaml';
    assert.notEqual(await controller.exec(`find /var/backups/overkube -type f -size +10k ${between}`), '');
  });

  await check('going down a minor is refused', () =>
    cluster.refuses(['plan', '--kubernetes', OLDER], [/1\.33/, /1\.34/]),
  );

  await check('no request to the Service failed', assertNoRequestFailed);
});
