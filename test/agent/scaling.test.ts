import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { groupsOf } from '../../src/agent/scaling/groups.js';
import { CLOUD_PROVIDER } from '../../src/agent/scaling/protocol.js';
import { deleted, increased } from '../../src/agent/scaling/requests.js';
import { parseSpec } from '../../src/config/load.js';
import { journalSchema } from '../../src/model/agent/journal.js';
import { removeNode, replaceNode } from '../../src/operations/nodes.js';
import { plan } from '../../src/operations/plan.js';
import { expectSound, failure, file, serverIds, up } from '../operations/support.js';
import { scaling, withAgent } from './support.js';

const id = 'Compute';
const names = (hosts) => Object.keys(serverIds(hosts)).sort().join(' ');

async function grow(agent, delta, group = id) {
  await agent.calls.NodeGroupIncreaseSize({ id: group, delta });
  await agent.runFor(900, () => agent.journal.orders.every(({ failure }) => failure));
}

async function shrink(agent, instances, group = id) {
  await agent.deleteNodes(group, instances);
  await agent.runFor(900, () => agent.journal.orders.length === 0);
}

describe('an autoscaled role', () => {
  test('goes from 0 to 3 and back, takes freed indices again, and leaves plan nothing to do', async () => {
    const { hosts, agent, spec } = await withAgent(scaling({ max: 3 }));
    const before = hosts.cloud.resourceIds();
    await grow(agent, 3);
    await shrink(agent, (await agent.instances(id)).slice(1, 2));
    await expectSound(hosts, spec, 'c0 w0 w2');
    await grow(agent, 1);
    await expectSound(hosts, spec, 'c0 w0 w1 w2');
    await shrink(agent, await agent.instances(id));
    await expectSound(hosts, spec, 'c0');
    expect(hosts.cloud.resourceIds()).toEqual(before);
  });

  test('starts at its count, which apply does not go back to, and is brought into a new range', async () => {
    const { hosts, agent, spec } = await withAgent(scaling({ max: 4 }, { count: 3 }));
    await shrink(agent, (await agent.instances(id)).slice(0, 2));
    expect((await plan(spec, hosts.runOptions())).changes).toEqual([]);
    await up(hosts, scaling({ min: 3, max: 4 }));
    expect(names(hosts)).toBe('c0 w0 w1 w2');
    await up(hosts, scaling({ max: 1 }));
    expect(names(hosts)).toBe('c0 w0');
  });

  test('loses or swaps one node by the node commands', async () => {
    const { hosts, spec } = await withAgent(scaling({ max: 4 }, { count: 3 }));
    const removed = await removeNode(spec, 'w0', hosts.runOptions());
    const replaced = await replaceNode(removed.spec, 'w1', hosts.runOptions());
    expect(names(hosts)).toBe('c0 w2 w3');
    await replaceNode(replaced.spec, 'w1', hosts.runOptions());
    expect(names(hosts)).toBe('c0 w2 w3');
  });

  test('has a group in each zone, whose nodes go there', async () => {
    const zones = ['az1', 'az2'];
    const { hosts, agent } = await withAgent(scaling({ max: 3 }, { availabilityZones: zones }), {
      computeZones: zones,
    });
    await grow(agent, 2, 'Compute/az2');
    expect(
      hosts.cloud
        .inventory()
        .servers.filter(({ name }) => name[0] === 'w')
        .map(({ name, zone }) => [name, zone]),
    ).toEqual([
      ['w1', 'az2'],
      ['w3', 'az2'],
    ]);
    expect((await agent.calls.NodeGroups({})).groups).toMatchObject([
      { id: 'Compute/az1', max: 1 },
      { id: 'Compute/az2', max: 3 },
    ]);
  });

  test('never gives up a node that has data volumes', async () => {
    const { agent } = await withAgent(scaling({ max: 3 }, { count: 2, dataVolumes: [{ size: 1 }] }));
    expect((await agent.calls.NodeGroups({})).groups).toMatchObject([{ min: 2 }]);
    expect((await failure(agent.deleteNodes(id, await agent.instances(id)))).text).toContain('w0 has data volumes');
  });

  test.each([
    [{ Controller: { autoscale: { max: 3 } }, cloudProvider: {} }, 'Only workers'],
    [{ Compute: { autoscale: { max: 3 } } }, 'needs the cloud provider'],
    [{ Compute: { autoscale: { min: 4, max: 3 } } }, 'must not be above max'],
    [{ Compute: { autoscale: { max: 2 }, hostnameFormat: 'same' }, cloudProvider: {} }, 'is also the name of'],
    [{ repair: { enabled: 'yes' }, hosts: [{ address: '10.0.0.1', role: 'Controller' }] }, 'cannot go with `hosts`'],
  ])('%j is refused', async (settings, words) => {
    expect((await failure((async () => file(1, 0, settings))())).text).toContain(words);
  });
});

