// Cycles of scaling and repair with faults. `npm run test:faults` runs 1,000.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { deleteServer, expectSound, serverIds } from '../operations/support.js';
import { breakKubelet, scaling, stopServer, withAgent } from './support.js';

const CYCLES = Number(process.env.CYCLES ?? 25);
const id = 'Compute';

const FAULTS = [
  { kill: 'before' },
  { kill: 'after' },
  { drop: 'before' },
  { drop: 'after' },
  { status: 503, stderr: 'failed' },
];
const cycle = fc.record({
  size: fc.nat(3),
  victim: fc.nat(2),
  harm: fc.constantFrom(stopServer, deleteServer, breakKubelet),
  faults: fc.array(fc.record({ at: fc.nat(250), fault: fc.constantFrom(...FAULTS) }), { maxLength: 2 }),
});

test(`${CYCLES} cycles of scaling and repair, with faults, leak nothing and do not grow the record`, {
  timeout: 3_600_000,
}, async () => {
  const { hosts, agent, spec } = await withAgent(
    scaling({ max: 3 }, {}, { repair: { enabled: true, afterSeconds: 60 } }),
  );
  const { cloud } = hosts;
  // The last run's tag and the claim of a killed one come and go.
  const record = () =>
    [...cloud.state.security_groups.values()].flatMap(({ tags }) => tags.filter((tag) => !/^[lch]:/.test(tag)));
  const allTags = () => [...cloud.state.security_groups.values()].flatMap(({ tags }) => tags).length;
  const before = { resources: cloud.resourceIds(), record: record(), tags: allTags() };
  const workers = () =>
    Object.keys(serverIds(hosts))
      .filter((name) => name !== 'c0')
      .sort();
  const isIdle = () => agent.journal.orders.length === 0 && !agent.journal.cases.some(({ last }) => last);
  let faulted = 0;

  async function resize(size) {
    for (let round = 0; round < 5 && (round === 0 || workers().length !== size); round++) {
      await agent.runFor(3600, () => {
        try {
          return agent.agent.view() && isIdle();
        } catch {
          return false;
        }
      });
      const instances = await agent.instances(id);
      if (instances.length < size) await agent.calls.NodeGroupIncreaseSize({ id, delta: size - instances.length });
      if (instances.length > size) await agent.deleteNodes(id, instances.slice(size));
      await agent.runFor(3600, isIdle);
    }
    expect(workers()).toHaveLength(size);
  }

  for (const { size, victim, harm, faults } of fc.sample(cycle, { numRuns: CYCLES, unbiased: true })) {
    let count = 0;
    const hook = () => {
      const at = count++;
      const found = faults.find((one) => one.at === at)?.fault;
      faulted += Number(found !== undefined);
      return found;
    };
    [hosts.hook, cloud.hook] = [hook, hook];
    await resize(size);
    const name = workers()[victim];
    if (name) {
      [hosts.hook, cloud.hook] = [undefined, undefined];
      await harm(hosts, name);
      [hosts.hook, cloud.hook] = [hook, hook];
      const since = cloud.clock.now();
      await agent.runFor(3600, () => Date.parse(agent.journal.actions.at(-1).time) > since && isIdle());
    }
    [hosts.hook, cloud.hook] = [undefined, undefined];
    // After an hour of health, its replacements no longer count against a node.
    cloud.clock.advance(3_700_000);
    await agent.runFor(600, isIdle);
    await expectSound(hosts, spec, ['c0', ...workers()].join(' '));
    expect(workers()).toHaveLength(size);
    expect(allTags()).toBeLessThanOrEqual(before.tags + 3);
    cloud.log.length = hosts.log.length = 0;
  }
  await resize(0);
  expect({ resources: cloud.resourceIds(), record: record() }).toEqual({
    resources: before.resources,
    record: before.record,
  });
  expect(agent.journal).toMatchObject({ orders: [], cases: [] });
  expect(agent.journal.actions.length).toBeLessThanOrEqual(20);
  expect(Math.min(faulted / 4, agent.kills)).toBeGreaterThan(CYCLES / 10);
});
