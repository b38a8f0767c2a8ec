import { describe, expect, test } from 'vitest';
import { status } from '../../src/operations/inspect/status.js';
import { PROJECT } from '../fake-cloud/index.js';
import {
  deleteServer,
  etcdNames,
  expectSound,
  file,
  server,
  serverIds,
  steps,
  up,
  writes,
} from '../operations/support.js';
import { FakeAgent } from './fake-agent.js';
import { breakKubelet, REPAIR, stopServer, withAgent } from './support.js';

const HOUR = 3600;
const small = () => withAgent(file(1, 4, REPAIR));
const ALL = 'c0 w0 w1 w2 w3';
const serverWrites = (hosts) => writes(hosts).filter(({ service }) => service === 'compute');

describe('the gentlest step that works', () => {
  test('a healthy cluster is only read, and its lock never taken', async () => {
    const { hosts, agent } = await small();
    await agent.runFor(HOUR);
    expect(writes(hosts)).toEqual([]);
    expect(hosts.log).toEqual([]);
  });

  test('a stopped server is started, and not before afterSeconds', async () => {
    const { hosts, agent, spec } = await small();
    const before = serverIds(hosts);
    stopServer(hosts, 'w1');
    await agent.runFor(290);
    expect(writes(hosts)).toEqual([]);
    await agent.runFor(HOUR);
    expect(agent.deeds).toEqual(['start w1 succeeded']);
    expect(serverIds(hosts)).toEqual(before);
    expect(agent.journal.cases).toEqual([]);
    await expectSound(hosts, spec, ALL);
  });

  test('a node that a reboot brings back is not replaced', async () => {
    const { hosts, agent } = await small();
    breakKubelet(hosts, 'w1');
    hosts.afterStep = ({ step }) => step === 'system/reboot' && hosts.machine('w1').running.add('kubelet');
    await agent.runFor(HOUR);
    expect(agent.deeds).toEqual(['reboot w1 succeeded']);
  });

  test('one that stays down is replaced, and is off before its pods and volumes are released', async () => {
    const { hosts, agent, spec } = await small();
    const { pods, attachments } = hosts.state.cluster;
    pods.push({ namespace: 'shop', name: 'db-0', labels: {}, node: 'w1' });
    attachments.push({ node: 'w1', volume: 'data' });
    const [old, states] = [server(hosts, 'w1'), new Set()];
    hosts.hook = ({ step }) => void (/^DELETE (nodes|pods|volumeatt)/.test(step) && states.add(old.status));
    breakKubelet(hosts, 'w1');
    await agent.runFor(HOUR);
    expect(agent.deeds).toEqual(['reboot w1 succeeded', 'replace w1 succeeded']);
    expect(states).toEqual(new Set(['SHUTOFF']));
    expect([hosts.state.cluster.pods, hosts.state.cluster.attachments]).toEqual([[], []]);
    await expectSound(hosts, spec, ALL);
  });

  test('a server that is gone is replaced without that wait, and the new node lets the operator and the agent in', async () => {
    const { hosts, agent, spec } = await small();
    const keys = hosts.machine('w2').authorizedKeys;
    await deleteServer(hosts, 'w2');
    await agent.runFor(100);
    expect(agent.deeds).toEqual(['replace w2 succeeded']);
    expect(hosts.machine('w2').authorizedKeys).toEqual(keys);
    await expectSound(hosts, spec, ALL);
  });

  test('two nodes of nine are mended one after the other', async () => {
    const { hosts, agent } = await withAgent(file(1, 9, REPAIR));
    for (const name of ['w1', 'w2']) breakKubelet(hosts, name);
    await agent.runFor(HOUR);
    expect(agent.deeds).toEqual(
      ['w1', 'w2'].flatMap((name) => [`reboot ${name} succeeded`, `replace ${name} succeeded`]),
    );
  });
});

