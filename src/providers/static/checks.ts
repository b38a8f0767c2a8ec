// Whether a host can become a node, found out before anything is written to it.

import type { Problem } from '../../core/errors.js';
import { CONTROLLER_MINIMUM } from '../../model/roles.js';
import {
  awaitFirstBoot,
  clockProblem,
  inspectSystem,
  type SystemFacts,
  systemProblems,
} from '../../node/system/system.js';
import type { Spec } from '../../spec/schema.js';
import { attempt, type HostAccess } from './access.js';
import type { Listed } from './matching.js';
import { type Entry, isInUse, markOf, type StoredRecord } from './record.js';
import { readMark, readTenancy } from './scripts.js';
import { BY_HAND } from './teardown.js';

const WORKER_MEMORY_MIB = 900;

interface HostFacts extends SystemFacts {
  mark: string;
  addresses: string[];
}

/** Each completes a sentence that starts with the host's name. */
function hostFaults(spec: Spec, host: Entry, facts: HostFacts): string[] {
  const checked = (name: string): boolean =>
    !spec.ignorePreflightErrors.some((ignored) => [name, 'all'].includes(ignored.toLowerCase()));
  const memory = host.controlPlane ? CONTROLLER_MINIMUM.memoryMiB : WORKER_MEMORY_MIB;
  return [
    ...systemProblems(facts),
    ...[clockProblem(facts) ?? []].flat(),
    host.controlPlane &&
      facts.cpus < CONTROLLER_MINIMUM.cpus &&
      checked('numcpu') &&
      `has ${facts.cpus} CPU, and a controller needs ${CONTROLLER_MINIMUM.cpus}`,
    facts.memoryMiB < memory && checked('mem') && `has ${facts.memoryMiB} MiB of memory, and needs ${memory}`,
    host.controlPlane &&
      facts.hasForeignEtcd &&
      'has data in /var/lib/etcd that overkube did not make. Move it away, or use another host',
    !facts.addresses.includes(host.internalAddress) &&
      `does not have the address ${host.internalAddress}. Set its internalAddress to one of ${facts.addresses.join(', ')}`,
  ].filter((fault) => fault !== false);
}

/** `unknown`: the record may be on a controller that does not answer, so marks cannot be judged. */
type Owner = StoredRecord | 'unknown' | undefined;

function tenancyFaults(spec: Spec, { mark, hasKubelet }: HostFacts, owner: Owner, admitted: boolean): string[] {
  if (owner === 'unknown') return [];
  if (mark === '' || (owner && mark === markOf(owner))) {
    // A host that was let in may be half way through a join, which the next run takes up.
    return hasKubelet && !(admitted && mark !== '')
      ? [`is or was a node of a cluster. \`overkube adopt\` takes that over. To use the host anew, ${BY_HAND}`]
      : [];
  }
  return mark.startsWith(`${spec.name?.toLowerCase()} `)
    ? [`belongs to a cluster of this name whose controllers are not in \`hosts\`. List one of them, or ${BY_HAND}`]
    : [`belongs to the cluster ${mark}. Remove it there first, or ${BY_HAND}`];
}

async function newHostFaults(
  spec: Spec,
  access: HostAccess,
  { host, known }: Listed,
  owner: Owner,
  adopts: boolean,
): Promise<string[]> {
  await access.awaitKey(host);
  await awaitFirstBoot(access.host(host));
  const system = await inspectSystem(access.host(host));
  const [mark = '', addresses = ''] = (await access.host(host).read('read the mark', readTenancy)).split('\n');
  const expected = adopts && { hasKubelet: false, hasForeignEtcd: false };
  const facts = { ...system, ...expected, mark, addresses: addresses.trim().split(' ') };
  return [...hostFaults(spec, host, facts), ...tenancyFaults(spec, facts, owner, known !== undefined)];
}

/** A node with a new key is either the same system with other keys, or a new system at the old address. */
async function rekeyedFaults(access: HostAccess, host: Entry, owner: Owner): Promise<string[]> {
  const mark = (await access.host(host).read('read the mark', readMark)).trim();
  if (typeof owner === 'object' && mark === markOf(owner)) return [];
  return ['has been installed anew. Take it out of `hosts`, apply, and list it again'];
}

/** Looks at every host that is not yet a node of ours, and reports all that is wrong at once. */
export async function hostProblems(
  spec: Spec,
  access: HostAccess,
  listed: Listed[],
  owner: Owner,
  adopts = false,
): Promise<Problem[]> {
  const found = await Promise.all(
    listed.map(async ({ host, known, path }) => {
      const { value = [], error } = await attempt(async () => {
        if (!isInUse(known)) return newHostFaults(spec, access, { host, known, path }, owner, adopts);
        return host.hostKey === known.hostKey ? [] : rekeyedFaults(access, host, owner);
      });
      const messages = error ? [explained(error.message)] : value.map((fault) => `${host.hostname} ${fault}.`);
      return messages.map((message) => ({ message, path }));
    }),
  );
  return found.flat();
}

export function explained(message: string): string {
  return /\bsudo\b/.test(message) ? `${message}\n  The user in ssh.user needs sudo without a password.` : message;
}
