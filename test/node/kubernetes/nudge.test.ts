import { expect, test } from 'vitest';
import { cluster, file, steps, up } from '../../operations/support.js';

/** A new worker is not Ready while its Flannel is pending, which is for `seconds`, or until it is nudged. */
async function addWorker(seconds, { isHelped }) {
  const hosts = await cluster(1, 1);
  const flannel = { namespace: 'kube-flannel', name: 'new', node: 'w1', status: { phase: 'Pending' } };
  let joinedAt: number | undefined;
  hosts.afterStep = ({ step, time }) => {
    const { nodes, pods } = hosts.state.cluster;
    if (step === 'join/worker') {
      joinedAt = time;
      pods.push(flannel);
      nodes.get('w1').awaitsNetwork = true;
    }
    if (time - joinedAt >= seconds * 1000 || (isHelped && step.startsWith('PATCH pods'))) {
      flannel.status.phase = 'Running';
      nodes.get('w1').awaitsNetwork = false;
    }
  };
  await up(hosts, file(1, 2));
  return { nudges: steps(hosts, /^PATCH pods/), seconds: (hosts.log.at(-1).time - joinedAt) / 1000 };
}

test("a new node's Flannel that stays pending is nudged, which spares the kubelet's own pause", async () => {
  const { nudges, seconds } = await addWorker(15, { isHelped: true });
  expect(nudges).toEqual(['c0: PATCH pods/kube-flannel/new']);
  expect(seconds).toBeLessThan(8);
});

test('one that a nudge does not help gets no second', async () => {
  expect((await addWorker(60, { isHelped: false })).nudges).toHaveLength(1);
});

test('one that starts in good time gets none', async () => {
  expect((await addWorker(1.5, { isHelped: false })).nudges).toEqual([]);
});
