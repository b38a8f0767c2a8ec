// Runs the command line in this process, in a directory of its own, on streams that may pose as a terminal.
import { PassThrough, Writable } from 'node:stream';
import { onTestFinished } from 'vitest';
import { runCli } from '../../src/cli/run.js';
import { scratchFolder } from '../scratch.js';

export function enterDirectory() {
  const before = process.cwd();
  const directory = scratchFolder();
  process.chdir(directory);
  onTestFinished(() => process.chdir(before));
  return directory;
}

/** `replies` are typed in turn, each when its question has been shown. A reply may also be a function to call. */
export function fakeTerminal({ tty = false, env = {}, replies = [] } = {}) {
  const text = { stdout: '', stderr: '' };
  const stdin = Object.assign(new PassThrough(), { isTTY: tty, setRawMode() {} });
  const waiting = [...replies];
  const output = (name) =>
    Object.assign(
      new Writable({
        write(chunk, _encoding, done) {
          text[name] += chunk;
          if (waiting[0]?.[0].test(String(chunk))) {
            const [, reply] = waiting.shift();
            setImmediate(() => (typeof reply === 'function' ? reply(stdin) : stdin.write(reply)));
          }
          done();
        },
      }),
      tty ? { isTTY: true, columns: 80, rows: 24 } : {},
    );
  return { text, stdin, stdout: output('stdout'), stderr: output('stderr'), env: { HOME: process.cwd(), ...env } };
}

export async function overkube(line, { tty, env, replies, ...options } = {}) {
  const terminal = fakeTerminal({ tty, env, replies });
  const code = await runCli(Array.isArray(line) ? line : line.split(' ').filter(Boolean), terminal, options);
  return { code, ...terminal.text };
}
