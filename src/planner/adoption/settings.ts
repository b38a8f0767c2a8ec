// Comparing a program's settings with its defaults.
import { isDeepStrictEqual } from 'node:util';
import { isFields } from '../../core/json.js';

export type Settings = Record<string, unknown>;

/** Go writes a field that was never set as its zero. */
function isUnset(value: unknown): boolean {
  return Array.isArray(value) ? value.length === 0 : [undefined, null, '', 0, '0', '0s'].some((zero) => zero === value);
}

/** The part of `given` that `defaults` does not explain. */
export function beyond(given: unknown, defaults: unknown): unknown {
  if (!isFields(given)) return isUnset(given) || isDeepStrictEqual(given, defaults) ? undefined : given;
  const left = Object.entries(given)
    .map(([key, value]) => [key, beyond(value, isFields(defaults) ? defaults[key] : undefined)])
    .filter(([, value]) => value !== undefined);
  return left.length > 0 ? Object.fromEntries(left) : undefined;
}

export function leavesOf(value: unknown, path: string[] = []): [string, unknown][] {
  if (!isFields(value)) return value === undefined ? [] : [[path.join('.'), value]];
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
}
