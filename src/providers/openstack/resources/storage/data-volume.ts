// A role's raw disks. They outlive their servers, and go only with `--delete-volumes`.
import { compareVersions } from '../../../../clients/openstack/cloud.js';
import { OverkubeError } from '../../../../core/errors.js';
import { matchDisks } from '../../../../model/data-volumes.js';
import { DUPLICATES, equipped, NODES_DONE, running, volumesGrown } from '../../../../model/plan/milestones.js';
import { type Member, nodeKey } from '../../../../model/state.js';
import type { DataVolumeSpec } from '../../../../spec/roles.js';
import { operation } from '../../../operation.js';
import type { Turn } from '../../../provider.js';
import { findServer } from '../../api/lists.js';
import type { Server, Snapshot, Volume } from '../../api/schemas.js';
import { EXTEND_ATTACHED, hasFailed } from '../../api/volumes.js';
import { zoneOf } from '../../blueprints.js';
import { listed } from '../../diff-builder.js';
import { type Live, present } from '../../live.js';
import { aboutNode, type Comparison, gone, inTurn, type Resource } from '../../resource.js';
import { isAttached, type Parts } from '../../state/machines.js';
import { byMark, type Marked, markInMetadata, nodeOf } from '../../state/marks.js';
import { VOLUME_ID_KEY, wasNeverAttached } from '../../state/ownership.js';
import { stateOf } from '../../state/server-metadata.js';
import { deleteVolume, describeVolumes, recordIdIfAbsent, snapshotsIn } from './volume.js';

interface Details {
  types: { id: string; name: string }[];
  /** Cinder's, where a volume may have to grow. */
  microversion: string | undefined;
  snapshots: Snapshot[];
  /** Whether a new volume could go to one of several zones. */
  hasZones: boolean;
}

/** One entry of `dataVolumes` on one node. */
interface Slot {
  member: Member;
  number: number;
  wanted: DataVolumeSpec;
}

const keyOf = ({ member, number }: Slot): string => `${nodeKey(member)}/${number}`;
const nameOf = ({ member, number }: Slot): string => `${member.hostname}-data-${number}`;
const slotOf = ({ mark }: Marked<Volume>): number => Number(mark.facts.slot);

/** Nova may refuse a volume from another zone than the server's, which is not always the one that the role gives. */
async function serverZoneOf({ project, observed }: Live, member: Member): Promise<string | undefined> {
  const { id } = present(observed.nodes.of(nodeKey(member)).server, 'a server');
  return (await findServer(project.cloud, id))?.['OS-EXT-AZ:availability_zone'] || zoneOf(member);
}

const create = operation('volume.create', async (live: Live, { slot, follows }: { slot: Slot; follows: boolean }) => {
  const { member, number, wanted } = slot;
  const mark = live.mark('data', { role: member.role.name, index: member.index, slot: number });
  // A list that lacked the real disk must not get the node a blank one.
  const missed = (await live.listVolumesAgain()).find(
    (volume) =>
      markInMetadata(volume) === mark && volume.status !== 'deleting' && volume.metadata[VOLUME_ID_KEY] === volume.id,
  );
  if (missed) {
    throw new OverkubeError(
      'cloud',
      `Cinder now lists the volume ${listed([missed])}, which it did not when the plan was made.`,
      {
        hint: 'Run the same command again.',
      },
    );
  }
  const serverZone = follows ? await serverZoneOf(live, member) : zoneOf(member);
  live.newVolumes.set(keyOf(slot), await live.volumes.create({ ...wanted, name: nameOf(slot), mark, serverZone }));
});

const grow = operation('volume.grow', ({ volumes }: Live, { volume, size }: { volume: Volume; size: number }) =>
  volumes.grow(volume, size),
);

const attach = operation('volume.attach', (live: Live, { slot, volume }: { slot: Slot; volume?: Volume }) => {
  const server = present(live.observed.nodes.of(nodeKey(slot.member)).server, 'a server');
  return live.volumes.attach(volume ?? present(live.newVolumes.get(keyOf(slot)), 'a volume'), server.id);
});

/** Of several volumes with one mark: the one that the node has, then one that has its own id, then one that was used. */
function rankOf(volume: Volume, server: Server | undefined): number {
  if (isAttached(volume, server)) return 3;
  return volume.metadata[VOLUME_ID_KEY] === volume.id ? 2 : Number(!wasNeverAttached(volume));
}

