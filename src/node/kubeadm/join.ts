// `kubeadm init` and `kubeadm join`. Each writes a marker when it has ended well; without it, the next try starts clean.
import type { Host } from '../access/host.js';
import { script, type Values } from '../access/script.js';
import { UPLOADED_BACKUP } from '../backup/snapshots.js';
import { addressesOf, apiUrl, type KubeadmNode, renderJoinConfig, renderKubeconfig } from '../files/kubeadm.js';
import { type ControllerNode, controllerFiles } from './control-plane.js';

export type Attempt = 'none' | 'done' | 'undone';

/** Empties etcd's folder only if a join of overkube's made it. */
export async function undoJoin(host: Host): Promise<void> {
  await host.change('undo an earlier join', script('join/undo'));
}

/**
 * Waits for any earlier attempt to end, and undoes it unless it succeeded with this very marker. `beforeUndo` is the
 * moment to take a controller out of etcd: afterwards its vote would be missing.
 */
export async function settleAttempt(host: Host, marker: string, beforeUndo?: () => Promise<void>): Promise<Attempt> {
  const found = (await host.change('look for an earlier join', script('join/read-marker'))).trim();
  if (found === '') return 'none';
  if (found === marker) return 'done';
  await beforeUndo?.();
  await undoJoin(host);
  return 'undone';
}

function controllerValues(node: ControllerNode): Values {
  return { files: controllerFiles(node) };
}

/** Starts a new cluster, or with `fromBackup` the one in the uploaded archive. */
export async function initCluster(
  host: Host,
  node: ControllerNode,
  marker: string,
  fromBackup: boolean,
): Promise<void> {
  const values = {
    ...controllerValues(node),
    marker,
    node_name: node.member.hostname,
    address: node.address,
    addresses: addressesOf(node),
    backup: fromBackup ? UPLOADED_BACKUP : undefined,
  };
  await host.change('kubeadm init', script('join/init', values), { seconds: 1800 });
}

export interface Invitation {
  token: string;
  authority: string;
}

function joinValues(node: KubeadmNode, marker: string, { token, authority }: Invitation): Values {
  const server = apiUrl(node.endpoint.address);
  return {
    marker,
    discovery: renderKubeconfig({ name: node.spec.name, server, authority, user: { token } }),
    join_config: renderJoinConfig(node, token, 'discovery.conf'),
  };
}

export async function joinWorker(host: Host, node: KubeadmNode, marker: string, invitation: Invitation): Promise<void> {
  await host.change('kubeadm join', script('join/worker', joinValues(node, marker, invitation)));
}

export async function joinController(
  host: Host,
  node: ControllerNode,
  marker: string,
  invitation: Invitation & { keys: Buffer },
): Promise<void> {
  const values = { ...controllerValues(node), ...joinValues(node, marker, invitation), shared_keys: invitation.keys };
  await host.change('kubeadm join', script('join/controller', values), { seconds: 1800 });
}

/** A restored etcd may hold a Node of this name that was another machine, whose provider id cannot be changed. */
export async function registerAfresh(host: Host, name: string): Promise<void> {
  await host.change('register the node afresh', script('join/register-afresh', { node_name: name }));
}
