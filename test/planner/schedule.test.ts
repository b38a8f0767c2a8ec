import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { updateAnnotations, updateDigest, updatesOf } from '../../src/model/annotations.js';
import { checkSpec } from '../../src/model/check.js';
import { whyItStays } from '../../src/model/kubernetes/budgets.js';
import { nodePatch } from '../../src/model/kubernetes/node-patch.js';
import { parseTaint } from '../../src/model/kubernetes/taints.js';
import { membersOf } from '../../src/model/members.js';
import { fixedSettings, settingAnnotations } from '../../src/model/settings.js';
import { parseVersion, versionWarnings } from '../../src/model/software/versions.js';
import { machinesOnly } from '../../src/planner/schedule.js';
import { PaperCluster, paperCluster, removing, specOf } from './support.js';

const sized = (controllers, workers, rest = {}) => ({
  roles: {
    Controller: { count: controllers, hostnameFormat: 'c%index%', ...rest.Controller },
    Compute: { count: workers, hostnameFormat: 'w%index%', ...rest.Compute },
  },
  ...rest.top,
});
const pair = (top = {}) => sized(1, 1, { top });

describe('the order of a plan', () => {
  test('an upgrade moves every control plane first, then kubelets: workers by maxUnavailable, controllers singly', () => {
    const file = sized(2, 3, { top: { kubernetes: '1.35.0', maxUnavailable: 2 } });
    expect(paperCluster(sized(2, 3)).plan(file).outline).toEqual([
      ...['upgrade c0', 'upgrade c1'],
      ...['refresh w0, refresh w1', 'refresh w2'],
      ...['refresh c0', 'refresh c1'],
    ]);
  });

  test("with three controllers, whose new kubelets pause no API, theirs come before the workers'", () => {
    const { outline } = paperCluster(sized(3, 1)).plan(sized(3, 1, { top: { kubernetes: '1.35.0' } }));
    expect(outline.slice(3)).toEqual(['refresh c0', 'refresh c1', 'refresh c2', 'refresh w0']);
  });

  test('a new image replaces nodes in a roll, and each stand-in joins first and leaves before the next', () => {
    const { outline, changes } = paperCluster(pair()).plan(pair({ image: 'debian-13' }));
    expect(outline).toEqual([
      ...['add c1', 'remove c0', 'add c0', 'remove c1'],
      ...['add w1', 'remove w0', 'add w0', 'remove w1'],
    ]);
    expect(
      changes.filter(({ action }) => action === 'replace').map(({ name, reason }) => `${name}: ${reason}`),
    ).toEqual(['c0: its image changed', 'w0: its image changed']);
  });

  test('a successor with a name and index of its own joins before its predecessor goes', () => {
    const file = sized(1, 1, { Controller: removing(0) });
    expect(paperCluster(pair()).plan(file).outline).toEqual(['add c1', 'remove c0']);
  });

  test('a dead controller leaves before another joins, and a stopped one is started', () => {
    const cluster = paperCluster(sized(3, 0));
    Object.assign(cluster.machine('c0'), { state: 'error', silent: true, address: '10.0.0.9' });
    cluster.machine('c2').state = 'stopped';
    expect(cluster.apply(sized(3, 0)).outline).toEqual(['revive c0, start c2', 'remove c0', 'add c0']);
  });

  test('without SSH, a node that has joined stays, and so does the place that it holds', () => {
    const file = sized(1, 2, { Compute: { image: 'debian-13' } });
    const { schedule, deferred } = machinesOnly(paperCluster(pair()).plan(file).schedule);
    expect([schedule.grow.map(({ member }) => member.hostname), schedule.roll]).toEqual([['w1'], []]);
    expect(deferred.map(({ kind }) => kind)).toEqual(['remove', 'add']);
  });
});

