// All that a killed run leaves is the cloud as it was at that moment. So the cloud is copied before and after each
// request, and the operation runs again on every copy that differs from the others, with no time for it to settle.
import pLimit from 'p-limit';
import { expect, test } from 'vitest';
import { CASES, operation } from './operations.js';

function expireClaims(fake) {
  for (const group of fake.state.security_groups.values()) {
    group.tags = group.tags.map((tag) => tag.replace(/^([ch]):\w+/, '$1:0'));
  }
}

test.each(CASES)(
  '%s with %s, cut off before and after each request, reaches the same end next time',
  async (name, setup) => {
    const { start, perform, expectSameEnd } = await operation(name, setup);
    const live = start.clone();
    const cuts = new Map();
    const cut = (label: string) => {
      const state = JSON.stringify(live.state, (_, value) => (value instanceof Map ? [...value.values()] : value));
      if (!cuts.has(state)) cuts.set(state, { label, fake: live.clone() });
    };
    const [inner, inTurn] = [live.transport, pLimit(1)];
    const send = (request) =>
      inTurn(async () => {
        cut(`before ${request.method} ${request.url}`);
        const reply = await inner.send(request);
        cut(`after ${request.method} ${request.url}`);
        return reply;
      });
    await perform(live, { transport: { send } });

    expect(cuts.size).toBeGreaterThan(live.log.filter(({ write, status }) => write && status < 300).length);
    for (const { label, fake } of cuts.values()) {
      expireClaims(fake);
      await perform(fake).catch((cause) => expect.fail(`${label}: ${cause.stack}`));
      expectSameEnd(fake, label);
    }
    if (process.env.SCHEDULES) console.log(`${name} with ${setup}: ${2 * live.log.length} cuts, ${cuts.size} states`);
  },
);
