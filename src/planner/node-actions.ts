// Turns a schedule into actions, and says when the provider is to make and delete each machine's resources.

import { stageOf } from '../model/annotations.js';
import type { Action } from '../model/plan/action.js';
import type { Change } from '../model/plan/change.js';
import {
  bootable,
  equipped,
  FOUNDATION,
  machineDeleted,
  NODES_DONE,
  running,
  volumesGrown,
} from '../model/plan/milestones.js';
import { type Machine, nodeKey } from '../model/state.js';
import type { ArchiveSource } from '../node/backup/archive.js';
import type { Desired, Turn } from '../providers/provider.js';
import { ADDONS, API, action, NODES_JOINED, type Refresh } from './actions.js';
import { describeSchedule } from './describe.js';
import { holdsEtcd } from './refusals.js';
import { allowances } from './roll.js';
import { nodeOfMachine, type Situation } from './situation.js';
import {
  type AddStep,
  batchesOf,
  type ChangeStep,
  nodeOf,
  type RemoveStep,
  type Schedule,
  type Step,
} from './steps.js';

export interface NodeActions extends Pick<Desired, 'creating' | 'deleting' | 'changing'> {
  actions: Action[];
  /** What the add-ons wait for, besides an API. */
  repaired: string[];
  /** Reached when the nodes that could be added at once have joined. */
  grown: string[];
}

export interface Extent {
  /** False for `--until machines`, which uses no SSH. */
  full: boolean;
  /** The archive that a restore starts from. */
  backup?: ArchiveSource;
  /** Steps that come between the starting of machines and the rest. */
  prelude?: Action[][];
}

function extended(turn: Turn, after: string[], ...milestones: string[]): Turn {
  return { ...turn, after: [...turn.after, ...after], milestones: [...(turn.milestones ?? []), ...milestones] };
}

/** Each phase starts when the one before it has succeeded. */
class Sequence {
  readonly actions: Action[] = [];
  readonly creating: Desired['creating'] = [];
  readonly deleting: Desired['deleting'] = [];
  readonly changing: Machine[] = [];
  /** What the next phase waits for. */
  reached: string[] = [];
  hasApi: boolean;
  #phases = 0;
  #lastController: string[] = [];
  readonly #revivals: Set<string>;
  readonly #remade: Set<string>;
  readonly #allowanceOf: ReturnType<typeof allowances>;

