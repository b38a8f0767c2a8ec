// Turns the autoscaler's requests into orders, or refuses them. It is pure.
import { OverkubeError } from '../../core/errors.js';
import type { Order } from '../../model/agent/journal.js';
import { hostnameOf } from '../../model/hostnames.js';
import { nodeKey, retiredOf } from '../../model/state.js';
import { placeOf, type View } from '../view.js';
import { findInstance, type Group, holdsData, zoneAt } from './groups.js';

function refuse(message: string): never {
  throw new OverkubeError('refused', message);
}

/** At the lowest indices of the group's zone that nothing has. */
export function increased({ spec, survey, journal }: View, group: Group, delta: number): Order[] {
  const { id, role, zone, target, max } = group;
  if (delta <= 0) refuse('The increase must be above 0.');
  if (target + delta > max) refuse(`${id} has ${target} nodes, and may grow to ${max}.`);
  const known = [...survey.machines, ...journal.orders, ...journal.cases.filter(({ last }) => last)];
  const taken = new Set([
    ...retiredOf(survey.retired, role.name),
    ...known.flatMap((one) => (one.role === role.name ? one.index : [])),
  ]);
  const added: Order[] = [];
  for (let index = 0; added.length < delta; index++) {
    if (taken.has(index) || zoneAt(role, index) !== zone) continue;
    added.push({ role: role.name, index, hostname: hostnameOf(spec, role, index), wants: 'add', tries: 0 });
  }
  return [...journal.orders, ...added];
}

/** Asking twice for one node is asking once. */
export function deleted({ journal }: View, group: Group, providerIds: string[]): Order[] {
  const found = providerIds.map((id) => findInstance(group, id) ?? refuse(`${id} is no node of ${group.id}.`));
  const going = [...new Set(found)].filter(({ state }) => state !== 'deleting');
  const kept = going.find(({ machine }) => holdsData(group.role, machine));
  if (kept) refuse(`${kept.hostname} has data volumes.`);
  // One that could not be made goes in any case.
  const working = going.filter(({ order }) => !order?.failure).length;
  if (working > 0 && group.target - going.length < group.min) refuse(`${group.id} must keep ${group.min} nodes.`);
  const keys = new Set(going.map(nodeKey));
  return [
    ...journal.orders.filter((order) => !keys.has(nodeKey(order))),
    ...going.map(
      (one): Order => ({
        ...placeOf(one),
        wants: 'delete',
        machineId: one.order ? undefined : one.machine?.id,
        tries: 0,
      }),
    ),
  ];
}

/** Takes back requests that no Node has come of. What has been made for them is cleared away. */
export function decreased(view: View, group: Group, delta: number): Order[] {
  const unmet = group.instances.filter(({ order, hostname }) => order?.wants === 'add' && !view.nodes.has(hostname));
  if (delta >= 0) refuse('The decrease must be below 0.');
  if (unmet.length < -delta) refuse(`${group.id} has ${unmet.length} nodes on order, and no other may be taken back.`);
  return deleted(
    view,
    { ...group, min: 0 },
    unmet.slice(delta).map(({ id }) => id),
  );
}
