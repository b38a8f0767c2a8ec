// An odd reading is a finding, and what goes has been shown to be dead, empty or unwanted.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { backup } from '../../src/operations/backup.js';
import { status } from '../../src/operations/inspect/status.js';
import { kubeconfig } from '../../src/operations/kubeconfig.js';
import { plan } from '../../src/operations/plan.js';
import { restore } from '../../src/operations/restore.js';
import { scratchFolder } from '../scratch.js';
import {
  cluster,
  deleteServer,
  etcdNames,
  expectSound,
  failure,
  file,
  hostWrites,
  server,
  serverIds,
  steps,
  up,
  writes,
} from './support.js';

const planOf = (hosts, spec) => plan(spec, hosts.runOptions());
const codesOf = ({ findings }) => findings.map(({ code }) => code);
const serverCalls = (hosts) =>
  hosts.cloud.log.flatMap(({ method, path, body, write }) =>
    write && /^servers\/[^/]+(\/action)?$/.test(path) ? (method === 'DELETE' ? 'delete' : Object.keys(body)) : [],
  );

describe('a server in ERROR', () => {
  test('whose node answers stays, and every command goes on working', async () => {
    const [hosts, spec] = [await cluster(1, 1), file(1, 1)];
    const before = serverIds(hosts);
    for (const name of ['c0', 'w0']) Object.assign(server(hosts, name), { status: 'ERROR', guestRuns: true });
    const found = await planOf(hosts, spec);
    expect([
      found.changes,
      found.findings.filter(({ code }) => code === 'server-in-error').map(({ node }) => node),
    ]).toEqual([[], ['c0', 'w0']]);
    expect(await status(spec, hosts.runOptions())).toMatchObject({
      healthy: true,
      nodes: [{ ready: true }, { ready: true }],
    });
    await backup(spec, join(scratchFolder(), 'demo.tar.gz'), hosts.runOptions());
    expect(await kubeconfig(spec, hosts.runOptions())).toContain('client-key-data');
    await up(hosts, file(1, 2));
    expect(serverIds(hosts)).toEqual({ ...before, w1: expect.any(String) });
  });

  test('whose node answers is drained when the file lets it go', async () => {
    const hosts = await cluster(1, 1);
    Object.assign(server(hosts, 'w0'), { status: 'ERROR', guestRuns: true });
    await up(hosts, file(1, 0));
    expect([steps(hosts, /drain/).length, serverCalls(hosts)]).toEqual([1, ['delete']]);
  });

  test.each([
    ['SSH alone', (hosts) => hosts.machine('w0').running.delete('kubelet')],
    ['a refused login', (hosts) => Object.assign(hosts.machine('w0'), { authorizedKeys: [], running: new Set() })],
    [
      'nothing, while the cluster cannot be asked',
      (hosts) => [hosts.machine('c0').running.delete('api'), Object.assign(server(hosts, 'w0'), { guestRuns: false })],
    ],
  ])('that answers with %s is not replaced', async (_, harm) => {
    const hosts = await cluster(1, 1);
    Object.assign(server(hosts, 'w0'), { status: 'ERROR', guestRuns: true });
    harm(hosts);
    expect(await planOf(hosts, file(1, 1))).toMatchObject({ changes: [], losses: [] });
  });

  test('that is silent is restarted, and stays if that helps', async () => {
    const hosts = await cluster(1, 1);
    const before = serverIds(hosts);
    server(hosts, 'w0').status = 'ERROR';
    expect((await up(hosts, file(1, 1))).plan.losses).toEqual([{ kind: 'node', name: 'w0', id: before.w0 }]);
    expect([serverIds(hosts), serverCalls(hosts)]).toEqual([before, ['reboot']]);
    await expectSound(hosts, file(1, 1), 'c0 w0');
  });

  test.each([
    ['w0', 1, 1, 'c0 w0'],
    ['c1', 3, 0, 'c0 c1 c2'],
  ])(
    'that a restart does not help is replaced, and seen to be off before its Node goes (%s)',
    async (name, controllers, workers, names) => {
      const hosts = await cluster(controllers, workers);
      const old = Object.assign(server(hosts, name), { status: 'ERROR', lastingFault: true });
      const seen = [];
      hosts.hook = ({ step }) => void (step === `DELETE nodes/${name}` && seen.push(old.status));
      await up(hosts, file(controllers, workers));
      expect([seen, serverCalls(hosts)]).toEqual([['SHUTOFF'], ['reboot', 'os-stop', 'delete']]);
      await expectSound(hosts, file(controllers, workers), names);
    },
  );

  test('that cannot be seen to be off keeps its Node and its pods', async () => {
    const hosts = await cluster(1, 1);
    Object.assign(server(hosts, 'w0'), { status: 'ERROR', lastingFault: true });
    hosts.cloud.hook = ({ body }) => (body && 'os-stop' in body ? { status: 409 } : undefined);
    expect((await failure(up(hosts, file(1, 1)))).text).toMatch(/powered off[\s\S]*not released/);
    expect([hosts.state.cluster.nodes.has('w0'), serverCalls(hosts)]).toEqual([
      true,
      expect.not.arrayContaining(['delete']),
    ]);
  });
});

