// Decides what happens to which node, and in what order.
import type { SpecWith } from '../spec/schema.js';
import type { FieldChange } from './change.js';
import { hasJoined, needsUpdate, stageOf } from './notes.js';
import type { Voter } from './quorum.js';
import { inBatches, orderTurnover } from './roll.js';
import { changedSettings, controlPlaneSettings, nodeSettings } from './settings.js';
import { type ClusterRecord, type Foundation, type Machine, type Member, nodeKey, retiredOf } from './state.js';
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
import { parseVersion } from './versions.js';

export interface Situation {
  spec: SpecWith<'name' | 'kubernetes'>;
  members: Member[];
  machines: Machine[];
  retired: ClusterRecord['retired'];
  foundation: Foundation | undefined;
  outdated(machine: Machine, member: Member): FieldChange[];
  /** As etcd reports them, where that could be asked. */
  voters?: Voter[];
}

function brokenBecause(machine: Machine): string | undefined {
  if (machine.state === 'error') return `its server is in ERROR${machine.fault ? `: ${machine.fault}` : ''}`;
  if (machine.state === 'missing' || machine.state === 'deleting') return 'its server is gone';
  return stageOf(machine) === 'leaving' ? 'its removal was begun' : undefined;
}

/** The removal of a machine, if it has to go. */
function removalOf(situation: Situation, machine: Machine, member: Member | undefined): RemoveStep | undefined {
  const remove = (reason: string, fields?: FieldChange[]): RemoveStep => ({
    kind: 'remove',
    node: machine,
    reason,
    fields,
  });
  if (!member) {
    const retired = retiredOf(situation.retired, machine.role).includes(machine.index);
    return remove(retired ? 'its index is retired' : 'the file no longer asks for it');
  }
  const broken = brokenBecause(machine);
  if (broken) return remove(broken);
  const fields = situation.outdated(machine, member);
  if (machine.controlPlane !== member.role.controlPlane && !fields.some(({ name }) => name === 'controlPlane')) {
    fields.push({ name: 'controlPlane', from: String(machine.controlPlane), to: String(member.role.controlPlane) });
  }
  return fields.length > 0 ? remove(`its ${fields.map(({ name }) => name).join(' and ')} changed`, fields) : undefined;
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
  const { spec, foundation, members } = situation;
  const controllers = staying.filter(({ machine }) => machine.controlPlane);
  const role = members.find(isController)?.role;
  const outgoing = leavingLater.flatMap((machine): Placed[] =>
    machine.controlPlane && role
      ? [{ machine, member: { role, index: machine.index, hostname: machine.hostname } }]
      : [],
  );
  const all = [...controllers, ...outgoing];
  const settings = controlPlaneSettings(spec, foundation);
  return [
    ...changes('upgrade', all, ({ machine }) =>
      versionChange('control plane', machine.notes.controlPlaneVersion, situation),
    ),
    ...changes('reconfigure', all, ({ machine }) => changedSettings(machine, settings)),
  ];
}

function refreshSteps(situation: Situation, staying: Placed[]): ChangeStep[] {
  const { updateIdentifier } = situation.spec;
  return changes('refresh', staying, ({ machine }) => [
    ...versionChange('kubernetes', machine.notes.kubernetes, situation),
    ...(needsUpdate(machine, updateIdentifier) ? [{ name: 'updateIdentifier', to: updateIdentifier }] : []),
  ]);
}

