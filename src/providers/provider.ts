// Where a cluster's machines come from: an OpenStack project, or hosts that already exist.
import { OverkubeError } from '../core/errors.js';
import type { MachineSize } from '../model/kubernetes/kubelet-defaults.js';
import type { Interface } from '../model/network/ranges.js';
import type { Action, Diff } from '../model/plan/action.js';
import type { FieldChange, Plan, Target, Usage } from '../model/plan/change.js';
import type { Role } from '../model/roles.js';
import type {
  AnnotationEdits,
  Annotations,
  Capabilities,
  ClusterRecord,
  Foundation,
  Machine,
  Member,
} from '../model/state.js';
import type { RecordedRun } from './last-run.js';

export interface Provider {
  /** Lists each kind of resource once, and writes nothing. A listing that fails is never taken for "none". */
  observe(): Promise<Infrastructure>;
  /**
   * Takes the cluster's lock, first making or rebuilding the record if the last observation found none. Fails with
   * `locked`, naming the holder. The lease is renewed until release; if it is lost, the run is stopped.
   */
  lock(): Promise<Lock>;
  /** Who holds the lock at this moment, if anyone. */
  lockHolder(): Promise<string | undefined>;
  /** Removes every claim, and gives the holders' names. */
  unlock(): Promise<string[]>;
  /** The end of a machine's console log, or '' if there is none to be had. */
  consoleLog(machine: Machine, lines: number): Promise<string>;
}

export interface Lock {
  /** Works after the run was interrupted, and after the record was deleted. */
  release(): Promise<void>;
  /** For a run that will write nothing after all: deletes the record, if that was made only to hold this lock. */
  withdraw(): Promise<void>;
  /** Replaces the tag of the last run, also after an interrupt. Does nothing once the lock or the record is gone. */
  noteRun(tag: string): Promise<void>;
}

/** A machine's place in the run, which the actions for its port, address and volumes share. */
export type Turn = Pick<Action, 'after' | 'milestones' | 'unless'>;

export interface Desired {
  /** False for `destroy`, whose desired state is empty. */
  cluster: boolean;
  /** For `adopt`: the hosts are nodes already. */
  adopts?: boolean;
  /** The nodes at the end. */
  members: Member[];
  /** Every machine to be made: new ones, replacements and stand-ins. Each `phase` of a run ends before the next. */
  creating: { member: Member; phase: number; turn: Turn }[];
  /** By node key. A stand-in has no machine yet. */
  deleting: { node: string; machine: Machine | undefined; phase: number; turn: Turn }[];
  /** The machines that are started, or whose metadata is written. */
  changing: Machine[];
  /** Whether data volumes that no member wants are deleted, or kept with a warning. */
  deleteVolumes: boolean;
  /** The retired indices at the end, so that a record which would not fit is refused in time. */
  retired: ClusterRecord['retired'];
  /** Whether the API answers at the endpoint. Absent where that could not be asked. */
  endpointAnswers?: boolean;
}

export interface InfrastructureDiff extends Diff {
  usage: Usage[];
  totals: Plan['totals'];
  /** What `destroy` has to leave, because of something that is not the cluster's. Each is among the warnings too. */
  obstacles: string[];
}

export interface Shape extends MachineSize {
  flavor: string;
  diskGiB: number;
  bootsFromVolume: boolean;
  region: string | undefined;
  /** The cloud's only zone, if it has but one. */
  soleZone: string | undefined;
}

/** What one observation found. */
export interface Infrastructure {
  target: Target | undefined;
  /** Absent for a new cluster. If it was lost, it is rebuilt from the marks. */
  record: ClusterRecord | undefined;
  /** At most one for each role and index. */
  machines: Machine[];
  /** Absent until all of it exists. */
  foundation: Foundation | undefined;
  /** What it will be once the plan has run. An address that the cloud will choose is `KNOWN_AFTER_APPLY`. */
  plannedFoundation: Foundation | undefined;
  /** Whether the cloud says that the endpoint is broken, which only asking the API through it can confirm. */
  endpointInDoubt: boolean;
  /** How the file differs from what a machine was made from, in ways that only a new machine can follow. */
  outdated(machine: Machine, member: Member): FieldChange[];
  /** Whether the address is on the nodes' subnet, and nothing has it. */
  isVacant(address: string): boolean;
  /** Asks for a machine by its id. True only if the provider says that there is none. */
  isGone(machineId: string): Promise<boolean>;
  /** Who holds the cluster's lock, if anyone. */
  lockHolder(): Promise<string | undefined>;
  lastRun(): Promise<RecordedRun | undefined>;
  /** Absent where there is no cloud. */
  capabilities(): Promise<Capabilities | undefined>;
  /** The balancers and volumes that Kubernetes has made in the cloud since then, in words. */
  madeByKubernetesSince(time: number): Promise<string[]>;
  /** The cluster's volumes that are still attached to a server that is gone, in words. Fails where that cannot be told. */
  strandedVolumes(): Promise<string[]>;
  /** What a new machine of the role would be like. Undefined where machines are not made, or it could not be. */
  shapeOf(role: Role): Promise<Shape | undefined>;
  /** Reads what else the comparison needs, such as images and quotas, and compares. It writes nothing. */
  diff(desired: Desired): Promise<InfrastructureDiff>;
  /** Needs the lock, and an observation made while it was held. */
  writer(): Writer;
}

/** The writes of one run. Each can be repeated. */
export interface Writer {
  /** By node key, as they are at this moment. */
  readonly machines: ReadonlyMap<string, Machine>;
  /** Runs an action of this provider's diff. */
  run(action: Action): Promise<unknown>;
  /** For actions that come after the milestone `FOUNDATION`. */
  foundation(): Foundation;
  /** Whether a create, of this run or of one that died just before it, may have left a duplicate. */
  inDoubt(): boolean;
  /** What a new machine has on its role's `networks`. */
  interfacesOf(member: Member): Interface[];
  /** Returns when the machine is active. The annotations are set as it is made. */
  create(member: Member, boot: { userData: string; annotations: Annotations }): Promise<void>;
  /** Waits for a machine that is building, and starts a stopped one. */
  start(machine: Machine): Promise<void>;
  /** Cuts the power and turns it on again. Gives whether the machine is then active. */
  restart(machine: Machine): Promise<boolean>;
  /** Returns when nothing runs on the machine any more. */
  stop(machine: Machine): Promise<void>;
  delete(machine: Machine): Promise<void>;
  /** Makes an image of a machine that is off, and gives its id once it can be used. */
  snapshot(machine: Machine, name: string, properties: Annotations): Promise<string>;
  /** Sets and removes annotations, also in `machine.annotations`. Those that are set are written together or not at all. */
  annotate(machine: Machine, edits: AnnotationEdits): Promise<void>;
  /** Sets and removes annotations of the record, also in `Infrastructure.record`. */
  annotateCluster(edits: AnnotationEdits): Promise<void>;
  retire(retired: ClusterRecord['retired']): Promise<void>;
  /** Makes a balancer send to exactly these controllers. Does nothing for other kinds of endpoint. */
  balance(controllers: Machine[]): Promise<void>;
}

export class Locked extends OverkubeError {
  constructor(
    cluster: string,
    readonly holder: string,
    hint: string,
  ) {
    super('locked', `Cluster ${cluster} is locked by ${holder}.`, { hint });
  }
}

export function destroyedMeanwhile(name: string): OverkubeError {
  return new OverkubeError('refused', `The cluster ${name} was destroyed after the plan was made.`, {
    hint: 'Nothing was changed. Run the command again to see the new plan.',
  });
}
