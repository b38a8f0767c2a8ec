// What the cluster's record says of its add-ons, for a plan that cannot look into the cluster. Together these entries
// fill eight tags at most.
import { digest } from '../core/digest.js';
import type { ClusterRecord } from '../model/state.js';
import { BUILT_INS } from './built-in/index.js';
import type { Login } from './built-in/provider.js';

/** What two tags hold beside each key. */
const ADDONS_ROOM = 84;
const CREDENTIAL_ROOM = 90;
/** Stands in for a digest of what was not applied to its end. */
export const UNFINISHED = '-';

export type BuiltInDigests = Partial<Record<string, string>>;

export function recordedBuiltIns(record: ClusterRecord | undefined): BuiltInDigests {
  const digests = record?.annotations.builtin?.split(':') ?? [];
  return Object.fromEntries(BUILT_INS.flatMap(({ name }, at) => (digests[at] ? [[name, digests[at]]] : [])));
}

export function builtInEntry(digests: BuiltInDigests): string | undefined {
  return Object.keys(digests).length > 0 ? BUILT_INS.map(({ name }) => digests[name] ?? '').join(':') : undefined;
}

export interface RecordedCredential {
  id: string;
  owner: string;
  /** Whether it came from this entry of clouds.yaml or, given undefined, was made for the cluster. */
  isFrom(entry: string | undefined): boolean;
  isOwnedBy(userId: string): boolean;
}

function sourceOf(entry: string | undefined): string {
  return entry === undefined ? 'own' : digest(entry, 4);
}

/** Whose a credential is: the cloud provider's or the agent's. */
export type Holder = 'provider' | 'agent';

export function recordedCredential(
  record: ClusterRecord | undefined,
  holder: Holder = 'provider',
): RecordedCredential | undefined {
  const [source, id, ownerDigest, ...name] =
    record?.annotations[holder === 'agent' ? 'agent' : 'cred']?.split(':') ?? [];
  if (id === undefined) return undefined;
  return {
    id,
    owner: name.join(':'),
    isFrom: (entry) => sourceOf(entry) === source,
    isOwnedBy: (userId) => digest(userId, 6) === ownerDigest,
  };
}

/** A long user name is cut. In a tag, each byte of an unusual character takes three. */
export function credentialEntry({ entry, id, owner }: Pick<Login, 'entry' | 'id' | 'owner'>): string {
  const size = (text: string): number =>
    text.replace(/[^\w:-]/gu, (odd) => '==='.repeat(Buffer.byteLength(odd))).length;
  const characters = [...[sourceOf(entry), id, digest(owner.id, 6), owner.name].join(':')];
  while (size(characters.join('')) > CREDENTIAL_ROOM) characters.pop();
  return characters.join('');
}

interface Versioned {
  name: string;
  digest: string;
}

const TOTAL_LENGTH = 10;
const MARK_LENGTH = 4;
const CUT = '_';

function totalOf(addons: Versioned[]): string {
  return digest(Object.fromEntries(addons.map((addon) => [addon.name, addon.digest])), TOTAL_LENGTH);
}

function shortHash(text: string): string {
  return Buffer.from(digest(text), 'hex')
    .toString('base64url')
    .slice(0, MARK_LENGTH / 2);
}

/**
 * One digest of all the add-ons, which alone decides whether anything is to be done. To let a plan name them, each then
 * has a short hash of its name, one of its content, and as much of its name as there is room for.
 */
export function addonsEntry(addons: Versioned[]): string | undefined {
  if (addons.length === 0) return undefined;
  const longest = Math.max(...addons.map(({ name }) => name.length));
  for (let length = longest; length >= 0; length--) {
    const entries = addons.map(({ name, digest: content }) => {
      const label = name.length <= length || length === 0 ? name.slice(0, length) : name.slice(0, length) + CUT;
      return `${shortHash(name)}${shortHash(content)}${label}`;
    });
    const entry = [totalOf(addons), ...entries].join(':');
    if (entry.length <= ADDONS_ROOM) return entry;
  }
  return totalOf(addons);
}

export interface AddonComparison {
  /** Of those that differ. */
  states: Map<string, 'absent' | 'changed'>;
  /** As much of their names as the record has. */
  removed: string[];
}

export function compareAddons(recorded: string | undefined, addons: Versioned[]): AddonComparison {
  const [total, ...entries] = recorded?.split(':') ?? [];
  if (total === addonsEntry(addons)?.split(':')[0]) return { states: new Map(), removed: [] };
  const everything: AddonComparison = {
    states: new Map(addons.map(({ name }) => [name, 'changed'])),
    removed: addons.length === 0 ? ['all'] : [],
  };
  if (total !== undefined && total !== UNFINISHED && entries.length === 0) return everything;
  const labelOf = (entry: string): string => entry.slice(MARK_LENGTH);
  const isOf = (name: string, entry: string): boolean =>
    entry.startsWith(shortHash(name)) && name.startsWith(labelOf(entry).replace(CUT, ''));
  const states: AddonComparison['states'] = new Map();
  for (const { name, digest: content } of addons) {
    const own = entries.filter((entry) => isOf(name, entry));
    if (own.some((entry) => entry.startsWith(shortHash(name) + shortHash(content)))) continue;
    states.set(name, own.length > 0 ? 'changed' : 'absent');
  }
  const removed = entries
    .filter((entry) => !addons.some(({ name }) => isOf(name, entry)))
    .map((entry) => labelOf(entry).replace(CUT, '...') || '...');
  return states.size + removed.length > 0 ? { states, removed } : everything;
}
