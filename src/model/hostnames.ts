import { digest } from '../core/digest.js';
import type { Spec } from '../spec/schema.js';
import type { Role } from './roles.js';

const MAX_LENGTH = 63;
const NODE_NAME = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;

type Naming = Pick<Spec, 'hostnameMap'> & { name: string };

/** What the format `''` stands for. The index is a plain suffix, so that Heat can give the same names. */
export function generatedFormat(stack: string, role: string): string {
  const prefix = `${stack}-${role}`.toLowerCase().replaceAll('_', '-').slice(0, 46);
  return `${prefix}-${digest([stack, role], 8)}-%index%`;
}

/** As in TripleO: fill in the format, look the whole result up in the map, then lower the case. */
export function hostnameOf({ name, hostnameMap }: Naming, role: Role, index: number): string {
  const format = role.hostnameFormat || generatedFormat(name, role.name);
  const formatted = format.replaceAll('%index%', String(index)).replaceAll('%stackname%', name);
  return ((Object.hasOwn(hostnameMap, formatted) && hostnameMap[formatted]) || formatted).toLowerCase();
}

/** Why a name cannot be a node's, if it cannot. */
export function hostnameFault(hostname: string): string | undefined {
  if (hostname.length > MAX_LENGTH) return `has ${hostname.length} characters, and the limit is ${MAX_LENGTH}`;
  if (NODE_NAME.test(hostname)) return undefined;
  return 'is no valid node name: use letters, digits, and hyphens or dots between them';
}
