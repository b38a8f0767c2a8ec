// The actions of add-ons and of the cluster's credential, and the code that runs each.
import type { Action, Handlers } from '../model/plan/action.js';
import { agentHandlers } from './agent/access.js';
import type { AgentAction } from './agent/diff.js';
import { applyBuiltIn, type BuiltInChange } from './built-in/apply.js';
import { builtInNamed } from './built-in/index.js';
import { builtInDigests, withServices } from './built-in/observe.js';
import { readLiveProvider } from './built-in/services.js';
import type { AddonWork, CredentialContext } from './context.js';
import { renewCredential, retireCredentials } from './credential/apply.js';
import { deleteCredentials } from './credential/keystone.js';
import { type AddonId, type Origin, readInventory } from './objects/inventory.js';
import type { Pruning } from './objects/prune.js';
import { addonsEntry, builtInEntry, type RecordedCredential, recordedBuiltIns, UNFINISHED } from './record.js';
import { applyUserAddon, removeAddon, tidyUserAddon } from './user/apply.js';
import type { Addon } from './user/sources.js';

export type CredentialDeletion = Action<
  'credential.delete',
  { ids: string[]; retired: RecordedCredential | undefined }
>;

export type AddonAction =
  | CredentialDeletion
  | AgentAction
  | Action<'credential.renew', { outdatedId: string | undefined }>
  | Action<'credential.retire', { ids: string[]; waits: boolean }>
  | Action<'addon.built-in', BuiltInChange>
  | Action<'addon.apply', { source: Addon; pruning: Pruning }>
  | Action<'addon.tidy', { source: Addon; pruning: Pruning }>
  | Action<'addon.remove', { addon: AddonId; pruning: Pruning }>
  /** The line of one object in the plan. Its add-on's action deletes it, since Helm may have to do that. */
  | Action<'addon.object', undefined>
  | Action<'addon.record', Origin>;

/** From the inventory, so that the record claims nothing that was not done. */
async function recordAddons(work: AddonWork, origin: Origin): Promise<void> {
  const { controllers, record } = work;
  const entries = (await controllers.kubernetes(readInventory)).filter((entry) => entry.origin === origin);
  if (origin === 'addon') {
    return work.annotateCluster({
      addons: addonsEntry(entries.map(({ name, digest = UNFINISHED }) => ({ name, digest }))),
    });
  }
  const wanted = builtInDigests(withServices(work, await controllers.kubernetes(readLiveProvider)));
  const digests = { ...recordedBuiltIns(record), ...wanted };
  const applied = entries.map(({ name, digest }) => [name, (digest && digests[name]) ?? UNFINISHED]);
  await work.annotateCluster({ builtin: builtInEntry(Object.fromEntries(applied)) });
}

function applying(work: AddonWork, name: string, apply: () => Promise<void>): Promise<void> {
  return work.run.task('addon-apply', `apply add-on ${name}`, undefined, apply);
}

export const credentialHandlers: Handlers<CredentialDeletion, CredentialContext> = {
  'credential.delete': (context, { data }) => deleteCredentials(context, data.ids, data.retired),
};

export const addonHandlers: Handlers<AddonAction, AddonWork> = {
  ...credentialHandlers,
  ...agentHandlers,
  'credential.renew': (work, { data }) =>
    work.run.task('credential-create', "get the cluster's cloud credential", undefined, () =>
      renewCredential(work, data.outdatedId),
    ),
  'credential.retire': (work, { data }) => retireCredentials(work, data.ids, data.waits),
  'addon.built-in': (work, { data }) => applying(work, data.name, () => applyBuiltIn(work, data)),
  'addon.apply': (work, { data }) =>
    applying(work, data.source.name, () => applyUserAddon(work, data.source, data.pruning)),
  'addon.tidy': (work, { data }) =>
    applying(work, data.source.name, () => tidyUserAddon(work, data.source, data.pruning)),
  'addon.remove': (work, { data: { addon, pruning } }) =>
    work.run.task('addon-remove', `remove add-on ${addon.name}`, undefined, async () => {
      if (addon.origin === 'built-in') await builtInNamed(addon.name)?.beforeRemoval?.(work);
      await removeAddon(work, addon, pruning);
    }),
  'addon.object': async () => {},
  'addon.record': (work, { data }) => recordAddons(work, data),
};
