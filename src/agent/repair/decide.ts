// The next step of repair, or why there is none. It is pure.

import type { Journal, RepairStep } from '../../model/agent/journal.js';
import { nodeKey } from '../../model/state.js';
import { isGone, type View } from '../view.js';
import type { Patient } from './patients.js';

const MOST_REPLACEMENTS = 3;
/** For a server to boot and its kubelet to report, whatever `afterSeconds` is. */
const LEAST_PATIENCE_SECONDS = 120;
/** Two looks at the cloud must agree that a server is gone. */
const GONE_SECONDS = 15;
/** A Node counts as alive for up to a minute after its server's end. */
const CONTRADICTION_SECONDS = 120;

export interface Remedy {
  patient: Patient;
  step: RepairStep;
  machineId: string;
  reason: string;
  /** It goes on with a step that was cut off, which is no new try. */
  resumes: boolean;
}

export interface Circumstances {
  /** By node key: when this process first saw it down. */
  firstSeen: ReadonlyMap<string, number>;
  /** When the survey was made. */
  surveyedAt: number;
  /** The hostname of the node that the agent runs on, which it cannot mend. */
  ownNode: string | undefined;
}

type Pause = NonNullable<Journal['paused']>;

const namesOf = (patients: Patient[]): string =>
  [...patients.slice(0, 5).map(({ hostname }) => hostname), ...(patients.length > 5 ? ['others'] : [])].join(', ');

/** More than one, and more than a third of the workers or of the controllers: the cause is then unlikely to be theirs. */
function manyTogether({ survey }: View, down: Patient[]): Pause | undefined {
  for (const controlPlane of [true, false]) {
    const all = survey.machines.filter((machine) => machine.controlPlane === controlPlane).length;
    const some = down.filter(({ machine }) => machine?.controlPlane === controlPlane);
    if (some.length < 2 || some.length * 3 <= all) continue;
    const message = `${some.length} of ${all} ${controlPlane ? 'controllers' : 'workers'} are down together (${namesOf(some)}), so the cause may lie outside them.`;
    return { code: 'many-down', message };
  }
  return undefined;
}

function pauseFor(view: View, patients: Patient[], { firstSeen }: Circumstances): Pause | undefined {
  const { survey, now } = view;
  const down = patients.filter(({ why }) => why !== undefined);
  const gone = down.filter(({ machine }) => isGone(machine));
  const haunted = gone.filter(
    (one) => one.node?.alive && now - (firstSeen.get(nodeKey(one)) ?? now) > CONTRADICTION_SECONDS * 1000,
  );
  const hopeless = down.filter(
    ({ history }) => (history?.replacements ?? 0) >= MOST_REPLACEMENTS && (!history?.last || history.last.outcome),
  );
  if (haunted.length > 0)
    return {
      code: 'cloud-in-doubt',
      message: `Nova has no server for ${namesOf(haunted)}, and yet its kubelet reports.`,
    };
  if (gone.length > 0 && survey.doubt) return { code: 'cloud-in-doubt', message: survey.doubt };
  if (hopeless.length > 0)
    return {
      code: 'replacements-fail',
      message: `${namesOf(hopeless)} is still down after ${MOST_REPLACEMENTS} tries to replace it.`,
    };
  return manyTogether(view, down);
}

function nextStep({ machine, history }: Patient): RepairStep {
  const last = history?.last;
  if (isGone(machine) || last?.step === 'replace') return 'replace';
  if (last && last.machineId === machine?.id) return last.step === 'start' ? 'reboot' : 'replace';
  return machine?.state === 'stopped' ? 'start' : 'reboot';
}

function reasonFor({ why, machine, history }: Patient): string {
  if (why === undefined) return 'its replacement did not get to its end';
  const state = machine?.state === 'stopped' ? 'its server is off' : why.replace(/\.$/, '');
  const last = history?.last?.step;
  return last && last !== 'replace' && !isGone(machine) ? `${state}, and a ${last} did not help` : state;
}

/** When the node is next to be acted on. */
function dueAt({ spec, journal }: View, patient: Patient, { firstSeen, surveyedAt }: Circumstances): number {
  const { machine, node, history } = patient;
  const after = (spec.repair?.afterSeconds ?? 0) * 1000;
  const last = history?.last;
  const noticed = firstSeen.get(nodeKey(patient)) ?? Number.POSITIVE_INFINITY;
  if (last && !last.outcome) return 0;
  if (last?.step === 'replace') return last.at + Math.max(after, LEAST_PATIENCE_SECONDS * 1000);
  if (isGone(machine))
    return !node?.alive && surveyedAt - noticed >= GONE_SECONDS * 1000 ? 0 : Number.POSITIVE_INFINITY;
  if (last?.outcome === 'failed') return last.at;
  if (last) return Math.max(last.at, journal.resumedAt) + Math.max(after, LEAST_PATIENCE_SECONDS * 1000);
  return Math.max(node?.since || noticed, journal.resumedAt) + after;
}

export function decideRepair(
  view: View,
  patients: Patient[],
  circumstances: Circumstances,
): { pause?: Pause | undefined; remedy?: Remedy | undefined } {
  const pause = pauseFor(view, patients, circumstances);
  if (pause) return { pause };
  const reachable = patients.filter(
    ({ hostname, why, history }) =>
      hostname !== circumstances.ownNode && (why !== undefined || (history?.replacements ?? 0) <= MOST_REPLACEMENTS),
  );
  // One node at a time: the one that has been begun with, or else controllers first.
  const begun = reachable.find(({ history }) => history?.last);
  const rank = ({ machine }: Patient): number => Number(!machine?.controlPlane);
  const candidates = begun ? [begun] : reachable.toSorted((a, b) => rank(a) - rank(b));
  const patient = candidates.find((one) => dueAt(view, one, circumstances) <= view.now);
  if (!patient) return {};
  const { machine, history } = patient;
  const cutOff = history?.last && !history.last.outcome ? history.last : undefined;
  const resumes = cutOff !== undefined && (cutOff.step === 'replace' || cutOff.machineId === machine?.id);
  const { step, machineId } = cutOff && resumes ? cutOff : { step: nextStep(patient), machineId: machine?.id ?? '' };
  return { remedy: { patient, step, machineId, reason: reasonFor(patient), resumes } };
}
