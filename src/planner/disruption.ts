// What draining the scheduled nodes would cost, and whether the cluster can spare them.
import type { Problem } from '../core/errors.js';
import type { Warning } from '../core/events.js';
import { stageOf } from '../model/annotations.js';
import { budgetsOver, whyItStays } from '../model/kubernetes/budgets.js';
import type { Action } from '../model/plan/action.js';
import { type Machine, mayBeRunning, nodeKey } from '../model/state.js';
import { allowances } from './roll.js';
import type { NodeSchedule } from './schedule.js';
import { nodeOfMachine, type Situation, type Workloads } from './situation.js';
import { batchesOf, type Schedule, type Step } from './steps.js';
import { capacityWarnings } from './surge/capacity.js';

function drainedBy(step: Step): Machine[] {
  if (step.kind === 'refresh') return [step.machine];
  return step.kind === 'remove' && 'id' in step.node && stageOf(step.node) === 'joined' ? [step.node] : [];
}

/** The machines whose pods are evicted, or lost with them. */
export function drainedMachines(schedule: Schedule): Machine[] {
  return batchesOf(schedule).flat().flatMap(drainedBy);
}

/** A node that the file gives up for good is no part of a roll, and may go whatever else is down. */
export function availabilityProblems({ spec, members }: Situation, { roll, down }: NodeSchedule): Problem[] {
  const [allowanceOf, wanted] = [allowances(spec), new Set(members.map(nodeKey))];
  const blocked = roll
    .flat()
    .flatMap(drainedBy)
    .find((machine) => wanted.has(nodeKey(machine)) && !down.includes(machine) && allowanceOf(machine) <= down.length);
  if (!blocked) return [];
  const names = down.map(({ hostname }) => hostname).join(', ');
  const message =
    `${blocked.hostname} cannot be drained: maxUnavailable is ${allowanceOf(blocked)}, and ${names} ${down.length === 1 ? 'is' : 'are'} ` +
    'not Ready already. Bring that back or replace it first, or raise maxUnavailable.';
  return [{ message, path: ['maxUnavailable'] }];
}

/** A node whose kubelet is silent, and that no step starts first, gets no drain. Its pods go if it does. */
function undrainedMachines({ cluster }: Situation, schedule: Schedule): Map<Machine, 'removed' | 'kept'> {
  const steps = batchesOf(schedule).flat();
  const started = new Set(steps.flatMap((step) => (step.kind === 'start' ? step.machine : [])));
  const isSilent = (machine: Machine): boolean =>
    !started.has(machine) && !(mayBeRunning(machine) && nodeOfMachine(cluster, machine)?.alive);
  return new Map(
    steps.flatMap((step) =>
      drainedBy(step)
        .filter(isSilent)
        .map((machine) => [machine, step.kind === 'remove' ? 'removed' : 'kept'] as const),
    ),
  );
}

/** Pods that nothing will recreate stop a drain. With `drain.force`, or where there is no drain, they are among the losses. */
export function withDrainCosts(
  situation: Situation,
  schedule: Schedule,
  { pods, budgets }: Workloads,
  actions: Action[],
): { actions: Action[]; warnings: Warning[] } {
  const { spec } = situation;
  const drained = new Map(drainedMachines(schedule).map((machine) => [machine.hostname, machine]));
  const undrained = undrainedMachines(situation, schedule);
  const exhausted = budgets.filter((budget) => budget.exhausted);
  const warnings = capacityWarnings(situation, schedule);
  const lost = new Map<string, string[]>();
  for (const pod of pods) {
    const machine = drained.get(pod.node ?? '');
    if (!machine || pod.terminating || undrained.get(machine) === 'kept') continue;
    const [node, name] = [machine.hostname, `${pod.namespace}/${pod.name}`];
    if (!undrained.has(machine) && budgetsOver(pod, exhausted).length > 0) {
      warnings.push({
        code: 'drain-blocked',
        node,
        message: `The drain of ${node} may be blocked. ${whyItStays(pod, exhausted)}`,
      });
    }
    if (!pod.unmanaged) continue;
    const goes = spec.drain.force || undrained.has(machine);
    if (goes) lost.set(nodeKey(machine), [...(lost.get(nodeKey(machine)) ?? []), name]);
    const fate = goes ? 'and it is deleted' : 'so the drain will stop. Move or delete the pod, or set drain.force';
    warnings.push({
      code: 'unmanaged-pod',
      node,
      message: `Nothing will recreate the pod ${name} on ${node}, ${fate}.`,
    });
  }
  const withLosses = (one: Action): Action => {
    const names = /^node\.(leave|refresh|reboot)$/.test(one.kind)
      ? lost.get(one.id.slice(one.kind.length + 1))
      : undefined;
    return names ? { ...one, loses: names.map((name) => ({ kind: 'pod', name })) } : one;
  };
  return { actions: actions.map(withLosses), warnings };
}
