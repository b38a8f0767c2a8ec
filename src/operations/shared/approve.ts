// What an operator approved is all that happens.
import { OverkubeError } from '../../core/errors.js';
import { isAgent } from '../../model/agent/rules.js';
import { type Approved, differences, newLosses, stateOf } from '../../planner/differences.js';
import type { Planned } from '../../planner/plan.js';
import type { Infrastructure } from '../../providers/provider.js';
import type { Confirmable, Outcome } from '../types.js';
import { type Connections, outwaitAgent, withLock } from './connections.js';

const MOST_DIFFERENCES = 20;

export interface Proposal extends Planned {
  infrastructure: Infrastructure;
  /** Runs its actions. It needs the lock, and an observation made while that was held. */
  execute(): Promise<void>;
}

export function approvalOf({ plan, infrastructure: { record, machines } }: Proposal): Approved {
  return { ...plan, state: stateOf(record, machines) };
}

export function requireFeasible<P extends Proposal>(proposal: P): P {
  const { problems } = proposal;
  if (problems.length === 0) return proposal;
  throw new OverkubeError('refused', 'The plan cannot be carried out. Nothing was changed.', { problems });
}

/** `what` is the subject of the message. */
export function requireUnmoved(what: string, moved: string[]): void {
  if (moved.length === 0) return;
  const more = moved.length > MOST_DIFFERENCES ? [`And ${moved.length - MOST_DIFFERENCES} more.`] : [];
  throw new OverkubeError('refused', `${what} changed after the plan was made. Nothing was changed.`, {
    problems: [...moved.slice(0, MOST_DIFFERENCES), ...more].map((message) => ({ message })),
    hint: 'Make the plan again, and look at it.',
  });
}

/** A plan that is made while the agent works would show that work as still to do. */
async function proposeAtRest<P extends Proposal>(connections: Connections, propose: () => Promise<P>): Promise<P> {
  const proposal = await propose();
  if (proposal.actions.length === 0 || !isAgent(await proposal.infrastructure.lockHolder())) return proposal;
  await outwaitAgent(connections);
  return propose();
}

/**
 * Plans, asks, takes the lock, and plans again. An empty plan takes no lock and writes nothing. Where somebody approved
 * the first plan, the second must be the same. Where nobody did, the second runs, as long as both lose the same data.
 */
export async function approveAndExecute<P extends Proposal>(
  connections: Connections,
  { confirm, onPlan, isSaved }: Confirmable & { isSaved?: boolean },
  propose: () => Promise<P>,
): Promise<Outcome & { proposal: P }> {
  const first = await connections.run.task('plan', 'compare with the file', undefined, () =>
    proposeAtRest(connections, propose),
  );
  if (first.actions.length === 0 || (confirm && !(await confirm(first.plan)))) {
    return { plan: first.plan, changed: false, proposal: first };
  }
  // Only these outlive the first proposal, which is large.
  const [approved, shown] = [approvalOf(first), first.plan];
  return withLock(connections, async (lock) => {
    const compare = confirm || isSaved ? differences : newLosses;
    const second = await propose()
      .then((proposal) => {
        requireUnmoved('The cluster', compare(approved, approvalOf(proposal)));
        return proposal;
      })
      .catch(async (error: unknown) => {
        if (error instanceof OverkubeError && /^(refused|input)$/.test(error.code)) await lock.withdraw();
        throw error;
      });
    // The quotas of the first plan count the record, which the lock has made since.
    const plan = confirm || isSaved || second.actions.length === 0 ? shown : { ...second.plan, usage: shown.usage };
    await onPlan?.(plan);
    await second.execute();
    return { plan, changed: true, proposal: second };
  });
}
