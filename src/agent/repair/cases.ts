// What a step of repair leaves in the journal. It is pure.

import type { Case } from '../../model/agent/journal.js';
import { nodeKey } from '../../model/state.js';
import type { Report } from '../../operations/agent/job.js';
import { placeOf } from '../view.js';
import type { Remedy } from './decide.js';

function withCase(cases: Case[], { patient }: Remedy, one: Case | undefined): Case[] {
  return [...cases.filter((other) => nodeKey(other) !== nodeKey(patient)), ...(one ? [one] : [])];
}

function caseOf({ patient, step, machineId, resumes }: Remedy, at: number, outcome?: 'done' | 'failed'): Case {
  const replacements = (patient.history?.replacements ?? 0) + Number(step === 'replace' && !resumes);
  return { ...placeOf(patient), last: { step, machineId, at, outcome }, replacements };
}

/** Written before the step, so that an agent which is killed takes it up again. */
export function beforeStep(cases: Case[], remedy: Remedy, now: number): Case[] {
  return withCase(cases, remedy, caseOf(remedy, now));
}

/** A step that was refused, or that was needless after all, was no try. */
export function afterStep(cases: Case[], remedy: Remedy, { began, failure }: Report, now: number): Case[] {
  const { history } = remedy.patient;
  if (!began && (failure || !remedy.resumes)) return withCase(cases, remedy, history);
  return withCase(cases, remedy, caseOf(remedy, now, failure ? 'failed' : 'done'));
}
