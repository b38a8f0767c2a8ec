// All that the agent's decisions are made from.

import type { Journal } from '../model/agent/journal.js';
import { nodeKey } from '../model/state.js';
import type { ClusterNode } from '../node/kubernetes/nodes.js';
import type { Survey, Surveyed } from '../operations/agent/survey.js';
import type { SpecWith } from '../spec/schema.js';

export interface View {
  spec: SpecWith<'name' | 'kubernetes'>;
  survey: Survey;
  /** By name. */
  nodes: ReadonlyMap<string, ClusterNode>;
  journal: Journal;
  now: number;
}

export interface Place {
  role: string;
  index: number;
  hostname: string;
}

export function placeOf({ role, index, hostname }: Place): Place {
  return { role, index, hostname };
}

export function machinesByKey({ machines }: Survey): Map<string, Surveyed> {
  return new Map(machines.map((machine) => [nodeKey(machine), machine]));
}

export function isGone(machine: Surveyed | undefined): boolean {
  return machine === undefined || machine.state === 'missing' || machine.state === 'deleting';
}

/** One of the same name that belongs to another machine is not this one's. A missing server's id is not known. */
export function nodeOf({ nodes }: Pick<View, 'nodes'>, machine: Surveyed): ClusterNode | undefined {
  const node = nodes.get(machine.hostname);
  return machine.state === 'missing' || (node?.machineId ?? machine.id) === machine.id ? node : undefined;
}