/** One volume for each slot. Of the others, only one that was never attached is deleted. */
function disksOf(comparison: Comparison, { dataVolumes, server }: Parts): Marked<Volume>[] {
  const { desired, diff } = comparison;
  // `destroy` ends only when a deletion that an earlier run began has.
  const isDestroyed = !desired.cluster && desired.deleteVolumes;
  const there = dataVolumes.filter(
    (volume) => volume.status !== 'deleting' || isAttached(volume, server) || isDestroyed,
  );
  return byMark(there.toSorted((a, b) => rankOf(b, server) - rankOf(a, server))).map(([disk, ...others]) => {
    for (const other of others) {
      const change = {
        action: 'delete',
        kind: 'volume',
        name: other.name,
        reason: 'it is an unused duplicate',
      } as const;
      const twins = `The volumes ${listed([disk, other])} have the same mark.`;
      if (wasNeverAttached(other)) deleteVolume(comparison, other, [], { change, milestones: [DUPLICATES] });
      else if (rankOf(other, server) < rankOf(disk, server) || isAttached(disk, server) || !desired.cluster) {
        diff.warn('copied-mark', `${twins} The first is the node's. The second stays; delete it if nobody needs it.`);
      } else
        diff.refuse(
          undefined,
          `${twins} Run \`openstack volume unset --property overkube ID\` on the one that is not the node's.`,
        );
    }
    return disk;
  });
}

function hasType({ volume_type }: Volume, type: string | undefined, types: Details['types']): boolean {
  const named = types.find(({ id, name }) => id === type || name === type);
  return [undefined, volume_type].includes(type) || [named?.id, named?.name].includes(volume_type);
}

function diffSize({ diff }: Comparison, slot: Slot, volume: Volume, details: Details): void {
  const { size, type, availabilityZone: zone } = slot.wanted;
  const path = `roles.${slot.member.role.name}.dataVolumes`;
  if (!hasType(volume, type, details.types)) diff.fixed(path, `of type ${volume.volume_type}`, `type ${type}`);
  if (zone && zone !== volume.availability_zone) diff.fixed(path, `in zone ${volume.availability_zone}`, zone);
  if (size < volume.size) diff.refuse(path, `${path}: a volume cannot shrink, from ${volume.size} to ${size} GiB.`);
  if (size <= volume.size) return;
  const fields = [{ name: 'size', from: `${volume.size} GiB`, to: `${size} GiB` }];
  const change = { action: 'update', kind: 'volume', name: volume.name, ...aboutNode(slot.member), fields } as const;
  // Before its node is deleted, since a volume that is being detached cannot grow.
  diff.add(
    grow(
      keyOf(slot),
      { volume, size },
      { change, milestones: [`volume:${keyOf(slot)}`, volumesGrown(nodeKey(slot.member))] },
    ),
  );
  diff.need('gigabytes', size - volume.size);
  if (compareVersions(details.microversion ?? EXTEND_ATTACHED, EXTEND_ATTACHED) >= 0) return;
  diff.refuse(
    path,
    `Growing an attached volume needs Cinder ${EXTEND_ATTACHED}, and the cloud offers ${details.microversion}.`,
  );
}

/** `turn` is that of a new machine. */
function diffSlot(
  comparison: Comparison,
  slot: Slot,
  volume: Volume | undefined,
  turn: Turn | undefined,
  details: Details,
): void {
  const { observed, diff } = comparison;
  const { member, wanted } = slot;
  const [node, key] = [nodeKey(member), keyOf(slot)];
  const { server } = observed.nodes.of(node);
  const line = { kind: 'volume', name: volume?.name ?? nameOf(slot), ...aboutNode(member) };
  if (volume) diffSize(comparison, slot, volume, details);
  const isUnderWay = volume?.attachments.length === 0 && /^(reserved|attaching)$/.test(volume.status);
  if (volume && !turn && isAttached(volume, server) && !isUnderWay) {
    recordIdIfAbsent(comparison, member, volume);
    return;
  }

  const holder = observed.all.servers.find((other) => other.id !== server?.id && volume && isAttached(volume, other));
  const hindrance =
    (holder && `server ${listed([holder])} has it`) ||
    (volume && hasFailed(volume) && !isAttached(volume, server) && `it is ${volume.status}`) ||
    (!turn && server && stateOf(server) === 'error' && "the node's server is in ERROR");
  if (hindrance) {
    diff.warn(
      'volume-detached',
      `${member.hostname} lacks its volume ${line.name}, since ${hindrance}.`,
      member.hostname,
    );
    return;
  }
  if (!volume) {
    const fields = [{ name: 'size', to: `${wanted.size} GiB` }];
    const follows = details.hasZones && !wanted.availabilityZone && (turn ? !zoneOf(member) : server !== undefined);
    const placement = inTurn(turn, follows ? [running(node)] : [], `volume:${key}`);
    diff.add(
      create(key, { slot, follows }, { change: { action: 'create', ...line, fields }, ...placement }),
      'volumes',
    );
    diff.need('gigabytes', wanted.size);
  }
  const change = volume && !turn ? ({ action: 'update', ...line, reason: 'attach it' } as const) : undefined;
  diff.add(
    attach(key, { slot, volume }, { change, ...inTurn(turn, [`volume:${key}`, running(node)], equipped(node)) }),
  );
}

