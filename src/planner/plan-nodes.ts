// The nodes' part of a plan: their actions, what the provider is to make for them, and what stands in the way.
import type { Problem } from '../core/errors.js';
import type { Warning } from '../core/events.js';
import type { Diff } from '../model/plan/action.js';
import { parseVersion, versionWarnings } from '../model/software/versions.js';
import { nodeKey } from '../model/state.js';
import type { Desired } from '../providers/provider.js';
import { whileAdopting } from './adoption/unfinished.js';
import { availabilityProblems, drainedMachines, withDrainCosts } from './disruption.js';
import { etcdMaintenance } from './etcd/maintenance.js';
import { etcdUpgradeWarnings } from './etcd/upgrade.js';
import { contradictions, machineFindings } from './evidence.js';
import { whileRotating } from './keys/unfinished.js';
import { nodeActions } from './node-actions.js';
import { hasLostControllers, liveProblems, quorumProblems, riskOf } from './refusals.js';
import { type Backup, backupProblems, emptied, emptyingActions, reconnection } from './restore.js';
import { machinesOnly, type NodeSchedule, scheduleNodes } from './schedule.js';
import { scopeProblems } from './scope/refusals.js';
import type { Part } from './scope/scope.js';
import type { Situation, Workloads } from './situation.js';
import { batchesOf, isController, nodeOf, type Step } from './steps.js';

export interface Goal {
  until?: 'machines' | undefined;
  deleteVolumes?: boolean | undefined;
  /** For `restore`. */
  backup?: Backup;
  /** Absent for the whole cluster. */
  part?: Part | undefined;
}

export interface NodePlan extends Diff {
  full: boolean;
  /** A restore counts as begun only once its backup has proved sound. */
  beginsAtOnce: boolean;
  desired: Desired;
  /** What the add-ons wait for, besides an API. */
  repaired: string[];
  touchesControllers: boolean;
  movesPods: boolean;
  started: string[];
  /** The hostnames of the nodes that were down before, and that the run does not wait for. */
  spared: string[];
  /** Whether the pods must be looked at, and whether the operator's key is written to a node. */
  drains: boolean;
  writesKeys: boolean;
}

function lostControllers({ machines, record }: Situation): Problem[] {
  if (!hasLostControllers(machines, record)) return [];
  const message = record?.annotations.restoring
    ? 'A restore was cut off. Run `overkube restore` again, with the same backup.'
    : "No controller is left, and the cluster's data went with them. Run `overkube restore BACKUP`, or `overkube destroy` to start anew.";
  return [{ message }];
}

function lackOfPodNetwork({ spec, record }: Situation): Problem[] {
  const message =
    'Only an adopted cluster has `cni: existing`. Run `overkube adopt`, or for a new cluster set cni to flannel or none.';
  return spec.cni === 'existing' && !record?.annotations.founded && !record?.annotations.restoring
    ? [{ message, path: ['cni'] }]
    : [];
}

/** No kubelet may get ahead of an API server that may be running, or may come back. */
function skewProblems({ spec, machines }: Situation, steps: Step[]): Problem[] {
  const version = parseVersion(spec.kubernetes).text;
  const replaced = new Set(
    steps.flatMap((step) =>
      step.kind === 'remove' && !step.unlessRevived && 'id' in step.node && step.node.silent ? step.node.id : [],
    ),
  );
  return machines
    .filter(
      ({ id, state, annotations }) =>
        state === 'error' && !replaced.has(id) && (annotations.controlPlaneVersion ?? version) !== version,
    )
    .map(({ hostname, annotations }) => ({
      message: `The control plane cannot move to ${version} while the server of ${hostname} is in ERROR. Settle that with ${annotations.controlPlaneVersion} in the file first.`,
      path: ['kubernetes'],
    }));
}

function sizeWarnings({ members }: Situation, steps: Step[]): Warning[] {
  const controllers = members.filter(isController).length;
  const pauses = controllers < 3 && steps.some((step) => riskOf(step)?.action === 'restart');
  const even = `${controllers} controllers survive no more failures than ${controllers - 1}. Prefer an odd number.`;
  const pause = 'With fewer than three controllers, the API may pause while one restarts. Pods keep running.';
  return [
    ...(controllers % 2 === 0 ? [{ code: 'even-controllers', message: even }] : []),
    ...(pauses ? [{ code: 'api-pause', message: pause }] : []),
  ];
}

