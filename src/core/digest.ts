import { createHash } from 'node:crypto';

function sortKeys(_key: string, value: unknown): unknown {
  if (value === null || typeof value !== 'object' || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A short hash of a JSON value, whatever the order of its keys. Digests are stored, so this must never change. */
export function digest(value: unknown, length = 16): string {
  return createHash('sha256').update(JSON.stringify(value, sortKeys)).digest('hex').slice(0, length);
}
