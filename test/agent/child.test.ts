// Jobs in real processes, whose program answers with its pid.
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { jobsInChildren } from '../../src/agent/child.js';
import { Run } from '../../src/core/run.js';
import { scratchFolder } from '../scratch.js';

function children() {
  const [program, pids] = [join(scratchFolder(), 'job.cjs'), scratchFolder()];
  writeFileSync(
    program,
    `require('node:fs').writeFileSync(${JSON.stringify(pids)} + '/' + process.pid, '');
    process.on('message', () => process.send({ report: { pid: process.pid } }, () => process.exit()));`,
  );
  const wait = { end() {} };
  const sleep = () => new Promise((end) => Object.assign(wait, { end }));
  const jobs = jobsInChildren(new Run({ clock: { now: () => 0, sleep } }), program);
  const started = async () => {
    await expect.poll(() => readdirSync(pids), { timeout: 30_000 }).toHaveLength(1);
    return Number(readdirSync(pids)[0]);
  };
  return { jobs, wait, started, work: async () => (await jobs.doJob({}, () => {})).pid };
}

test('the process that was started ahead does the next job, and no other', async () => {
  const { jobs, wait, started, work } = children();
  jobs.expectJob();
  jobs.expectJob();
  const pid = await started();
  const report = work();
  wait.end();
  expect([await report, await work()].map((one) => one === pid)).toEqual([true, false]);
});

test('one that gets no job is ended, so that the agent idles alone', async () => {
  const { jobs, wait, started, work } = children();
  jobs.expectJob();
  const pid = await started();
  wait.end();
  await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow(/ESRCH/), { timeout: 30_000 });
  expect(await work()).toBeGreaterThan(0);
});
