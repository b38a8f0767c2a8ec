// One particular worker goes and its index never returns. On the same cluster: repairs, a storage role, and guards.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import {
  added,
  assertReady,
  Cluster,
  check,
  deployWeb,
  disruptionBudget,
  generateKey,
  inventory,
  type KubeNode,
  openstack,
  openstackJson,
  scenario,
  until,
  WITHOUT_CSI,
} from './support/index.js';

/** By the official client: the ids of the Compute servers, by index. */
async function workerIds(cluster: Cluster): Promise<Record<string, string>> {
  const prefix = `${cluster.name}-novacompute-`;
  const workers = (await inventory('servers')).servers.filter(({ name }) => name.startsWith(prefix));
  const ids = Object.fromEntries(workers.map(({ name, id }) => [name.slice(prefix.length), id]));
  assert.equal(Object.keys(ids).length, workers.length, 'two servers have one name');
  return ids;
}

async function marksOf(
  cluster: Cluster,
  shortName: string,
): Promise<{ labels: Record<string, string>; taints: string[] }> {
  const { metadata, spec } = await cluster.get<KubeNode>('node', `${cluster.name}-${shortName}`);
  return {
    labels: metadata.labels,
    taints: (spec.taints ?? []).map(({ key, value, effect }) => `${key}=${value}:${effect}`),
  };
}

async function removal(cluster: Cluster): Promise<void> {
  const ids = await workerIds(cluster);
  assert.deepEqual(Object.keys(ids), ['0', '1', '2']);

  await check('a drain that a budget blocks names the pod and the budget, and uncordons', async () => {
    const nodeSelector = { 'kubernetes.io/hostname': `${cluster.name}-novacompute-1` };
    const [pod] = await deployWeb(cluster, 'pinned', 1, { nodeSelector });
    assert.ok(pod);
    await cluster.create(disruptionBudget('keep-one', 'pinned', 1));
    cluster.edit({
      drain: { timeoutSeconds: 10 },
      roles: { Compute: { count: 2, removalPolicies: [{ resource_list: ['1'] }] } },
    });
    await cluster.refuses(['apply', '--yes'], [new RegExp(pod.metadata.name), /keep-one/]);
    await assertReady(cluster, 'controller-0', 'novacompute-0', 'novacompute-1', 'novacompute-2');
    await cluster.kubectl(['delete', 'poddisruptionbudget', 'keep-one']);
  });

  await check("with '1' retired and the count lowered, servers 0 and 2 keep their ids", async () => {
    await cluster.apply({ drain: undefined });
    assert.deepEqual(await workerIds(cluster), { 0: ids[0], 2: ids[2] });
    await assertReady(cluster, 'controller-0', 'novacompute-0', 'novacompute-2');
    assert.deepEqual((await cluster.plan()).changes, []);
  });

  await check('with the policy dropped and the count raised, from an empty home, the new node is 3', async () => {
    cluster.moveToEmptyHome();
    await cluster.apply({ roles: { Compute: { count: 3, removalPolicies: undefined } } });
    const { 3: newcomer, ...others } = await workerIds(cluster);
    assert.ok(newcomer);
    assert.deepEqual(others, { 0: ids[0], 2: ids[2] });
    await assertReady(cluster, 'controller-0', 'novacompute-0', 'novacompute-2', 'novacompute-3');
  });
}

async function repair(cluster: Cluster): Promise<void> {
  const ids = await workerIds(cluster);

  await check('a stopped server and a deleted one show in status', async () => {
    await openstack(`server stop ${ids[0]}`, `server delete --wait ${ids[2]}`);
    await until('the server to stop', async () =>
      (await inventory('servers')).servers.some(({ id, status }) => id === ids[0] && status === 'SHUTOFF'),
    );
    const { healthy, nodes } = await cluster.status();
    const states = nodes.filter(({ role }) => role === 'Compute').map(({ index, state }) => `${index} ${state}`);
    assert.deepEqual(states.sort(), ['0 stopped', '2 missing', '3 active']);
    assert.equal(healthy, false);
  });

  await check('apply starts the one and replaces the other', async () => {
    await cluster.apply();
    const { 2: replacement, ...others } = await workerIds(cluster);
    assert.ok(replacement && replacement !== ids[2]);
    assert.deepEqual(others, { 0: ids[0], 3: ids[3] });
    await assertReady(cluster, 'controller-0', 'novacompute-0', 'novacompute-2', 'novacompute-3');
  });
}