describe('controllers', () => {
  test('one of three is replaced', async () => {
    const { hosts, agent, spec } = await withAgent(file(3, 0, REPAIR));
    await deleteServer(hosts, 'c1');
    await agent.runFor(HOUR);
    expect(agent.deeds).toEqual(['replace c1 succeeded']);
    await expectSound(hosts, spec, 'c0 c1 c2');
  });

  test('none is touched while the others would not hold the quorum', async () => {
    const { hosts, agent } = await withAgent(file(3, 0, REPAIR));
    breakKubelet(hosts, 'c1');
    hosts.machine('c2').running.delete('etcd');
    await agent.runFor(HOUR);
    expect(agent.journal.paused.message).toMatch(/c1 is not mended.*quorum/);
    expect([serverWrites(hosts), steps(hosts, /reboot/), etcdNames(hosts)]).toEqual([[], [], ['c0', 'c1', 'c2']]);
  });

  test('the agent leaves the node that it runs on to its successor', async () => {
    const { hosts } = await withAgent(file(3, 0, REPAIR));
    breakKubelet(hosts, 'c1');
    await new FakeAgent(hosts, 'c1').runFor(HOUR);
    expect(writes(hosts)).toEqual([]);
  });
});

describe('left alone', () => {
  test.each([
    ['exempted', (node) => Object.assign(node.annotations, { 'overkube/repair': 'False' })],
    ['cordoned by a person', (node) => Object.assign(node, { unschedulable: true })],
  ])('a node that is %s', async (_, mark) => {
    const { hosts, agent } = await small();
    mark(hosts.state.cluster.nodes.get('w1'));
    stopServer(hosts, 'w1');
    await agent.runFor(HOUR);
    expect(writes(hosts)).toEqual([]);
  });

  test('a node that comes back just before the lock is taken', async () => {
    const { hosts, agent } = await small();
    breakKubelet(hosts, 'w1');
    await agent.runFor(HOUR, () => agent.deeds.length > 0);
    hosts.cloud.hook = ({ write }) => void (write && hosts.machine('w1').running.add('kubelet'));
    await agent.runFor(HOUR);
    expect(agent.deeds).toEqual(['reboot w1 succeeded']);
  });

  test('every node while an apply holds the lock', async () => {
    const { hosts, agent } = await small();
    let seen = null;
    hosts.hook = async ({ step }) => {
      if (step !== 'system/update-packages' || seen) return;
      stopServer(hosts, 'w3');
      const before = serverWrites(hosts).length;
      for (let turn = 0; turn < 60; turn++) await agent.turn().then(() => hosts.cloud.clock.sleep(10_000));
      seen = serverWrites(hosts).slice(before);
      server(hosts, 'w3').status = 'ACTIVE';
    };
    await up(hosts, file(1, 4, { ...REPAIR, updateIdentifier: 'one' }));
    expect(seen).toEqual([]);
  });

  test('a node that a run with --only has added, which the agent has not been told of', async () => {
    const { hosts, agent } = await small();
    await up(hosts, file(1, 5, REPAIR), { only: 'Compute' });
    await deleteServer(hosts, 'w1');
    await agent.runFor(HOUR);
    expect(Object.keys(serverIds(hosts)).sort()).toEqual(['c0', 'w0', 'w1', 'w2', 'w3', 'w4']);
    expect(hosts.machine('w4').authorizedKeys).toEqual(hosts.machine('c0').authorizedKeys);
  });
});

