import type { FieldChange } from '../model/plan/change.js';
import type { Machine, Member } from '../model/state.js';

/** A machine that exists, and the node that it is. */
export interface Placed {
  machine: Machine;
  member: Member;
}

/** Makes the machine unless it exists, and joins it. */
export interface AddStep {
  kind: 'add';
  member: Member;
  machine?: Machine;
  /** It stands in while the only controller, or its role's workers, are replaced. */
  temporary?: boolean;
}

export interface RemoveStep {
  kind: 'remove';
  /** A stand-in has no machine yet when the plan is made. */
  node: Machine | Member;
  reason: string;
  fields?: FieldChange[];
  /** It is taken for dead, and stays after all if a restart brings it back. */
  unlessRevived?: boolean;
  /** For a working worker that is replaced: how many nodes take its role's pods meanwhile, and how many may go at once. */
  cover?: { nodes: number; whyNoMore: string; allowance: number };
}

export interface ChangeStep extends Placed {
  /**
   * `start`: power on, or finish booting. `revive`: a last try with a node that does not answer. `restart`: a reboot of one that is not Ready. `configure`: settings that need no drain. `upgrade` and `reconfigure`: the
   * control plane's pods. `refresh`: drain, then a new kubelet, new packages or both.
   */
  kind: 'start' | 'revive' | 'restart' | 'configure' | 'upgrade' | 'reconfigure' | 'refresh';
  fields: FieldChange[];
  /** For `configure`: the groups of rendered files that differ. */
  files?: string[];
  /** For `refresh`: it is only drained and rebooted. */
  reboot?: boolean;
}

export type Step = AddStep | RemoveStep | ChangeStep;

/** Steps in one batch run at the same time; batches run in order, and a failure stops those after it. */
export interface Schedule {
  /** Gets the existing cluster whole and its control plane current. */
  repair: Step[][];
  /** The nodes that can be added without taking any away. */
  grow: AddStep[];
  /** All that takes a working node out of service. */
  roll: Step[][];
  /** The successors that a run which was cut off has joined, and that the roll has yet to see Ready. */
  awaited: Machine[];
}

export function batchesOf({ repair, grow, roll }: Schedule): Step[][] {
  return [...repair, grow, ...roll].filter((batch) => batch.length > 0);
}

export function nodeOf(step: Step): Machine | Member {
  return step.kind === 'remove' ? step.node : step.member;
}

export function roleNameOf(node: Machine | Member): string {
  return typeof node.role === 'string' ? node.role : node.role.name;
}

export function isController(node: Machine | Member): boolean {
  return 'controlPlane' in node ? node.controlPlane : node.role.controlPlane;
}
