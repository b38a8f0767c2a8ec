// Changing a cluster that runs.
import { readdirSync, readlinkSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { backup } from '../../src/operations/backup.js';
import { renewCertificates } from '../../src/operations/certs.js';
import { destroy } from '../../src/operations/destroy.js';
import { status } from '../../src/operations/inspect/status.js';
import { nodeEdit } from '../../src/operations/node-edit.js';
import { restore } from '../../src/operations/restore.js';
import { fileIn } from '../fake-hosts/values.js';
import { YEAR } from '../fake-hosts/world.js';
import { scratchFolder } from '../scratch.js';
import {
  cluster,
  deleteServer,
  emptyCloud,
  etcdNames,
  expectSound,
  expireLock,
  failure,
  file,
  pinPod,
  removing,
  server,
  serverIds,
  steps,
  up,
  writes,
} from './support.js';

const DAY = 86_400_000;
const findings = async (hosts, spec) =>
  (await status(spec, hosts.runOptions())).findings.map(({ node, message, remedy }) => `${node} ${message} ${remedy}`);

describe('removing a node', () => {
  test('deletes that server only, and asking again deletes nothing more', async () => {
    const hosts = await cluster(1, 3);
    const { w1: _, ...others } = serverIds(hosts);
    const spec = file(1, 2, { Compute: removing('w1') });
    await up(hosts, spec);
    expect(steps(hosts, /^(drain|DELETE nodes)/)).toEqual(['c0: drain w1', 'c0: DELETE nodes/w1']);
    expect([(await up(hosts, spec)).changed, serverIds(hosts)]).toEqual([false, others]);
    expect((await nodeEdit(spec, 'w1', 'remove', hosts.runOptions())).edits).toEqual([]);
    expect((await failure(up(hosts, file(1, 1, { Compute: removing('c0') })))).text).toContain("'c0' matches no node");
    await up(hosts, file(1, 3));
    await expectSound(hosts, file(1, 3), 'c0 w0 w2 w3');
  });

  test('that a budget holds stops at the deadline, names both, uncordons and touches no other', async () => {
    const hosts = await cluster(1, 3);
    const [before, began] = [serverIds(hosts), hosts.cloud.clock.now()];
    pinPod(hosts, 'w1');
    const confirm = ({ warnings }) => warnings.some((warning) => /drain of w1 may be blocked/.test(warning));
    const { text } = await failure(up(hosts, file(1, 1, { drain: { timeoutSeconds: 100 } }), { confirm }));
    expect(text).toContain('The pod shop/db-0 is held by the disruption budget shop/keep-db');
    expect(steps(hosts, /^drain/)).toEqual(Array(4).fill('c0: drain w1'));
    expect(hosts.cloud.clock.now() - began).toBeLessThan(120_000);
    expect([serverIds(hosts), hosts.state.cluster.nodes.get('w1').unschedulable]).toEqual([before, undefined]);

    const forced = file(1, 1, { drain: { timeoutSeconds: 100, force: true } });
    await up(hosts, forced);
    await expectSound(hosts, forced, 'c0 w0');
  });

  test('that is dead needs no drain, and its pods go with it', async () => {
    const hosts = await cluster(1, 3);
    pinPod(hosts, 'w2');
    hosts.machine('w2').downUntil = Number.POSITIVE_INFINITY;
    await up(hosts, file(1, 2));
    expect([steps(hosts, /^drain/), hosts.state.cluster.pods]).toEqual([[], []]);
  });
});

test('servers that were deleted, stopped or left in ERROR show in status, and apply repairs them', async () => {
  const hosts = await cluster(1, 3);
  await deleteServer(hosts, 'w0');
  const { id } = Object.assign(server(hosts, 'w1'), { status: 'SHUTOFF' });
  Object.assign(server(hosts, 'w2'), { status: 'ERROR', fault: { message: 'The hypervisor is gone.' } });
  expect((await findings(hosts, file(1, 3))).slice(0, 3)).toEqual([
    'w0 It has no server. overkube apply',
    'w1 Its server is stopped. overkube apply',
    'w2 Its server is in ERROR: The hypervisor is gone. overkube apply',
  ]);
  await up(hosts, file(1, 3));
  await expectSound(hosts, file(1, 3), 'c0 w0 w1 w2');
  expect(server(hosts, 'w1').id).toBe(id);
});

test('trust is tied to the server: a changed key is refused, and a successor at its address connects', async () => {
  const hosts = await cluster(1, 1);
  const old = hosts.machine('w0');
  expect(Buffer.from(server(hosts, 'w0').user_data, 'base64').toString()).not.toContain(old.hostKey);
  old.hostKey = 'ssh-ed25519 AAAAanother';
  expect((await failure(up(hosts, file(1, 1, { kubelet: { maxPods: 50 } })))).code).toBe('host-key');
  expect(hosts.log.filter(({ node, step }) => node === 'w0' && step !== 'connect')).toEqual([]);

  const spec = file(1, 1, { Compute: { image: 'fake' } });
  await up(hosts, spec);
  expect(hosts.machine('w0')).toMatchObject({ address: old.address, id: expect.not.stringContaining(old.id) });
});

describe('controllers', () => {
  test.each([false, 'amphora'])('go from 1 to 3 and back, one at a time (Octavia: %s)', async (octavia) => {
    const hosts = await cluster(1, 1, octavia ? { octavia } : {});
    const sizes = [1];
    hosts.afterStep = () => void (sizes.at(-1) === etcdNames(hosts).length || sizes.push(etcdNames(hosts).length));
    const behindEndpoint = () =>
      octavia ? hosts.cloud.inventory().members.length : hosts.machine('c0').peers.length + 1;
    await up(hosts, file(3, 1));
    expect(behindEndpoint()).toBe(3);
    await up(hosts, file(1, 1));
    expect([sizes, behindEndpoint()]).toEqual([[1, 2, 3, 2, 1], 1]);
    await expectSound(hosts, file(1, 1), 'c0 w0');
  });

  test.each([
    ['alive', 'c1 c2 c3', removing(0), () => undefined],
    ['hung', 'c1 c2 c3', removing(0), (hosts) => Object.assign(hosts.machine('c0'), { downUntil: Infinity })],
    ['deleted', 'c0 c1 c2', {}, (hosts) => deleteServer(hosts, 'c0')],
  ])(
    'index 0 is replaced when %s, without a second init or a member left behind',
    async (_, names, Controller, harm) => {
      const hosts = await cluster(3, 0);
      const spec = file(3, 0, { Controller });
      await harm(hosts);
      await up(hosts, spec);
      await expectSound(hosts, spec, names);
      expect(hosts.state.inits).toBe(1);
    },
  );

  test('a step that would lose quorum is refused before any write', async () => {
    const hosts = await cluster(3, 0);
    hosts.machine('c2').running.delete('etcd');
    for (const spec of [file(1, 0, { Controller: removing(0, 1) }), file(3, 0, { updateIdentifier: 'A' })]) {
      expect(await failure(up(hosts, spec))).toEqual({
        code: 'refused',
        text: expect.stringMatching(/quorum.*not c2/),
      });
    }
    expect(writes(hosts)).toEqual([]);
  });

  test('the only one is replaced behind a stand-in, and the data stays', async () => {
    const hosts = await cluster(1, 1);
    const [before, spec] = [serverIds(hosts), file(1, 1, { Controller: { flavor: 'm1.medium' } })];
    await up(hosts, spec);
    await expectSound(hosts, spec, 'c0 w0');
    expect(steps(hosts, /^join.(init|controller)/)).toEqual(['c1: join/controller', 'c0: join/controller']);
    expect(serverIds(hosts)).toEqual({ w0: before.w0, c0: expect.not.stringContaining(before.c0) });
  });
});

describe('a roll', () => {
  test('updates each node once for A, B, A, drained and one at a time, and a new node before it joins', async () => {
    const hosts = await cluster(1, 1);
    for (const updateIdentifier of ['A', 'B', 'A']) await up(hosts, file(1, 1, { updateIdentifier }));
    await up(hosts, file(1, 2, { updateIdentifier: 'A' }));
    const round = ['c0', 'w0'].flatMap((name) => [`c0: drain ${name}`, `${name}: system/update-packages`]);
    expect(steps(hosts, /^(drain|system.update|join.(init|worker))/)).toEqual([
      ...[...round, ...round],
      ...['w1: system/update-packages', 'w1: join/worker'],
    ]);
    expect(['c0', 'w0', 'w1'].map((name) => hosts.machine(name).boots)).toEqual([3, 3, 2]);
    await expectSound(hosts, file(1, 2, { updateIdentifier: 'B' }), 'c0 w0 w1');
  });

  test('drains only the nodes that have a newer package or wait for a reboot, and says what each came to', async () => {
    const [hosts, spec] = [await cluster(1, 3), file(1, 3, { updateIdentifier: 'A' })];
    for (const name of ['c0', 'w0', 'w1']) hosts.machine(name).isCurrent = true;
    hosts.machine('w1').needsReboot = true;
    const notes = [];
    await up(hosts, spec, {
      onEvent: ({ code, node, message }) => /^packages-/.test(code) && notes.push(`${node}: ${message}`),
    });
    expect([steps(hosts, /^drain/), notes]).toEqual([
      ['c0: drain w1', 'c0: drain w2'],
      [
        ...['c0', 'w0'].map((name) => `${name}: Its packages are up to date, so it was not drained.`),
        'w1: No package changed. It was rebooted.',
        'w2: 1 package changed: linux 1 -> 2. It was rebooted.',
      ],
    ]);
    await expectSound(hosts, spec, 'c0 w0 w1 w2');
  });

  test('stops at the first failure, and the next apply does only the nodes left', async () => {
    const [hosts, spec] = [await cluster(1, 3), file(1, 3, { updateIdentifier: 'A' })];
    hosts.hook = ({ node, step }) =>
      node === 'w1' && step === 'system/update-packages' ? { stderr: 'E: 404' } : undefined;
    expect((await failure(up(hosts, spec))).text).toContain('E: 404');
    const next = hosts.clone();
    await up(next, spec);
    expect(steps(next, /update-packages/)).toEqual(['w1: system/update-packages', 'w2: system/update-packages']);
    await expectSound(next, spec, 'c0 w0 w1 w2');
  });

  test("after a sole controller's reboot, no drain starts before the API's clients are back", async () => {
    const hosts = await cluster(1, 1);
    await up(hosts, file(1, 1, { updateIdentifier: 'one' }));
    const taken = steps(hosts, /system.reboot|control-plane.(await|count)|drain/);
    expect(taken.slice(taken.lastIndexOf('c0: system/reboot')).slice(0, 4)).toEqual([
      'c0: system/reboot',
      'c0: control-plane/await',
      'c0: control-plane/count-watchers',
      'c0: drain w0',
    ]);
  });

  test('pods are steered away from the nodes that are still to be drained, and from no other', async () => {
    const hosts = await cluster(1, 3);
    hosts.machine('w1').isCurrent = true;
    const avoided = () =>
      [...hosts.state.cluster.nodes]
        .filter(([, { taints }]) => taints.some(({ effect }) => effect === 'PreferNoSchedule'))
        .map(([name]) => name);
    const seen = [];
    hosts.hook = ({ step, values }) =>
      void (step === 'control-plane/drain' && seen.push([values.node_name, avoided()]));
    await up(hosts, file(1, 3, { updateIdentifier: 'one' }));
    expect(seen).toEqual([
      ['c0', ['c0', 'w0', 'w2']],
      ['w0', ['w0', 'w2']],
      ['w2', ['w2']],
    ]);
    expect(avoided()).toEqual([]);
  });

  test('the taints of a roll that failed go with the next apply, also if the file was put back', async () => {
    const hosts = await cluster(1, 2);
    hosts.hook = ({ step }) => (step === 'system/update-packages' ? { stderr: 'broken' } : undefined);
    await failure(up(hosts, file(1, 2, { updateIdentifier: 'one' })));
    expect(hosts.state.cluster.nodes.get('w1').taints).toHaveLength(1);
    await up(hosts, file(1, 2));
    expect(hosts.state.cluster.nodes.get('w1').taints).toEqual([]);
  });

  test("a controller that awaits its turn keeps files that its own API server reads, whatever the cluster's version", async () => {
    const hosts = emptyCloud();
    await up(hosts, file(3, 0, { kubernetes: '1.33.4' }));
    await up(hosts, file(3, 0));
    const versionOf = (files) => /^apiVersion: .*\/(\w+)/.exec(fileIn({ files }, 'authentication.yaml'))[1];
    const upgrades = hosts.log.filter(({ step }) => step === 'upgrade/control-plane');
    expect(upgrades.map(({ values }) => [values.files_before, values.files].map(versionOf))).toEqual(
      Array(3).fill(['v1beta1', 'v1']),
    );
  });

  test('an upgrade that is cut off cannot be turned back, and resumes after its one snapshot', async () => {
    const [hosts, spec] = [await cluster(3, 0), file(3, 0, { kubernetes: '1.35.0' })];
    hosts.hook = ({ node, step }) =>
      node === 'c1' && step === 'upgrade/control-plane' ? { kill: 'after' } : undefined;
    await failure(up(hosts, spec));
    hosts.hook = undefined;
    expireLock(hosts);
    expect((await failure(up(hosts, file(3, 0)))).text).toContain('cannot go down');
    await up(hosts, spec);
    expect(steps(hosts, /backup.take|upgrade.(control-plane|kubelet)|kube-proxy/)).toEqual([
      'c0: backup/take',
      ...['c0', 'c1', 'c1', 'c2'].map((name) => `${name}: upgrade/control-plane`),
      'c0: GET daemonsets/kube-system/kube-proxy',
      ...['c0', 'c1', 'c2'].map((name) => `${name}: upgrade/kubelet`),
    ]);
    await expectSound(hosts, spec, 'c0 c1 c2');
  });
});

test('certificates are announced, renewed with the API down, and nodes of both kinds then join', async () => {
  const hosts = await cluster(1, 1);
  hosts.cloud.clock.advance(YEAR - 29 * DAY);
  expect(await findings(hosts, file(1, 1))).toEqual([expect.stringMatching(/expires on.*certs renew/)]);
  hosts.cloud.clock.advance(30 * DAY);
  expect((await findings(hosts, file(1, 1))).join()).toMatch(/GET \/readyz[\s\S]*expired on/);
  const [first] = await renewCertificates(file(1, 1), hosts.runOptions());
  expect(Date.parse(first.expires) - hosts.cloud.clock.now()).toBeGreaterThan(YEAR - DAY);
  await up(hosts, file(2, 2));
  await expectSound(hosts, file(2, 2), 'c0 c1 w0 w1');
});

test('deletionProtection holds even for a file that lacks it, until that file is applied', async () => {
  const hosts = await cluster(1, 1);
  await up(hosts, file(1, 1, { deletionProtection: true }));
  expect((await failure(destroy(file(1, 1), hosts.runOptions()))).text).toContain('deletionProtection');
  await up(hosts, file(1, 1));
  expect((await destroy(file(1, 1), hosts.runOptions())).changed).toBe(true);
});

describe('a backup', () => {
  async function backedUp() {
    const hosts = await cluster(1, 1);
    const path = join(scratchFolder(), 'demo.tar.gz');
    hosts.state.cluster.objects.set('Secret default/precious', { kind: 'Secret', metadata: {} });
    await backup(file(1, 1), path, hosts.runOptions());
    return { hosts, path };
  }

  test('goes where a link leads, and in the place of nothing but a regular file', async () => {
    const [hosts, folder] = [await cluster(1, 1), scratchFolder()];
    const [link, target] = [join(folder, 'link'), join(scratchFolder(), 'safe.tar.gz')];
    symlinkSync(target, link);
    await backup(file(1, 1), link, hosts.runOptions());
    expect([readlinkSync(link), statSync(target).mode & 0o777]).toEqual([target, 0o600]);
    expect((await failure(backup(file(1, 1), folder, hosts.runOptions()))).text).toContain('no regular file');
  });

  test('brings back a cluster with no controller left, which apply refuses, and workers older or newer', async () => {
    const [{ hosts, path }, spec] = [await backedUp(), file(2, 2)];
    expect([statSync(path).mode & 0o777, readdirSync(dirname(path))]).toEqual([0o600, ['demo.tar.gz']]);
    await up(hosts, file(1, 2));
    await deleteServer(hosts, 'c0');
    const workers = serverIds(hosts);
    expect((await failure(up(hosts, spec))).text).toMatch(/No controller is left.*overkube restore/);
    await restore(spec, path, hosts.runOptions());
    await expectSound(hosts, spec, 'c0 c1 w0 w1');
    expect(serverIds(hosts)).toMatchObject(workers);
    expect(hosts.state.cluster.objects.has('Secret default/precious')).toBe(true);
  });

  test('goes onto running controllers too, and a restore that is cut off is not mistaken for a new cluster', async () => {
    const { hosts, path } = await backedUp();
    hosts.state.cluster.objects.delete('Secret default/precious');
    hosts.hook = ({ step }) => (step === 'join/init' ? { kill: 'before' } : undefined);
    await failure(restore(file(1, 1), path, hosts.runOptions()));
    hosts.hook = undefined;
    expireLock(hosts);
    expect((await failure(up(hosts, file(1, 1)))).text).toContain('A restore was cut off');
    await restore(file(1, 1), path, hosts.runOptions());
    await expectSound(hosts, file(1, 1), 'c0 w0');
    expect(hosts.state.cluster.objects.has('Secret default/precious')).toBe(true);
  });

  test('of another name, version or pod range is refused before any write', async () => {
    const { hosts, path } = await backedUp();
    const other = file(1, 1, { name: 'other', kubernetes: '1.35.0', network: { podCidr: '10.128.0.0/14' } });
    const { text } = await failure(restore(other, path, hosts.runOptions()));
    expect(text).toMatch(/podCidr 10.244.0.0\/14[\s\S]*cluster demo[\s\S]*Kubernetes 1.34.3/);
    expect(writes(hosts)).toEqual([]);
  });
});

test("nodes on the distribution's runtime fetch upstream's, and switch one at a time while drained", async () => {
  const hosts = await cluster(1, 2);
  const before = serverIds(hosts);
  for (const name of ['w0', 'w1']) delete server(hosts, name).metadata['overkube:note:runtime'];
  const drained = [];
  hosts.hook = ({ step }) => {
    const cordoned = [...hosts.state.cluster.nodes].filter(([, node]) => node.unschedulable).map(([name]) => name);
    if (step.includes('runtime')) drained.push([step, ...cordoned].join(' '));
  };
  await up(hosts, file(1, 2));
  expect(drained).toEqual([...Array(2).fill('upgrade/download-runtime'), 'upgrade/runtime w0', 'upgrade/runtime w1']);
  expect(serverIds(hosts)).toEqual(before);
  await expectSound(hosts, file(1, 2), 'c0 w0 w1');
});

test('a controller that was started counts as ready only once its own control plane answers', async () => {
  const hosts = await cluster(3, 0);
  server(hosts, 'c1').status = 'SHUTOFF';
  hosts.hook = ({ node, step }) => (`${node} ${step}` === 'c1 control-plane/await' ? { stderr: 'not yet' } : undefined);
  expect((await failure(up(hosts, file(3, 0)))).text).toContain('not yet');
});