test('a renamed server stays, also where its metadata has no hostname and its port was renamed alike', async () => {
  const hosts = await cluster(1, 1);
  const renamed = Object.assign(server(hosts, 'w0'), { name: 'database' });
  expect(await planOf(hosts, file(1, 1))).toMatchObject({
    changes: [],
    findings: expect.arrayContaining([expect.objectContaining({ code: 'server-renamed' })]),
  });
  delete renamed.metadata['overkube:hostname'];
  hosts.cloud.state.ports.get(renamed.askedPorts[0]).name = 'database';
  expect(await planOf(hosts, file(1, 1))).toMatchObject({ changes: [], losses: [] });
});

test.each([
  ['powered off', (hosts) => Object.assign(server(hosts, 'w1'), { status: 'SHUTOFF' })],
  ['deleted', (hosts) => deleteServer(hosts, 'w1')],
])('the volumes of a node that was %s are freed when its server has gone, and no others', async (_, harm) => {
  const hosts = await cluster(1, 2);
  const { id } = server(hosts, 'w1');
  hosts.state.cluster.attachments.push({ node: 'w0', volume: 'logs' }, { node: 'w1', volume: 'data' });
  await harm(hosts);
  const hadServer = [];
  hosts.hook = ({ step }) =>
    void (step.startsWith('DELETE volumeattachments') && hadServer.push(hosts.cloud.state.servers.has(id)));
  await up(hosts, file(1, 1));
  expect([hosts.state.cluster.attachments, hadServer]).toEqual([[{ node: 'w0', volume: 'logs' }], [false]]);
});

describe('a node that is down', () => {
  const patched = (more = {}) => file(1, 3, { updateIdentifier: 'A', ...more });

  test('counts against maxUnavailable before a roll, which is refused before any write', async () => {
    const hosts = await cluster(1, 3);
    hosts.machine('w1').running.delete('kubelet');
    expect((await failure(up(hosts, patched()))).text).toMatch(
      /c0 cannot be drained: maxUnavailable is 1, and w1 is not Ready/,
    );
    expect([writes(hosts), hostWrites(hosts)]).toEqual([[], []]);
  });

  test('leaves the roll what room there is, and is itself left for later', async () => {
    const hosts = await cluster(1, 3);
    hosts.machine('w1').running.delete('kubelet');
    let most = 0;
    hosts.afterStep = () => {
      most = Math.max(most, [...hosts.state.cluster.nodes.values()].filter((node) => node.unschedulable).length);
    };
    await up(hosts, patched({ maxUnavailable: 2 }));
    expect([most, ['c0', 'w0', 'w1', 'w2'].map((name) => hosts.machine(name).updates.length)]).toEqual([
      1,
      [1, 1, 0, 1],
    ]);
  });

  test('stops a roll during which it fails', async () => {
    const hosts = await cluster(1, 3);
    hosts.afterStep = () =>
      void (hosts.machine('w0').updates.length > 0 && hosts.machine('w2').running.delete('kubelet'));
    expect((await failure(up(hosts, patched()))).text).toMatch(/w1 was not drained: maxUnavailable is 1[\s\S]*w2: /);
    expect([hosts.state.cluster.nodes.get('w1').unschedulable, hosts.machine('w1').updates]).toEqual([undefined, []]);
  });

  test('is replaced first when all are to be', async () => {
    const [hosts, spec] = [await cluster(1, 3), file(1, 3, { Compute: { flavor: 'm1.medium' } })];
    hosts.machine('w2').running.delete('kubelet');
    await up(hosts, spec);
    // w3 is the stand-in.
    expect(steps(hosts, /^DELETE nodes/)).toEqual(['w2', 'w0', 'w1', 'w3'].map((name) => `c0: DELETE nodes/${name}`));
  });
});

test('a pod that nothing will recreate is named and stops the drain, until drain.force puts it among the losses', async () => {
  const hosts = await cluster(1, 1);
  hosts.state.cluster.pods.push({ namespace: 'shop', name: 'bare', labels: {}, node: 'w0', unmanaged: true });
  const found = await planOf(hosts, file(1, 0));
  expect([found.warnings.join(), found.losses.map(({ kind }) => kind)]).toEqual([
    expect.stringContaining('shop/bare'),
    ['node'],
  ]);
  expect((await failure(up(hosts, file(1, 0)))).text).toMatch(/shop\/bare[\s\S]*drain.force/);
  expect([hosts.state.cluster.pods.length, hosts.state.cluster.nodes.get('w0').unschedulable]).toEqual([1, undefined]);
  const forced = await up(hosts, file(1, 0, { drain: { force: true } }));
  expect([forced.plan.losses[0], hosts.state.cluster.pods]).toEqual([{ kind: 'pod', name: 'shop/bare' }, []]);
});

