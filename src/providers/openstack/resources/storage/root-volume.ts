// The volumes that servers boot from. Nova deletes one with its server.
import { bootable, DUPLICATES, machineDeleted } from '../../../../model/plan/milestones.js';
import { type Member, nodeKey } from '../../../../model/state.js';
import type { VolumeSpec } from '../../../../spec/roles.js';
import { operation } from '../../../operation.js';
import type { Snapshot, Volume } from '../../api/schemas.js';
import { type Blueprints, readBlueprints } from '../../blueprints.js';
import { listed } from '../../diff-builder.js';
import type { Live } from '../../live.js';
import { type Comparison, gone, inTurn, type Resource, stayingNodes } from '../../resource.js';
import { isAttached, type Parts } from '../../state/machines.js';
import { VOLUME_ID_KEY, wasNeverAttached } from '../../state/ownership.js';
import { deleteVolume, recordIdIfAbsent, snapshotsIn, unlisted } from './volume.js';

interface Details {
  blueprints: Blueprints;
  snapshots: Snapshot[];
}

/** Always a fresh one: a leftover may have been booted from, or come from another image. */
const create = operation(
  'root-volume.create',
  async (live: Live, { member, wanted, imageRef }: { member: Member; wanted: VolumeSpec; imageRef: string }) => {
    const { role, index, hostname } = member;
    const mark = live.mark('root', { role: role.name, index });
    const volume = await live.volumes.create({
      ...wanted,
      name: `${hostname}-root`,
      mark,
      imageRef,
      serverZone: await live.zoneFor(member),
    });
    await live.volumes.recordId(volume);
    live.newVolumes.set(nodeKey(member), volume);
  },
);

/** Why a root volume that its node's server does not have holds nothing of worth, if that is sure. */
function idleBecause(volume: Volume, { server }: Parts): string | undefined {
  if (wasNeverAttached(volume)) return 'it was never attached';
  const isFree = volume.attachments.length === 0 && /^(available|error|deleting)$/.test(volume.status);
  return isFree && !server && volume.metadata[VOLUME_ID_KEY] === volume.id ? 'its server is gone' : undefined;
}

function diffExisting(comparison: Comparison, snapshots: Snapshot[]): void {
  const { observed, desired, diff } = comparison;
  const turns = new Map(desired.deleting.map(({ node, turn }) => [node, turn]));
  for (const [node, parts] of observed.nodes) {
    const { server } = parts;
    for (const volume of parts.rootVolumes) {
      const line = (reason?: string) => ({ action: 'delete', kind: 'volume', name: volume.name, reason }) as const;
      const idle = idleBecause(volume, parts);
      if (server && isAttached(volume, server)) {
        // It is part of its node's loss, and has no line of its own.
        if (diff.deleted.has(server.id))
          deleteVolume(comparison, volume, snapshots, inTurn(turns.get(node), [machineDeleted(node), gone('server')]));
      } else if (idle) {
        const milestones = [bootable(node), ...(wasNeverAttached(volume) ? [DUPLICATES] : [])];
        deleteVolume(comparison, volume, snapshots, { change: line(idle), milestones });
      } else if (desired.deleteVolumes && volume.metadata[VOLUME_ID_KEY] === volume.id) {
        deleteVolume(comparison, volume, snapshots, { change: line('no server boots from it'), holdsData: true });
      } else if (server?.status !== 'BUILD') {
        diff.warn(
          'volume-kept',
          `The root volume ${listed([volume])} is not known to be in use. It stays; delete it if nobody needs it.`,
        );
      }
    }
  }
}

export const rootVolume: Resource<Details> = {
  operations: [create],
  async observe(project, observed, desired) {
    const leaving = new Set(desired.deleting.map(({ node }) => node));
    const mayGo = [...observed.nodes].some(([node, { rootVolumes, server }]) =>
      rootVolumes.some((volume) => !desired.cluster || leaving.has(node) || !isAttached(volume, server)),
    );
    return {
      blueprints: await readBlueprints(
        project,
        desired.creating.map(({ member }) => member),
      ),
      snapshots: mayGo ? await snapshotsIn(project, observed) : [],
    };
  },
  diff(comparison, { blueprints, snapshots }) {
    const { observed, desired, diff } = comparison;
    diffExisting(comparison, snapshots);
    for (const { member, server, rootVolumes } of stayingNodes(comparison)) {
      for (const volume of rootVolumes.filter((one) => isAttached(one, server)))
        recordIdIfAbsent(comparison, member, volume);
    }
    for (const { member, turn } of desired.creating) {
      const node = nodeKey(member);
      const { rootVolume: wanted, image } = blueprints.byRole.get(member.role.name) ?? {};
      if (!wanted || !image) continue;
      if (observed.all.volumeFailure) diff.refuse(undefined, unlisted(observed.all.volumeFailure));
      diff.add(create(node, { member, wanted, imageRef: image.id }, inTurn(turn, [], bootable(node))));
      const freed = observed.nodes.of(node).rootVolumes.filter(({ id }) => diff.deleted.has(id));
      diff.need('volumes', 1 - freed.length);
      diff.need('gigabytes', wanted.size - (freed[0]?.size ?? 0));
    }
  },
};
