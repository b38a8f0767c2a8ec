// Decides what happens to which node, and in what order.

import { hasJoined, isStandIn, needsUpdate, stageOf } from '../model/annotations.js';
import type { FieldChange } from '../model/plan/change.js';
import { runtimeName } from '../model/software/downloads.js';
import { parseVersion } from '../model/software/versions.js';
import { type Machine, type Member, mayBeRunning, nodeKey, retiredOf } from '../model/state.js';
import { isOurCordon } from '../node/kubernetes/nodes.js';
import { provenLoss } from './evidence.js';
import { configureStep, reconfigureStep } from './node-state.js';
import { inBatches, type Outage, orderTurnover, STOOD_IN } from './roll.js';
import { isDueFor } from './scope/repair.js';
import { nodeOfMachine, type Situation, whyDown } from './situation.js';
import {
  type AddStep,
  type ChangeStep,
  isController,
  nodeOf,
  type Placed,
  type RemoveStep,
  type Schedule,
  type Step,
} from './steps.js';

/** The removal of a machine, if it has to go. */
function removalOf(situation: Situation, machine: Machine, member: Member | undefined): RemoveStep | undefined {
  const removal = { kind: 'remove', node: machine } as const;
  if (!member) {
    const retired = retiredOf(situation.retired, machine.role).includes(machine.index);
    const reason = isStandIn(machine) ? STOOD_IN : 'the file no longer asks for it';
    return { ...removal, reason: retired ? 'its index is retired' : reason };
  }
  const loss = provenLoss(situation, machine);
  if (loss && !loss.unlessRevived) return { ...removal, ...loss };
  // Repair takes no node for any other reason, such as a change in the file.
  if (situation.scope?.repair)
    return isDueFor('replace', situation, machine) ? { ...removal, reason: 'it stays not Ready' } : undefined;
  const fields = [
    ...situation.outdated(machine, member),
    ...[
      { name: 'hostname', from: machine.hostname, to: member.hostname },
      { name: 'controlPlane', from: String(machine.controlPlane), to: String(member.role.controlPlane) },
    ].filter(({ from, to }) => from !== to),
  ];
  if (fields.length === 0) return loss && { ...removal, ...loss };
  return { ...removal, reason: `its ${fields.map(({ name }) => name).join(' and ')} changed`, fields };
}

function changes(kind: ChangeStep['kind'], nodes: Placed[], fieldsOf: (node: Placed) => FieldChange[]): ChangeStep[] {
  return nodes.map((node) => ({ kind, ...node, fields: fieldsOf(node) })).filter((step) => step.fields.length > 0);
}

function versionChange(name: string, from: string | undefined, { spec }: Situation): FieldChange[] {
  const to = parseVersion(spec.kubernetes).text;
  return from === to ? [] : [{ name, from, to }];
}

/** Controllers that leave later are upgraded too: kubeadm wants one version, and new nodes join with the new one. */
function controlPlaneSteps(situation: Situation, staying: Placed[], leavingLater: Machine[]): Step[] {
  const role = situation.members.find(isController)?.role;
  const outgoing = leavingLater.flatMap((machine): Placed[] =>
    role
      ? [
          {
            machine,
            member: { role: { ...role, name: machine.role }, index: machine.index, hostname: machine.hostname },
          },
        ]
      : [],
  );
  const all = [...staying, ...outgoing].filter(({ machine }) => machine.controlPlane && machine.state !== 'error');
  return [
    ...changes('upgrade', all, ({ machine }) =>
      versionChange('control plane', machine.annotations.controlPlaneVersion, situation),
    ),
    ...all.flatMap((node) => reconfigureStep(situation, node)),
  ];
}

function runtimeChange({ annotations: { runtime } }: Machine, { spec }: Situation): FieldChange[] {
  const to = runtimeName(spec);
  return runtime === to ? [] : [{ name: 'runtime', from: runtime ?? "the distribution's", to }];
}

/** Whether the step is within the run's scope. */
function isAllowed({ scope }: Situation, step: Step): boolean {
  if (!scope) return true;
  if (!scope.has(nodeKey(nodeOf(step)))) return false;
  if (scope.does === 'reboot') return step.kind === 'refresh' && step.reboot === true;
  if (scope.repair && scope.repair.step !== 'replace') return step.kind === 'start' || step.kind === 'restart';
  return scope.does === 'apply' || step.kind === 'remove' || (step.kind === 'add' && scope.does !== 'remove');
}