export function scheduleNodes(situation: Situation): Schedule {
  const { spec, members, machines, voters } = situation;
  const wanted = new Map(members.map((member) => [nodeKey(member), member]));
  const kept = new Map<string, Placed>();
  const early: RemoveStep[] = [];
  const late: RemoveStep[] = [];
  const starts: Step[] = [];
  const serving: Machine[] = [];

  for (const machine of machines) {
    const member = wanted.get(nodeKey(machine));
    const removal = removalOf(situation, machine, member);
    // A stopped node that is due for replacement is started, since it may be the only holder of etcd's data.
    const start = member && machine.state !== 'active' && hasJoined(machine) && !brokenBecause(machine);
    if (start)
      starts.push({ kind: 'start', machine, member, fields: [{ name: 'state', from: machine.state, to: 'active' }] });
    const sick =
      machine.state === 'active' && voters?.some(({ name, healthy }) => name === machine.hostname && !healthy);
    const serves = stageOf(machine) === 'joined' && (start || machine.state === 'active') && !sick;
    if (removal) (serves ? late : early).push(removal);
    else if (member) kept.set(nodeKey(member), { machine, member });
    if (removal && serves) serving.push(machine);
  }

  const staying = members
    .flatMap((member) => kept.get(nodeKey(member)) ?? [])
    .filter(({ machine }) => hasJoined(machine));
  const adds = members.flatMap((member): AddStep[] => {
    const machine = kept.get(nodeKey(member))?.machine;
    return machine && hasJoined(machine) ? [] : [{ kind: 'add', member, machine }];
  });
  const configures = changes('configure', staying, ({ machine, member }) =>
    changedSettings(machine, nodeSettings(spec, member)),
  );
  const restartsServices = (step: ChangeStep): boolean =>
    step.fields.some(({ name }) => name === 'kubelet' || name === 'proxy');
  const oneByOne = (step: Step): boolean => step.kind === 'remove' && isController(step.node) && !isUntouched(step);
  const { grow, roll } = orderTurnover(situation, { adds, removals: late, staying });

  return {
    repair: [
      starts,
      // Those without a heartbeat go first, since each one's vote counts against the quorum.
      ...early
        .filter(oneByOne)
        .sort((a, b) => Number(isActive(a)) - Number(isActive(b)))
        .map((step) => [step]),
      early.filter((step) => !oneByOne(step)),
      configures.filter((step) => !restartsServices(step)),
      ...inBatches(spec, configures.filter(restartsServices)),
      ...controlPlaneSteps(situation, staying, serving).map((step) => [step]),
    ].filter((batch) => batch.length > 0),
    grow,
    roll: [...roll, ...inBatches(spec, refreshSteps(situation, staying))],
  };
}

function isUntouched(step: RemoveStep): boolean {
  return 'notes' in step.node && stageOf(step.node) === 'booted';
}

function isActive(step: RemoveStep): boolean {
  return 'state' in step.node && step.node.state === 'active';
}

/** What can be done without SSH. A machine that was ever contacted may hold pods or a vote, so it stays. */
export function machinesOnly(schedule: Schedule): { schedule: Schedule; deferred: Step[] } {
  const steps = [...schedule.repair.flat(), ...schedule.grow, ...schedule.roll.flat()];
  const needsSsh = (step: Step): boolean =>
    step.kind === 'remove' && 'notes' in step.node && !isUntouched(step) && !isLeftover(step.node);
  const held = new Set(steps.filter(needsSsh).flatMap((step) => [nodeKey(nodeOf(step)), nodeOf(step).hostname]));
  const isFree = ({ member }: AddStep): boolean => !held.has(nodeKey(member)) && !held.has(member.hostname);
  const repair = schedule.repair
    .flat()
    .filter((step) => step.kind === 'start' || (step.kind === 'remove' && !needsSsh(step)));
  const grow = schedule.grow.filter((step) => isFree(step) && !step.temporary);
  const done = new Set<Step>([...repair, ...grow]);
  return {
    schedule: {
      repair: repair.length > 0 ? [repair] : [],
      grow: grow.filter((step) => step.machine?.state !== 'active'),
      roll: [],
    },
    deferred: steps.filter((step) => !done.has(step)),
  };
}

/** A port without a server. Whatever the cluster still knows of it is pruned by the next full run. */
function isLeftover(machine: Machine): boolean {
  return machine.state === 'missing';
}
