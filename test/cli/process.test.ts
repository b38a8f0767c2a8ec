// The built program as a real process, against the fake cloud on loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { project } from './project.js';

const MAIN = resolve('dist/cli/main.js');
const EXAMPLE = resolve('examples/library.mjs');
const APPLY = ['apply', '--yes', '--until', 'machines'];

async function served() {
  const made = project({ buildSeconds: 0, pendingSeconds: 0, octavia: false });
  const { env, close } = await made.cloud.listen();
  onTestFinished(close);
  const start = (...args) => {
    const child = spawn(process.execPath, args, { env: { ...env, HOME: process.cwd() } });
    onTestFinished(() => void child.kill('SIGKILL'));
    return child;
  };
  return { ...made, start };
}

test('a reader that goes away does not stop an apply, nor draw an error', async () => {
  const { start, servers } = await served();
  const child = start(MAIN, ...APPLY);
  child.stdout.destroy();
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
  expect(stderr).not.toMatch(/EPIPE|Error/);
  expect([code, servers().length]).toEqual([0, 3]);
});

test('a second Ctrl-C leaves at once, while the cloud still hangs', async () => {
  const { start, cloud } = await served();
  const child = start(MAIN, ...APPLY);
  let hung = false;
  cloud.hook = ({ path }) => {
    if (!hung && path === 'networks' && cloud.log.at(-1).write) hung = child.kill('SIGINT');
    return hung ? new Promise(() => {}) : undefined;
  };
  child.stderr.on('data', (chunk) => String(chunk).includes('Ctrl-C again') && child.kill('SIGINT'));
  expect(await once(child, 'exit')).toEqual([130, null]);
});

test("the library's example runs", async () => {
  const { start, servers } = await served();
  const child = start(EXAMPLE, 'cluster.yaml', 'machines');
  expect(await text(child.stdout)).toMatch(/^demo: \d+ changes, applied\n$/);
  expect(servers()).toHaveLength(3);
});
