import { OverkubeError } from '../core/errors.js';
import { checkSpec } from '../model/check.js';
import type { Spec } from '../spec/schema.js';
import { plural } from './view/text.js';

/** Refuses settings that are each valid and do not fit together, such as two nodes of one name. */
export function checked<T extends Spec>(spec: T): T {
  const problems = checkSpec(spec);
  if (problems.length === 0) return spec;
  throw new OverkubeError('input', `The settings have ${plural(problems.length, 'problem')}.`, { problems });
}
