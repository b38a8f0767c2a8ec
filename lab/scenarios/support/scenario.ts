// The frame of every scenario: a timed log, named checks, bounded waits and clean-up.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const cleanUps: { action: () => unknown; evenIfKept: boolean }[] = [];
const passed: string[] = [];

export function log(message: string): void {
  const stamp = `[${(performance.now() / 1000).toFixed(1).padStart(6)}]`;
  for (const line of message.trimEnd().split('\n')) console.error(`${stamp} ${line}`);
}

/** Registers the removal of something that the scenario made. Last in, first out; `LAB_KEEP=1` skips it. */
export function cleanUp(action: () => unknown): void {
  cleanUps.push({ action, evenIfKept: false });
}

/** Like `cleanUp`, for what must end in any case, such as a process. */
export function atEnd(action: () => unknown): void {
  cleanUps.push({ action, evenIfKept: true });
}

export function temporaryDirectory(name: string): string {
  const directory = mkdtempSync(join(tmpdir(), `overkube-${name}-`));
  cleanUp(() => rmSync(directory, { recursive: true, force: true }));
  if (process.env.LAB_KEEP === '1') atEnd(() => log(`kept ${directory}`));
  return directory;
}

/** One named, timed step. It holds unless it throws, and the first that throws ends the scenario. */
export async function check<T>(title: string, body: () => T | Promise<T>): Promise<T> {
  const start = performance.now();
  log(`---- ${title}`);
  const result = await Promise.resolve()
    .then(body)
    .catch((cause: unknown) => {
      throw new Error(`does not hold: ${title}`, { cause });
    });
  const line = `ok ${((performance.now() - start) / 1000).toFixed(1).padStart(6)} s  ${title}`;
  passed.push(line);
  log(line);
  return result;
}

/** Asks until the answer is truthy. An error counts as "not yet", and the last one is reported. */
export async function until<T>(
  what: string,
  probe: () => T | Promise<T>,
  { seconds = 120, every = 2 } = {},
): Promise<NonNullable<Exclude<T, false>>> {
  const deadline = performance.now() + seconds * 1000;
  for (;;) {
    let cause: unknown;
    try {
      const answer = await probe();
      if (answer) return answer as NonNullable<Exclude<T, false>>;
    } catch (error) {
      cause = error;
    }
    if (performance.now() >= deadline) throw new Error(`waited ${seconds} s for ${what}`, { cause });
    await sleep(every * 1000);
  }
}

function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause ? `${error.message}\n${describe(error.cause)}` : (error.stack ?? error.message);
}

/** Runs the clean-ups registered so far, and says whether all of them worked. */
export async function runCleanUps(): Promise<boolean> {
  let clean = true;
  for (let next = cleanUps.pop(); next; next = cleanUps.pop()) {
    try {
      if (next.evenIfKept || process.env.LAB_KEEP !== '1') await next.action();
    } catch (error) {
      clean = false;
      log(`clean-up failed: ${describe(error)}`);
    }
  }
  return clean;
}

/** Runs a scenario, cleans up and exits: 0 if every check held. */
export async function scenario(name: string, body: () => Promise<void>): Promise<never> {
  const stopped = new Promise<never>((_, reject) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => reject(new Error(`stopped by ${signal}`)));
    process.on('unhandledRejection', reject);
  });
  const failure = await Promise.race([body(), stopped]).then(() => undefined, describe);
  if (failure) log(`FAILED: ${failure}`);
  const clean = await runCleanUps();
  const held = clean && !failure;
  log([...passed, failure ?? '', `scenario ${name} ${held ? 'holds' : 'FAILED'}`].join('\n'));
  process.exit(held ? 0 : 1);
}
