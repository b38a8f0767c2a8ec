// Which nodes are down and are repair's to mend. It is pure.
import type { Case } from '../../model/agent/journal.js';
import { nodeKey, retiredOf } from '../../model/state.js';
import type { ClusterNode } from '../../node/kubernetes/nodes.js';
import type { Surveyed } from '../../operations/agent/survey.js';
import { isSpared } from '../../planner/scope/repair.js';
import { whyDown } from '../../planner/situation.js';
import { isGone, machinesByKey, nodeOf, type Place, placeOf, type View } from '../view.js';

/** So long a node must have been Ready before its earlier replacements no longer count. */
const CURED_MILLISECONDS = 3_600_000;

export interface Patient extends Place {
  /** Absent half way through a replacement. */
  machine: Surveyed | undefined;
  node: ClusterNode | undefined;
  history: Case | undefined;
  /** Undefined for one that is Ready, and whose replacement has yet to be seen to its end. */
  why: string | undefined;
}

/** An autoscaled role has no member without a machine, so there a node in mid-replacement is known only by its case. */
function wantedIn({ spec, survey, journal }: View): (place: Place) => boolean {
  const [members, ordered] = [new Set(survey.members), new Set(journal.orders.map(nodeKey))];
  const hasRoom = ({ role, index }: Place): boolean =>
    survey.machines.filter((machine) => machine.role === role).length < (spec.roles[role]?.autoscale?.max ?? 0) &&
    !retiredOf(survey.retired, role).includes(index);
  const replacing = new Set(journal.cases.filter(({ last }) => last?.step === 'replace').map(nodeKey));
  const machines = machinesByKey(survey);
  const isHalfWay = (place: Place): boolean =>
    replacing.has(nodeKey(place)) &&
    (machines.has(nodeKey(place)) ? spec.roles[place.role]?.autoscale !== undefined : hasRoom(place));
  return (place) => !ordered.has(nodeKey(place)) && (members.has(nodeKey(place)) || isHalfWay(place));
}

function ailmentOf(view: View, machine: Surveyed | undefined): string | undefined {
  if (!machine || isGone(machine)) return 'its server is gone';
  return machine.joined ? whyDown(view.spec, nodeOf(view, machine)) : 'it has not joined';
}

/** A replacement that was cut off, or that failed at its very end, still has work to do. */
function isUnsettled({ survey }: View, { last }: Case): boolean {
  return last?.step === 'replace' && (last.outcome === undefined || survey.unfinished);
}

export function patientsIn(view: View): Patient[] {
  const [machines, isWanted] = [machinesByKey(view.survey), wantedIn(view)];
  const cases = new Map(view.journal.cases.map((one) => [nodeKey(one), one]));
  const places = new Map<string, Place>([...cases, ...machines]);
  return [...places].flatMap(([key, place]) => {
    const [machine, history] = [machines.get(key), cases.get(key)];
    const node = machine && nodeOf(view, machine);
    const why = ailmentOf(view, machine);
    // One that a person's run has left half made is theirs to finish.
    const isOurs = history?.last?.step === 'replace' || (machine !== undefined && (machine.joined || isGone(machine)));
    const isDue = why !== undefined || (history !== undefined && isUnsettled(view, history));
    return isOurs && isDue && isWanted(place) && !isSpared(node)
      ? [{ ...placeOf(place), machine, node, history, why }]
      : [];
  });
}

/** Notes which nodes have come back, and forgets those that have left or stayed well. */
export function settledCases(view: View): Case[] {
  const [machines, isWanted] = [machinesByKey(view.survey), wantedIn(view)];
  return view.journal.cases.filter(isWanted).flatMap((one): Case[] => {
    if (ailmentOf(view, machines.get(nodeKey(one))) !== undefined) return [{ ...one, readySince: undefined }];
    if (isUnsettled(view, one)) return [one];
    const readySince = one.readySince ?? view.now;
    const isCured = one.replacements === 0 || view.now - readySince > CURED_MILLISECONDS;
    return isCured ? [] : [{ ...one, last: undefined, readySince }];
  });
}
