import { credentialDeletions, credentialOf, observeAgentCredentials, observeCredentials } from '../addons/index.js';
import { keptBackups } from '../backups/kept.js';
import { OverkubeError } from '../core/errors.js';
import { settle } from '../core/graph.js';
import { executeDestroy } from '../executor/execute.js';
import { whileAdopting } from '../planner/adoption/unfinished.js';
import { emptyState, planDestroy } from '../planner/plan.js';
import type { Spec } from '../spec/schema.js';
import { approveAndExecute, type Proposal, requireFeasible } from './shared/approve.js';
import { type Connections, withConnections } from './shared/connections.js';
import type { DestroyOptions, Outcome } from './types.js';

async function proposeDestruction(
  connections: Connections,
  deleteVolumes: boolean,
): Promise<Proposal & { obstacles: string[] }> {
  const { run, spec, provider, options } = connections;
  const infrastructure = await provider.observe();
  const { record, target } = infrastructure;
  const login = spec.hosts && !credentialOf(record) ? undefined : await connections.login();
  const context = { run, spec, record, cloud: login?.cloud, settings: login?.settings, transport: options.transport };
  const desired = emptyState(deleteVolumes);
  const [found, credentials, agent, kept] = await settle([
    infrastructure.diff(desired),
    observeCredentials(context),
    observeAgentCredentials(context),
    keptBackups(connections, record, infrastructure.machines),
  ]);
  const resources = { ...found, warnings: [...found.warnings, ...kept] };
  const planned = planDestroy(
    { cluster: spec.name, target },
    desired,
    resources,
    credentialDeletions(credentials, agent),
  );
  if (planned.actions.length > 0 && (record?.annotations.protected || spec.deletionProtection)) {
    throw new OverkubeError(
      'refused',
      `The cluster ${spec.name} has deletionProtection, or has lost the record that says otherwise.`,
      {
        hint: 'Set deletionProtection to false and run `overkube apply`, then destroy it.',
      },
    );
  }
  const execute = (): Promise<void> => executeDestroy(provider, infrastructure, context, planned.actions);
  // Whoever gives up on an adoption does not mean to lose the cluster.
  const problems = [...planned.problems, ...whileAdopting(record)];
  return requireFeasible({ ...planned, problems, infrastructure, obstacles: resources.obstacles, execute });
}

/** Deletes all that has the cluster's mark, and only resets existing machines. It needs only the name from the file. */
export async function destroy(file: Spec, options: DestroyOptions = {}): Promise<Outcome> {
  return withConnections(file, options, async (connections) => {
    const { plan, changed, proposal } = await approveAndExecute(connections, options, () =>
      proposeDestruction(connections, options.deleteVolumes === true),
    );
    const wasDeclined = !changed && proposal.actions.length > 0;
    if (wasDeclined || proposal.obstacles.length === 0) return { plan, changed };
    throw new OverkubeError(
      'cloud',
      `Part of ${connections.spec.name} stays, since others depend on it. All the rest is deleted.`,
      {
        problems: plan.warnings.map((message) => ({ message })),
        hint: 'Move or delete what stands in the way, and run the same command again.',
      },
    );
  });
}
