// Each job runs in a process of its own, whose memory goes with it and whose crash the agent outlives.
import { type ChildProcess, fork } from 'node:child_process';
import { onAbort } from '../core/abort.js';
import type { Run } from '../core/run.js';
import type { Job, Report } from '../operations/agent/job.js';
import type { Surroundings } from './agent.js';

/** Longer than any of a run's own waits. */
const JOB_SECONDS = 7200;
const STANDBY_SECONDS = 10;

/** What the child says: that it is about to change something, and then its report. */
export type Word = { began: true } | { report: Report };

function doJobIn(child: ChildProcess, run: Run, job: Job, onBegin: () => void): Promise<Report> {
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

export function jobsInChildren(run: Run, program: string): Required<Pick<Surroundings, 'doJob' | 'expectJob'>> {
  const start = (): ChildProcess =>
    fork(program, ['job'], { execArgv: [], timeout: JOB_SECONDS * 1000, killSignal: 'SIGKILL' });
  let standby: ChildProcess | undefined;
  return {
    expectJob() {
      if (standby) return;
      const child = start();
      standby = child;
      const dismiss = (): void => {
        if (standby !== child) return;
        standby = undefined;
        child.kill('SIGKILL');
      };
      child.on('error', dismiss).on('exit', dismiss);
      void run.sleep(STANDBY_SECONDS * 1000).then(dismiss, dismiss);
    },
    doJob(job, onBegin) {
      const child = standby ?? start();
      standby = undefined;
      return doJobIn(child, run, job, onBegin);
    },
  };
}
