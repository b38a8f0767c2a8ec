// The actions that the planner makes itself. Those for the cloud's resources and the add-ons come from their modules.

import type { Trial } from '../model/kubernetes/trial.js';
import type { Action } from '../model/plan/action.js';
import type { AnnotationEdits, ClusterRecord, Member } from '../model/state.js';
import type { ArchiveSource } from '../node/backup/archive.js';
import type { EtcdMember } from '../node/kubeadm/etcd.js';
import type { Desired } from '../providers/provider.js';

/** `node` is always a node's key. */
export interface Refresh {
  member: Member;
  upgrade: boolean;
  update: boolean;
  runtime: boolean;
  /** How many nodes may be out of service at once, this one included. */
  allowance: number;
}

export interface Finish {
  /** Whether the set of controllers may have changed. */
  endpoint: boolean;
  /** The nodes that were down before, and are not awaited. */
  spared: string[];
  /** The keys of the nodes whose servers this run has started or restarted. */
  started: string[];
  /** Whether nodes were added or drained, which can leave all of CoreDNS on one. */
  spreadsDns: boolean;
  /** For a run with a scope: the hostnames that it has, and whether it is the only one that may be unfinished. */
  part?: { nodes: string[]; ends: boolean };
}

export interface Trials {
  trials: Trial[];
  /** The controller to try them on. Without it, any that answers. */
  on: Member | undefined;
  /** Whether new node settings are still to come, without which a download may fail. */
  early: boolean;
}

interface Data {
  'record.update': { retired?: ClusterRecord['retired']; annotations: AnnotationEdits };
  'machine.create': { member: Member; standsIn: boolean };
  'machine.start': { node: string; awaitSsh: boolean };
  'machine.revive': { node: string };
  'machine.delete': { node: string; releasePods: boolean };
  'machine.restart': { node: string };
  'node.install': Member;
  'node.pull': Member;
  /** `backup` is the archive that the first controller starts from, if it is not to start empty. */
  'node.init': { member: Member; backup: ArchiveSource | undefined };
  'node.join': Member;
  'node.configure': { member: Member; files: boolean; hasNode: boolean };
  'node.download': Refresh;
  'node.refresh': Refresh;
  /** The keys of the nodes that the roll will drain. */
  'nodes.avoid': string[];
  'node.reboot': { node: string; allowance: number };
  'node.leave': { node: string; allowance: number | undefined };
  'node.fence': { node: string };
  'node.reset': { node: string };
  'settings.try': Trials;
  'control-plane.upgrade': Member;
  'control-plane.reconfigure': Member;
  'node-object.delete': { name: string; machineId: string | undefined };
  'etcd-member.remove': EtcdMember;
  'etcd.compact': { node: string };
  /** `isFull`: etcd takes no writes anyway, so a pause of its quorum costs little, and the step does not wait for one to spare. */
  'etcd.defragment': { node: string; isFull: boolean };
  'etcd.raise-quota': { node: string; quota: number };
  'etcd.disarm': { node: string };
  'backup.verify': { node: string; source: ArchiveSource };
  'etcd.save': { node: string };
  'workers.reconnect': Member[];
  'nodes.wait': string[];
  'kube-proxy.wait': undefined;
  'cluster.finish': Finish;
  'duplicates.delete': Desired;
  'cluster.sweep': Desired;
}

export type NodeAction = { [Kind in keyof Data]: Action<Kind, Data[Kind]> }[keyof Data];

export function action<Kind extends keyof Data>(
  kind: Kind,
  target: string,
  data: Data[Kind],
  placement: Partial<Omit<Action, 'id' | 'kind' | 'data'>> = {},
): Action<Kind, Data[Kind]> {
  return { id: `${kind}:${target}`, kind, data, after: [], ...placement };
}

/** The cluster has an API to put add-ons in. */
export const API = 'api';
export const NODES_JOINED = 'nodes-joined';
export const BUILT_IN_ADDONS = 'built-in-addons';
export const ADDONS = 'addons';
export const CREDENTIALS_DELETED = 'credentials-deleted';