async function roles(cluster: Cluster): Promise<void> {
  const before = await inventory('volumes');

  const volume = await check('a storage role gets its volume, label and taint', async () => {
    const Compute = { count: 1, labels: { tier: 'old', gone: 'soon' }, taints: ['old=1:PreferNoSchedule'] };
    await cluster.apply({ roles: { Compute, BlockStorage: { count: 1 } } });
    await assertReady(cluster, 'controller-0', 'novacompute-0', 'blockstorage-0');
    const { labels, taints } = await marksOf(cluster, 'blockstorage-0');
    assert.equal(labels['overkube/storage'], 'block');
    assert.deepEqual(taints, ['overkube/storage=block:NoSchedule']);
    const [made, ...more] = added(before, await inventory('volumes')).volumes;
    assert.ok(made && more.length === 0, 'there must be one new volume');
    const [shown] = await openstackJson<{ attachments: { server_id: string }[] }>(`volume show ${made.id}`);
    const { serverId } = (await cluster.nodes()).get('blockstorage-0');
    assert.deepEqual(
      shown?.attachments.map(({ server_id }) => server_id),
      [serverId],
    );
    return made.id;
  });

  await check('labels and taints follow the file', async () => {
    const old = await marksOf(cluster, 'novacompute-0');
    assert.deepEqual([old.labels.tier, old.labels.gone, old.taints], ['old', 'soon', ['old=1:PreferNoSchedule']]);
    const Compute = { labels: { tier: 'new', gone: undefined }, taints: ['new=2:PreferNoSchedule'] };
    await cluster.apply({ roles: { Compute, BlockStorage: { count: 0 } } });
    const now = await marksOf(cluster, 'novacompute-0');
    assert.deepEqual([now.labels.tier, now.labels.gone, now.taints], ['new', undefined, ['new=2:PreferNoSchedule']]);
  });

  await check('the volume outlives its node, until --delete-volumes', async () => {
    await assertReady(cluster, 'controller-0', 'novacompute-0');
    assert.deepEqual(
      added(before, await inventory('volumes')).volumes.map(({ id }) => id),
      [volume],
    );
    await cluster.apply({}, '--delete-volumes');
    assert.deepEqual(await inventory('volumes'), before);
  });
}

async function guards(cluster: Cluster): Promise<void> {
  const worker = (await cluster.nodes()).get('novacompute-0');
  const otherKey = join(cluster.directory, 'other_key');
  const otherPublicKey = await generateKey(otherKey);

  await check('a changed ssh.authorizedKeys lets the new key in and shuts the old one out', async () => {
    cluster.edit({ ssh: { authorizedKeys: [otherPublicKey] } });
    await cluster.refuses(['plan'], [/locked out/]);
    await cluster.apply({ ssh: { authorizedKeys: [cluster.publicKey, otherPublicKey] } });
    await cluster.apply({ ssh: { identityFile: otherKey, authorizedKeys: [otherPublicKey] } });
    cluster.edit({ ssh: { identityFile: cluster.key } });
    await cluster.refuses(['ssh', `${cluster.name}-controller-0`, '--', 'true'], [/key/i]);
    cluster.edit({ ssh: { identityFile: otherKey } });
    await cluster.run(['ssh', worker.hostname, '--', 'true']);
    assert.deepEqual((await cluster.plan()).changes, []);
  });

  await check('a change of podCidr is refused', async () => {
    cluster.edit({ network: { podCidr: '10.200.0.0/16' } });
    await cluster.refuses(['plan'], [/podCidr/]);
    cluster.edit({ network: undefined });
  });

  await check('deletionProtection refuses destroy until it is turned off and applied', async () => {
    await cluster.apply({ deletionProtection: true });
    try {
      await cluster.refuses(['destroy', '--yes'], [/deletionProtection/]);
      cluster.edit({ deletionProtection: false });
      await cluster.refuses(['destroy', '--yes'], [/deletionProtection/]);
    } finally {
      await cluster.apply({ deletionProtection: false });
    }
    await assertReady(cluster, 'controller-0', 'novacompute-0');
  });

  await check('a changed host key stops the run before anything reaches that node', async () => {
    await worker.exec(`for key in $(sshd -T | sed -n 's/^hostkey //p'); do
        rm -f "$key" "$key.pub"; ssh-keygen -q -t ed25519 -N '' -f "$key"
      done; systemctl restart ssh`);
    const newcomer = await generateKey(join(cluster.directory, 'third_key'));
    cluster.edit({ ssh: { authorizedKeys: [otherPublicKey, newcomer] } });
    await cluster.refuses(['apply', '--yes'], [/host key/i, new RegExp(worker.hostname)]);
    const keys = await worker.exec('cat /home/debian/.ssh/authorized_keys');
    assert.deepEqual(
      [otherPublicKey, newcomer].map((key) => keys.includes(key)),
      [true, false],
    );
  });
}

await scenario('remove', async () => {
  const cluster = await Cluster.prepare('remove', { ...WITHOUT_CSI, roles: { Compute: { count: 3 } } });
  await check('apply builds workers 0, 1 and 2', () => cluster.apply());
  for (const part of [removal, repair, roles, guards]) await part(cluster);
});
