// The arguments and results of the library's operations.

import type { Unlocking } from '../backups/keys.js';
import type { Session } from '../clients/openstack/login.js';
import type { CloudSettings } from '../clients/openstack/settings-types.js';
import type { Transport } from '../clients/openstack/transport.js';
import type { Dial } from '../clients/ssh/connection.js';
import type { RunOptions } from '../core/run.js';
import type { Plan } from '../model/plan/change.js';
import type { Machine } from '../model/state.js';
import type { Inside } from '../node/access/fleet.js';
import type { Spec } from '../spec/schema.js';

export interface Options extends RunOptions {
  /** What `status` will call this run, in up to 17 characters, such as `apply`. */
  runName?: string;
  /** @internal */
  transport?: Transport;
  /** @internal */
  dial?: Dial;
  /** @internal The agent's login and key, in place of an operator's. */
  inside?: Inside & { settings: CloudSettings; session: Session };
}

export interface PlanOptions extends Options {
  /** Stop when the servers are ACTIVE, before any SSH. */
  until?: 'machines';
  /** Delete the data volumes that no node wants any more. */
  deleteVolumes?: boolean;
  /** Change only these roles and nodes, by name, hostname or server id. All else waits, add-ons included. */
  only?: string | string[];
  /** Refuse a plan that has losses, or that deletes a server. */
  noDestroy?: boolean;
  /** Refuse a plan that has warnings. */
  strict?: boolean;
}

export interface Confirmable {
  /**
   * Called with a plan that is not empty, before the first write. Exactly that plan is then run, or nothing is.
   * Without it, the plan is carried out.
   */
  confirm?: (plan: Plan) => boolean | Promise<boolean>;
  /** Called under the lock with the plan that is about to run. */
  onPlan?: (plan: Plan) => void | Promise<void>;
}

/** A plan, and what it was made from. It is plain JSON, and holds no secret. */
export interface SavedPlan extends Plan {
  basis: {
    formatVersion: 1;
    until?: 'machines';
    deleteVolumes: boolean;
    only?: string[];
    noDestroy?: boolean;
    strict?: boolean;
    /** The cluster's id, and that of each node's machine. */
    state: Record<string, string>;
    /** A salted digest for each key of the file. */
    inputs: Record<string, string>;
    salt: string;
  };
}

export interface ApplyOptions extends PlanOptions, Confirmable {
  /** What `savePlan` gave. Exactly that is run, with the options that it was made with, or nothing is. */
  plan?: SavedPlan;
}

/** A new value for a key of cluster.yaml. */
export interface SpecEdit {
  path: string[];
  value: unknown;
}

export interface NodeOptions extends Omit<PlanOptions, 'only' | 'noDestroy'>, Confirmable {
  /** Called before the first write, with the edits that the stored settings need. If it fails, nothing is changed. */
  onEdits?: (edits: SpecEdit[]) => void | Promise<void>;
}

export interface NodeOutcome extends Outcome {
  /** The settings with the edits, for all later calls. */
  spec: Spec;
  /** None if the plan was declined, or the settings had let the node go already. */
  edits: SpecEdit[];
}

export interface RebootOptions extends Options, Pick<PlanOptions, 'noDestroy' | 'strict'>, Confirmable {}

export interface DestroyOptions extends Options, Confirmable {
  /** Also delete data volumes, and the volumes behind PersistentVolumes. */
  deleteVolumes?: boolean;
}

export interface ImageOptions extends Options {
  /** Start from this role's image, and add only what its nodes need. By default the image suits every node. */
  role?: string | undefined;
  /** Of the machine that is baked. No flavor with a smaller disk can boot the image. */
  flavor?: string | undefined;
}

export interface RestoreOptions extends Options, Confirmable, Unlocking {}

export interface Outcome {
  plan: Plan;
  /** False when the plan was empty or was declined. */
  changed: boolean;
}

export interface KubeconfigOptions extends Options {
  /** Issue a certificate that lasts this long, instead of giving the controller's own. */
  lifetimeSeconds?: number;
  /** Issue it to this user, who has only the rights that RBAC grants. It lasts 90 days by default. */
  user?: string;
  groups?: string[];
}

export interface NodeStatus {
  role: string;
  index: number;
  hostname: string;
  /** Null when there is no server. */
  serverId: string | null;
  /** False too where that could not be seen. */
  ready: boolean;
  readiness: 'ready' | 'not-ready' | 'unknown';
  controlPlane: boolean;
  state: Machine['state'];
  address?: string;
  publicAddress?: string;
  /** The kubelet's version. */
  version?: string;
}

