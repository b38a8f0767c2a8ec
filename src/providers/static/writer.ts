// The writes of a cluster on existing machines: marks on the hosts, and the record on the controllers.
import { OverkubeError } from '../../core/errors.js';
import { settle } from '../../core/graph.js';
import { editAnnotations } from '../../model/annotations.js';
import type { Action } from '../../model/plan/action.js';
import type { Change } from '../../model/plan/change.js';
import { FOUNDATION } from '../../model/plan/milestones.js';
import { type AnnotationEdits, type Foundation, type Machine, type Member, nodeKey } from '../../model/state.js';
import { resetHost } from '../../node/kubeadm/reset.js';
import { operation, runOperation } from '../operation.js';
import type { Writer } from '../provider.js';
import { attempt } from './access.js';
import type { Locked } from './context.js';
import { accessOf, isSameMachine, type MatchedHosts, machineOf, placeOf } from './matching.js';
import { type Entry, isInUse, markOf } from './record.js';
import { forget, readMark, writeMark } from './scripts.js';
import { TEARDOWN } from './teardown.js';

class StaticWriter implements Writer {
  readonly machines: Map<string, Machine>;
  /** Those that did not answer when they were to be reset. */
  readonly #unreachable = new Set<string>();
  #lastSave: Promise<unknown> = Promise.resolve();
  #nextSave: Promise<void> | undefined;

  constructor(readonly locked: Locked) {
    this.machines = new Map(locked.machines.map((machine) => [nodeKey(machine), machine]));
  }

  run = (action: Action): Promise<unknown> =>
    action.kind === enroll.kind ? enroll.run(this, undefined) : runOperation(TEARDOWN, this.locked, action);