test('such a pod is among the losses where the kubelet is silent, and not where its server is started first', async () => {
  const hosts = await cluster(1, 1);
  hosts.state.cluster.pods.push({ namespace: 'shop', name: 'bare', labels: {}, node: 'w0', unmanaged: true });
  const stopped = hosts.clone();
  server(stopped, 'w0').status = 'SHUTOFF';
  const patch = await planOf(stopped, file(1, 1, { updateIdentifier: 'A' }));
  expect([patch.losses, patch.warnings.join()]).toEqual([[], expect.stringContaining('the drain will stop')]);
  hosts.machine('w0').running.delete('kubelet');
  const { plan: done } = await up(hosts, file(1, 0));
  expect([done.losses[0], hosts.state.cluster.pods]).toEqual([{ kind: 'pod', name: 'shop/bare' }, []]);
});

describe('an etcd member without a machine', () => {
  test('that overkube did not make stays, and is named', async () => {
    const hosts = await cluster(3, 0);
    hosts.state.cluster.etcd.push({ id: 'f00', name: 'theirs', address: '10.0.99.1' });
    const { plan: done } = await up(hosts, file(3, 1));
    expect([etcdNames(hosts), codesOf(done)]).toEqual([
      ['c0', 'c1', 'c2', 'theirs'],
      expect.arrayContaining(['foreign-etcd-member']),
    ]);
  });

  test('whose server and port were deleted is among the losses', async () => {
    const hosts = await cluster(3, 0);
    const [port] = server(hosts, 'c1').askedPorts;
    await deleteServer(hosts, 'c1');
    await (await hosts.cloud.connect()).network.delete(['ports', port]);
    expect((await up(hosts, file(3, 0))).plan.losses).toEqual([{ kind: 'etcd-member', name: 'c1' }]);
    await expectSound(hosts, file(3, 0), 'c0 c1 c2');
  });
});

test('a balancer in ERROR stays while the API answers through it, and is replaced when it does not', async () => {
  const hosts = await cluster(1, 1, { octavia: 'amphora' });
  const [balancer] = hosts.cloud.state.loadbalancers.values();
  balancer.provisioning_status = 'ERROR';
  const kept = await planOf(hosts, file(1, 1));
  expect([kept.changes, codesOf(kept)]).toEqual([[], expect.arrayContaining(['balancer-in-error'])]);
  hosts.cloud.state.members.clear();
  expect((await up(hosts, file(1, 1))).plan.losses).toMatchObject([{ kind: 'load-balancer', id: balancer.id }]);
  await expectSound(hosts, file(1, 1), 'c0 w0');
});

describe('a restore', () => {
  async function backedUp(controllers = 1) {
    const hosts = await cluster(controllers, 1);
    const path = join(scratchFolder(), 'demo.tar.gz');
    await backup(file(controllers, 1), path, hosts.runOptions());
    return { hosts: hosts.clone(), path };
  }

  test('proves the snapshot and saves the state of every controller, a stopped one too, before any is emptied', async () => {
    const { hosts, path } = await backedUp(3);
    const before = serverIds(hosts);
    server(hosts, 'c2').status = 'SHUTOFF';
    await restore(file(3, 1), path, hosts.runOptions());
    const order = steps(hosts, /verify|save|undo/).map((step) => /verify|save|undo/.exec(step)[0]);
    expect(order.slice(0, 7)).toEqual(['verify', 'save', 'save', 'save', 'undo', 'undo', 'undo']);
    expect(serverIds(hosts)).toEqual(before);
    await expectSound(hosts, file(3, 1), 'c0 c1 c2 w0');
  });

  test.each(['verify', 'save'])('empties nothing when it cannot %s', async (what) => {
    const { hosts, path } = await backedUp();
    hosts.hook = ({ step }) => (step.includes(what) ? { stderr: 'no' } : undefined);
    await failure(restore(file(1, 1), path, hosts.runOptions()));
    expect([steps(hosts, /undo/), (await status(file(1, 1), hosts.runOptions())).healthy]).toEqual([[], true]);
    expect((await plan(file(1, 1), hosts.runOptions())).changes).toEqual([]);
  });

  test.each(['1.34.3', '1.35.0'])(
    'takes the snapshot from before an upgrade, with %s in the file',
    async (kubernetes) => {
      const { hosts, path } = await backedUp();
      await up(hosts, file(1, 1, { kubernetes: '1.35.0' }));
      await restore(file(1, 1, { kubernetes }), path, hosts.runOptions());
      expect(['c0', 'w0'].map((name) => hosts.machine(name).kubelet)).toEqual([kubernetes, kubernetes]);
      await expectSound(hosts, file(1, 1, { kubernetes }), 'c0 w0');
    },
  );
});
