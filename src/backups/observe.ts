// Whether the controllers send their backups as the file says and, if not, whether they could.
import { hasStatus } from '../clients/openstack/cloud.js';
import { isAgeRecipient } from '../core/age-keys.js';
import { hasCode, OverkubeError } from '../core/errors.js';
import type { ClusterRecord, Machine } from '../model/state.js';
import type { Controllers } from '../node/access/controllers.js';
import type { Fleet } from '../node/access/fleet.js';
import { readAuthorizedKeys } from '../node/system/configure.js';
import { requireKeys } from '../spec/schema.js';
import { holdsKeyFile, recipientsAmong } from './keys.js';
import {
  listedKeys,
  NO_RECIPIENT,
  NO_TEMPORARY_URLS,
  requireLastingKey,
  type SwiftReach,
  senders,
  setupAnnotation,
} from './setup.js';
import { type BackupContext, isStoreFailure, openStore, type Place, placeOf, storedBackups } from './store.js';

interface Observing extends BackupContext {
  fleet: Fleet;
  controllers: Controllers;
  machines: Machine[];
  record: ClusterRecord | undefined;
}

export type ObservedBackups =
  /** The file asks for none. */
  | { state: 'off' }
  /** For the agent, which has no way into the store: a new controller gets what another has. */
  | { state: 'as-others' }
  /** `isPassing`: the store did not answer, which says nothing of whether it works. */
  | { state: 'impossible'; place: Place | undefined; reason: string; isPassing: boolean }
  | { state: 'current'; place: Place }
  | {
      state: 'due';
      place: Place;
      /** Those that age cannot encrypt to. */
      skippedKeys: string[];
      /** Whether all recipients are the operator's own keys, and only an agent has them. */
      isAgentOnly: boolean;
      s3KeyId: string | undefined;
    };

/** The keys that may log in now, as the controllers have them. One with options is not an operator's. */
export async function authorizedKeys({
  spec,
  controllers,
}: Pick<Observing, 'spec' | 'controllers'>): Promise<string[]> {
  const keys = await controllers.first((host) => readAuthorizedKeys(host, requireKeys(spec, 'name', 'kubernetes')));
  return keys.split(/\r?\n/).filter((line) => /^(ssh|ecdsa|sk)-/.test(line));
}

/** Undefined where they cannot be told yet. */
async function candidateKeys(context: Observing): Promise<string[] | undefined> {
  const { spec, fleet, machines } = context;
  try {
    if (senders(machines).length > 0) return listedKeys(spec) ?? (await authorizedKeys(context));
    return listedKeys(spec) ?? (spec.hosts ? undefined : (await fleet.identity()).publicKeys.slice(0, 1));
  } catch (error) {
    if (!hasCode(error, 'host', 'timeout', 'input', 'host-key', 'refused')) throw error;
    return undefined;
  }
}

async function isAgentOnly(context: Observing, recipients: string[]): Promise<boolean> {
  const identity = await context.fleet.identity().catch(() => undefined);
  return recipients.every((key) => identity?.publicKeys.includes(key)) && !(await holdsKeyFile(context, recipients));
}

function isCurrent({ spec, record, machines }: Observing, place: Place, swift?: SwiftReach): boolean {
  const held = senders(machines).map(({ annotations }) => annotations.backups);
  if (!record || held.length === 0) return false;
  const wanted = setupAnnotation(spec, record.id, place, swift);
  return held.every((annotation) => annotation === wanted);
}

async function look(context: Observing, place: Place): Promise<ObservedBackups> {
  const { spec } = context;
  if (place.kind === 's3' && isCurrent(context, place)) return { state: 'current', place };
  const store = await openStore(context, place);
  if (store.kind === 'swift') {
    const keys = await store.client.keys();
    if (isCurrent(context, place, { url: store.client.url, keys })) return { state: 'current', place };
    const signs = keys.container ? await store.client.signer(keys) : !(await store.client.lacksTemporaryUrls());
    if (!signs) throw new OverkubeError('refused', NO_TEMPORARY_URLS);
  } else {
    requireLastingKey(spec, store);
    await storedBackups(store);
  }
  const keys = await candidateKeys(context);
  const recipients = recipientsAmong(keys ?? []);
  if (keys && recipients.length === 0) throw new OverkubeError('refused', NO_RECIPIENT);
  return {
    state: 'due',
    place,
    skippedKeys: (keys ?? []).filter((key) => !isAgeRecipient(key)),
    isAgentOnly: keys !== undefined && !spec.snapshots.recipients && (await isAgentOnly(context, recipients)),
    s3KeyId: store.kind === 's3' ? store.client.access.accessKeyId : undefined,
  };
}

export async function observeBackups(context: Observing): Promise<ObservedBackups> {
  const { store, keep } = context.spec.snapshots;
  if (store === 'none' || keep === 0) return { state: 'off' };
  const place = placeOf(context.spec);
  if (!place) return { state: 'impossible', place, reason: 'The file names no object store.', isPassing: false };
  try {
    return await look(context, place);
  } catch (error) {
    if (!isStoreFailure(error)) throw error;
    const isPassing = hasCode(error, 'cloud') && !hasStatus(error, 403);
    return { state: 'impossible', place, reason: error.message.replace(/\.?$/, '.'), isPassing };
  }
}
