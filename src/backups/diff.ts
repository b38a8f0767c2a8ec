// The backups' part of a plan. It stops a plan only for a store that the file has just come to name.
import { fingerprint, keyData } from '../clients/ssh/keys.js';
import type { Warning } from '../core/events.js';
import type { Action, Diff } from '../model/plan/action.js';
import type { Change } from '../model/plan/change.js';
import { FOUNDATION, NODES_DONE, RECORD_SAVED } from '../model/plan/milestones.js';
import type { Machine } from '../model/state.js';
import type { SpecWith } from '../spec/schema.js';
import type { ObservedBackups } from './observe.js';
import { senders, storeUrlOf } from './setup.js';
import type { Place } from './store.js';

/** With `strict`, a store that does not work fails the run, where otherwise it is a warning. */
export type BackupAction =
  | Action<'backups.connect', { place: Place; strict: boolean; onlyNew: boolean }>
  | Action<'backups.copy', undefined>
  | Action<'backups.disconnect', undefined>;

interface Circumstances {
  spec: SpecWith<'name'>;
  machines: Machine[];
  /** Whether the plan adds, removes or starts a controller. */
  touchesControllers: boolean;
  /** A run for some nodes only sets up its new controllers like the others. */
  isPart: boolean;
  isRestore: boolean;
}

const NOTHING: Diff<BackupAction> = { actions: [], problems: [], warnings: [] };
const AFTER = [RECORD_SAVED, FOUNDATION, NODES_DONE];

function keyWarnings({ skippedKeys, isAgentOnly }: Extract<ObservedBackups, { state: 'due' }>): Warning[] {
  const agentOnly =
    'Backups are encrypted to a key that was found only in your SSH agent, which cannot decrypt. `restore` will need its private file. If you have none, name another key in snapshots.recipients.';
  return [
    ...skippedKeys.map((key) => ({
      code: 'backup-key-skipped',
      message: `The key ${fingerprint(keyData(key))} (${key.split(' ')[0]}) cannot open backups: age takes only Ed25519, and RSA from 2048 bits.`,
    })),
    ...(isAgentOnly ? [{ code: 'backup-key-in-agent', message: agentOnly }] : []),
  ];
}

export function diffBackups(observed: ObservedBackups, circumstances: Circumstances): Diff<BackupAction> {
  const { spec, machines, touchesControllers, isPart, isRestore } = circumstances;
  if (observed.state === 'as-others')
    return {
      ...NOTHING,
      actions: [{ id: `backups.copy:${spec.name}`, kind: 'backups.copy', data: undefined, after: AFTER }],
    };
  if (isPart && observed.state !== 'current') return NOTHING;
  const inUse = machines.flatMap((machine) => storeUrlOf(machine) ?? []);
  const line = { kind: 'backups', name: spec.name };
  if (observed.state === 'off') {
    if (!senders(machines).some(storeUrlOf)) return NOTHING;
    const change: Change = {
      ...line,
      action: 'update',
      fields: [{ name: 'store', from: inUse[0], to: 'none' }],
      reason: 'those that were sent stay',
    };
    return {
      ...NOTHING,
      actions: [
        { id: `backups.disconnect:${spec.name}`, kind: 'backups.disconnect', data: undefined, after: AFTER, change },
      ],
    };
  }

  const isMoved = !inUse.some((url) => url === observed.place?.url);
  const strict = spec.snapshots.store !== undefined && isMoved && !isRestore;
  if (observed.state === 'impossible') {
    const { reason, isPassing } = observed;
    if (strict)
      return {
        ...NOTHING,
        problems: [{ message: `Backups cannot be sent to this store. ${reason}`, path: ['snapshots', 'store'] }],
      };
    if (inUse.length > 0 || isPassing)
      return {
        ...NOTHING,
        warnings: [{ code: 'backup-store-unseen', message: `The backups' settings are left as they are. ${reason}` }],
      };
    const message = `Backups stay on the controllers. If those are all lost, so is every object and Secret of the cluster. ${reason} Set snapshots.store, or keep what \`overkube backup\` writes elsewhere.`;
    return { ...NOTHING, warnings: [{ code: 'backups-stay-on-controllers', message }] };
  }

  const { place } = observed;
  const action = {
    id: `backups.connect:${spec.name}`,
    kind: 'backups.connect',
    data: { place, strict, onlyNew: isPart },
    after: AFTER,
  } as const;
  if (observed.state === 'current') return { ...NOTHING, actions: touchesControllers ? [action] : [] };
  if (senders(machines).length === 0 && !touchesControllers) return NOTHING;
  const key = observed.s3KeyId ? `; the controllers get the S3 key ${observed.s3KeyId}` : '';
  const change: Change = {
    ...line,
    action: inUse.length > 0 ? 'update' : 'create',
    reason: `encrypted, to ${place.url}${key}`,
    ...(isMoved && inUse.length > 0 && { fields: [{ name: 'store', from: inUse[0], to: place.url }] }),
  };
  return { ...NOTHING, actions: [{ ...action, change }], warnings: keyWarnings(observed) };
}
