// Scaling by upstream's cluster-autoscaler.
import assert from 'node:assert/strict';
import { apart, atEnd, type Cluster, check, isReady, log, type Pod, until, webPod } from '../support/index.js';
import { eventsOf, untilSound } from './witness.js';

const PATIENCE = { seconds: 600, every: 3 };
const ON_BATCH = {
  nodeSelector: { work: 'batch', 'topology.kubernetes.io/zone': 'nova' },
  tolerations: [{ key: 'work', operator: 'Exists' }],
};

/** Each of its pods needs a node to itself. */
function deployment(app: string, replicas: number, podSpec: object): object {
  const template = webPod(app, { ...apart(app), ...podSpec });
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: app },
    spec: { replicas, selector: { matchLabels: { app } }, template },
  };
}

async function untilRunning(cluster: Cluster, app: string, count: number): Promise<string[]> {
  const probe = async (): Promise<string[] | false> => {
    const ready = (await cluster.get<{ items: Pod[] }>('pods', '-l', `app=${app}`)).items.filter(isReady);
    return ready.length === count && ready.map(({ spec }) => spec.nodeName.slice(cluster.name.length + 1)).sort();
  };
  return until(`${count} ready pods of ${app}`, probe, PATIENCE);
}

export async function byPendingPods(cluster: Cluster): Promise<void> {
  const logs = (): Promise<string> => cluster.kubectl(['-n', 'kube-system', 'logs', 'deployment/cluster-autoscaler']);
  atEnd(async () => log((await logs().catch(String)).split('\n').slice(-60).join('\n')));

  await check('three pending pods bring three nodes to an empty role, with an apply in the middle', async () => {
    await cluster.create(deployment('batch', 3, ON_BATCH));
    await until(
      'the first order',
      async () => (await eventsOf(cluster, 'scale-batch-0')).includes('ScaleUpStarted'),
      PATIENCE,
    );
    await cluster.apply({ roles: { Controller: { labels: { edited: 'meanwhile' } } } });
    assert.deepEqual(await untilRunning(cluster, 'batch', 3), ['batch-0', 'batch-1', 'batch-2']);
    await untilSound(cluster, ['controller-0', 'batch-0', 'batch-1', 'batch-2']);
  });

  await check('without the pods, the role goes back to 0', async () => {
    await cluster.kubectl(['delete', 'deployment', 'batch']);
    await untilSound(cluster, ['controller-0']);
  });

  await check('where a role has no valid host, the autoscaler turns to another', async () => {
    await cluster.create(deployment('first', 1, { nodeSelector: { work: 'scarce' } }));
    await untilRunning(cluster, 'first', 1);
    const priorities = { priorities: '10: [Batch.*]\n50: [Scarce]\n' };
    await cluster.create({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'cluster-autoscaler-priority-expander', namespace: 'kube-system' },
      data: priorities,
    });
    await cluster.create(deployment('second', 2, { tolerations: ON_BATCH.tolerations }));
    assert.deepEqual(await untilRunning(cluster, 'second', 2), ['batch-0', 'scarce-0']);
    assert.ok((await eventsOf(cluster, 'scale-scarce-1')).includes('ScaleUpFailed'));
    assert.match(await logs(), /Disabling scale-up for node group Scarce.*OutOfResource/);
    await cluster.kubectl(['delete', 'deployment', 'first', 'second']);
    await untilSound(cluster, ['controller-0']);
    assert.doesNotMatch(await logs(), /forbidden|DeadlineExceeded/);
  });
}