describe('the autoscaler is told', () => {
  test('of a full quota, after as many nodes as fit have been made', async () => {
    const { hosts, agent, spec } = await withAgent(scaling({ max: 6 }));
    hosts.cloud.options.quotas.instances = 4;
    await grow(agent, 5);
    const instances = await agent.instances(id);
    const failed = instances.filter(({ status }) => status.failure);
    expect(names(hosts)).toBe('c0 w0 w1 w2');
    expect(failed.map(({ id, status }) => [id, status.state, status.failure.errorClass])).toEqual(
      [3, 4].map((index) => [`overkube:///Compute/${index}`, 2, 1]),
    );
    await shrink(agent, failed);
    await expectSound(hosts, spec, 'c0 w0 w1 w2');
  });

  test.each([
    ['No valid host was found.', 1],
    ['Exceeded maximum number of retries. Exhausted all hosts available for retrying build failures.', 1],
    ['Image is corrupt.', 99],
  ])('of "%s" by its class, and what is left is cleared away even if it never asks', async (fault, errorClass) => {
    const { hosts, agent, spec } = await withAgent(scaling({ max: 3 }));
    hosts.cloud.options.serverFault = ({ name }) => (name === 'w1' ? fault : undefined);
    await grow(agent, 2);
    expect((await agent.instances(id)).map(({ status }) => status.failure)).toMatchObject([
      undefined,
      { errorClass, message: fault },
    ]);
    await agent.runFor(900);
    await expectSound(hosts, spec, 'c0 w0');
  });

  test("of a role's nodes also while the agent looks up an edited file's flavors, and then of the new flavor", async () => {
    const { hosts, agent } = await withAgent(scaling({ max: 3 }));
    const cores = async () => (await agent.calls.NodeGroupTemplateNodeInfo({ id })).node.status.capacity.cpu.text;
    await up(hosts, scaling({ max: 3 }, { flavor: 'm1.large' }));
    const meanwhile = new Set();
    hosts.cloud.hook = async () => void meanwhile.add(await cores());
    await agent.turn();
    expect([meanwhile, await cores()]).toEqual([new Set(['2000m']), '4000m']);
  });

  test('what a node of an empty role would be, in both of the fields that its releases read', async () => {
    const role = {
      labels: { work: 'batch' },
      taints: ['work=batch:NoSchedule'],
      kubelet: { kubeReserved: { cpu: '500m', memory: '1Gi' }, maxPods: 50 },
    };
    const { agent } = await withAgent(scaling({ max: 3 }, role));
    const { responseSerialize, responseDeserialize } = CLOUD_PROVIDER.NodeGroupTemplateNodeInfo;
    const { node, sameNode } = responseDeserialize(
      responseSerialize(await agent.calls.NodeGroupTemplateNodeInfo({ id })),
    );
    expect(sameNode).toEqual(node);
    expect(node).toMatchObject({
      metadata: {
        labels: {
          work: 'batch',
          'overkube/role': id,
          'node.kubernetes.io/instance-type': 'm1.small',
          'topology.kubernetes.io/zone': 'nova',
        },
      },
      spec: { taints: [{ key: 'work', value: 'batch', effect: 'NoSchedule' }] },
      status: { allocatable: { cpu: { text: '1500m' }, memory: { text: '821Mi' }, pods: { text: '50' } } },
    });
  });
});

describe('requests', () => {
  test('outlast the agent, and one that is taken back makes no node', async () => {
    const { hosts, agent } = await withAgent(scaling({ max: 3 }));
    await agent.calls.NodeGroupIncreaseSize({ id, delta: 3 });
    await agent.calls.NodeGroupDecreaseTargetSize({ id, delta: -2 });
    agent.restart();
    await agent.runFor(300);
    expect(names(hosts)).toBe('c0 w0');
    expect((await failure(agent.calls.NodeGroupDecreaseTargetSize({ id, delta: -1 }))).text).toContain(
      'has 0 nodes on order',
    );
  });

  test('an apply that finds the agent at work waits for it, and undoes nothing', async () => {
    const { hosts, agent } = await withAgent(scaling({ max: 3 }));
    const edited = scaling({ max: 3 }, { labels: { edited: 'meanwhile' } });
    let applying = null;
    hosts.hook = ({ step }) => {
      if (step !== 'system/install') return undefined;
      applying ??= up(hosts, edited, { confirm: () => true });
      return { delaySeconds: 60 };
    };
    await grow(agent, 2);
    expect((await applying).plan.changes.map(({ action, name }) => `${action} ${name}`).sort()).toEqual([
      'update agent',
      'update w0',
      'update w1',
    ]);
    await expectSound(hosts, edited, 'c0 w0 w1');
  });

  test("whatever is asked of a role's groups, it stays in its range and no index is ordered twice", () => {
    const request = fc.record({ group: fc.nat(2), delta: fc.integer({ min: -3, max: 4 }) });
    fc.assert(
      fc.property(
        fc.nat(3),
        fc.integer({ min: 3, max: 8 }),
        fc.nat(3),
        fc.array(request),
        (min, max, zones, requests) => {
          const availabilityZones = ['a', 'b', 'c'].slice(0, zones);
          const spec = parseSpec({ name: 'x', roles: { Compute: { autoscale: { min, max }, availabilityZones } } });
          const machines = Array.from({ length: min }, (_, index) => ({
            role: id,
            index,
            id: `${index}`,
            serverId: `${index}`,
            joined: true,
          }));
          const survey = { machines, members: machines.map(({ index }) => `${id}/${index}`), retired: { [id]: [4] } };
          const view = { spec, survey, nodes: new Map(), journal: journalSchema.parse({}), now: 0 };
          for (const { group: place, delta } of requests) {
            const group = groupsOf(view)[place % Math.max(1, zones)];
            const going = group.instances.filter(({ state }) => state !== 'deleting').slice(0, -delta);
            const wanted = group.target + (delta > 0 ? delta : -going.length);
            const ask = () =>
              delta > 0
                ? increased(view, group, delta)
                : deleted(
                    view,
                    group,
                    going.map((one) => one.id),
                  );
            if (wanted < group.min || wanted > group.max) expect(ask).toThrow();
            else view.journal.orders = ask();
            const total = groupsOf(view).reduce((sum, { target }) => sum + target, 0);
            const indices = view.journal.orders.map(({ index }) => index);
            expect([total >= min && total <= max, new Set(indices).size, indices.includes(4)]).toEqual([
              true,
              indices.length,
              false,
            ]);
          }
        },
      ),
    );
  });
});