  /** The record learns of a host before the host is marked, so that a mark is never left unaccounted for. */
  async enroll(): Promise<void> {
    const { access, stored, listed, dropped } = this.locked;
    const fresh = listed.filter(({ known }) => !isInUse(known));
    await settle(fresh.map(({ host }) => access.awaitKey(host)));
    const places = new Set(listed.map(({ host }) => placeOf(host)));
    const stayers = listed.map(({ host, known }) => (isInUse(known) ? { ...known, ...accessOf(host) } : { ...host }));
    const displaced = dropped.filter((old) => places.has(placeOf(old)));
    await settle(displaced.map((old) => this.#reset(old, false)));
    stored.hosts = [...stayers, ...dropped.filter((old) => !displaced.includes(old))];
    const { kind, address } = this.foundation().endpoint;
    stored.endpoint = { kind, address };
    await this.#save();
    await settle(fresh.map(({ host }) => this.#mark(host)));
    for (const [node, machine] of this.machines)
      editAnnotations(machine.annotations, { hostKey: this.#entryAt(node)?.hostKey });
  }

  foundation(): Foundation {
    if (!this.locked.foundation) throw new Error('An action ran for hosts among which is no controller.');
    return this.locked.foundation;
  }

  create: Writer['create'] = async (member, boot) => {
    const machine = machineOf(this.#entryOf(member));
    this.machines.set(nodeKey(member), machine);
    await this.annotate(machine, boot.annotations);
  };

  stop(machine: Machine): Promise<void> {
    return this.#empty(machine);
  }

  async delete(machine: Machine): Promise<void> {
    const { stored } = this.locked;
    const entry = this.#entryOf(machine);
    await this.#empty(machine);
    if (this.#stays(entry)) entry.notes = {};
    else stored.hosts = stored.hosts.filter((other) => other !== entry);
    await this.#save();
    this.machines.delete(nodeKey(machine));
  }

  async annotate(machine: Machine, edits: AnnotationEdits): Promise<void> {
    const { hostKey: _, ...own } = edits;
    editAnnotations(this.#entryOf(machine).notes, own);
    await this.#save();
    editAnnotations(machine.annotations, own);
  }

  annotateCluster = async (edits: AnnotationEdits): Promise<void> => {
    editAnnotations(this.locked.stored.notes, edits);
    await this.#save();
    editAnnotations(this.locked.record.annotations, edits);
  };

  retire: Writer['retire'] = async (retired) => {
    this.locked.stored.retired = retired;
    await this.#save();
    this.locked.record.retired = retired;
  };

  // Hosts are switched on by their owner, there is no balancer, and nothing is made that could be left over.
  start = async (): Promise<void> => {};
  restart = async (): Promise<boolean> => false;
  balance = async (): Promise<void> => {};
  snapshot = (): Promise<string> => Promise.reject(new OverkubeError('input', 'No image can be made of `hosts`.'));
  inDoubt = (): boolean => false;
  interfacesOf = (): [] => [];

  /** Writes one at a time. All edits made during a write share the next one. */
  #save(): Promise<void> {
    const { lease, stored } = this.locked;
    this.#nextSave ??= this.#lastSave.then(() => {
      this.#nextSave = undefined;
      stored.revision++;
      return lease.write(stored);
    });
    this.#lastSave = this.#nextSave.catch(() => undefined);
    return this.#nextSave;
  }

  async #mark(host: Entry): Promise<void> {
    const { access, stored } = this.locked;
    const found = (await access.host(host).read('mark the host', writeMark(markOf(stored)))).trim();
    if (found !== markOf(stored))
      throw new OverkubeError('refused', `${host.hostname} belongs to the cluster ${found}.`);
  }

  #entryAt(node: string): Entry | undefined {
    return this.locked.stored.hosts.find((entry) => placeOf(entry) === node);
  }

  #entryOf(node: Member | Machine): Entry {
    const entry = this.#entryAt(nodeKey(node));
    if (entry) return entry;
    throw new OverkubeError('refused', `${node.hostname} needs a machine, and \`hosts\` has none for it.`, {
      hint: 'List another host.',
    });
  }

  /** A listed host stays, emptied, and joins again as its own replacement. */
  #stays(entry: Entry): boolean {
    return this.locked.listed.some(({ host }) => placeOf(host) === placeOf(entry) && isSameMachine(host, entry));
  }

  /** A controller that answered a moment ago is not let go with the cluster's keys on it. */
  #empty(machine: Machine): Promise<void> {
    const entry = this.#entryOf(machine);
    return this.#reset(entry, this.#stays(entry), machine.controlPlane && machine.state === 'active');
  }

  async #reset(entry: Entry, stays: boolean, mustAnswer = false): Promise<void> {
    const { run, access, lease, stored } = this.locked;
    if (this.#unreachable.has(entry.id)) return;
    if (!stays) await lease.leave(entry);
    const { value: mark, error } = await attempt(async () => access.host(entry).read('read the mark', readMark));
    if (error && (stays || mustAnswer)) throw error;
    if (error) {
      this.#unreachable.add(entry.id);
      const keys = entry.controlPlane ? " It still holds the keys of the cluster's authorities: wipe its disk." : '';
      return run.warn(
        'host-not-reset',
        `${entry.hostname} (${entry.address}) could not be reached, so it was not reset.${keys}`,
      );
    }
    if (mark.trim() !== markOf(stored)) return;
    await resetHost(access.host(entry), { backups: stays && entry.controlPlane ? 'keep' : 'delete' });
    if (!stays) await access.host(entry).read('remove the mark', forget);
  }
}

const enroll = operation<StaticWriter, undefined>('hosts.enroll', (writer) => writer.enroll());

/** `changes` are those of the ways by which known hosts are reached. A new host has its node's line in the plan. */
export function enrollment({ listed }: MatchedHosts, changes: Change[]): Action[] {
  const isDue = changes.length > 0 || listed.some(({ known }) => !isInUse(known));
  return isDue ? [enroll('all', undefined, { change: changes, milestones: [FOUNDATION] })] : [];
}

export function staticWriter(locked: Locked): Writer {
  return new StaticWriter(locked);
}
