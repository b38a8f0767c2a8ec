// Orders the steps that take working nodes out of service.
import type { Spec } from '../spec/schema.js';
import { standInFor } from './members.js';
import { rolesOf } from './roles.js';
import type { Situation } from './schedule.js';
import { type Machine, type Member, nodeKey, retiredOf } from './state.js';
import {
  type AddStep,
  isController,
  nodeOf,
  type Placed,
  type RemoveStep,
  roleNameOf,
  type Schedule,
  type Step,
} from './steps.js';

/** Controllers one at a time, then each role's workers by its `maxUnavailable`. */
export function inBatches<T extends Step>(spec: Spec, steps: T[]): T[][] {
  const sizes = new Map(rolesOf(spec).map((role) => [role.name, role.maxUnavailable]));
  const workers = new Map<string, T[][]>();
  for (const step of steps.filter((step) => !isController(nodeOf(step)))) {
    const role = roleNameOf(nodeOf(step));
    const batches = workers.get(role) ?? [];
    const last = batches.at(-1);
    if (last && last.length < (sizes.get(role) ?? spec.maxUnavailable)) last.push(step);
    else batches.push([step]);
    workers.set(role, batches);
  }
  return [...steps.filter((step) => isController(nodeOf(step))).map((step) => [step]), ...[...workers.values()].flat()];
}

/** What two machines cannot hold at the same time. */
function claimsOf(node: Machine | Member): string[] {
  return [nodeKey(node), node.hostname];
}

function standIn({ spec, members, machines, retired }: Situation): Member | undefined {
  const role = members.find(isController)?.role;
  if (!role || spec.hosts) return undefined;
  const nodes = [...members, ...machines];
  const indices = nodes.filter((node) => roleNameOf(node) === role.name).map((node) => node.index);
  return standInFor(
    spec,
    { ...role, dataVolumes: [] },
    { indices: [...indices, ...retiredOf(retired, role.name)], names: new Set(nodes.map((node) => node.hostname)) },
  );
}

interface Turnover {
  adds: AddStep[];
  /** Of working nodes. */
  removals: RemoveStep[];
  staying: Placed[];
}

/**
 * Adds each node as soon as its name and index are free, and removes nodes as late as possible, so that the cluster
 * is never smaller than it has to be. The last controller is not removed until another has joined.
 */
export function orderTurnover(
  situation: Situation,
  { adds, removals, staying }: Turnover,
): Pick<Schedule, 'grow' | 'roll'> {
  const held = new Set(removals.flatMap((step) => claimsOf(step.node)));
  const claimed = new Set(adds.flatMap((step) => claimsOf(step.member)));
  const blocks = (step: RemoveStep): boolean => claimsOf(step.node).some((claim) => claimed.has(claim));
  const surplus = removals.filter((step) => !blocks(step));
  let controllers = [...staying.map(({ machine }) => machine), ...removals.map(nodeOf)].filter(isController).length;
  let waiting = adds;

  const release = (): AddStep[] => {
    const isFree = (step: AddStep): boolean => !claimsOf(step.member).some((claim) => held.has(claim));
    const free = waiting.filter(isFree);
    waiting = waiting.filter((step) => !isFree(step));
    controllers += free.filter((step) => isController(step.member)).length;
    return free;
  };

  const grow = release();
  const roll: Step[][] = [];
  for (const batch of inBatches(situation.spec, removals.filter(blocks))) {
    if (batch.some((step) => isController(step.node))) {
      const member = controllers === 1 ? standIn(situation) : undefined;
      if (member) {
        roll.push([{ kind: 'add', member, temporary: true }]);
        surplus.push({ kind: 'remove', node: member, reason: 'it only stood in' });
      } else controllers--;
    }
    for (const claim of batch.flatMap((step) => claimsOf(step.node))) held.delete(claim);
    roll.push(batch, release());
  }
  return { grow, roll: [...roll, ...inBatches(situation.spec, surplus)].filter((batch) => batch.length > 0) };
}