describe('a plan is refused', () => {
  test('when etcd has no quorum', () => {
    const cluster = paperCluster(sized(3, 0));
    for (const name of ['c0', 'c1']) Object.assign(cluster.machine(name), { state: 'error', silent: true });
    expect(cluster.plan(sized(3, 0)).problems).toEqual([expect.stringMatching(/no quorum \(1 of 3.*restore/)]);
  });

  test.each([
    ['1.36.0', 'cannot skip to 1.36.0. Upgrade to 1.35 first'],
    ['1.33.9', 'cannot go down a minor version'],
  ])('for a move from 1.34.3 to %s', (kubernetes, message) => {
    expect(paperCluster(pair()).plan(pair({ kubernetes })).problems).toEqual([expect.stringContaining(message)]);
  });

  test('for the next minor while a kubelet is behind, and for going back once an upgrade has begun', () => {
    const cluster = paperCluster(pair());
    cluster.machine('w0').annotations.kubernetes = '1.33.4';
    expect(cluster.plan(pair({ kubernetes: '1.35.0' })).problems).toEqual([expect.stringContaining('1.34 first')]);
    cluster.record.annotations.upgrading = '1.34.3';
    cluster.machine('c0').annotations = { ...paperCluster(pair({ kubernetes: '1.33.4' })).machine('c0').annotations };
    expect(cluster.plan(pair({ kubernetes: '1.33.4' })).problems).toEqual([expect.stringContaining('go down')]);
  });

  test.each([
    ['network.podCidr', { network: { podCidr: '10.128.0.0/14' } }],
    ['network.serviceCidr', { network: { serviceCidr: '10.64.0.0/12' } }],
    ['network.dnsDomain', { network: { dnsDomain: 'example.internal' } }],
    ['cni', { cni: 'none' }],
    ['cloudProvider.enabled', { cloudProvider: { enabled: false } }],
    ['ssh.user', { ssh: { user: 'other' } }],
  ])('when %s changes on a live cluster', (name, edit) => {
    expect(paperCluster(pair()).plan(pair(edit)).problems).toEqual([expect.stringContaining(`${name} cannot change`)]);
  });

  test.each([
    ['in full', pair({ kubernetes: '1.34' })],
    ['from Kubernetes 1.31 on', pair({ kubernetes: '1.30.1' })],
    ['at least one controller', sized(0, 1)],
    ['Set image', pair({ image: undefined })],
    ['room for 2 nodes', sized(1, 2, { top: { network: { podCidr: '10.244.0.0/23' } } })],
  ])('for a new cluster with "%s"', (message, file) => {
    expect(new PaperCluster().plan(file).problems).toEqual([expect.stringContaining(message)]);
  });

  test.each([
    ['network.podCidr', { network: { podCidr: '10.96.0.0/16' } }],
    ['network.securityRules.0.ports', { network: { securityRules: [{ from: 'cluster', ports: '90-80' }] } }],
    ['addons.1', { addons: ['a.yaml', 'b.yaml'].map((manifest) => ({ name: 'same', manifest })) }],
    ['roles', sized(1, 5000)],
  ])('before any login, at %s', (path, file) => {
    expect(checkSpec(specOf(file)).map((problem) => problem.path.join('.'))).toEqual([path]);
  });
});

test('a Kubernetes minor draws a warning only past its end of life, or when it is unknown', () => {
  const warnings = (version, date) => versionWarnings(parseVersion(version), Date.parse(date)).join();
  expect(warnings('1.35.0', '2027-02-01')).toBe('');
  expect(warnings('1.35.0', '2027-03-01')).toContain('end of life');
  expect(warnings('1.99.0', '2027-03-01')).toContain('newer than any');
});

describe('update identifiers', () => {
  const rounds = (cluster, identifiers) =>
    identifiers.filter((updateIdentifier) => cluster.apply(pair({ updateIdentifier })).changes.length > 0);

  test('A, B, A cause two rounds, an empty one none, and values are compared whole', () => {
    expect(rounds(paperCluster(pair()), ['A', 'B', 'A', '', '1.2', '12', '!'])).toEqual(['A', 'B', '1.2', '12', '!']);
  });

  test('a node made later takes no earlier value for new', () => {
    const cluster = paperCluster(sized(1, 0, { top: { updateIdentifier: 'A' } }));
    expect(rounds(cluster, ['B', 'A'])).toEqual(['B']);
  });
});

describe('what is stored with a machine never changes', () => {
  test('update identifiers, in annotations that fit 255 characters', () => {
    expect(updateAnnotations([updateDigest('2026-12'), updateDigest('B')])).toEqual({
      'updates.0': '56886304db7a 955cca1ceba4',
    });
    const many = Array.from({ length: 250 }, (_, number) => updateDigest(String(number)));
    const annotations = updateAnnotations(many);
    expect(updatesOf({ annotations })).toEqual(many);
    expect(Math.max(...Object.values(annotations).map((note) => note.length))).toBeLessThanOrEqual(255);
  });

  test('the settings that a live cluster cannot change', () => {
    expect(settingAnnotations(fixedSettings(specOf()))).toEqual({
      'set.network.podCidr': '10.244.0.0/14',
      'set.network.serviceCidr': '10.96.0.0/12',
      'set.network.dnsDomain': 'cluster.local',
      'set.cni': 'flannel',
      'set.cloudProvider.enabled': 'true',
    });
  });
});

test("a node of format 1 has its files written again in place, and loses its settings' unsalted digests", () => {
  const cluster = paperCluster(pair());
  const { annotations } = cluster.machine('c0');
  for (const key of Object.keys(annotations)) if (key.startsWith('files.')) delete annotations[key];
  Object.assign(annotations, { 'set.proxy': '#5e36d6d11a1e0cb0', 'set.apiServer': '#5c19c498df17faea' });
  expect(cluster.apply(pair()).outline).toEqual(['configure c0', 'reconfigure c0']);
  expect(Object.values(annotations).filter((value) => value.startsWith('#'))).toEqual([]);
  expect(cluster.plan(pair()).changes).toEqual([]);
});

test("a Node loses the labels and taints that its role dropped, and keeps everybody else's", () => {
  const [, { role }] = membersOf(specOf(sized(1, 1, { Compute: { labels: { a: 1 }, taints: ['new=x:NoSchedule'] } })));
  const taints = ['old', 'theirs'].map((key) => ({ key, effect: 'NoExecute' }));
  const annotations = { 'overkube/labels': 'a gone', 'overkube/taints': 'old:NoExecute' };
  expect(nodePatch({ resourceVersion: '7', annotations, taints }, role, 'id')).toEqual({
    metadata: {
      resourceVersion: '7',
      labels: { a: '1', gone: null, 'overkube/role': 'Compute' },
      annotations: {
        'overkube/machine': 'id',
        'overkube/labels': 'a overkube/role',
        'overkube/taints': 'new:NoSchedule',
      },
    },
    spec: { taints: [taints[1], { key: 'new', value: 'x', effect: 'NoSchedule' }] },
  });
});

test("a Node's taints are written only if its role's differ, and only then can another's change fail the patch", () => {
  const some = fc.uniqueArray(fc.constantFrom('a:NoSchedule', 'a=1:NoExecute', 'a=2:NoExecute', 'b=1:NoSchedule'), {
    selector: (text) => text.replace(/=\d/, ''),
  });
  const theirs = { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' };
  const roleWith = (taints) => membersOf(specOf(sized(1, 1, { Compute: { taints } })))[1].role;
  fc.assert(
    fc.property(some, some, (before, after) => {
      const { annotations } = nodePatch({ annotations: {}, taints: [] }, roleWith(before), 'id').metadata;
      const node = { resourceVersion: '7', annotations, taints: [theirs, ...before.map(parseTaint)] };
      const { metadata, spec } = nodePatch(node, roleWith(after), 'id');
      const same = before.toSorted().join() === after.toSorted().join();
      expect([metadata.resourceVersion, spec]).toEqual(
        same ? [undefined, {}] : ['7', { taints: [theirs, ...after.map(parseTaint)] }],
      );
    }),
  );
});

test.each([
  [{}, true],
  [undefined, false],
  [{ matchLabels: { app: 'web' } }, true],
  [{ matchLabels: { app: 'db' } }, false],
  [{ matchExpressions: [{ key: 'app', operator: 'In', values: ['web'] }] }, true],
  [{ matchExpressions: [{ key: 'tier', operator: 'NotIn', values: ['x'] }] }, true],
  [{ matchExpressions: [{ key: 'tier', operator: 'Exists' }] }, false],
  [{ matchExpressions: [{ key: 'app', operator: 'DoesNotExist' }] }, false],
])('a budget with the selector %j holds a pod of its own namespace: %s', (selector, holds) => {
  const budgets = ['shop', 'other'].map((namespace) => ({ namespace, name: 'keep', selector, exhausted: true }));
  expect(whyItStays({ namespace: 'shop', name: 'web', labels: { app: 'web' } }, budgets)).toBe(
    `The pod shop/web ${holds ? 'is held by the disruption budget shop/keep' : 'could not be evicted'}.`,
  );
});

test('a budget that has room is not blamed for a pod that stays', () => {
  const budget = { namespace: 'shop', name: 'keep', selector: {}, exhausted: false };
  expect(whyItStays({ namespace: 'shop', name: 'web', labels: {} }, [budget])).toMatch(/could not be evicted/);
});
