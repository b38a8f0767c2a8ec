// Keeps a Node's labels and taints in step with its role, and leaves those of others alone.
import type { Role } from './roles.js';
import { parseTaint, type Taint } from './taints.js';

export const MACHINE_ANNOTATION = 'overkube/machine';
export const CORDON_ANNOTATION = 'overkube/cordoned';
const LABELS_ANNOTATION = 'overkube/labels';
const TAINTS_ANNOTATION = 'overkube/taints';

export interface NodeMarks {
  resourceVersion: string;
  annotations: Record<string, string>;
  taints: Taint[];
}

function identityOf({ key, effect }: Taint): string {
  return `${key}:${effect}`;
}

/** A JSON merge patch. The annotations remember which labels and taints are the role's. */
export function nodePatch(node: NodeMarks, role: Role, machineId: string): object {
  const earlier = (annotation: string): string[] => node.annotations[annotation]?.split(' ').filter(Boolean) ?? [];
  const wanted = role.taints.map(parseTaint);
  const ours = new Set([...earlier(TAINTS_ANNOTATION), ...wanted.map(identityOf)]);
  const present = node.taints.filter((taint) => ours.has(identityOf(taint)));
  const textOf = (taints: Taint[]): string =>
    taints
      .map((taint) => `${identityOf(taint)}=${taint.value ?? ''}`)
      .sort()
      .join();
  const retaints = textOf(present) !== textOf(wanted);
  return {
    metadata: {
      // Taints are replaced as one list, so a change that another made meanwhile must then fail the patch.
      resourceVersion: retaints ? node.resourceVersion : undefined,
      labels: { ...Object.fromEntries(earlier(LABELS_ANNOTATION).map((key) => [key, null])), ...role.labels },
      annotations: {
        [MACHINE_ANNOTATION]: machineId,
        [LABELS_ANNOTATION]: Object.keys(role.labels).join(' '),
        [TAINTS_ANNOTATION]: wanted.map(identityOf).join(' '),
      },
    },
    spec: retaints ? { taints: [...node.taints.filter((taint) => !present.includes(taint)), ...wanted] } : {},
  };
}