/** Gives the disks that no entry means. */
function diffNode(
  comparison: Comparison,
  member: Member,
  disks: Marked<Volume>[],
  turn: Turn | undefined,
  details: Details,
): Marked<Volume>[] {
  const { desired, diff } = comparison;
  const { name, dataVolumes: entries } = member.role;
  const suits = (volume: Volume) => (entry: DataVolumeSpec) =>
    hasType(volume, entry.type, details.types) &&
    [undefined, volume.availability_zone].includes(entry.availabilityZone);
  const sorted = disks.toSorted((a, b) => slotOf(a) - slotOf(b));
  const { slots, ambiguous } = matchDisks(
    entries,
    sorted.map((disk) => ({ slot: slotOf(disk), size: disk.size, suits: suits(disk) })),
  );
  const diskIn = (number: number | undefined): Volume | undefined => disks.find((disk) => slotOf(disk) === number);
  if (new Set(slots).size < slots.length)
    diff.refuse(`roles.${name}.dataVolumes`, `Two of role ${name}'s dataVolumes have the same slot.`);
  if (ambiguous) {
    const sizes = sorted.map((disk) => `slot ${slotOf(disk)} has ${disk.size} GiB`).join(', ');
    const message = `roles.${name}.dataVolumes does not tell which disks it means: ${sizes}. Give each entry its \`slot\`.`;
    const acts = desired.deleteVolumes || entries.some(({ size }, place) => size !== diskIn(slots[place])?.size);
    if (acts) diff.refuse(`roles.${name}.dataVolumes`, message);
    else diff.warn('volumes-ambiguous', message);
    if (acts) return [];
  }
  for (const [place, wanted] of entries.entries()) {
    const number = slots[place] ?? place;
    diffSlot(comparison, { member, number, wanted }, diskIn(number), turn, details);
  }
  return disks.filter((disk) => !slots.includes(slotOf(disk)));
}

export const dataVolume: Resource<Details> = {
  operations: [create, grow, attach],
  async observe(project, observed, { members, deleteVolumes }) {
    const { cloud, catalog } = project;
    const kept = members.flatMap((member) =>
      observed.nodes.of(nodeKey(member)).dataVolumes.map((volume) => ({ volume, member })),
    );
    const differs = (test: (entry: DataVolumeSpec, volume: Volume) => boolean): boolean =>
      kept.some(({ member, volume }) => member.role.dataVolumes.some((entry) => test(entry, volume)));
    const lacksOne = members.some(
      (member) => member.role.dataVolumes.length > observed.nodes.of(nodeKey(member)).dataVolumes.length,
    );
    const zones = lacksOne && !observed.all.volumeFailure ? (await project.capabilities()).cinder?.zones : undefined;
    return {
      hasZones: (zones?.length ?? 0) > 1,
      types: differs(({ type }, volume) => !hasType(volume, type, [])) ? await catalog.volumeTypes() : [],
      microversion: differs(({ size }, volume) => size > volume.size) ? (await cloud.volume.versions()).max : undefined,
      snapshots: deleteVolumes && observed.owned.volumes.length > 0 ? await snapshotsIn(project, observed) : [],
    };
  },
  diff(comparison, details) {
    const { observed, desired, diff } = comparison;
    if (observed.all.volumeFailure) return;
    const members = new Map(desired.members.map((member) => [nodeKey(member), member]));
    const turns = new Map(desired.creating.map(({ member, turn }) => [nodeKey(member), turn]));
    const unwanted = [...new Set([...members.keys(), ...observed.nodes.keys()])].flatMap((node) => {
      const [member, disks] = [members.get(node), disksOf(comparison, observed.nodes.of(node))];
      return member ? diffNode(comparison, member, disks, turns.get(node), details) : disks;
    });
    if (!desired.deleteVolumes && unwanted.length > 0) {
      const until = desired.cluster
        ? 'No node wants these volumes. They stay until `--delete-volumes`'
        : 'These volumes are kept; `destroy --delete-volumes` deletes them';
      diff.warn('volume-kept', `${until}: ${describeVolumes(unwanted)}.`);
    }
    for (const volume of desired.deleteVolumes ? unwanted : []) {
      const change = {
        action: 'delete',
        kind: 'volume',
        name: volume.name,
        reason: desired.cluster ? 'no node wants it' : undefined,
      } as const;
      deleteVolume(comparison, volume, details.snapshots, {
        change,
        node: nodeOf(volume),
        holdsData: true,
        after: [NODES_DONE, gone('server')],
      });
    }
  },
};
