import { requireSpec } from '../config/require-spec.js';
import { OverkubeError } from '../core/errors.js';
import { hostnameOf } from '../model/hostnames.js';
import { decideMembership } from '../model/members.js';
import { rolesOf } from '../model/roles.js';
import { type Machine, nodeKey, retiredOf } from '../model/state.js';
import type { Spec } from '../spec/schema.js';
import { withConnections } from './shared/connections.js';
import { findCluster, findMachine, noSuchNode } from './shared/live-cluster.js';
import type { Options, SpecEdit } from './types.js';

export interface NodeEdit {
  node: Pick<Machine, 'role' | 'index' | 'hostname'>;
  edits: SpecEdit[];
}

/**
 * The edits of the file that remove one node, or replace it with a new index. There are none for a node that is on its
 * way out or gone, so asking twice never costs a second node.
 */
export async function nodeEdit(
  file: Spec,
  node: string,
  action: 'remove' | 'replace',
  options: Options = {},
): Promise<NodeEdit> {
  if (requireSpec(file).hosts) {
    throw new OverkubeError('input', 'With `hosts`, the list says which nodes there are.', {
      hint: `Take ${node} out of it, and run \`overkube apply\`.${action === 'replace' ? ' Then list it, or another host, and apply again.' : ''}`,
    });
  }
  return withConnections(file, options, async (connections) => {
    const { spec } = connections;
    const { machines, record } = await findCluster(connections);
    const { members, retired } = decideMembership(spec, machines, record);
    const machine = findMachine(machines, node);
    const member = members.find((candidate) =>
      machine ? nodeKey(candidate) === nodeKey(machine) : candidate.hostname === node.toLowerCase(),
    );
    if (member) {
      const { role, index } = member;
      const policies = [...(spec.roles[role.name]?.removalPolicies ?? []), { resource_list: [String(index)] }];
      const edits = [
        ...(action === 'remove' && !role.autoscale
          ? [{ path: ['roles', role.name, 'count'], value: role.count - 1 }]
          : []),
        { path: ['roles', role.name, 'removalPolicies'], value: policies },
      ];
      return { node: { role: role.name, index, hostname: (machine ?? member).hostname }, edits };
    }
    const gone = rolesOf(spec)
      .flatMap((role) =>
        retiredOf(retired, role.name).map((index) => ({
          role: role.name,
          index,
          hostname: hostnameOf(spec, role, index),
        })),
      )
      .find(({ hostname }) => hostname === node.toLowerCase());
    const leaving = machine ?? gone;
    if (leaving) return { node: leaving, edits: [] };
    throw noSuchNode(machines, node);
  });
}
