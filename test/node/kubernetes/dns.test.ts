import { expect, test } from 'vitest';
import { crowdedPod } from '../../../src/node/kubernetes/dns.js';
import { cluster, file, steps, up } from '../../operations/support.js';

const node = (name, rest = {}) => ({ name, taints: [], ...rest });
const pod = (name, on, ready = true) => ({ name, node: on, ready });
const together = [pod('a', 'c0'), pod('b', 'c0')];

test.each([
  ['one of two on a node', together, node('w0'), 'a'],
  ['the one that is not ready', [pod('a', 'c0'), pod('b', 'c0', false)], node('w0'), 'b'],
  [
    'one, for another controller',
    together,
    node('c1', { taints: [{ key: 'node-role.kubernetes.io/control-plane' }] }),
    'a',
  ],
  ['none of two that are apart', [pod('a', 'c0'), pod('b', 'w0')], node('w0'), undefined],
  ['none while none is ready', [pod('a', 'c0', false), pod('b', 'c0', false)], node('w0'), undefined],
  ['never the last', [pod('a', 'c0'), { ...pod('b', 'c0'), deletionTimestamp: 'now' }], node('w0'), undefined],
  ['none for a tainted node', together, node('w0', { taints: [{ key: 'gpu' }] }), undefined],
  ['none for a cordoned node', together, node('w0', { cordoned: true }), undefined],
  ['none for a node that is down', together, node('w0', { notReady: 'down' }), undefined],
])('spreading CoreDNS moves %s', (_, pods, other, moved) => {
  expect(crowdedPod(pods, [node('c0'), other])?.name).toBe(moved);
});

/** A cluster whose CoreDNS has not started: one pod has a node, and the other none. */
async function withPendingDns() {
  const hosts = await cluster(1, 1);
  const pending = { namespace: 'kube-system', labels: { 'k8s-app': 'kube-dns' }, status: { phase: 'Pending' } };
  const placed = { ...pending, name: 'placed', node: 'c0' };
  hosts.state.cluster.pods.push(placed, { ...pending, name: 'unplaced' });
  return { hosts, start: () => Object.assign(placed, { status: { phase: 'Running' } }) };
}

test('the kubelet is nudged to start CoreDNS, and no more once DNS answers', async () => {
  const { hosts, start } = await withPendingDns();
  hosts.afterStep = ({ step }) => step.startsWith('PATCH pods') && start();
  await up(hosts, file(1, 2));
  expect(steps(hosts, /^PATCH pods/)).toEqual(['c0: PATCH pods/kube-system/placed']);
});

test('nudges that do not help end after 15 s, and one that is forbidden fails nothing', async () => {
  const { hosts, start } = await withPendingDns();
  const timesOf = (name) => hosts.log.filter(({ step }) => step.startsWith(name)).map(({ time }) => time);
  hosts.hook = ({ step, time }) => {
    if (time - timesOf('control-plane/ask-dns')[0] > 60_000) start();
    return step.startsWith('PATCH pods') ? { stderr: 'denied by a policy' } : undefined;
  };
  await up(hosts, file(1, 2));
  const nudges = timesOf('PATCH pods');
  expect(nudges.length).toBeGreaterThan(1);
  expect(nudges.at(-1) - nudges[0]).toBeLessThanOrEqual(15_000);
});
