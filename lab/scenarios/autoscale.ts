// A role grows from nothing and shrinks back, by the protocol's own calls or, with --autoscaler PROGRAM, by upstream's
// cluster-autoscaler from pending pods. docs/lab.md says where that program comes from.
import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import { byPendingPods } from './agent/pending-pods.js';
import { byProtocol } from './agent/protocol-calls.js';
import { agentPod, LEAN, logAgent, serverIds } from './agent/witness.js';
import { added, atEnd, Cluster, check, exists, inventory, lab, onNode, scenario } from './support/index.js';

const { autoscaler: program } = parseArgs({ options: { autoscaler: { type: 'string' } } }).values;

const ROLES = {
  Compute: { count: 0 },
  Batch: {
    autoscale: { min: 0, max: 3 },
    labels: { work: 'batch' },
    taints: ['work=batch:NoSchedule'],
    availabilityZones: ['nova'],
  },
  // The lab has one hypervisor, so there is no valid host for its second node.
  Scarce: { autoscale: { min: 0, max: 2 }, labels: { work: 'scarce' }, antiAffinity: 'hard' },
};
const HASTY = {
  expander: 'priority,least-waste',
  'scan-interval': '3s',
  'scale-down-delay-after-add': '10s',
  'scale-down-unneeded-time': '15s',
  'unremovable-node-recheck-timeout': '10s',
};
/** An earlier run may have left the program in the lab's registry. */
const IDLE = { 'scale-down-enabled': 'false', 'scan-interval': '1h' };

await scenario('autoscale', async () => {
  if (program) await lab(['publish-image', 'autoscaling/cluster-autoscaler', 'v1.34.5', program]);
  const cluster = await Cluster.prepare('scale', {
    ...LEAN,
    roles: ROLES,
    autoscaler: { extraArgs: program ? HASTY : IDLE },
  });
  const empty = await inventory();

  const built = await check('apply builds one controller, the agent and no worker', async () => {
    await cluster.apply();
    atEnd(() => logAgent(cluster));
    await agentPod(cluster);
    assert.deepEqual(Object.keys(await serverIds(cluster)), ['controller-0']);
    return inventory();
  });

  await (program ? byPendingPods : byProtocol)(cluster);

  await check("nothing is left of the nodes but a role's server group", async () => {
    const { serverGroups, ...others } = added(built, await inventory());
    assert.deepEqual(Object.values(others).flat(), []);
    assert.ok(serverGroups.length <= 1);
    await logAgent(cluster);
  });

  await check('without autoscale the agent goes, with its credential and its key', async () => {
    const keys = async (): Promise<string> =>
      onNode((await serverIds(cluster))['controller-0'] ?? '', 'cat /home/debian/.ssh/authorized_keys');
    assert.match(await keys(), /^from="10\.0\.0\.0\/16,10\.244\.0\.0\/14" ssh-ed25519 \S+ overkube-agent$/m);
    await cluster.apply({ roles: { Batch: undefined, Scarce: undefined } });
    assert.equal(await keys(), `${cluster.publicKey.split(' ', 2).join(' ')}\n`);
    assert.equal(added(empty, await inventory('credentials')).credentials.length, 1);
    assert.equal(added(empty, built).credentials.length, 2);
    assert.ok(
      !(await exists(cluster, '-n', 'kube-system', 'deployment/overkube-agent', 'secret/overkube-agent-access')),
    );
    assert.deepEqual((await cluster.plan()).changes, []);
  });
});