function refreshSteps(situation: Situation, staying: Placed[]): ChangeStep[] {
  if (situation.scope?.does === 'reboot') {
    const running = staying.filter(({ machine }) => machine.state === 'active');
    return running.map((node) => ({ kind: 'refresh', ...node, fields: [], reboot: true }));
  }
  const { updateIdentifier } = situation.spec;
  return changes('refresh', staying, ({ machine }) => [
    ...versionChange('kubernetes', machine.annotations.kubernetes, situation),
    ...runtimeChange(machine, situation),
    ...(needsUpdate(machine, updateIdentifier) ? [{ name: 'updateIdentifier', to: updateIdentifier }] : []),
  ]);
}

/** Whether a run that was cut off left it out of service, which this one takes up first. */
function isHalfDone({ cluster }: Situation, machine: Machine): boolean {
  const node = nodeOfMachine(cluster, machine);
  return node !== undefined && isOurCordon(node);
}

function isDown(situation: Situation, machine: Machine): boolean {
  const { spec, cluster } = situation;
  if (!cluster.nodes || !hasJoined(machine) || !mayBeRunning(machine)) return false;
  return whyDown(spec, nodeOfMachine(cluster, machine)) !== undefined || isHalfDone(situation, machine);
}

function isComingUp({ cluster, scope }: Situation, machine: Machine): boolean {
  return scope?.has(nodeKey(machine)) !== false && nodeOfMachine(cluster, machine)?.alive === true;
}

/** A new kubelet pauses the API of a small control plane, and each later drain would wait for its clients. */
function refreshBatches({ spec, members }: Situation, steps: ChangeStep[], outage: Outage): ChangeStep[][] {
  const isSmall = members.filter(isController).length < 3;
  const pauses = ({ machine, fields }: ChangeStep): boolean =>
    isSmall &&
    machine.controlPlane &&
    !outage.down.has(nodeKey(machine)) &&
    fields.some(({ name }) => name === 'kubernetes');
  const others = steps.filter((step) => !pauses(step));
  return [...inBatches(spec, others, outage), ...inBatches(spec, steps.filter(pauses), outage)];
}

interface Sorted {
  kept: Map<string, Placed>;
  /** Removals of machines that serve nobody, and of those that do. */
  early: RemoveStep[];
  late: RemoveStep[];
  starts: Step[];
  /** The machines that the file no longer wants, and that are outside the scope. */
  spared: Machine[];
}

function sortMachines(situation: Situation): Sorted {
  const wanted = new Map(situation.members.map((member) => [nodeKey(member), member]));
  const sorted: Sorted = { kept: new Map(), early: [], late: [], starts: [], spared: [] };
  for (const machine of situation.machines) {
    const member = wanted.get(nodeKey(machine));
    const removal = removalOf(situation, machine, member);
    const isJoined = stageOf(machine) === 'joined';
    // A stopped node that is due for replacement is started, since it may be the only holder of etcd's data.
    const start = situation.scope?.repair
      ? member && machine.state === 'stopped' && isDueFor('start', situation, machine)
      : member && isJoined && (machine.state === 'stopped' || machine.state === 'building');
    const fields = [{ name: 'state', from: machine.state, to: 'active' }];
    if (member && start) sorted.starts.push({ kind: 'start', machine, member, fields });
    if (member && !removal && isDueFor('reboot', situation, machine))
      sorted.starts.push({ kind: 'restart', machine, member, fields: [] });
    if (member && removal?.unlessRevived) sorted.starts.push({ kind: 'revive', machine, member, fields });
    const isSick = situation.cluster.voters?.some(({ name, healthy }) => name === machine.hostname && !healthy);
    const serves = isJoined && !situation.scope?.repair && (start || (mayBeRunning(machine) && !isSick));
    if (removal && isAllowed(situation, removal)) sorted[serves ? 'late' : 'early'].push(removal);
    else if (member) sorted.kept.set(nodeKey(member), { machine, member });
    else sorted.spared.push(machine);
  }
  return sorted;
}

export interface NodeSchedule extends Schedule {
  /** The machines that stay, with or without a step. */
  kept: Machine[];
  /** Those among them that are down, and that no step brings back. They count against `maxUnavailable`. */
  down: Machine[];
  /** The steps of the control plane that are outside the scope. */
  left: Step[];
}

