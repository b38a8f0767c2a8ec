// What root, data and claimed volumes have in common: their own id in their metadata, and the way in which they go.

import { once } from '../../../../core/graph.js';
import type { Action } from '../../../../model/plan/action.js';
import type { Loss } from '../../../../model/plan/change.js';
import type { Member } from '../../../../model/state.js';
import { operation } from '../../../operation.js';
import { listSnapshots } from '../../api/lists.js';
import type { Project } from '../../api/project.js';
import type { Snapshot, Volume } from '../../api/schemas.js';
import { heldBySnapshots } from '../../api/volumes.js';
import { listed } from '../../diff-builder.js';
import type { Live } from '../../live.js';
import { aboutNode, type Comparison, type Resource } from '../../resource.js';
import { CSI_CLUSTER_KEY } from '../../state/made-by-kubernetes.js';
import { VOLUME_ID_KEY, wasNeverAttached } from '../../state/ownership.js';

export const unlisted = ({ message }: Error): string => `Cinder gave no list of volumes: ${message}`;

interface Deletion {
  volume: Volume;
  /** The cluster's servers that have it and stay. */
  detachFrom: string[];
  snapshotIds: string[];
}

const recordId = operation('volume.record-id', ({ volumes }: Live, volume: Volume) => volumes.recordId(volume));

const remove = operation('volume.delete', ({ project, volumes }: Live, { volume, detachFrom, snapshotIds }: Deletion) =>
  project.run.task('delete-volume', 'delete the volume', undefined, async () => {
    for (const serverId of detachFrom) await volumes.detach(volume, serverId);
    if (snapshotIds.length > 0) await volumes.deleteSnapshots(volume, snapshotIds);
    await volumes.delete(volume);
  }),
);

export function describeVolumes(volumes: Volume[]): string {
  return volumes.map(({ name, id, size }) => `${name} (${id}, ${size} GiB)`).join(', ');
}

/** For a volume of an earlier release, which is known to be the original only while its node has it. */
export function recordIdIfAbsent({ diff }: Comparison, member: Member, volume: Volume): void {
  if (volume.metadata[VOLUME_ID_KEY] === volume.id || volume.status !== 'in-use') return;
  const reason = 'its id is recorded, so that a copy of it is never taken for it';
  diff.add(
    recordId(volume.id, volume, {
      change: { action: 'update', kind: 'volume', name: volume.name, ...aboutNode(member), reason },
    }),
  );
}

/** Unless somebody else's server or snapshot holds it. Snapshots that the same CSI made go with it, among the losses. */
export function deleteVolume(
  { observed: { all, owned }, diff }: Comparison,
  volume: Volume,
  snapshots: Snapshot[],
  {
    holdsData,
    ...placement
  }: Partial<Pick<Action, 'change' | 'node' | 'after' | 'milestones' | 'unless'>> & { holdsData?: true },
): void {
  const { id, name, attachments, metadata } = volume;
  const holders = attachments.map(({ server_id }) => server_id).filter((serverId) => !diff.deleted.has(serverId));
  const isOwn = (serverId: string): boolean => owned.servers.some((server) => server.id === serverId);
  // The servers of marked volumes were asked for by id, so one that is absent is gone. Those of claims were not.
  const strangers = holders.filter(
    (serverId) =>
      !isOwn(serverId) && (metadata[CSI_CLUSTER_KEY] || all.servers.some((server) => server.id === serverId)),
  );
  if (strangers.length > 0) {
    diff.warn('volume-moved', `The volume ${listed([volume])} stays, since server ${strangers.join(', ')} has it.`);
    return;
  }
  const its = snapshots.filter(({ volume_id }) => volume_id === id);
  const foreign = its.filter(
    (one) => !metadata[CSI_CLUSTER_KEY] || one.metadata[CSI_CLUSTER_KEY] !== metadata[CSI_CLUSTER_KEY],
  );
  if (foreign.length > 0) {
    diff.warn('volume-has-snapshots', heldBySnapshots(volume, foreign));
    return;
  }
  const shown = holdsData && !wasNeverAttached(volume);
  const loses: Loss[] = shown
    ? [{ kind: 'volume', name, id }, ...its.map((one) => ({ kind: 'snapshot', name: one.name, id: one.id }))]
    : [];
  const deletion = { volume, detachFrom: holders.filter(isOwn), snapshotIds: its.map((one) => one.id) };
  diff.delete(volume, remove(id, deletion, { ...placement, loses }));
}

const snapshotLists = new WeakMap<object, () => Promise<Snapshot[]>>();

/** Listed once for an observation, however many kinds of volume ask. */
export function snapshotsIn({ cloud }: Project, observation: object): Promise<Snapshot[]> {
  const list = snapshotLists.get(observation) ?? once(() => listSnapshots(cloud));
  snapshotLists.set(observation, list);
  return list();
}

export const volume: Resource = {
  operations: [recordId, remove],
  diff({ observed: { all, disowned }, desired, diff }) {
    for (const copy of disowned.volumes) {
      diff.warn(
        'copied-mark',
        `The volume ${listed([copy])} is a copy of the cluster's volume ${copy.metadata[VOLUME_ID_KEY]}. It stays.`,
      );
    }
    if (!all.volumeFailure) return;
    const needed = desired.deleteVolumes || desired.creating.some(({ member }) => member.role.dataVolumes.length > 0);
    const message = unlisted(all.volumeFailure);
    if (needed) diff.refuse(undefined, message);
    else diff.warn('volumes-unread', `No volume is checked or deleted, since ${message}`);
  },
};
