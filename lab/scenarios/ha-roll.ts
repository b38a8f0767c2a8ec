// Three controllers are upgraded and rebooted, and etcd never has fewer than two members up.
import assert from 'node:assert/strict';
import {
  assertReady,
  assertVersion,
  Cluster,
  check,
  KUBERNETES,
  type LiveNode,
  log,
  OLDER,
  onNode,
  scenario,
  WITHOUT_CSI,
} from './support/index.js';

const ALL = ['controller-0', 'controller-1', 'controller-2'];
const RECORD = '/var/tmp/members.log';
// Prints the members that are down, or `none`. A member that the first pass misses is asked again, so that two
// that were down one after the other do not count as down together.
const WATCHER = `
import socket, sys, time
def is_down(address):
    try:
        socket.create_connection((address, 2379), timeout=3).close()
        return False
    except OSError:
        return True
while True:
    missed = [address for address in sys.argv[1:] if is_down(address)]
    print(time.strftime("%T"), ",".join(filter(is_down, missed)) or "none", flush=True)
    time.sleep(0.5)
`;

/** Watches etcd from a node that will not reboot. Gives the check of what it has seen since the last one. */
async function watchMembers(cluster: Cluster, from: LiveNode): Promise<(restarts: number) => Promise<void>> {
  const format = 'jsonpath={..addresses[?(@.type=="InternalIP")].address}';
  const addresses = await cluster.kubectl(['get', 'nodes', '-o', format]);
  await onNode(
    from.serverId,
    `cat >/var/tmp/members.py
    systemd-run --unit members --property StandardOutput=append:${RECORD} python3 /var/tmp/members.py ${addresses}`,
    { input: WATCHER },
  );
  return async (restarts) => {
    const record = await from.exec(`systemctl is-active --quiet members && cat ${RECORD} && : >${RECORD}`);
    const samples = record.trim().split('\n');
    const short = samples.filter((sample) => !sample.endsWith(' none'));
    log(`${samples.length} samples, ${short.length} with a member down`);
    assert.deepEqual(
      short.filter((sample) => sample.includes(',')),
      [],
    );
    const seenDown = new Set(short.map((sample) => sample.split(' ')[1]));
    assert.ok(seenDown.size >= restarts, `the watcher saw ${seenDown.size} of ${restarts} members restart`);
  };
}

await scenario('ha-roll', async () => {
  const roles = { Controller: { count: 3 }, Compute: { count: 0 } };
  const cluster = await Cluster.prepare('ha-roll', { ...WITHOUT_CSI, kubernetes: OLDER, roles });

  await check(`apply builds three controllers at ${OLDER}`, async () => {
    await cluster.apply();
    await assertReady(cluster, ...ALL);
    await assertVersion(cluster, OLDER);
  });
  const nodes = await cluster.nodes();
  const assertMajorityHeld = await watchMembers(cluster, nodes.get('controller-0'));

  await check(`they are upgraded to ${KUBERNETES}, with one etcd member down at a time`, async () => {
    await cluster.apply({ kubernetes: KUBERNETES });
    await assertReady(cluster, ...ALL);
    await assertVersion(cluster, KUBERNETES);
    await assertMajorityHeld(3);
  });

  await check('an update reboots the two that need it, with one etcd member down at a time', async () => {
    const bootIds = (): Promise<string[]> =>
      Promise.all(ALL.map((name) => nodes.get(name).exec('cat /proc/sys/kernel/random/boot_id')));
    const before = await bootIds();
    for (const name of ALL.slice(1)) await nodes.get(name).exec('touch /run/reboot-required');
    await cluster.apply({ updateIdentifier: 'A' });
    assert.deepEqual(
      (await bootIds()).map((id, at) => id !== before[at]),
      [false, true, true],
    );
    await assertReady(cluster, ...ALL);
    await assertMajorityHeld(2);
    assert.deepEqual((await cluster.plan()).changes, []);
  });
});
