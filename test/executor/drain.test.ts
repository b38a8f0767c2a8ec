import { expect, test } from 'vitest';
import { mayLoseClients } from '../../src/executor/nodes/drain.js';

test.each([
  [1, 'octavia', true],
  [3, 'octavia', false],
  [3, 'virtual-ip', false],
  [3, 'address', true],
])(
  "whether a drain waits for the API's clients, with %i controllers behind the endpoint %s: %s",
  (count, kind, waits) => {
    const execution = {
      controllers: { running: () => Array(count) },
      writer: { foundation: () => ({ endpoint: { kind } }) },
    };
    expect(mayLoseClients(execution)).toBe(waits);
  },
);
