// From what was observed to actions. It is pure.
import type { Warning } from '../core/events.js';
import type { Diff } from '../model/plan/action.js';
import type { Change, Loss } from '../model/plan/change.js';
import type { AddonAction, CredentialDeletion } from './actions.js';
import { AGENT_STOPPED, type AgentStop, agentStop, diffAgent } from './agent/diff.js';
import { cloudConfig } from './built-in/cloud-secret.js';
import { BUILT_INS, builtInNamed, needsLogin } from './built-in/index.js';
import {
  credentialChange,
  credentialLoss,
  deletable,
  type ObservedCredentials,
  planCredential,
} from './credential/diff.js';
import { abridged } from './objects/fields.js';
import type { Origin } from './objects/inventory.js';
import { keptMessage, type Leaving } from './objects/leaving.js';
import type { Pruning } from './objects/prune.js';
import { isAmong, type ObjectRef, titleOf, without } from './objects/refs.js';
import type { ObservedAddon, ObservedAddons, RemovedAddon } from './observed.js';

const ORDER: Record<Origin, { after: string[]; milestones: string[] }> = {
  'built-in': { after: ['api', AGENT_STOPPED], milestones: ['built-in-addons', 'addons'] },
  addon: { after: ['api', 'built-in-addons', 'nodes-joined'], milestones: ['addons'] },
};
const DELETED = 'credentials-deleted';
const RENEWAL = 'credential.renew';
const REASONS: Partial<Record<ObservedAddon['state'], string>> = {
  unfinished: 'an earlier run did not get to its end',
  drifted: 'it was changed in the cluster',
  unsalted: 'only its digest is stored anew, with a salt',
};

function ordered(
  origin: Origin,
  earlier: (AddonAction | string | undefined)[],
): Pick<AddonAction, 'after' | 'milestones'> {
  const ids = earlier.flatMap((one) => (typeof one === 'object' ? one.id : (one ?? [])));
  return { after: [...ORDER[origin].after, ...ids], milestones: ORDER[origin].milestones };
}

function lossOf(object: Leaving): Loss {
  return { kind: 'object', name: titleOf(object), id: object.uid };
}

function lossesOf(objects: Leaving[]): Loss[] | undefined {
  return objects.length > 0 ? objects.map(lossOf) : undefined;
}

/** An object that two add-ons list is the first one's to delete. */
function leavingFrom(observed: ObservedAddons, addon: { unwanted: ObjectRef[] }): Leaving[] {
  const all = [...observed.removed.toReversed(), ...observed.desired];
  return observed.leaving.filter((object) => all.find(({ unwanted }) => isAmong(object, unwanted)) === addon);
}

function pruningOf(observed: ObservedAddons, addon: ObservedAddon | RemovedAddon): Pruning {
  const deleting = leavingFrom(observed, addon).filter(({ stays }) => !stays);
  const releases = observed.removed.flatMap(({ name, release }) => (release ? [{ name, namespace: release }] : []));
  const going = { objects: observed.leaving.filter(({ stays }) => !stays), releases };
  return { addon: addon.name, deleting, released: without(addon.unwanted, deleting), going };
}

function changeOf({ name, state, fields, unwanted, replaced = [] }: ObservedAddon): Change | undefined {
  const drifted = (state === 'current' || state === 'unsalted') && fields.length + replaced.length > 0;
  if (state === 'current' && !drifted && unwanted.length === 0) return undefined;
  const reason = state === 'current' && !drifted ? 'objects have left it' : REASONS[drifted ? 'drifted' : state];
  const action = state === 'absent' ? 'create' : 'update';
  return {
    action,
    kind: 'addon',
    name,
    ...(reason && { reason }),
    ...(fields.length > 0 && { fields: abridged(fields) }),
  };
}

/** One after another and the newest first, since it may need an older one in order to go. */
function removals(observed: ObservedAddons, origin: Origin): AddonAction[] {
  const place = (addon: RemovedAddon): number =>
    origin === 'addon' ? 0 : BUILT_INS.findIndex(({ name }) => name === addon.name);
  const removed = observed.removed.filter((addon) => addon.origin === origin).sort((a, b) => place(a) - place(b));
  const actions: AddonAction[] = [];
  for (const addon of removed.reverse()) {
    const [{ name }, pruning] = [addon, pruningOf(observed, addon)];
    const reason = origin === 'built-in' ? builtInNamed(name)?.departure : undefined;
    actions.push({
      id: `addon.remove:${origin}/${name}`,
      kind: 'addon.remove',
      change: { action: 'delete', kind: 'addon', name, ...(reason && { reason }) },
      loses: lossesOf(pruning.deleting),
      data: { addon: { origin, name }, pruning },
      ...ordered(origin, [actions.at(-1)]),
    });
  }
  return actions;
}