describe('repair stops, and says why', () => {
  test('when many nodes fail together, and the last to come back is given its time anew', async () => {
    const { hosts, agent, spec } = await small();
    for (const name of ['w0', 'w1']) breakKubelet(hosts, name);
    await agent.runFor(HOUR);
    const { findings } = await status(spec, hosts.runOptions());
    expect(findings.find(({ code }) => code === 'repair-paused').message).toContain(
      '2 of 4 workers are down together (w0, w1)',
    );
    hosts.machine('w0').running.add('kubelet');
    await agent.runFor(290);
    expect([agent.journal.paused, writes(hosts)]).toEqual([undefined, []]);
  });

  test('when the cloud cannot be read', async () => {
    const { hosts, agent } = await small();
    await deleteServer(hosts, 'w1');
    const before = writes(hosts).length;
    hosts.cloud.hook = ({ service }) => (service === 'compute' ? { status: 503 } : undefined);
    await agent.runFor(HOUR);
    expect(agent.journal.paused.code).toBe('cloud-in-doubt');
    expect(writes(hosts)).toHaveLength(before);
  });

  test('when Nova has no server for a node whose kubelet reports', async () => {
    const { hosts, agent } = await small();
    const { id } = server(hosts, 'w1');
    const others = () => hosts.cloud.inventory().servers.filter((one) => one.id !== id).length;
    const original = hosts.runOptions.bind(hosts);
    hosts.runOptions = (key) => {
      const options = original(key);
      const send = async (request) => {
        const reply = await options.transport.send(request);
        if (request.url.includes(`/servers/${id}`)) return { ...reply, status: 404 };
        if (!request.url.includes('/servers/detail')) return reply;
        return {
          ...reply,
          body: JSON.stringify({ servers: JSON.parse(reply.body).servers.filter((one) => one.id !== id) }),
        };
      };
      return { ...options, transport: { send } };
    };
    await agent.runFor(HOUR);
    expect(agent.journal.paused.message).toBe('Nova has no server for w1, and yet its kubelet reports.');
    expect([writes(hosts), others()]).toEqual([[], 4]);
  });

  test('while Cinder shows a volume attached to the server that is gone', async () => {
    const { hosts, agent } = await withAgent(file(1, 4, { ...REPAIR, Compute: { dataVolumes: [{ size: 1 }] } }));
    const { id, volumes } = server(hosts, 'w1');
    const volume = hosts.cloud.state.volumes.get(volumes[0].id);
    await deleteServer(hosts, 'w1');
    Object.assign(volume, { attachments: [{ server_id: id }], project_id: PROJECT.id });
    await agent.runFor(HOUR);
    expect(agent.journal.paused.message).toMatch(/Cinder shows w1-data-0 .* attached to a server that is gone/);
    volume.attachments = [];
    await agent.runFor(HOUR);
    expect(agent.deeds).toEqual(['replace w1 succeeded']);
  });

  test('when replacements keep failing, until an apply has put it right', async () => {
    const { hosts, agent, spec } = await small();
    hosts.cloud.options.serverFault = () => 'No valid host was found.';
    await deleteServer(hosts, 'w1');
    await agent.runFor(2 * HOUR);
    expect(agent.deeds).toEqual(Array(3).fill('replace w1 failed'));
    expect(agent.journal.paused.code).toBe('replacements-fail');
    hosts.cloud.options.serverFault = () => undefined;
    await up(hosts, spec);
    await agent.runFor(60);
    await expectSound(hosts, spec, ALL);
  });

  test('when each replacement is Ready for a while and then fails too', async () => {
    const { hosts, agent } = await small();
    for (let round = 0; round < 6; round++) {
      breakKubelet(hosts, 'w1');
      await agent.runFor(900);
    }
    expect(agent.deeds.filter((deed) => deed.startsWith('replace'))).toHaveLength(3);
    expect(agent.journal.paused.code).toBe('replacements-fail');
  });
});

test('an agent that is killed at any write of a replacement doubles and leaks nothing', async () => {
  const sizes = (hosts) => hosts.cloud.resourceIds().map(([kind, ids]) => [kind, ids.length]);
  for (let point = 0, kills = 1; kills > 0; point++) {
    const { hosts, agent, spec } = await withAgent(file(1, 1, REPAIR));
    const before = sizes(hosts);
    breakKubelet(hosts, 'w0');
    await agent.runFor(HOUR, () => agent.deeds.length > 0);
    let count = 0;
    const hook = ({ write }) => (write && count++ === point ? { kill: 'after' } : undefined);
    [hosts.hook, hosts.cloud.hook] = [hook, hook];
    await agent.runFor(HOUR, () => agent.deeds.at(-1) === 'replace w0 succeeded');
    [hosts.hook, hosts.cloud.hook, kills] = [undefined, undefined, Number(count > point)];
    await agent.runFor(600);
    expect(sizes(hosts), `killed at ${point}`).toEqual(before);
    await expectSound(hosts, spec, 'c0 w0');
  }
});
