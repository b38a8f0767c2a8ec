// Gives each action of a plan to the code for its kind.

import {
  type AddonContext,
  type AddonWork,
  addonHandlers,
  agentStopHandlers,
  type CredentialContext,
  credentialHandlers,
} from '../addons/index.js';
import { backupHandlers } from '../backups/apply.js';
import type { BackupContext } from '../backups/store.js';
import type { Action, Handlers } from '../model/plan/action.js';
import type { NodeAction } from '../planner/actions.js';
import type { Infrastructure, Provider } from '../providers/provider.js';
import { adoptionHandlers } from './adoption.js';
import { type Execution, machineOf } from './context.js';
import { finish } from './finish.js';
import { runActions } from './graph.js';
import { createMachine, reviveMachine, startMachine } from './nodes/boot.js';
import { configure, reconfigure, upgrade } from './nodes/change.js';
import { avoid } from './nodes/drain.js';
import { compact, defragment, disarm, raiseQuota } from './nodes/etcd.js';
import { foundCluster, joinCluster } from './nodes/join.js';
import { forgetStaleNode, removeStaleMember } from './nodes/membership.js';
import { prepareNode, pullAhead } from './nodes/prepare.js';
import { awaitKubeProxy, awaitReady } from './nodes/readiness.js';
import { download, refresh } from './nodes/refresh/refresh.js';
import { deleteMachine, fence, leaveCluster } from './nodes/remove.js';
import { drainAndReboot, restartUnready } from './nodes/restart.js';
import { proveBackup, reconnectWorkers, resetNode, saveEtcd } from './nodes/restore.js';
import { rotationHandlers } from './rotation.js';
import { deleteDuplicates, sweep } from './sweep.js';
import { tryFirst } from './trial.js';

type Sweep = Extract<NodeAction, { kind: 'cluster.sweep' }>;

const NODE_HANDLERS: Handlers<Exclude<NodeAction, Sweep>, Execution> = {
  async 'record.update'({ writer }, { data }) {
    if (data.retired) await writer.retire(data.retired);
    await writer.annotateCluster(data.annotations);
  },
  'machine.create': (execution, { data }) => createMachine(execution, data.member, data.standsIn),
  'machine.start': (execution, { data }) => startMachine(execution, data.node, data.awaitSsh),
  'machine.revive': (execution, { data }) => reviveMachine(execution, data.node),
  'machine.restart': (execution, { data }) => restartUnready(execution, data.node),
  'machine.delete': (execution, { data }) => deleteMachine(execution, data.node, data.releasePods),
  'node.install': (execution, { data }) => prepareNode(execution, data),
  'node.pull': (execution, { data }) => pullAhead(execution, data),
  'node.init': (execution, { data }) => foundCluster(execution, data.member, data.backup),
  'node.join': (execution, { data }) => execution.joinInTurn(joinCluster, execution, data),
  'node.configure': (execution, { data }) => configure(execution, data),
  'node.download': async (execution, { data }) => void (await execution.installInTurn(download, execution, data)),
  'nodes.avoid': (execution, { data }) => avoid(execution, data),
  'node.refresh': (execution, { data }) => refresh(execution, data),
  'node.reboot': (execution, { data }) => drainAndReboot(execution, data.node, data.allowance),
  'node.leave': (execution, { data }) => leaveCluster(execution, data.node, data.allowance),
  'node.fence': (execution, { data }) => fence(execution, machineOf(execution, data.node)),
  'node.reset': (execution, { data }) => resetNode(execution, data.node),
  'settings.try': (execution, { data }) => tryFirst(execution, data),
  'control-plane.upgrade': (execution, { data }) => upgrade(execution, data),
  'control-plane.reconfigure': (execution, { data }) => reconfigure(execution, data),
  'node-object.delete': (execution, { data }) => forgetStaleNode(execution, data.name, data.machineId),
  'etcd-member.remove': (execution, { data }) => removeStaleMember(execution, data),
  'etcd.compact': (execution, { data }) => compact(execution, data.node),
  'etcd.defragment': (execution, { data }) => defragment(execution, data.node, data.isFull),
  'etcd.raise-quota': (execution, { data }) => raiseQuota(execution, data.node, data.quota),
  'etcd.disarm': (execution, { data }) => disarm(execution, data.node),
  'backup.verify': (execution, { data }) => proveBackup(execution, data.node, data.source),
  'etcd.save': (execution, { data }) => saveEtcd(execution, data.node),
  'workers.reconnect': (execution, { data }) => reconnectWorkers(execution, data),
  'nodes.wait': (execution, { data }) =>
    execution.run.task('wait-ready', 'wait until Ready', undefined, () => awaitReady(execution, data)),
  'kube-proxy.wait': awaitKubeProxy,
  'cluster.finish': (execution, { data }) => finish(execution, data),
  'duplicates.delete': async ({ writer, provider }, { data }) => writer.inDoubt() && deleteDuplicates(provider, data),
};

/** Undefined if the action is of none of these kinds. */
function handle<Context>(handlers: object, context: () => Context, action: Action): Promise<unknown> | undefined {
  // A kind has one shape of data, and one handler.
  const table = handlers as Record<string, ((context: Context, action: Action) => Promise<unknown>) | undefined>;
  return table[action.kind]?.(context(), action);
}

export function addonWork({ writer, record, controllers, fleet }: Execution, context: AddonContext): AddonWork {
  const { annotateCluster } = writer;
  return { ...context, record, foundation: writer.foundation(), controllers, fleet, writer, annotateCluster };
}

export function execute(
  execution: Execution,
  addons: AddonContext | undefined,
  actions: Action[],
  backups?: BackupContext,
): Promise<void> {
  // The agent's new machines need the controllers' keys, which can be read while their ports are made.
  if (execution.fleet.inside && actions.some(({ kind }) => kind === 'machine.create')) execution.admission.fetchAhead();
  const perform = (action: Action): Promise<unknown> =>
    handle(NODE_HANDLERS, () => execution, action) ??
    handle(rotationHandlers, () => execution, action) ??
    handle(adoptionHandlers, () => execution, action) ??
    (addons && handle(addonHandlers, () => addonWork(execution, addons), action)) ??
    (backups && handle(backupHandlers, () => ({ ...backups, ...execution }), action)) ??
    execution.writer.run(action);
  return runActions(actions, (action) => execution.run.performing(action.id, () => perform(action)));
}

/** It needs nothing of the file but the name, and never reaches into the cluster. */
export function executeDestroy(
  provider: Provider,
  infrastructure: Infrastructure,
  context: CredentialContext,
  actions: Action[],
): Promise<void> {
  const writer = infrastructure.writer();
  const sweeps: Handlers<Sweep, Provider> = { 'cluster.sweep': (_, { data }) => sweep(context.run, provider, data) };
  const perform = (action: Action): Promise<unknown> =>
    handle(sweeps, () => provider, action) ??
    handle(credentialHandlers, () => context, action) ??
    handle(agentStopHandlers, () => ({ ...context, annotateCluster: writer.annotateCluster }), action) ??
    writer.run(action);
  return runActions(actions, (action) => context.run.performing(action.id, () => perform(action)));
}
