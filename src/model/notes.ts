// The notes that the lifecycle keeps with each machine. They are stored: docs/formats.md describes them.
import { digest } from '../core/digest.js';
import type { Machine, NoteEdits, Notes } from './state.js';

/** Changes `notes` in place. */
export function editNotes(notes: NoteEdits, edits: NoteEdits, prefix = ''): void {
  for (const [key, value] of Object.entries(edits)) {
    if (value === undefined) delete notes[prefix + key];
    else notes[prefix + key] = value;
  }
}

/**
 * `booted`: it still has the one-time host key, so nothing has been done to it. `contacted`: it may be half way into
 * the cluster. `leaving`: its removal has gone too far to turn back.
 */
export type Stage = 'booted' | 'contacted' | 'joined' | 'leaving';

export function stageOf({ notes }: Machine): Stage {
  const { stage } = notes;
  return stage === 'booted' || stage === 'joined' || stage === 'leaving' ? stage : 'contacted';
}

export function hasJoined(machine: Machine): boolean {
  return stageOf(machine) === 'joined' || stageOf(machine) === 'leaving';
}

/** Two keys only while sshd is being switched from one to the other. */
export function hostKeysOf({ notes }: Machine): string[] {
  return [notes.hostKey, notes.nextHostKey].filter((key) => key !== undefined);
}

const UPDATES_PER_NOTE = 19;

export function updateDigest(identifier: string): string {
  return digest(identifier, 12);
}

/** The digests of the update identifiers that a machine has behind it. */
export function updatesOf({ notes }: Machine): string[] {
  const updates: string[] = [];
  for (let page = 0; notes[`updates.${page}`]; page++) updates.push(...(notes[`updates.${page}`] ?? '').split(' '));
  return updates;
}

export function updateNotes(updates: string[]): Notes {
  const distinct = [...new Set(updates)];
  const notes: Notes = {};
  for (let page = 0; distinct.length > 0; page++)
    notes[`updates.${page}`] = distinct.splice(0, UPDATES_PER_NOTE).join(' ');
  return notes;
}

export function needsUpdate(machine: Machine, identifier: string): boolean {
  return identifier !== '' && !updatesOf(machine).includes(updateDigest(identifier));
}
