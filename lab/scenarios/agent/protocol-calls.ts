// Scaling by the calls that the autoscaler would make.
import assert from 'node:assert/strict';
import { type Cluster, check, cleanUp, cloudEntry, kubeNodes, log, openstackAsAdmin, until } from '../support/index.js';
import { Autoscaler, type Instance } from './protocol.js';
import { serverIds, untilSound } from './witness.js';

const BATCH = 'Batch/nova';
const [RUNNING, CREATING] = [1, 2];
const OUT_OF_RESOURCES = 1;
const USUAL_QUOTA = 200;

type Quantities = Record<string, { text: string }>;
interface Template {
  metadata: { labels: Record<string, string> };
  spec: { taints: object[] };
  status: { allocatable: Quantities };
}

function untilInstances(autoscaler: Autoscaler, id: string, holds: (all: Instance[]) => boolean): Promise<Instance[]> {
  const probe = async (): Promise<Instance[] | undefined> => {
    const all = await autoscaler.instances(id);
    return holds(all) ? all : undefined;
  };
  return until(`the instances of ${id}`, probe, { seconds: 600, every: 1 });
}

const areSettled = (all: Instance[]): boolean => all.every(({ status }) => status.state === RUNNING || status.failure);

export async function byProtocol(cluster: Cluster): Promise<void> {
  const autoscaler = await (await Autoscaler.connect(cluster)).untilServed();

  await check('a client without the certificate, or with another, is refused', async () => {
    for (const secret of [null, 'overkube-agent-tls']) {
      await assert.rejects((await Autoscaler.connect(cluster, secret)).call('NodeGroups'), /UNAVAILABLE/);
    }
  });

  const template = await check('an empty role has a template with its labels, taints and zone', async () => {
    const { groups } = await autoscaler.call<{ groups: { id: string; min: number; max: number }[] }>('NodeGroups');
    assert.deepEqual(
      groups.map(({ id, min, max }) => [id, min, max]),
      [
        [BATCH, 0, 3],
        ['Scarce', 0, 2],
      ],
    );
    const { node } = await autoscaler.call<{ node: Template }>('NodeGroupTemplateNodeInfo', { id: BATCH });
    assert.deepEqual(node.spec.taints, [{ key: 'work', value: 'batch', effect: 'NoSchedule' }]);
    assert.equal(node.metadata.labels['topology.kubernetes.io/zone'], 'nova');
    assert.equal(node.status.allocatable.cpu?.text, '1880m');
    return node;
  });

  const three = await check(
    'the role goes from 0 to 3, and an apply in the middle neither undoes it nor deadlocks',
    async () => {
      await assert.rejects(autoscaler.call('NodeGroupIncreaseSize', { id: BATCH, delta: 4 }), /may grow to 3/);
      await autoscaler.call('NodeGroupIncreaseSize', { id: BATCH, delta: 3 });
      assert.equal(await autoscaler.size(BATCH), 3);
      await until('the first server', async () => 'batch-0' in (await serverIds(cluster)), { every: 0.5 });
      const [{ stderr }, all] = await Promise.all([
        cluster.apply({ roles: { Controller: { labels: { edited: 'meanwhile' } } } }),
        untilInstances(autoscaler, BATCH, areSettled),
      ]);
      assert.match(stderr, /The cluster's agent is at work/);
      await untilSound(cluster, ['controller-0', 'batch-0', 'batch-1', 'batch-2']);
      const workers = (await kubeNodes(cluster)).filter(({ metadata }) => metadata.labels.work);
      assert.deepEqual(all.map(({ id }) => id).sort(), workers.map(({ spec }) => spec.providerID).sort());
      const {
        'kubernetes.io/hostname': _,
        'topology.cinder.csi.openstack.org/zone': __,
        ...promised
      } = template.metadata.labels;
      for (const { metadata, spec } of workers) {
        assert.deepEqual({ ...metadata.labels, ...promised }, metadata.labels);
        const { group } = await autoscaler.call<{ group: { id: string } }>('NodeGroupForNode', {
          node: { providerId: spec.providerID },
        });
        assert.equal(group.id, BATCH);
      }
      return workers.map(({ spec }) => all.find(({ id }) => id === spec.providerID) as Instance);
    },
  );

  await check('a node in the middle goes, and plan accepts the gap', async () => {
    await autoscaler.delete(BATCH, three.slice(1, 2));
    assert.equal(await autoscaler.size(BATCH), 2);
    await untilSound(cluster, ['controller-0', 'batch-0', 'batch-2']);
  });

  await check('a full quota is reported as such, and the index that was freed is used again', async () => {
    const allow = (instances: number): Promise<string> =>
      openstackAsAdmin(`quota set --force --instances ${instances} ${cloudEntry().auth.project_name}`);
    cleanUp(() => allow(USUAL_QUOTA));
    await allow(3);
    await autoscaler.call('NodeGroupIncreaseSize', { id: BATCH, delta: 1 });
    const failed = (await untilInstances(autoscaler, BATCH, areSettled)).filter(({ status }) => status.failure);
    assert.deepEqual(
      failed.map(({ id, status }) => [id, status.state, status.failure?.errorClass]),
      [['overkube:///Batch/1', CREATING, OUT_OF_RESOURCES]],
    );
    assert.match(failed[0]?.status.failure?.message ?? '', /Not enough quota for instances/);
    await allow(USUAL_QUOTA);
  });

  await check('the role goes back to 0', async () => {
    await autoscaler.delete(BATCH, await autoscaler.instances(BATCH));
    assert.equal(await autoscaler.size(BATCH), 0);
    await untilSound(cluster, ['controller-0']);
  });

  await check('"no valid host" is reported as such, beside a node that came', async () => {
    await autoscaler.call('NodeGroupIncreaseSize', { id: 'Scarce', delta: 2 });
    const all = await untilInstances(autoscaler, 'Scarce', areSettled);
    const failures = all.flatMap(({ status }) => status.failure ?? []);
    assert.deepEqual(
      failures.map(({ errorClass }) => errorClass),
      [OUT_OF_RESOURCES],
    );
    // The second is Nova's word where the scheduler has placed both at once, and the host turns one down.
    assert.match(failures[0]?.message ?? '', /No valid host|Exhausted all hosts/);
    await autoscaler.delete('Scarce', all);
    await untilSound(cluster, ['controller-0']);
    log(autoscaler.assertPrompt());
  });
}
