// Whether an object that no add-on wants any more may be deleted. The plan asks this, and the run asks it again.
import { z } from 'zod';
import type { ApiResource } from '../../clients/kubernetes/discovery.js';
import { KubernetesError } from '../../clients/kubernetes/transport.js';
import { once } from '../../core/graph.js';
import {
  type Cluster,
  CRD,
  FIELD_MANAGER,
  forEach,
  groupOf,
  holdsOthers,
  isAmong,
  type LiveObject,
  liveSchema,
  NAMESPACE,
  type ObjectRef,
  placed,
  readLive,
  refOf,
  resourceOf,
  titleOf,
  typeOf,
} from './refs.js';

const CLAIM = 'PersistentVolumeClaim';
const PERMANENT_NAMESPACES = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];
const HOLDS_NOTHING = ['Event', 'Event.events.k8s.io', 'Lease.coordination.k8s.io'];
const IN_EVERY_NAMESPACE = ['ServiceAccount default', 'ConfigMap kube-root-ca.crt'];
const MOST_NAMES = 3;

export interface Leaving extends ObjectRef {
  uid?: string | undefined;
  /** Why it stays, if it does. */
  stays?: string | undefined;
}

/** All that one plan takes away. A Namespace may hold the objects of several add-ons. */
export interface Going {
  objects: Leaving[];
  releases: { name: string; namespace: string }[];
}

type Content = ObjectRef & Pick<LiveObject, 'metadata'>;

async function listAll({ api }: Cluster, kind: ApiResource, namespace?: string): Promise<Content[]> {
  const found = await api.list({ ...kind, namespace }, liveSchema, { metadataOnly: true });
  return found.map(({ metadata }) => ({
    type: typeOf(kind),
    name: metadata.name,
    namespace: metadata.namespace,
    metadata,
  }));
}

function namesOf(objects: ObjectRef[]): string {
  const titles = objects.map(titleOf).sort();
  return titles.slice(0, MOST_NAMES).join(', ') + (titles.length > MOST_NAMES ? ' and more' : '');
}

/** Whether deleting its Namespace or its definition would take along what the plan does not show. */
function isForeign(cluster: Cluster, holder: ObjectRef, content: Content, going: Going): boolean {
  const { type, name, namespace, metadata } = content;
  if (type === CLAIM) return true;
  if (going.objects.some(({ uid }) => uid === metadata.uid) || metadata.deletionTimestamp) return false;
  if (HOLDS_NOTHING.includes(type) || IN_EVERY_NAMESPACE.includes(`${type} ${name}`)) return false;
  if (type === 'Endpoints') return !isAmong({ type: 'Service', name, namespace }, going.objects);
  if (type === 'Secret' && metadata.labels?.owner === 'helm') {
    return !going.releases.some((release) => release.name === metadata.labels?.name && release.namespace === namespace);
  }
  // An owner in the same namespace is judged itself.
  return !metadata.ownerReferences?.some(
    (owner) =>
      going.objects.some(({ uid }) => uid === owner.uid) ||
      (holder.type === NAMESPACE && resourceOf(cluster, typeOf(owner))?.namespaced),
  );
}

const definitionSchema = z.object({ spec: z.object({ group: z.string(), names: z.object({ kind: z.string() }) }) });

function typeDefinedBy(live: LiveObject): string | undefined {
  const spec = definitionSchema.safeParse(live).data?.spec;
  return spec && `${spec.names.kind}.${spec.group}`;
}

/** Undefined where they cannot all be seen. */
async function contentsOf(cluster: Cluster, holder: ObjectRef, live: LiveObject): Promise<Content[] | undefined> {
  if (holder.type === CRD) {
    const kind = resourceOf(cluster, typeDefinedBy(live) ?? '');
    return kind && listAll(cluster, kind);
  }
  // Metrics are readings, and nothing that a deletion could lose.
  if (cluster.unavailable.some((group) => group !== 'metrics.k8s.io')) return undefined;
  const kinds = cluster.resources.filter(
    (kind) =>
      kind.namespaced &&
      ['list', 'delete'].every((verb) => kind.verbs.includes(verb)) &&
      kind === resourceOf(cluster, typeOf(kind)) &&
      !HOLDS_NOTHING.includes(typeOf(kind)),
  );
  return (await forEach(kinds, (kind) => listAll(cluster, kind, holder.name))).flat();
}

