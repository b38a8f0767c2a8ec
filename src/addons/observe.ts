// All the reading that a plan needs for add-ons: local files, Keystone and the cluster. It writes nothing.
import type { Kubernetes } from '../clients/kubernetes/client.js';
import { digest, secretDigest } from '../core/digest.js';
import type { Warning } from '../core/events.js';
import { settle } from '../core/graph.js';
import { providerEnabled } from '../model/provider.js';
import { diffAgent } from './agent/diff.js';
import { observeAgent } from './agent/observe.js';
import { flannel } from './built-in/flannel.js';
import { hasOtherMetrics, metricsServer } from './built-in/metrics-server.js';
import { builtInDigests, builtInsOf, observeBuiltIns, withServices } from './built-in/observe.js';
import { hiddenServices, type LiveProvider, readLiveProvider, unknownZone } from './built-in/services.js';
import type { AddonContext } from './context.js';
import { loginProblems, observeCredential, ownLogin } from './credential/observe.js';
import { type InventoryEntry, isSameAddon, type Origin, readInventory } from './objects/inventory.js';
import { judge } from './objects/leaving.js';
import { type Cluster, clusterOf, forEach, NAMESPACE, union, without } from './objects/refs.js';
import type { ObservedAddon, ObservedAddons, RemovedAddon } from './observed.js';
import { addonsEntry, builtInEntry, compareAddons, recordedBuiltIns } from './record.js';
import { observeUserAddon, releaseOf } from './user/observe.js';
import { readReleases, readRevisions } from './user/releases.js';
import { type Addon, loadAddons } from './user/sources.js';

type Findings = Pick<ObservedAddons, 'desired' | 'removed' | 'leaving' | 'warnings'>;

function salted({ record }: AddonContext, addons: Addon[]): { name: string; digest: string }[] {
  return addons.map(({ name, content }) => ({ name, digest: record ? secretDigest(content, record.id) : '' }));
}

function fromRecord(context: AddonContext, addons: Addon[]): Findings {
  const { record, force } = context;
  const [recorded, wanted] = [recordedBuiltIns(record), builtInDigests(context)];
  const unsalted = addons.map(({ name, content }) => ({ name, digest: digest(content) }));
  const isUnsalted = addonsEntry(unsalted) === record?.annotations.addons;
  const { states, removed } = compareAddons(
    record?.annotations.addons,
    isUnsalted ? unsalted : salted(context, addons),
  );
  const known = (
    origin: Origin,
    name: string,
    state: ObservedAddon['state'] = 'current',
    source?: Addon,
  ): ObservedAddon => ({
    ...{ origin, name, source, unwanted: [], fields: [], warnings: [] },
    state: force && state === 'current' ? 'changed' : state,
  });
  const gone = [...Object.keys(recorded).filter((name) => !wanted[name]), ...removed];
  const message = `These add-ons left the file, and stay until a plan can look into the cluster: ${gone.join(', ')}.`;
  return {
    desired: [
      ...Object.entries(wanted).map(([name, digest]) =>
        known('built-in', name, recorded[name] === digest ? 'current' : recorded[name] ? 'changed' : 'absent'),
      ),
      ...addons.map((source) => known('addon', source.name, states.get(source.name), source)),
    ],
    removed: [],
    leaving: [],
    warnings: gone.length > 0 ? [{ code: 'addon-deferred', message }] : [],
  };
}

async function observeRemoved({ api }: Cluster, entry: InventoryEntry): Promise<RemovedAddon> {
  const releases = entry.release ? await readReleases(api, await readRevisions(api, entry.name, entry.release)) : [];
  return { ...entry, unwanted: releases.reduce((all, { objects }) => union(all, objects), entry.objects) };
}

async function fromCluster(
  context: AddonContext,
  addons: Addon[],
  cluster: Cluster,
  inventory: InventoryEntry[],
  live: LiveProvider,
): Promise<Findings> {
  const entryOf = (source: Addon): InventoryEntry | undefined =>
    inventory.find(
      ({ origin, name, release }) => origin === 'addon' && name === source.name && release === releaseOf(source),
    );
  const [builtIn, user] = await settle([
    observeBuiltIns(context, cluster, inventory, ownLogin(context, live)),
    forEach(addons, (source) => observeUserAddon(context, cluster, source, entryOf(source))),
  ]);
  const desired = [...builtIn, ...user];
  const stays = (entry: InventoryEntry): boolean =>
    desired.some((addon) => isSameAddon(addon, entry) && (!addon.source || entryOf(addon.source) === entry));
  const gone = inventory.filter((entry) => !stays(entry));

  // An object may have moved to a manifest that could not be read.
  if (user.some(({ source, objects, state }) => source?.manifest && !objects && state !== 'current')) {
    const waits = gone.length > 0 || desired.some(({ unwanted }) => unwanted.length > 0);
    const message = 'What left the add-ons stays until the next plan, since a manifest could not be read.';
    const warnings = waits ? [{ code: 'addon-deferred', message }] : [];
    return { desired: desired.map((addon) => ({ ...addon, unwanted: [] })), removed: [], leaving: [], warnings };
  }
  const removed = await forEach(gone, (entry) => observeRemoved(cluster, entry));
  const unwanted = [...removed, ...desired].reduce(
    (all: RemovedAddon['unwanted'], addon) => union(all, addon.unwanted),
    [],
  );
  const homes = addons.map(({ namespace }) => ({ type: NAMESPACE, name: namespace }));
  // The user's own metrics-server has objects of the same names, and could not work with what is in ours.
  const makingWay = removed.find((addon) => isSameAddon(addon, { origin: 'built-in', name: metricsServer.name }));
  const wanted = without([...desired.flatMap(({ objects = [] }) => objects), ...homes], makingWay?.unwanted ?? []);
  const releases = removed.flatMap(({ name, release }) => (release ? [{ name, namespace: release }] : []));
  const applied = [
    ...removed.filter(({ release }) => !release),
    ...desired.filter(({ source }) => !source || !releaseOf(source)),
  ].flatMap((addon) => addon.unwanted);
  const leaving = await judge(cluster, unwanted, { objects: [], releases }, { wanted, applied });
  return { desired, removed, leaving, warnings: [] };
}