export function scheduleNodes(situation: Situation): NodeSchedule {
  const { spec, members, machines } = situation;
  const { kept, early, late, starts, spared } = sortMachines(situation);
  const allowed = (step: Step): boolean => isAllowed(situation, step);
  const placed = members.flatMap((member) => kept.get(nodeKey(member)) ?? []);
  const staying = placed.filter(({ machine }) => hasJoined(machine));
  // Nova takes no metadata for a server in ERROR, so a change to one could not be recorded.
  const changeable = staying.filter(({ machine }) => machine.state !== 'error');
  const adds = members.flatMap((member): AddStep[] => {
    const machine = kept.get(nodeKey(member))?.machine;
    return machine && (hasJoined(machine) || machine.state === 'error') ? [] : [{ kind: 'add', member, machine }];
  });
  const staysDown = (one: Machine): boolean =>
    situation.scope?.has(nodeKey(one)) === false
      ? hasJoined(one) && (isDown(situation, one) || !mayBeRunning(one))
      : isDown(situation, one) && !isHalfDone(situation, one);
  const rolling = new Set(late.flatMap(({ node }) => ('id' in node && isStandIn(node) ? node.role : [])));
  const awaited = staying
    .map(({ machine }) => machine)
    .filter((one) => rolling.has(one.role) && staysDown(one) && isComingUp(situation, one));
  const down = [...staying.map(({ machine }) => machine), ...spared].filter(
    (one) => staysDown(one) && !awaited.includes(one),
  );
  const outage: Outage = {
    down: new Set(machines.filter((one) => isDown(situation, one)).map(nodeKey)),
    lasting: down.length,
  };
  const refreshes = refreshSteps(situation, changeable).filter(
    (step) => allowed(step) && (step.reboot || !down.includes(step.machine)),
  );
  const configures = changeable.flatMap((node) => configureStep(situation, node)).filter(allowed);
  const restartsServices = ({ files = [] }: ChangeStep): boolean => files.some((group) => group !== 'system');
  const oneByOne = (step: RemoveStep): boolean => isController(step.node) && !isUntouched(step);
  const { grow, roll } = orderTurnover(situation, { adds: adds.filter(allowed), removals: late, staying, outage });
  const leavingLater = late.flatMap(({ node }) => ('id' in node ? node : []));
  const controlPlane = controlPlaneSteps(situation, changeable, [...leavingLater, ...spared.filter(hasJoined)]);

  return {
    repair: [
      starts.filter(allowed),
      // Those without a heartbeat go first, since each one's vote counts against the quorum.
      ...early
        .filter(oneByOne)
        .sort((a, b) => Number(isRunning(a)) - Number(isRunning(b)))
        .map((step) => [step]),
      early.filter((step) => !oneByOne(step)),
      configures.filter((step) => !restartsServices(step)),
      ...inBatches(spec, configures.filter(restartsServices)),
      ...controlPlane.filter(allowed).map((step) => [step]),
    ].filter((batch) => batch.length > 0),
    grow,
    roll: [...roll, ...refreshBatches(situation, refreshes, outage)],
    kept: placed.map(({ machine }) => machine),
    down,
    awaited,
    left: controlPlane.filter((step) => !allowed(step)),
  };
}

function isUntouched(step: RemoveStep): boolean {
  return 'annotations' in step.node && stageOf(step.node) === 'booted';
}

function isRunning(step: RemoveStep): boolean {
  return 'state' in step.node && mayBeRunning(step.node);
}

function isOfStandIn(step: Step): boolean {
  return step.kind === 'add' ? step.temporary === true : step.kind === 'remove' && !('id' in step.node);
}

/** What can be done without SSH. A machine that was ever contacted may hold pods or a vote, so it stays. */
export function machinesOnly(schedule: NodeSchedule): { schedule: NodeSchedule; deferred: Step[] } {
  const steps = [...schedule.repair.flat(), ...schedule.grow, ...schedule.roll.flat()];
  // Of a missing server only the port is left. Whatever the cluster still knows of it goes with the next full run.
  const needsSsh = (step: Step): boolean =>
    step.kind === 'remove' && 'annotations' in step.node && !isUntouched(step) && step.node.state !== 'missing';
  const held = new Set(steps.filter(needsSsh).flatMap((step) => [nodeKey(nodeOf(step)), nodeOf(step).hostname]));
  const isFree = ({ member }: AddStep): boolean => !held.has(nodeKey(member)) && !held.has(member.hostname);
  const repair = schedule.repair
    .flat()
    .filter((step) => step.kind === 'start' || (step.kind === 'remove' && !needsSsh(step)));
  const grow = schedule.grow.filter((step) => isFree(step) && !step.temporary);
  const done = new Set<Step>([...repair, ...grow]);
  return {
    schedule: {
      ...schedule,
      repair: repair.length > 0 ? [repair] : [],
      grow: grow.filter((step) => step.machine?.state !== 'active'),
      roll: [],
    },
    deferred: steps.filter((step) => !done.has(step) && !isOfStandIn(step)),
  };
}