async function whyHolderStays(
  cluster: Cluster,
  holder: ObjectRef,
  live: LiveObject,
  going: Going,
): Promise<string | undefined> {
  const contents = await contentsOf(cluster, holder, live).catch((error: unknown) => {
    if (error instanceof KubernetesError && error.status) return undefined;
    throw error;
  });
  if (!contents) return 'not all that it holds could be listed';
  const foreign = contents.filter((content) => isForeign(cluster, holder, content, going));
  return foreign.length > 0 ? `it holds ${namesOf(foreign)}` : undefined;
}

/** An object that was deleted and made anew has the name, and no field of ours. */
function isMadeByOthers({ metadata: { managedFields = [] } }: LiveObject): boolean {
  return managedFields.length > 0 && !managedFields.some(({ manager }) => manager?.startsWith(FIELD_MANAGER));
}

async function whyItStays(
  object: ObjectRef,
  live: LiveObject,
  claims: () => Promise<Content[]>,
): Promise<string | undefined> {
  if (object.type === CLAIM || object.type === 'PersistentVolume') return 'it may hold data';
  if (live.metadata.annotations?.['helm.sh/resource-policy'] === 'keep') return 'its helm.sh/resource-policy is keep';
  // A pod's own claim is scratch space.
  if (object.type === 'Pod') return undefined;
  const owned = (await claims()).filter(({ metadata }) =>
    metadata.ownerReferences?.some(({ uid }) => uid === live.metadata.uid),
  );
  return owned.length > 0 ? `it would take ${namesOf(owned)} along` : undefined;
}

/**
 * Judges each object that still exists. `others` is what else goes, `wanted` what add-ons still ask for, and `applied`
 * those that overkube applied itself, without Helm. Those that are gone already, or that an add-on lives in, are left out.
 */
export async function judge(
  cluster: Cluster,
  objects: ObjectRef[],
  others: Going,
  { wanted = [], applied = [] }: { wanted?: ObjectRef[]; applied?: ObjectRef[] } = {},
): Promise<Leaving[]> {
  const claimKind = resourceOf(cluster, CLAIM);
  const claims = once(async () => (claimKind ? listAll(cluster, claimKind) : []));
  const inhabited = new Set([...PERMANENT_NAMESPACES, ...wanted.map((object) => placed(cluster, object).namespace)]);
  const found = await forEach(objects, async (ref): Promise<{ leaving: Leaving; live?: LiveObject }[]> => {
    const object = refOf(placed(cluster, ref));
    if (isAmong(object, wanted) || (object.type === NAMESPACE && inhabited.has(object.name))) return [];
    if (cluster.unavailable.includes(groupOf(object)))
      return [{ leaving: { ...object, stays: 'its API does not answer' } }];
    const live = await readLive(cluster, object);
    if (!live || (object.type === CRD && wanted.some(({ type }) => type === typeDefinedBy(live)))) return [];
    const isTaken = isAmong(ref, applied) && isMadeByOthers(live);
    const stays = isTaken ? 'somebody else has made it anew' : await whyItStays(object, live, claims);
    return [{ live, leaving: { ...object, uid: live.metadata.uid, stays } }];
  });
  const judged = found.flat();
  const deleted = judged.map(({ leaving }) => leaving).filter(({ stays }) => !stays);
  const going = { ...others, objects: [...others.objects, ...deleted] };
  return forEach(judged, async ({ leaving, live }) =>
    live && holdsOthers(leaving) && !leaving.stays
      ? { ...leaving, stays: await whyHolderStays(cluster, leaving, live, going) }
      : leaving,
  );
}

export function keptMessage(addon: string, object: Leaving): string {
  return `${titleOf(object)} leaves the add-on ${addon} and is not deleted: ${object.stays}. Delete it with kubectl if it is no longer needed.`;
}
