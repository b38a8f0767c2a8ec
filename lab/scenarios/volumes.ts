// A claim's data and a data volume's outlive all that befalls their nodes, which are virtual machines.
import assert from 'node:assert/strict';
import { added, assertReady, Cluster, check, inventory, openstack, scenario } from './support/index.js';
import { grows, isRestored, writes } from './volumes/claims.js';
import {
  dataVolumeOf,
  leavesDeadNode,
  movesUnattended,
  survivesPatch,
  survivesPowerCut,
  survivesReplacement,
} from './volumes/nodes.js';
import { Store, volumeOf } from './volumes/store.js';

const VIRTUAL = { count: 1, image: 'debian-12-vm', flavor: 'm1.single' };
/** Every boot and every pod is costly under emulation. */
const LEAN = { maxSurge: 0, networkPolicy: false, metricsServer: false };

await scenario('volumes', async () => {
  const roles = { Compute: VIRTUAL, Storage: { ...VIRTUAL, dataVolumes: [{ size: 1 }] } };
  const cluster = await Cluster.prepare('volumes', { ...LEAN, roles });
  const store = new Store(cluster);
  const before = await inventory();

  await check('apply builds two workers that have cgroup v2 and AppArmor', async () => {
    await cluster.apply();
    await assertReady(cluster, 'controller-0', 'novacompute-0', 'storage-0');
    for (const node of (await cluster.nodes()).workers) {
      assert.equal((await node.exec('stat -fc %T /sys/fs/cgroup')).trim(), 'cgroup2fs');
      assert.match(await node.exec('cat /sys/kernel/security/apparmor/profiles'), /cri-containerd.*\(enforce\)/);
    }
  });

  for (const step of [
    writes,
    grows,
    isRestored,
    survivesPatch,
    survivesPowerCut,
    leavesDeadNode,
    survivesReplacement,
    movesUnattended,
  ]) {
    await step(cluster, store);
  }

  await check('destroy lists and keeps both volumes, and --delete-volumes removes them with the snapshot', async () => {
    const kept = [await volumeOf(cluster), await dataVolumeOf(cluster)].sort();
    const { output } = await cluster.destroy();
    for (const id of kept) assert.ok(output.includes(id), `destroy does not list ${id}`);
    const left = Object.values(added(before, await inventory())).flat();
    assert.deepEqual(
      left.map(({ id, status }) => `${id} ${status}`).sort(),
      kept.map((id) => `${id} available`),
    );
    assert.match(await openstack('volume snapshot list -f value'), /available/);
    await cluster.destroy('--delete-volumes');
    assert.deepEqual(await inventory(), before);
  });
});
