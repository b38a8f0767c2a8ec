// Which nodes an autoscaled role has. Those that exist are the answer, so nothing else has to remember it.
import { stageOf } from '../annotations.js';
import { firstFree } from '../resource-group.js';
import type { Role } from '../roles.js';
import type { Machine } from '../state.js';

/** The indices that one run adds to an autoscaled role, and takes from it. */
export interface Resize {
  role: string;
  add: number[];
  drop: number[];
}

interface Circumstances {
  present: Machine[];
  retired: number[];
  /** Until the cluster is founded, the role grows to its `count`. */
  isNew: boolean;
  resize: Resize | undefined;
}

export function autoscaledIndices(role: Role, { present, retired, isNew, resize }: Circumstances): number[] {
  const { min = 0, max = 0 } = role.autoscale ?? {};
  const standing = present.filter((machine) => stageOf(machine) !== 'leaving').map(({ index }) => index);
  const gone = new Set([...retired, ...(resize?.drop ?? [])]);
  const kept = [...new Set([...standing, ...(resize?.add ?? [])])].filter((index) => !gone.has(index));
  const lacking = resize ? 0 : (isNew ? role.count : min) - kept.length;
  const all = [...kept, ...firstFree(lacking, new Set([...gone, ...kept]))].sort((a, b) => a - b);
  return resize ? all : all.slice(0, max);
}
