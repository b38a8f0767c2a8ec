// What the agent needs to know of the cloud, as plain data.
import { recordedCredential } from '../../addons/record.js';
import { hasCode, messageOf } from '../../core/errors.js';
import { settle } from '../../core/graph.js';
import { isAgent } from '../../model/agent/rules.js';
import { hasJoined } from '../../model/annotations.js';
import { decideMembership } from '../../model/members.js';
import { rolesOf } from '../../model/roles.js';
import { type ClusterRecord, type Machine, mayBeRunning, nodeKey } from '../../model/state.js';
import type { Shape } from '../../providers/provider.js';
import type { Connections } from '../shared/connections.js';

export type Surveyed = Omit<Machine, 'annotations' | 'access' | 'address'> & { joined: boolean };

export interface Survey {
  /** Why the agent may do nothing now, if so. */
  hindrance?: { code: 'switched-off' | 'run-in-progress' | 'run-unfinished'; message: string } | undefined;
  /** Whether a run that was limited to some nodes has not got to its end. */
  unfinished: boolean;
  machines: Surveyed[];
  /** Whole, so that the next job can connect to them before it has seen the cloud. */
  controllers: Machine[];
  /** The keys of the nodes that the file asks for. */
  members: string[];
  retired: ClusterRecord['retired'];
  /** Why the deletion of a server does not show that its volumes are free, if it does not. */
  doubt?: string | undefined;
  /** Of the autoscaled roles, where they were asked for. */
  shapes?: Record<string, Shape> | undefined;
}

const UNFINISHED_RUNS = { upgrading: 'An upgrade', restoring: 'A restore', rotating: 'A rotation of the keys' };

/** `credential` is the id of the agent's. */
export function hindranceIn(record: ClusterRecord | undefined, credential: string): Survey['hindrance'] {
  if (recordedCredential(record, 'agent')?.id !== credential) {
    return { code: 'switched-off', message: "The cluster's record does not name this agent's credential." };
  }
  const [, what] = Object.entries(UNFINISHED_RUNS).find(([key]) => record?.annotations[key] !== undefined) ?? [];
  return what === undefined ? undefined : { code: 'run-unfinished', message: `${what} has not got to its end.` };
}

export async function survey(
  { spec, provider }: Connections,
  credential: string,
  withShapes: boolean,
): Promise<Survey> {
  const infrastructure = await provider.observe();
  const { record, machines } = infrastructure;
  const { members, retired } = decideMembership(spec, machines, record);
  const findDoubt = async (): Promise<string | undefined> => {
    try {
      const volumes = await infrastructure.strandedVolumes();
      return volumes.length > 0 ? `Cinder shows ${volumes.join(', ')} attached to a server that is gone.` : undefined;
    } catch (error) {
      if (!hasCode(error, 'cloud')) throw error;
      return `Cinder cannot say whether the volumes of a deleted server are detached: ${messageOf(error)}`;
    }
  };
  const autoscaled = withShapes ? rolesOf(spec).filter(({ autoscale }) => autoscale) : [];
  const [holder, doubt, shapes] = await settle([
    infrastructure.lockHolder(),
    machines.some(({ state }) => state === 'missing') ? findDoubt() : undefined,
    settle(autoscaled.map(async (role) => [role.name, await infrastructure.shapeOf(role)] as const)),
  ]);
  const inProgress = { code: 'run-in-progress', message: `A run by ${holder} holds the lock.` } as const;
  return {
    hindrance: holder !== undefined && !isAgent(holder) ? inProgress : hindranceIn(record, credential),
    unfinished: record?.annotations.unfinished === 'part',
    machines: machines.map((machine) => {
      const { annotations: _, access: __, address: ___, ...plain } = machine;
      return { ...plain, joined: hasJoined(machine) };
    }),
    controllers: machines.filter((machine) => machine.controlPlane && hasJoined(machine) && mayBeRunning(machine)),
    members: members.map(nodeKey),
    retired,
    doubt,
    shapes: withShapes
      ? Object.fromEntries(shapes.flatMap(([name, shape]) => (shape ? [[name, shape]] : [])))
      : undefined,
  };
}
