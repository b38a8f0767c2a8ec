import { expect, test } from 'vitest';
import { Run } from '../../src/core/run.js';
import { FakeCloud } from '../fake-cloud/index.js';
import { CONTRACT } from './suite.js';
import { World } from './world.js';

test.each(Object.entries(CONTRACT))('%s', async (_title, check) => {
  const fake = new FakeCloud({ hosts: 1 });
  const before = fake.inventory();
  await World.run(check, new Run(fake.runOptions()), await fake.settings(), fake.transport);
  expect(fake.inventory()).toEqual(before);
});
