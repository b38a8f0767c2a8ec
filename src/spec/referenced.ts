// The values that were read from a file or a variable. Whatever their keys are called, nothing shows them.
import type { Spec } from './schema.js';

/** A symbol goes along when a Spec is spread, and stays out of JSON and digests. */
const REFERENCED = Symbol('referenced values');

export function withReferenced(spec: Spec, values: string[]): Spec {
  return values.length > 0 ? Object.assign({ [REFERENCED]: values }, spec) : spec;
}

export function referencedIn(spec: Spec & { [REFERENCED]?: string[] }): string[] {
  return spec[REFERENCED] ?? [];
}

export function holdsReferenced(spec: Spec, text: string): boolean {
  // A list is shown as JSON.
  return referencedIn(spec).some((one) => text.includes(one) || text.includes(JSON.stringify(one)));
}