function builtInActions(observed: ObservedAddons): AddonAction[] {
  const { renewal, deletion, loses, records } = planCredential(observed.credential);
  const actions = removals(observed, 'built-in');
  const removal = actions.at(-1);
  const idOf = (name: string): string => `addon.apply:built-in/${name}`;
  if (renewal)
    actions.push({
      id: RENEWAL,
      kind: RENEWAL,
      change: renewal,
      data: { outdatedId: observed.credential.outdatedId },
      ...ordered('built-in', [removal]),
    });
  for (const addon of observed.desired.filter(({ origin }) => origin === 'built-in')) {
    const [{ name, replaced = [] }, change, pruning] = [addon, changeOf(addon), pruningOf(observed, addon)];
    if (!change && !(renewal && needsLogin(name))) continue;
    const reason = observed.running && addon.state === 'absent' ? builtInNamed(name)?.arrival : undefined;
    const login = needsLogin(name) ? [RENEWAL, name === cloudConfig.name ? undefined : idOf(cloudConfig.name)] : [];
    const earlier = builtInNamed(name)?.after;
    actions.push({
      id: idOf(name),
      kind: 'addon.built-in',
      change: change && reason ? { ...change, reason } : change,
      loses: lossesOf([...replaced, ...pruning.deleting]),
      data: { name, replaced, pruning },
      ...ordered('built-in', [removal, ...login, earlier && idOf(earlier)]),
    });
  }
  if (!records) return actions;
  const { deployed, own, recorded } = observed.credential;
  // Pods whose credential is dead have nothing to lose, and after a restore there may be no node to run them.
  const isAlive = typeof deployed === 'object' ? deployed.works : own?.includes(recorded?.id ?? '') === true;
  const data = { ids: loses.map(({ name }) => name), waits: deployed !== 'unknown' && isAlive };
  const retire = { id: 'credential.retire', change: deletion, loses: loses.length > 0 ? loses : undefined, data };
  return [...actions, { ...retire, kind: 'credential.retire', ...ordered('built-in', actions) }];
}

/** Removals come first, since Helm will not take over another add-on's objects. The rest go in the file's order. */
function userActions(observed: ObservedAddons): AddonAction[] {
  const actions = removals(observed, 'addon');
  for (const addon of observed.desired) {
    const [{ source, state, fields }, change, pruning] = [addon, changeOf(addon), pruningOf(observed, addon)];
    if (!source || !change) continue;
    const isInPlace = (state === 'current' || state === 'unsalted') && fields.length === 0;
    actions.push({
      id: `addon.apply:addon/${source.name}`,
      kind: isInPlace ? 'addon.tidy' : 'addon.apply',
      change,
      loses: lossesOf(pruning.deleting),
      data: { source, pruning },
      ...ordered('addon', [actions.at(-1)]),
    });
  }
  return actions;
}

/** Adds a line for each object that goes, and the writing of the record. */
function completed(observed: ObservedAddons, origin: Origin, actions: AddonAction[]): AddonAction[] {
  if (actions.length === 0 && !observed.staleRecords.includes(origin)) return [];
  const lines = actions.flatMap((action) =>
    (action.loses ?? []).flatMap(({ kind, name }): AddonAction[] => {
      if (kind !== 'object') return [];
      const remade = action.kind === 'addon.built-in' && action.data.replaced?.some((one) => titleOf(one) === name);
      const reason = remade
        ? 'it cannot be changed, so it is made anew'
        : `of the add-on ${[action.change].flat()[0]?.name}`;
      const change: Change = { action: 'delete', kind, name, reason };
      return [
        { id: `${action.id}:${name}`, kind: 'addon.object', change, data: undefined, ...ordered(origin, [action]) },
      ];
    }),
  );
  const name = origin === 'addon' ? 'addons' : 'built-in add-ons';
  const change: Change | undefined =
    actions.length > 0
      ? undefined
      : { action: 'update', kind: 'addon', name, reason: "only their digests in the cluster's record" };
  return [
    ...actions,
    ...lines,
    { id: `addon.record:${origin}`, kind: 'addon.record', change, data: origin, ...ordered(origin, actions) },
  ];
}

export function diffAddons(observed: ObservedAddons): Diff<AddonAction> {
  const kept = [...observed.removed, ...observed.desired].flatMap((addon) =>
    leavingFrom(observed, addon)
      .filter(({ stays }) => stays)
      .map((object): Warning => ({ code: 'object-kept', message: keptMessage(addon.name, object) })),
  );
  return {
    actions: [
      ...diffAgent(observed.agent),
      ...completed(observed, 'built-in', builtInActions(observed)),
      ...completed(observed, 'addon', userActions(observed)),
    ],
    warnings: [...observed.warnings, ...observed.desired.flatMap(({ warnings }) => warnings), ...kept],
    problems: observed.problems,
  };
}

/** Where the record names a colleague's credential, an action without a line says who can delete it. */
function providerDeletions(observed: ObservedCredentials): CredentialDeletion[] {
  const { recorded } = observed;
  const ids = deletable(observed);
  const common = { kind: 'credential.delete' as const, after: [AGENT_STOPPED], milestones: [DELETED] };
  const actions = ids.map(
    (id): CredentialDeletion => ({
      ...common,
      id: `credential.delete:${id}`,
      change: credentialChange('delete', id),
      loses: [credentialLoss(id)],
      data: { ids: [id], retired: id === recorded?.id ? recorded : undefined },
    }),
  );
  if (!recorded?.isFrom(undefined) || ids.includes(recorded.id)) return actions;
  return [...actions, { ...common, id: `credential.delete:${recorded.id}`, data: { ids: [], retired: recorded } }];
}

/** For `destroy`. */
export function credentialDeletions(
  provider: ObservedCredentials,
  agent: ObservedCredentials,
): (CredentialDeletion | AgentStop)[] {
  return [...agentStop(agent, deletable(agent), [AGENT_STOPPED, DELETED]), ...providerDeletions(provider)];
}