function networkWarnings({ spec }: AddonContext, { removed }: Findings): Warning[] {
  if (spec.cni !== 'none') return [];
  if (removed.some((addon) => isSameAddon(addon, { origin: 'built-in', name: flannel.name }))) {
    const message = 'Flannel is removed. Its files and its running pods stay on each node until that node is replaced.';
    return [{ code: 'flannel-removed', message }];
  }
  const message = 'With `cni: none` and no addons, no node is Ready until you add a pod network.';
  return spec.addons.length > 0 ? [] : [{ code: 'no-pod-network', message }];
}

function staleRecords(context: AddonContext, addons: Addon[]): Origin[] {
  const [builtin, user] = [builtInEntry(recordedBuiltIns(context.record)), context.record?.annotations.addons];
  const totalOf = (entry: string | undefined): string | undefined => entry?.split(':')[0];
  return [
    ...(builtin === builtInEntry(builtInDigests(context)) ? [] : ['built-in' as const]),
    ...(totalOf(user) === totalOf(addonsEntry(salted(context, addons))) ? [] : ['addon' as const]),
  ];
}

/** Without `api`, the file is compared with the record's digests, and nothing is found to delete. */
export async function observeAddons(given: AddonContext, reachable: Kubernetes | undefined): Promise<ObservedAddons> {
  const api = given.force ? undefined : reachable;
  const provider = Promise.resolve(api && readLiveProvider(api));
  const inCluster = async (): Promise<
    Omit<ObservedAddons, 'credential' | 'agent' | 'running'> & { context: AddonContext }
  > => {
    const [{ addons, problems }, live, cluster, inventory, otherMetrics] = await settle([
      loadAddons(given.spec.addons, given.spec.podSecurity),
      provider,
      api && clusterOf(api),
      api && readInventory(api),
      api && given.spec.metricsServer !== false && hasOtherMetrics(api),
    ]);
    const context = withServices(
      otherMetrics ? { ...given, spec: { ...given.spec, metricsServer: false } } : given,
      live,
    );
    if (otherMetrics && given.spec.metricsServer) {
      const message =
        'metricsServer is true, and another server has the metrics API. Delete that one, or remove the key.';
      problems.push({ message, path: ['metricsServer'] });
    }
    // An add-on whose file cannot be read would look like one that left.
    const seen = problems.length === 0 && live && cluster && inventory;
    const findings = seen ? await fromCluster(context, addons, cluster, inventory, live) : fromRecord(context, addons);
    const stale = seen && findings.warnings.length === 0 ? staleRecords(context, addons) : [];
    if (live && given.capabilities && providerEnabled(given.spec))
      problems.push(...unknownZone(given.spec, given.capabilities, live));
    return { ...findings, context, problems, staleRecords: stale, inputs: addons.map(({ content }) => content) };
  };
  const [{ context, ...found }, credential, agent] = await settle([
    inCluster(),
    observeCredential(given, provider),
    observeAgent(given, api),
  ]);
  const needsLogin = diffAgent(agent).some(({ kind }) => kind === 'agent.renew') && !agent.restoring;
  const { spec, capabilities } = context;
  return {
    ...found,
    running: context.record?.annotations.builtin !== undefined,
    credential,
    agent,
    problems: [...(await loginProblems(context, credential, needsLogin)), ...found.problems],
    warnings: [
      ...builtInsOf(context).warnings,
      ...credential.warnings,
      ...(providerEnabled(spec) && given.capabilities && capabilities
        ? hiddenServices(spec, given.capabilities, capabilities)
        : []),
      ...networkWarnings(context, found),
      ...(found.problems.length > 0 ? [] : found.warnings),
    ],
  };
}

/** The content of the user's add-ons, without local paths. It may hold secrets. */
export function addonInputs({ inputs }: ObservedAddons): unknown[] {
  return inputs;
}
