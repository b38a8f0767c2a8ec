// What is known of the add-ons when a plan is made.
import type { Problem } from '../core/errors.js';
import type { Warning } from '../core/events.js';
import type { FieldChange } from '../model/plan/change.js';
import type { ObservedAgent } from './agent/diff.js';
import type { ObservedCredential } from './credential/diff.js';
import type { AddonId, InventoryEntry, Origin } from './objects/inventory.js';
import type { Leaving } from './objects/leaving.js';
import type { ObjectRef } from './objects/refs.js';
import type { Addon } from './user/sources.js';

/** An add-on that the file asks for. */
export interface ObservedAddon extends AddonId {
  /** `drifted`: the file is as it was, and the cluster is not. `unsalted`: only its digest is of an earlier kind. */
  state: 'absent' | 'changed' | 'unfinished' | 'drifted' | 'unsalted' | 'current';
  /** The user's add-on. */
  source?: Addon | undefined;
  /** Its objects. Absent where they could not be read, or need not be. */
  objects?: ObjectRef[] | undefined;
  /** Those that it had before, and has no more. */
  unwanted: ObjectRef[];
  fields: FieldChange[];
  /** Those that must be deleted in order to change. */
  replaced?: Leaving[];
  warnings: Warning[];
}

/** An add-on that the cluster has and the file does not, or not as that release. */
export interface RemovedAddon extends InventoryEntry {
  unwanted: ObjectRef[];
}

export interface ObservedAddons {
  /** Whether the cluster has had add-ons before, and so may have workloads. */
  running: boolean;
  desired: ObservedAddon[];
  /** The oldest first. Empty unless the cluster was seen. */
  removed: RemovedAddon[];
  /** What became of each unwanted object that is still there and that no add-on has taken over. */
  leaving: Leaving[];
  /** Whose digests in the record are not those of the file. */
  staleRecords: Origin[];
  credential: ObservedCredential;
  agent: ObservedAgent;
  /** The content of the user's add-ons. */
  inputs: unknown[];
  warnings: Warning[];
  problems: Problem[];
}
