// The annotations that the lifecycle keeps with each machine. They are stored: docs/formats.md describes them.
import { digest } from '../core/digest.js';
import type { AnnotationEdits, Annotations, Machine } from './state.js';

/** Changes `annotations` in place. */
export function editAnnotations(annotations: AnnotationEdits, edits: AnnotationEdits, prefix = ''): void {
  for (const [key, value] of Object.entries(edits)) {
    if (value === undefined) delete annotations[prefix + key];
    else annotations[prefix + key] = value;
  }
}

/**
 * `booted`: it still has the one-time host key, so nothing has been done to it. `contacted`: it may be half way into
 * the cluster. `leaving`: its removal has gone too far to turn back.
 */
export type Stage = 'booted' | 'contacted' | 'joined' | 'leaving';

export function stageOf({ annotations }: Machine): Stage {
  const { stage } = annotations;
  return stage === 'booted' || stage === 'joined' || stage === 'leaving' ? stage : 'contacted';
}

export function hasJoined(machine: Machine): boolean {
  return stageOf(machine) === 'joined' || stageOf(machine) === 'leaving';
}

/** Whether it was made to stand in during a roll. One that the file has come to ask for is a node like any other. */
export function isStandIn({ annotations }: Machine): boolean {
  return annotations.standIn !== undefined;
}

/** Whether it was adopted, and still runs the kubelet and containerd that it came with. */
export function isForeign({ annotations }: Machine): boolean {
  return annotations.foreign !== undefined;
}

/** Two keys only while sshd is being switched from one to the other. */
export function hostKeysOf({ annotations }: Machine): string[] {
  return [annotations.hostKey, annotations.nextHostKey].filter((key) => key !== undefined);
}

const UPDATES_PER_ANNOTATION = 19;

export function updateDigest(identifier: string): string {
  return digest(identifier, 12);
}

/** The digests of the update identifiers that a machine has behind it. */
export function updatesOf({ annotations }: Machine): string[] {
  const updates: string[] = [];
  for (let page = 0; annotations[`updates.${page}`]; page++)
    updates.push(...(annotations[`updates.${page}`] ?? '').split(' '));
  return updates;
}

export function updateAnnotations(updates: string[]): Annotations {
  const distinct = [...new Set(updates)];
  const annotations: Annotations = {};
  for (let page = 0; distinct.length > 0; page++)
    annotations[`updates.${page}`] = distinct.splice(0, UPDATES_PER_ANNOTATION).join(' ');
  return annotations;
}

export function needsUpdate(machine: Machine, identifier: string): boolean {
  return identifier !== '' && !updatesOf(machine).includes(updateDigest(identifier));
}
