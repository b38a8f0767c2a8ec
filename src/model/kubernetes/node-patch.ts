// Keeps a Node's labels and taints in step with its role, and leaves those of others alone.
import type { FieldChange } from '../plan/change.js';
import type { Role } from '../roles.js';
import { parseTaint, type Taint } from './taints.js';

export const MACHINE_ANNOTATION = 'overkube/machine';
export const CORDON_ANNOTATION = 'overkube/cordoned';
const LABELS_ANNOTATION = 'overkube/labels';
const TAINTS_ANNOTATION = 'overkube/taints';
const ROLL_TAINT = { key: 'overkube/drain-ahead', effect: 'PreferNoSchedule' };

export interface NodeMarks {
  resourceVersion: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  taints: Taint[];
}

function identityOf({ key, effect }: Taint): string {
  return `${key}:${effect}`;
}

function textOf({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ''}:${effect}`;
}

function listedIn(node: NodeMarks, annotation: string): string[] {
  return node.annotations[annotation]?.split(' ').filter(Boolean) ?? [];
}

/** The Node's taints that are or were its role's. */
function roleTaints(node: NodeMarks, role: Role): Taint[] {
  const ours = new Set([...listedIn(node, TAINTS_ANNOTATION), ...role.taints.map(parseTaint).map(identityOf)]);
  return node.taints.filter((taint) => ours.has(identityOf(taint)));
}

function taintChanges(node: NodeMarks, role: Role): FieldChange[] {
  const [from, to] = [roleTaints(node, role), role.taints.map(parseTaint)].map((all) =>
    all.map(textOf).sort().join(' '),
  );
  return from === to ? [] : [{ name: 'taints', from: from || undefined, to: to || undefined }];
}

/** How the Node differs from its role. */
export function markChanges(node: NodeMarks, role: Role): FieldChange[] {
  const labelText = (labels: Record<string, string>, key: string): string | undefined =>
    Object.hasOwn(labels, key) ? `${key}=${labels[key]}` : undefined;
  const labels = [...new Set([...listedIn(node, LABELS_ANNOTATION), ...Object.keys(role.labels)])]
    .map((key) => ({ name: 'labels', from: labelText(node.labels, key), to: labelText(role.labels, key) }))
    .filter(({ from, to }) => from !== to);
  return [...labels, ...taintChanges(node, role)];
}

/** A JSON merge patch. The annotations remember which labels and taints are the role's. */
export function nodePatch(
  node: NodeMarks,
  role: Role,
  machineId: string,
  annotations: Record<string, string> = {},
): object {
  const [wanted, present] = [role.taints.map(parseTaint), roleTaints(node, role)];
  const retaints = taintChanges(node, role).length > 0;
  return {
    metadata: {
      // Taints are replaced as one list, so a change that another made meanwhile must then fail the patch.
      resourceVersion: retaints ? node.resourceVersion : undefined,
      labels: { ...Object.fromEntries(listedIn(node, LABELS_ANNOTATION).map((key) => [key, null])), ...role.labels },
      annotations: {
        ...annotations,
        [MACHINE_ANNOTATION]: machineId,
        [LABELS_ANNOTATION]: Object.keys(role.labels).join(' '),
        [TAINTS_ANNOTATION]: wanted.map(identityOf).join(' '),
      },
    },
    spec: retaints ? { taints: [...node.taints.filter((taint) => !present.includes(taint)), ...wanted] } : {},
  };
}

/** Whether a roll has said that it will drain the node. */
export function isAvoided({ taints }: NodeMarks): boolean {
  return taints.some(({ key }) => key === ROLL_TAINT.key);
}

export function avoidPatch({ resourceVersion, taints }: NodeMarks, avoided: boolean): object {
  const others = taints.filter(({ key }) => key !== ROLL_TAINT.key);
  return { metadata: { resourceVersion }, spec: { taints: avoided ? [...others, ROLL_TAINT] : others } };
}
