import { OverkubeError } from '../core/errors.js';
import type { Change, Plan } from '../model/change.js';
import { type Session, withLock } from './session.js';
import type { Confirmable, Outcome } from './types.js';

interface Proposal {
  plan: Plan;
  carryOut(): Promise<void>;
}

function destroys({ action }: Change): boolean {
  return action === 'delete' || action === 'replace';
}

/** The cluster may have changed while the question was open. What is destroyed must have been shown. */
function requireApproved(approved: Plan, current: Plan): void {
  const nameOf = ({ kind, name }: Change): string => `${kind} ${name}`;
  const shown = new Set(approved.changes.filter(destroys).map(nameOf));
  const surprises = current.changes
    .filter(destroys)
    .map(nameOf)
    .filter((name) => !shown.has(name));
  if (surprises.length === 0) return;
  throw new OverkubeError(
    'refused',
    `The cluster changed after the plan was made, and ${surprises.join(', ')} would now go too.`,
    {
      hint: 'Nothing was changed. Run the command again to see the new plan.',
    },
  );
}

/** Proposes, asks, takes the lock, and proposes again. An empty plan takes no lock and writes nothing. */
export async function proposeAndCarryOut(
  session: Session,
  { confirm }: Confirmable,
  propose: () => Promise<Proposal>,
): Promise<Outcome> {
  const { plan: approved } = await session.run.task('compare with the file', undefined, propose);
  if (approved.changes.length === 0 || (confirm && !(await confirm(approved))))
    return { plan: approved, changed: false };
  return withLock(session, async () => {
    const { plan, carryOut } = await propose();
    if (confirm) requireApproved(approved, plan);
    if (plan.changes.length === 0) return { plan, changed: false };
    await carryOut();
    return { plan: confirm ? approved : plan, changed: true };
  });
}
