// `npm run test:faults` runs 1,000 schedules. SEED picks another set.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { OverkubeError } from '../../src/core/errors.js';
import { Killed } from '../fake-cloud/index.js';
import { CASES, operation } from './operations.js';

const FAULTS = {
  'lost request': { drop: 'before' },
  'lost reply': { drop: 'after' },
  'refused connection': { drop: 'refused' },
  '503': { status: 503 },
  '500 after acting': { status: 500, acts: true },
  '429': { status: 429, headers: { 'retry-after': '2' } },
  'slow reply': { delaySeconds: 9 },
  kill: { kill: 'after' },
  'expired token': undefined,
  'late landing': { drop: 'before' },
  'server in ERROR': undefined,
};
const LEASE_MILLISECONDS = 182_000;
/** These may end a run. A run must get through all the others. */
const FATAL = ['kill', 'server in ERROR'];

/** Each fault has its place in the run, in thousandths. */
const schedule = fc.array(fc.tuple(fc.noBias(fc.nat(999)), fc.constantFrom(...Object.keys(FAULTS))), {
  minLength: 1,
  maxLength: 20,
  size: 'max',
});

function inject(fake, faults: Map<number, string>) {
  const landings = [];
  fake.hook = ({ index, method, url, headers, body, write }) => {
    const fault = headers.late ? undefined : faults.get(index);
    if (fault === 'expired token') fake.state.tokens.clear();
    if (fault === 'server in ERROR') fake.options.serverFault = () => 'The hypervisor is full.';
    if (fault === 'late landing' && write && method === 'POST') {
      const request = { method, url, headers: { ...headers, late: 'yes' }, body: JSON.stringify(body) };
      landings.push(fake.clock.sleep(200 + (index % 5) * 400).then(() => fake.transport.send(request)));
    }
    return FAULTS[fault];
  };
  return landings;
}

test('under any schedule of faults an operation ends as it does without them', { timeout: 3_600_000 }, async () => {
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...CASES), schedule, async ([name, setup], faults) => {
      const { start, perform, requests, expectSameEnd } = await operation(name, setup);
      const fake = start.clone();
      const landings = inject(
        fake,
        new Map(faults.map(([place, fault]) => [Math.floor((place * requests) / 1000), fault])),
      );
      const failure = await perform(fake).then(
        () => undefined,
        (error) => error,
      );
      if (failure) {
        expect(failure instanceof Killed || failure instanceof OverkubeError, failure.stack).toBe(true);
        // Two tokens that expire in a row look like a cloud that refuses a fresh one.
        const excused = faults.some(([, fault]) => FATAL.includes(fault)) || failure.code === 'auth';
        expect(excused, failure.stack).toBe(true);
      }
      await Promise.all(landings);
      fake.hook = undefined;
      fake.options.serverFault = () => undefined;
      fake.clock.advance(LEASE_MILLISECONDS);
      await perform(fake);
      expectSameEnd(fake, name);
    }),
    { numRuns: Number(process.env.SCHEDULES ?? 25) },
  );
});
