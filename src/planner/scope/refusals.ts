// When a part of the change cannot be done without the rest.
import type { Problem } from '../../core/errors.js';
import { alarmsOf } from '../../model/kubernetes/etcd.js';
import { mayBeRunning, nodeKey } from '../../model/state.js';
import { holdsEtcd } from '../refusals.js';
import type { NodeSchedule } from '../schedule.js';
import type { Situation } from '../situation.js';
import { batchesOf, isController, nodeOf, type Step } from '../steps.js';

const namesOf = (steps: Step[]): string => steps.map((step) => nodeOf(step).hostname).join(', ');

function takesVersion(step: Step): boolean {
  if (step.kind === 'refresh') return step.fields.some(({ name }) => name === 'kubernetes');
  return step.kind === 'add' || step.kind === 'reconfigure';
}

/** `full` is false for `--until machines`. */
export function scopeProblems(situation: Situation, schedule: NodeSchedule, full: boolean): Problem[] {
  const { scope, record, machines, cluster } = situation;
  if (!scope) return [];
  const steps = batchesOf(schedule).flat();
  const adds = steps.filter((step) => step.kind === 'add');
  const left = (kind: Step['kind']): Step[] => schedule.left.filter((step) => step.kind === kind);
  const touched = new Set(
    steps.flatMap((step) => (/^(remove|start|revive)$/.test(step.kind) ? nodeKey(nodeOf(step)) : [])),
  );
  const holders = machines.filter(holdsEtcd);
  const usesApi = full && steps.length > 0;
  const taken = adds.filter(({ member }) =>
    machines.some(
      (one) => one.hostname === member.hostname && nodeKey(one) !== nodeKey(member) && !touched.has(nodeKey(one)),
    ),
  );
  const whole = 'Run `overkube apply` without --only first.';
  const messages = [
    record?.annotations.restoring !== undefined && `A restore has not got to its end. ${whole}`,
    (!record || (full && adds.length > 0 && holders.length === 0)) && `The cluster has not been built yet. ${whole}`,
    usesApi &&
      holders.length > 0 &&
      !holders.some((one) => mayBeRunning(one) || touched.has(nodeKey(one))) &&
      `No controller is running. Run \`overkube apply --only ${holders[0]?.role}\` first.`,
    usesApi && alarmsOf(cluster.etcd ?? []).includes('NOSPACE') && `etcd is full, and takes no writes. ${whole}`,
    full &&
      left('upgrade').length > 0 &&
      steps.some(takesVersion) &&
      `The upgrade of the control plane has yet to reach ${namesOf(left('upgrade'))}, and no node may get ahead of it. Finish it with \`overkube apply --only ${holders[0]?.role}\`.`,
    full &&
      left('reconfigure').length > 0 &&
      adds.some(({ member }) => isController(member)) &&
      `A new controller takes the settings of the others, and those of ${namesOf(left('reconfigure'))} are not yet as the file says. Apply them with \`overkube apply --only ${holders[0]?.role}\`, after \`overkube node remove\` if one is dead.`,
    taken.length > 0 && `Another node still has the name ${namesOf(taken)}. Name its role in --only.`,
    (scope.does === 'scale' || scope.does === 'repair') &&
      !cluster.nodes &&
      'The controllers could not be asked for the Nodes.',
    scope.does === 'reboot' &&
      steps.length === 0 &&
      `${scope.names[0]} is no running node of the file, so it cannot be rebooted. \`overkube status\` says what it needs.`,
  ];
  return messages.flatMap((message) => (message ? { message } : []));
}