  constructor(
    private readonly situation: Situation,
    private readonly extent: Extent,
    steps: Step[],
  ) {
    this.hasApi = situation.machines.some(holdsEtcd);
    this.#revivals = new Set(steps.flatMap((step) => (step.kind === 'revive' ? nodeKey(step.machine) : [])));
    this.#remade = new Set(
      steps.flatMap((step) => (step.kind === 'add' ? [nodeKey(step.member), step.member.hostname] : [])),
    );
    this.#allowanceOf = allowances(situation.spec);
  }

  #nextTurn(): Turn {
    const milestone = `phase:${++this.#phases}`;
    const turn = { after: this.reached, milestones: [milestone, NODES_DONE] };
    this.reached = [milestone];
    return turn;
  }

  phase(actions: Action[]): void {
    if (actions.length === 0) return;
    const turn = this.#nextTurn();
    for (const one of actions) this.actions.push({ ...one, ...extended(turn, one.after, ...(one.milestones ?? [])) });
  }

  /** `early` removals are of machines that serve nobody. */
  batch(steps: Step[], { early = false, milestones = [] as string[] } = {}): void {
    if (steps.length === 0) return;
    const shared = extended(this.#nextTurn(), [], ...milestones);
    const founder =
      this.hasApi || !this.extent.full
        ? undefined
        : steps.find((step) => step.kind === 'add' && step.member.role.controlPlane);
    for (const step of founder ? [founder, ...steps.filter((other) => other !== founder)] : steps) {
      const node = nodeKey(nodeOf(step));
      const turn =
        step.kind !== 'revive' && this.#revivals.has(node) ? { ...shared, unless: `machine.revive:${node}` } : shared;
      if (step.kind === 'add') this.#add(step, turn, founder && nodeKey(nodeOf(founder)));
      else if (step.kind === 'remove') this.#remove(step, turn, early);
      else this.actions.push(this.#change(step, turn));
    }
    this.hasApi ||= founder !== undefined;
  }

  /** All machines boot and install at once. Each joins as soon as it may: workers together, controllers in turn. */
  #add({ member, machine, temporary: standsIn = false }: AddStep, turn: Turn, founder: string | undefined): void {
    const node = nodeKey(member);
    const { actions, extent } = this;
    if (!machine) {
      this.creating.push({ member, phase: this.#phases, turn });
      actions.push(
        action('machine.create', node, { member, standsIn }, extended(turn, [bootable(node)], running(node))),
      );
    } else if (machine.state !== 'active') {
      actions.push(action('machine.start', node, { node, awaitSsh: false }, extended(turn, [], running(node))));
    }
    if (machine) this.changing.push(machine);
    if (!extent.full) return;
    // A worker is reached through a controller, so it has nothing to wait for if the first one could not be made.
    const reachable = [node, ...(founder ? [founder] : [])].flatMap((key) => [running(key), equipped(key)]);
    const install = action('node.install', node, member, extended(turn, [FOUNDATION, ...reachable]));
    const pull = action('node.pull', node, member, extended(turn, [install.id]));
    // kubeadm needs a controller's images. A worker joins while it pulls.
    const after = member.role.controlPlane ? [pull.id, ...this.#lastController] : [install.id];
    const join =
      node === founder
        ? action('node.init', node, { member, backup: extent.backup }, extended(turn, after, API))
        : action('node.join', node, member, extended(turn, [...after, API]));
    if (member.role.controlPlane) this.#lastController = [join.id];
    actions.push(install, pull, join);
  }

  #remove({ node: leaving, cover }: RemoveStep, turn: Turn, early: boolean): void {
    const node = nodeKey(leaving);
    const machine = 'id' in leaving ? leaving : undefined;
    const wasContacted = this.extent.full && (!machine || stageOf(machine) !== 'booted');
    const isReplaced = this.#remade.has(node) || this.#remade.has(leaving.hostname);
    const allowance = machine && isReplaced && !early ? (cover?.allowance ?? this.#allowanceOf(machine)) : undefined;
    const first = this.hasApi
      ? action('node.leave', node, { node, allowance }, turn)
      : action('node.fence', node, { node }, turn);
    const holdsData = machine && wasContacted && machine.state !== 'missing' && machine.state !== 'deleting';
    const loses = holdsData ? [{ kind: 'node', name: machine.hostname, id: machine.serverId }] : [];
    const placement = extended(turn, [first.id, volumesGrown(node)], machineDeleted(node));
    this.actions.push(
      ...(wasContacted ? [first] : []),
      action('machine.delete', node, { node, releasePods: wasContacted && this.hasApi }, { ...placement, loses }),
    );
    this.deleting.push({ node, machine, phase: this.#phases, turn });
  }

  #change(step: ChangeStep, turn: Turn): Action {
    const { kind, machine, member, files = [], reboot } = step;
    const node = nodeKey(machine);
    const { cluster, scope } = this.situation;
    this.changing.push(machine);
    switch (kind) {
      case 'start': {
        // The agent watches for the node's return without the lock.
        const awaitSsh = this.extent.full && !scope?.repair;
        return action('machine.start', node, { node, awaitSsh }, extended(turn, [], running(node)));
      }
      case 'restart':
        return action('machine.restart', node, { node }, turn);
      case 'revive':
        return action('machine.revive', node, { node }, turn);
      case 'configure': {
        const hasNode = !cluster.nodes || nodeOfMachine(cluster, machine) !== undefined;
        return action('node.configure', node, { member, files: files.length > 0, hasNode }, turn);
      }
      case 'upgrade':
      case 'reconfigure':
        return action(`control-plane.${kind}`, node, member, turn);
      case 'refresh': {
        if (reboot) return action('node.reboot', node, { node, allowance: this.#allowanceOf(machine) }, turn);
        return action('node.refresh', node, this.#refreshOf(step), turn);
      }
    }
  }

  #refreshOf({ machine, member, fields }: ChangeStep): Refresh {
    const has = (field: string): boolean => fields.some(({ name }) => name === field);
    const [upgrade, update, runtime] = [has('kubernetes'), has('updateIdentifier'), has('runtime')];
    return { member, upgrade, update, runtime, allowance: this.#allowanceOf(machine) };
  }

  /** All nodes download at once, and then the scheduler is told which of them are to be drained. */
  prepareRoll(steps: Step[]): void {
    const drained = steps.filter(
      (step) => (step.kind === 'refresh' && !step.reboot) || (step.kind === 'remove' && 'id' in step.node),
    );
    if (drained.length < 2) return;
    const keyOf = (step: Step): string => nodeKey(nodeOf(step));
    this.phase(
      drained.flatMap((step) =>
        step.kind === 'refresh' ? action('node.download', keyOf(step), this.#refreshOf(step)) : [],
      ),
    );
    this.phase([action('nodes.avoid', 'all', drained.map(keyOf))]);
  }
}

function staleActions({ cluster }: Situation): Action[][] {
  const deletion = (kind: string, name: string): Pick<Action, 'change' | 'loses'> => ({
    change: { action: 'delete', kind, name, reason: 'its machine is gone' },
    loses: [{ kind, name }],
  });
  return [
    ...cluster.staleMembers.map((member) => [
      action('etcd-member.remove', member.id, member, deletion('etcd-member', member.name)),
    ]),
    cluster.staleNodes.map(({ name, machineId }) =>
      action('node-object.delete', name, { name, machineId }, { change: deletion('node-object', name).change }),
    ),
  ];
}

/** A node's line in the plan goes with the first of its actions. */
function withLines(actions: Action[], lines: Map<string, Change>): Action[] {
  return actions.map((one) => {
    const node = one.id.slice(one.kind.length + 1);
    const change = lines.get(node);
    lines.delete(node);
    return change ? { ...one, change } : one;
  });
}

export function nodeActions(situation: Situation, schedule: Schedule, extent: Extent): NodeActions {
  const { repair, grow, roll, awaited } = schedule;
  const steps = batchesOf(schedule).flat();
  const sequence = new Sequence(situation, extent, steps);
  const only =
    (...kinds: Step['kind'][]) =>
    (batch: Step[]) =>
      batch.every(({ kind }) => kinds.includes(kind));
  const awaitReady = (adds: Step[], others: Machine[] = []): void => {
    const names = [...adds.flatMap((step) => (step.kind === 'add' ? step.member : [])), ...others].map(
      ({ hostname }) => hostname,
    );
    if (names.length > 0) sequence.phase([action('nodes.wait', `after ${names[0]}`, names)]);
  };
  const isStart = only('start', 'revive', 'restart');
  // Without an API, only removals can be done before a controller is there.
  const canRun = sequence.hasApi || !extent.full ? () => true : only('remove');
  const repairs = repair.filter((batch) => !isStart(batch));
  const later = [...repairs.filter((batch) => !canRun(batch)), ...roll];

  // New machines need only parts of the foundation, so they do not wait for all of it.
  if (extent.full && situation.machines.length > 0) sequence.reached = [FOUNDATION];
  for (const batch of repair.filter(isStart)) sequence.batch(batch);
  for (const actions of [...(extent.prelude ?? []), ...(sequence.hasApi ? staleActions(situation) : [])])
    sequence.phase(actions);
  for (const batch of repairs.filter(canRun)) sequence.batch(batch, { early: true });
  const repaired = sequence.reached;
  sequence.batch(grow, { milestones: [NODES_JOINED] });
  const grown = sequence.reached;
  sequence.reached = [...grown, NODES_JOINED, ADDONS];
  if (later.length > 0) awaitReady(grow, awaited);
  const isUpgrade =
    steps.some(({ kind }) => kind === 'upgrade') || situation.record?.annotations.upgrading !== undefined;
  if (extent.full) sequence.prepareRoll(roll.flat());
  if (later.length > 0 && isUpgrade) sequence.phase([action('kube-proxy.wait', 'all', undefined)]);
  for (const batch of later) {
    sequence.batch(batch);
    awaitReady(batch);
  }
  const { actions, creating, deleting, changing } = sequence;
  return { actions: withLines(actions, describeSchedule(schedule)), creating, deleting, changing, repaired, grown };
}
