// The autoscaled roles as the autoscaler sees them: one node group in each of a role's zones. It is pure.

import type { Order } from '../../model/agent/journal.js';
import { type Role, rolesOf } from '../../model/roles.js';
import { nodeKey } from '../../model/state.js';
import type { Surveyed } from '../../operations/agent/survey.js';
import { type Place, placeOf, type View } from '../view.js';

export interface Instance extends Place {
  /** Its Node's provider id, or a placeholder while there is none. */
  id: string;
  state: 'running' | 'creating' | 'deleting';
  machine: Surveyed | undefined;
  order: Order | undefined;
}

export interface Group {
  id: string;
  role: Role;
  zone: string | undefined;
  instances: Instance[];
  /** Without those that are on their way out. */
  target: number;
  min: number;
  max: number;
}

function placeholderOf(place: Place): string {
  return `overkube:///${nodeKey(place)}`;
}

export function zoneAt({ availabilityZones }: Role, index: number): string | undefined {
  return availabilityZones[index % availabilityZones.length];
}

export function holdsData(role: Role, machine: Surveyed | undefined): boolean {
  return machine?.joined === true && (machine.hasDataVolumes === true || role.dataVolumes.length > 0);
}

function instancesOf({ survey, journal, nodes }: View, role: Role): Instance[] {
  const members = new Set(survey.members);
  const own = <T extends Place>(all: T[]): Map<number, T> =>
    new Map(all.filter((one) => one.role === role.name).map((one) => [one.index, one]));
  const [machines, orders] = [own(survey.machines), own(journal.orders)];
  const places = [...new Map<number, Place>([...orders, ...machines])].sort(([one], [other]) => one - other);
  return places.flatMap(([index, place]): Instance[] => {
    const [machine, order] = [machines.get(index), orders.get(index)];
    if (!order && !members.has(nodeKey(place))) return [];
    const ofServer = machine?.serverId && (machine.joined || !order) ? `openstack:///${machine.serverId}` : undefined;
    const id = ofServer ?? nodes.get(place.hostname)?.providerId ?? placeholderOf(place);
    const state = order?.wants === 'delete' ? 'deleting' : order || !machine?.joined ? 'creating' : 'running';
    return [{ ...placeOf(place), id, state, machine, order }];
  });
}

const stays = ({ state }: Instance): boolean => state !== 'deleting';

/** The range is the role's, so each group may take all the room that is left in it. */
export function groupsOf(view: View): Group[] {
  return rolesOf(view.spec).flatMap((role) => {
    if (!role.autoscale) return [];
    const { min, max } = role.autoscale;
    const all = instancesOf(view, role);
    const total = all.filter(stays).length;
    const zones = role.availabilityZones.length > 0 ? [...new Set(role.availabilityZones)] : [undefined];
    return zones.map((zone): Group => {
      const instances = all.filter(({ index }) => zoneAt(role, index) === zone);
      const target = instances.filter(stays).length;
      const kept = instances.filter((one) => stays(one) && holdsData(role, one.machine)).length;
      return {
        ...{ id: zone === undefined ? role.name : `${role.name}/${zone}`, role, zone, instances, target },
        min: Math.max(kept, target - Math.max(0, total - min)),
        max: target + Math.max(0, max - total),
      };
    });
  });
}

/** By its provider id. The autoscaler gives a placeholder as the name too. */
export function findInstance(group: Group, providerId: string): Instance | undefined {
  return group.instances.find((one) => one.id === providerId || placeholderOf(one) === providerId);
}