function obstaclesTo(situation: Situation, schedule: NodeSchedule, { until, backup }: Goal): Problem[] {
  const adopting = backup ? [] : whileAdopting(situation.record);
  if (adopting.length > 0) return adopting;
  const lost = backup ? [] : [...lostControllers(situation), ...lackOfPodNetwork(situation)];
  const live = until === undefined && !backup && lost.length === 0;
  return [
    ...lost,
    ...contradictions(situation),
    ...liveProblems(situation),
    ...(live ? [...quorumProblems(situation, schedule), ...skewProblems(situation, batchesOf(schedule).flat())] : []),
    ...availabilityProblems(situation, schedule),
    ...scopeProblems(situation, schedule, until === undefined),
  ];
}

/** `workloads` are needed only where a first call gave `drains`. */
export function planNodes(observed: Situation, goal: Goal, now: number, workloads?: Workloads): NodePlan {
  const { backup } = goal;
  const full = goal.until === undefined;
  const situation = backup ? emptied(observed, backup) : observed;
  const whole = scheduleNodes(situation);
  const { schedule, deferred } = full ? { schedule: whole, deferred: [] } : machinesOnly(whole);
  const steps = batchesOf(schedule).flat();
  const held = deferred.filter((step) => step.kind !== 'add').length;
  const etcd = etcdMaintenance(situation, steps);
  const rotation = backup ? undefined : whileRotating(situation, steps);
  const extent = {
    full,
    backup: backup?.source,
    prelude: backup ? emptyingActions(observed, backup) : situation.scope ? [] : etcd.phases,
  };
  const { actions, repaired, grown, ...machines } = nodeActions(situation, schedule, extent);
  const drained = withDrainCosts(situation, schedule, workloads ?? { pods: [], budgets: [] }, actions);
  const isRestoring = full && (backup !== undefined || situation.record?.annotations.restoring !== undefined);
  const { members, retired, record, spec, scope } = situation;
  return {
    full,
    beginsAtOnce: full && !backup,
    actions: [...drained.actions, ...(isRestoring ? [reconnection(situation, grown)] : [])],
    desired: { cluster: true, members, retired, ...machines, deleteVolumes: goal.deleteVolumes === true && held === 0 },
    repaired,
    touchesControllers: steps.some(
      (step) => isController(nodeOf(step)) && /^(add|remove|start|revive)$/.test(step.kind),
    ),
    started: steps.flatMap((step) => (step.kind === 'start' || step.kind === 'revive' ? nodeKey(step.machine) : [])),
    movesPods: steps.some(({ kind }) => /^(add|remove|refresh)$/.test(kind)),
    spared: [
      ...(record?.annotations.unfinished ? [] : schedule.down),
      ...schedule.kept.filter(({ state }) => state === 'error'),
      ...situation.machines.filter((machine) => scope?.has(nodeKey(machine)) === false),
    ].map(({ hostname }) => hostname),
    drains: drainedMachines(schedule).length > 0,
    writesKeys:
      full &&
      steps.some((step) => step.kind === 'add' || (step.kind === 'configure' && step.files?.includes('system'))),
    problems: [
      ...(backup ? backupProblems(observed, backup) : []),
      ...obstaclesTo(situation, schedule, goal),
      ...etcd.problems,
      ...(rotation?.problems ?? []),
    ],
    warnings: [
      ...versionWarnings(parseVersion(spec.kubernetes), now).map((message) => ({
        code: 'kubernetes-version',
        message,
      })),
      ...sizeWarnings(situation, steps),
      ...etcd.warnings,
      ...(rotation?.warnings ?? []),
      ...etcdUpgradeWarnings(situation, steps),
      ...schedule.kept.flatMap((machine) => machineFindings(situation, machine)),
      ...drained.warnings,
      ...(held > 0
        ? [{ code: 'steps-deferred', message: `${held} steps need SSH, and are left for an apply without --until.` }]
        : []),
    ],
  };
}
