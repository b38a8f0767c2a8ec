// Each job runs in a process of its own, whose memory goes with it and whose crash the agent outlives.
import { fork } from 'node:child_process';
import { onAbort } from '../core/abort.js';
import type { Run } from '../core/run.js';
import type { Job, Report } from '../operations/agent/job.js';

/** Longer than any of a run's own waits. */
const JOB_SECONDS = 7200;

/** What the child says: that it is about to change something, and then its report. */
export type Word = { began: true } | { report: Report };

export function doJobInChild(run: Run, program: string, job: Job, onBegin: () => void): Promise<Report> {
  const child = fork(program, ['job'], { execArgv: [], timeout: JOB_SECONDS * 1000, killSignal: 'SIGKILL' });
  const callOff = onAbort(run.signal, () => child.kill());
  let began = false;
  // The job holds the agent's secrets, so it is in no argument or variable.
  child.send(job);
  return new Promise<Report>((resolve) => {
    const lose = (cause: string): void => {
      const failure = { code: 'unexpected', message: `The agent's job ended with ${cause}.` } as const;
      resolve({ began, failure, survey: failure });
    };
    child.on('message', (word: Word) => {
      if ('report' in word) return resolve(word.report);
      began = true;
      onBegin();
    });
    child.on('error', ({ message }) => lose(message));
    child.on('close', (status, signal) => lose(signal ?? `the status ${status}`));
  }).finally(callOff);
}