export interface Finding {
  /** A `problem` makes the cluster unhealthy; a `warning` does not. */
  severity: 'problem' | 'warning';
  /** Stable, unlike the message. */
  code: string;
  message: string;
  node?: string;
  /** The command that puts it right, or that tells more. */
  remedy: string;
}

export interface Certificate {
  node: string;
  name: string;
  /** ISO 8601. */
  expires: string;
  /** Authorities are not renewed. */
  authority: boolean;
}

export interface EtcdStatus {
  name: string;
  /** Whether it serves and votes, as one that is only full does. */
  healthy: boolean;
  /** This and the rest are absent if it did not answer. */
  version?: string;
  sizeBytes?: number;
  inUseBytes?: number;
  /** Absent too where it is turned off. */
  quotaBytes?: number;
  /** Such as `NOSPACE`. */
  alarms?: string[];
}

export interface BackupStatus {
  /** Where they are sent. Absent where they stay on the controllers. */
  store?: string;
  /** When the newest there was made, in ISO 8601. Absent until there is one. */
  lastGood?: string;
  ageSeconds?: number;
}

/** A part of the cluster that could not be seen. */
export interface Unknown {
  part: 'nodes' | 'addons' | 'etcd' | 'certificates';
  reason: string;
}

/** The last run that took the cluster's lock. One that found nothing to change took none. */
export interface LastRun {
  /** As `user@host`, which may be cut short. */
  by: string;
  command?: string;
  /** ISO 8601, by the clock of the machine that ran it. */
  began: string;
  ended?: string;
  /** `cut-off`: it was killed, or lost the lock or its way to the cloud. */
  outcome: 'running' | 'succeeded' | 'failed' | 'refused' | 'interrupted' | 'cut-off';
}

export interface AgentStatus {
  /** Why repair has stopped, if it has. */
  paused?: string;
  /** The last twenty, the newest last. */
  actions: {
    /** ISO 8601. */
    time: string;
    action: 'start' | 'reboot' | 'replace' | 'scale-up' | 'scale-down';
    nodes: string[];
    reason: string;
    outcome: 'running' | 'succeeded' | 'failed';
    error?: string;
  }[];
}

export interface Status {
  cluster: string;
  /** Whether the verdict is `healthy`. */
  healthy: boolean;
  /** `unknown`: nothing was seen to be wrong, and not all could be seen. */
  verdict: 'healthy' | 'unhealthy' | 'unknown';
  unknown: Unknown[];
  /** Who is changing the cluster now, if anyone. */
  lockedBy?: string;
  lastRun?: LastRun;
  /** The URL of the API. */
  endpoint?: string;
  nodes: NodeStatus[];
  etcd: EtcdStatus[];
  addons: { name: string; ready: number; wanted: number }[];
  /** The one that expires first. */
  certificate?: Certificate;
  /** The cluster's cloud credential, and the user to whom it belongs. */
  credential?: { id: string; owner: string };
  /** Absent where neither a controller nor the store could tell. */
  backups?: BackupStatus;
  /** Absent where the cluster has none, or could not be asked. */
  agent?: AgentStatus;
  /** What `apply` would do: pending updates and drift. */
  pending: Plan['changes'];
  findings: Finding[];
}

/** One that was not asked for is absent, or empty if it is among the first three. */
export interface NodeLogs {
  console: string;
  cloudInit: string;
  kubelet: string;
  containerd?: string;
  /** This and the rest only on a controller. */
  etcd?: string;
  apiServer?: string;
  controllerManager?: string;
  scheduler?: string;
}

export interface ClusterSummary {
  name: string;
  id: string;
  nodes: number;
  /** Who holds its lock, if anyone. */
  lockedBy?: string;
}

export interface ShellOptions extends Options {
  /** A command line for the node's shell. Without it, a login shell. */
  command?: string;
  stdin: NodeJS.ReadableStream;
  stdout: NodeJS.WritableStream;
  stderr: NodeJS.WritableStream;
  /** Asks for a terminal. `onResize` registers a listener for changes of its size. */
  terminal?: {
    name: string;
    columns: number;
    rows: number;
    onResize(listen: (columns: number, rows: number) => void): void;
  };
}
