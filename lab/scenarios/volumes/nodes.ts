// What can befall the node that has a volume.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { agentPod, eventsOf } from '../agent/witness.js';
import {
  assertReady,
  type Cluster,
  check,
  isPoweredOn,
  type LiveNode,
  lab,
  log,
  openstack,
  openstackJson,
  until,
  untilReady,
} from '../support/index.js';
import { moveTo, type Store, untilRunning } from './store.js';
import { FAREWELLS } from './workloads.js';

const PACKAGE = 'volumes-probe';
const BOOT_ID = 'cat /proc/sys/kernel/random/boot_id';
/** Kubernetes waits 360 s for a silent node to let go of a volume, unless it is told that the node is off. */
const RELEASE_SECONDS = 240;

async function withTheStore(cluster: Cluster, shortName: string): Promise<LiveNode> {
  const node = (await cluster.nodes()).get(shortName);
  await moveTo(cluster, node.hostname);
  return node;
}

async function cutPower(cluster: Cluster, { serverId, hostname }: LiveNode): Promise<void> {
  await openstack(`server stop ${serverId}`);
  await until('the power to go', async () => !(await isPoweredOn(serverId)));
  await untilReady(cluster, hostname, false);
}

export async function survivesPatch(cluster: Cluster, store: Store): Promise<void> {
  const node = await check('the data is there after a patch that reboots its node', async () => {
    const patched = await withTheStore(cluster, 'novacompute-0');
    await lab(['publish-package', PACKAGE, '1']);
    await patched.exec(`apt-get -q update && apt-get -qy install ${PACKAGE}`);
    await lab(['publish-package', PACKAGE, '2', '--needs-reboot']);
    const before = await patched.exec(`test ! -e ${FAREWELLS}/said; ${BOOT_ID}`);
    await store.write('before-the-patch');
    await cluster.apply({ updateIdentifier: 'first' });
    assert.notEqual(await patched.exec(BOOT_ID), before);
    await moveTo(cluster, patched.hostname);
    await store.assertHolds();
    return patched;
  });
  await check("in that reboot, the kubelet ran a pod's preStop hook to its end", () =>
    node.exec(`test -e ${FAREWELLS}/said`),
  );
}

export function survivesPowerCut(cluster: Cluster, store: Store): Promise<void> {
  return check('the data is there after its server loses power, and apply starts it', async () => {
    const node = await withTheStore(cluster, 'novacompute-0');
    await store.write('before-the-power-cut');
    await cutPower(cluster, node);
    await cluster.apply();
    await untilRunning(cluster);
    await store.assertHolds();
  });
}

export function leavesDeadNode(cluster: Cluster, store: Store): Promise<void> {
  return check('node replace on a dead node frees the volume for another without a long wait', async () => {
    const node = await withTheStore(cluster, 'novacompute-0');
    await store.write('before-the-death');
    await cutPower(cluster, node);
    const replacing = cluster.start(['node', 'replace', node.hostname, '--yes']);
    await replacing.line(/leave the cluster/i);
    const began = performance.now();
    await untilRunning(cluster);
    const seconds = Math.round((performance.now() - began) / 1000);
    log(`the pod ran again ${seconds} s after its node had left`);
    assert.equal((await replacing.done).code, 0);
    await store.assertHolds();
    await assertReady(cluster, 'controller-0', 'novacompute-1', 'storage-0');
    assert.ok(seconds < RELEASE_SECONDS, `the pod waited ${seconds} s`);
  });
}

export async function dataVolumeOf(cluster: Cluster): Promise<string> {
  const [volume] = await openstackJson<{ id: string }>(`volume show ${cluster.name}-storage-0-data-0`);
  assert.ok(volume);
  return volume.id;
}

export function survivesReplacement(cluster: Cluster, store: Store): Promise<void> {
  return check("a storage node's replacement has its data volume's content, and the claim's is kept too", async () => {
    const node = await withTheStore(cluster, 'storage-0');
    const disk = `/dev/disk/by-id/virtio-${(await dataVolumeOf(cluster)).slice(0, 20)}`;
    const text = randomUUID();
    // It stays mounted, as an operator's would.
    await node.exec(`mkfs.ext4 -q ${disk}; mount ${disk} /mnt; echo ${text} >/mnt/text`);
    await store.write('before-the-replacement');
    await cluster.apply({ roles: { Storage: { flavor: 'm1.small' } } });
    const successor = (await cluster.nodes()).get('storage-0');
    assert.notEqual(successor.serverId, node.serverId);
    assert.equal((await successor.exec(`mount ${disk} /mnt; cat /mnt/text`)).trim(), text);
    await untilRunning(cluster);
    await store.assertHolds();
  });
}

export function movesUnattended(cluster: Cluster, store: Store): Promise<void> {
  return check('with repair, a node loses power for good, and its pod runs on the other with its data', async () => {
    await cluster.apply({ repair: { enabled: true, afterSeconds: 60 } });
    await agentPod(cluster);
    const node = await withTheStore(cluster, 'novacompute-1');
    await store.write('before-the-end');
    await lab(['break-server', node.serverId]);
    const began = performance.now();
    await cutPower(cluster, node);
    assert.equal(await untilRunning(cluster), `${cluster.name}-storage-0`);
    log(`the pod ran again ${Math.round((performance.now() - began) / 1000)} s after the power cut`);
    await store.assertHolds();
    const steps = (await eventsOf(cluster, node.hostname)).filter((reason) => reason.endsWith('Started'));
    assert.deepEqual(steps, ['StartStarted', 'RebootStarted', 'ReplaceStarted']);
  });
}
