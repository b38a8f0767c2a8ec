// Which orders are carried out next, and what becomes of them. It is pure.
import type { Order } from '../../model/agent/journal.js';
import { rolesOf } from '../../model/roles.js';
import { nodeKey, retiredOf } from '../../model/state.js';
import type { Report } from '../../operations/agent/job.js';
import { isGone, machinesByKey, type View } from '../view.js';
import { holdsData } from './groups.js';

const MOST_TRIES = 3;
/** The autoscaler asks for the instances every two minutes, and then deletes those that failed. */
const REPORTED_MILLISECONDS = 600_000;
/** Nova has exhausted all hosts when those that its scheduler chose have turned the server down, as in a race for the last room. */
const LACKS_ROOM = /quota|no valid host|not enough hosts|exhausted all hosts|no more IP addresses/i;

/** Drops those that a person's run has overtaken, and clears away a failure that the autoscaler has not. */
export function settledOrders({ spec, survey, journal, now }: View): Order[] {
  const [machines, roles] = [machinesByKey(survey), new Map(rolesOf(spec).map((role) => [role.name, role]))];
  return journal.orders.flatMap((order): Order[] => {
    const [machine, role] = [machines.get(nodeKey(order)), roles.get(order.role)];
    if (!role?.autoscale) return [];
    if (order.wants === 'delete') {
      const isAnother = order.machineId !== undefined && !isGone(machine) && machine?.id !== order.machineId;
      return isAnother || holdsData(role, machine) ? [] : [order];
    }
    if (retiredOf(survey.retired, order.role).includes(order.index)) return [];
    if (!order.failure) return [order];
    if (machine?.joined) return [];
    return now - order.failure.at > REPORTED_MILLISECONDS
      ? [{ ...order, wants: 'delete', tries: 0, failure: undefined }]
      : [order];
  });
}

/** Those of one role. A batch that found no room is tried at half its size. */
export function nextBatch(orders: Order[], wants: Order['wants'], most: number): Order[] {
  const open = orders.filter((order) => order.wants === wants && !order.failure).toSorted((a, b) => a.tries - b.tries);
  return open.filter(({ role, tries }) => role === open[0]?.role && tries === open[0].tries).slice(0, most);
}

export function lacksRoom({ began, failure }: Report): boolean {
  return !began && failure?.code === 'refused' && LACKS_ROOM.test(failure.message);
}

/** `view` is from after the run. An order that was changed meanwhile stays as it is. */
export function afterBatch(view: View, batch: Order[], report: Report): Order[] {
  const { failure } = report;
  const machines = machinesByKey(view.survey);
  const isTried = (order: Order): boolean =>
    batch.some((one) => nodeKey(one) === nodeKey(order) && one.wants === order.wants);
  if (!failure) return view.journal.orders.filter((order) => !isTried(order));
  if (failure.code === 'locked' || failure.code === 'interrupted') return view.journal.orders;
  const failed = (order: Order, message: string): Order => ({
    ...order,
    failure: { at: view.now, message: message.slice(0, 500), lacksRoom: LACKS_ROOM.test(message) },
  });
  return view.journal.orders.map((order) => {
    const machine = machines.get(nodeKey(order));
    if (order.wants === 'add' && lacksRoom(report)) {
      // With no room for one, there is none for the role's others.
      return batch.length === 1 && order.role === batch[0]?.role && !order.failure && (!machine || isTried(order))
        ? failed(order, failure.message)
        : order;
    }
    if (!isTried(order)) return order;
    const tried = { ...order, tries: order.tries + 1 };
    if (order.wants === 'delete') return tried;
    if (machine?.state === 'error' && !machine.joined) return failed(tried, machine.fault ?? failure.message);
    return tried.tries >= MOST_TRIES ? failed(tried, failure.message) : tried;
  });
}
