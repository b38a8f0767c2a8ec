// The settings that the files give, in their proper types and the usual order, and which of them are secrets.
import { isFields } from '../../core/json.js';
import { findKey, isSecretKey } from '../../spec/cloud-config-keys.js';
import type { Spec } from '../../spec/schema.js';
import { isReferenceKey, type Path } from '../tree.js';

/** Gives what to show for a single value, or for the list of a repeated flag. */
export type Screen = (path: Path, value: unknown) => unknown;

/** Narrower than what a plan masks, since `import` leaves these values out of the file. */
const SURELY_SECRET = /(password|passphrase|token|(api|secret|private)[-_]?key|(^|client[-_]?|[-_])secret)$/i;
/** A login without a password may be a token. */
export const LOGIN_IN_URL = /^(\w+:\/\/)[^/]*@/;

export function isSecret(path: Path, value: unknown): boolean {
  if (typeof value === 'boolean' || value === '' || value === null) return false;
  if (path[1] === 'config' && path[0] === 'cloudProvider') return isSecretKey(String(path[2]), String(path[3]));
  if (path[0] === 'controlPlane') return SURELY_SECRET.test(String(path[3]));
  return (path[0] === 'addons' || path.at(-3) === 'registryLogins') && SURELY_SECRET.test(String(path.at(-1)));
}

/** cloud.conf holds everything as text, and a file for people reads better with `true` and `3`. */
function configValue([section, key]: Path, value: unknown): unknown {
  const type = findKey(String(section), String(key))?.type;
  if (type === 'boolean') return value === 'true';
  return (type === 'integer' || type === 'unsigned') && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function walk(value: unknown, given: unknown, path: Path, screen: Screen): unknown {
  if (!isFields(value) && isFields(given) && Object.keys(given).some(isReferenceKey)) return given;
  if (Array.isArray(value) && !(path[0] === 'controlPlane' && isSecret(path, value))) {
    return value.map((item, index) =>
      walk(item, Array.isArray(given) ? given[index] : given, [...path, index], screen),
    );
  }
  if (isFields(value)) {
    const keys = Object.keys(value).filter((key) => isFields(given) && Object.hasOwn(given, key));
    return Object.fromEntries(keys.map((key) => [key, walk(value[key], Object(given)[key], [...path, key], screen)]));
  }
  if (path[0] === 'cloudProvider')
    return screen(path, path[1] === 'config' ? configValue(path.slice(2), value) : value);
  // A local path stays as it was written, not absolute.
  return screen(path, typeof given === 'string' && typeof value === 'string' ? given : value);
}

/** `given` has the shape of the merged files, and `spec` is what the schema made of them. */
export function givenSettings(spec: Spec, given: unknown, screen: Screen): unknown {
  return walk(spec, given, [], screen);
}
