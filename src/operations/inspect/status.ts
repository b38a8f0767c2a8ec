import { credentialOf } from '../../addons/index.js';
import { hasCode, OverkubeError } from '../../core/errors.js';
import type { Warning } from '../../core/events.js';
import { hasJoined } from '../../model/annotations.js';
import { type Machine, type Member, mayBeRunning, nodeKey } from '../../model/state.js';
import { apiUrl } from '../../node/files/kubeadm.js';
import type { ClusterNode } from '../../node/kubernetes/nodes.js';
import { hasLostControllers } from '../../planner/refusals.js';
import type { RecordedRun } from '../../providers/last-run.js';
import type { Spec } from '../../spec/schema.js';
import { type Connections, withConnections } from '../shared/connections.js';
import { findCluster, type LiveCluster } from '../shared/live-cluster.js';
import { propose } from '../shared/propose.js';
import type { LastRun, NodeStatus, Options, Status } from '../types.js';
import { readBackups } from './health/backups.js';
import { etcdStatus } from './health/etcd.js';
import { findingsOf, verdictOf } from './health/findings.js';
import { readHealth } from './health/observe.js';

/** A file that cannot be applied is a finding here, not an error. */
async function readPending(
  connections: Connections,
  { infrastructure }: LiveCluster,
): Promise<{ members: Member[]; pending: Status['pending']; odd: Warning[]; obstacles: string[] }> {
  if (connections.spec.kubernetes === undefined) return { members: [], pending: [], odd: [], obstacles: [] };
  try {
    const { members, plan, problems } = await propose(connections, infrastructure, {}, { foresee: false });
    return { members, pending: plan.changes, odd: plan.findings, obstacles: problems.map(({ message }) => message) };
  } catch (error) {
    if (!(error instanceof OverkubeError) || !hasCode(error, 'input', 'refused')) throw error;
    return {
      members: [],
      pending: [],
      odd: [],
      obstacles: [error.message, ...error.problems.map(({ message }) => message)],
    };
  }
}

/** `nodes` are absent where Kubernetes could not be asked. */
function statusOf(machine: Machine, nodes: Map<string, ClusterNode> | undefined): NodeStatus {
  const { role, index, hostname, controlPlane, state, address, access } = machine;
  const node = nodes?.get(hostname);
  const mayBeReady = mayBeRunning(machine) && hasJoined(machine);
  const ready = mayBeReady && node !== undefined && node.notReady === undefined;
  const publicAddress = access?.address === address ? undefined : access?.address;
  return {
    role,
    index,
    hostname,
    serverId: machine.serverId ?? null,
    ready,
    readiness: ready ? 'ready' : mayBeReady && !nodes ? 'unknown' : 'not-ready',
    controlPlane,
    state,
    address,
    publicAddress,
    version: node?.version,
  };
}

function absent({ role, index, hostname }: Member): NodeStatus {
  return {
    role: role.name,
    index,
    hostname,
    serverId: null,
    ready: false,
    readiness: 'not-ready',
    controlPlane: role.controlPlane,
    state: 'missing',
  };
}

function lastRunOf({ by, command, began, ended, state }: RecordedRun, lockedBy: string | undefined): LastRun {
  const outcome = state === 'running' && lockedBy === undefined ? 'cut-off' : state;
  const iso = (time: number): string => new Date(time).toISOString();
  return { by, command, began: iso(began), ended: ended === undefined ? undefined : iso(ended), outcome };
}

/** Whether the cluster is healthy and, if not, why. It changes nothing. */
export async function status(spec: Spec, options: Options = {}): Promise<Status> {
  return withConnections(spec, options, async (connections) => {
    const cluster = await findCluster(connections);
    const { infrastructure, record, machines } = cluster;
    const [health, backups, { members, pending, odd, obstacles }, lockedBy, lastRun] = await Promise.all([
      readHealth(connections, cluster.controllers),
      readBackups(connections, cluster),
      readPending(connections, cluster),
      infrastructure.lockHolder(),
      infrastructure.lastRun(),
    ]);
    const byName = health.nodes && new Map(health.nodes.map((node) => [node.name, node]));
    const present = new Set(machines.map(nodeKey));
    const nodes = [
      ...machines.map((machine) => statusOf(machine, byName)),
      ...members.filter((member) => !present.has(nodeKey(member))).map(absent),
    ].sort(
      (a, b) => Number(b.controlPlane) - Number(a.controlPlane) || a.role.localeCompare(b.role) || a.index - b.index,
    );
    const lost = hasLostControllers(machines, record);
    const { upgrading, restoring } = record.annotations;
    const findings = findingsOf({
      machines,
      nodes,
      health,
      pending,
      odd,
      backups,
      obstacles: lost ? [] : obstacles,
      lost,
      run: lockedBy === undefined ? undefined : { holder: lockedBy, upgrading, restoring: restoring !== undefined },
      now: connections.run.clock.now(),
    });
    const verdict = verdictOf(findings, health.unknown);
    return {
      cluster: connections.spec.name,
      healthy: verdict === 'healthy',
      verdict,
      unknown: health.unknown,
      lockedBy,
      lastRun: lastRun && lastRunOf(lastRun, lockedBy),
      endpoint: infrastructure.foundation && apiUrl(infrastructure.foundation.endpoint.publicAddress),
      nodes,
      etcd: (health.etcd ?? []).map(etcdStatus),
      addons: (health.addons?.workloads ?? []).map(({ name, ready, wanted }) => ({ name, ready, wanted })),
      certificate: health.certificates?.[0],
      credential: credentialOf(record),
      backups: backups.status,
      agent: health.journal && { paused: health.journal.paused?.message, actions: health.journal.actions },
      pending,
      findings,
    };
  });
}
