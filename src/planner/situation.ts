// The desired and the observed state, as the planner is given them.
import type { RepairStep } from '../model/agent/journal.js';
import type { Budget, Pod } from '../model/kubernetes/budgets.js';
import type { Voter } from '../model/kubernetes/quorum.js';
import type { FieldChange } from '../model/plan/change.js';
import type { ClusterRecord, Foundation, Machine, Member } from '../model/state.js';
import type { EtcdMember } from '../node/kubeadm/etcd.js';
import type { ClusterNode } from '../node/kubernetes/nodes.js';
import type { SpecWith } from '../spec/schema.js';

/** What Kubernetes and etcd say. A part that is absent was not seen, which proves nothing. */
export interface ObservedCluster {
  /** By name. */
  nodes?: ReadonlyMap<string, ClusterNode>;
  voters?: Voter[];
  etcd?: EtcdMember[];
  /** Those that overkube made, for machines that the provider says are gone. */
  staleNodes: ClusterNode[];
  staleMembers: EtcdMember[];
}

export interface Workloads {
  pods: Pod[];
  budgets: Budget[];
}

export const UNSEEN: ObservedCluster = { staleNodes: [], staleMembers: [] };

/** The part of the pending changes that a run is limited to. */
export interface Scope {
  /** `apply` does all that is pending for its nodes, and the others that one thing. */
  does: 'apply' | 'remove' | 'replace' | 'reboot' | 'scale' | 'repair';
  /** For `repair`: the step, and the machine that it is meant for. */
  repair?: { step: RepairStep; machineId: string } | undefined;
  /** As the operator gave them. */
  names: string[];
  /** By a node's key. */
  has(node: string): boolean;
  /** Of the nodes that it has, those that are gone included. */
  hostnames: ReadonlySet<string>;
}

export interface SurgeLimit {
  most: number;
  /** Completes "… since". */
  why: string;
}

export interface Situation {
  spec: SpecWith<'name' | 'kubernetes'>;
  members: Member[];
  /** The retired indices that the file asks for. */
  retired: ClusterRecord['retired'];
  record: ClusterRecord | undefined;
  machines: Machine[];
  /** As it will be once the plan has run. */
  foundation: Foundation | undefined;
  outdated(machine: Machine, member: Member): FieldChange[];
  cluster: ObservedCluster;
  /** Absent for the whole cluster. */
  scope?: Scope;
  /** By role: how many stand-ins the cloud has room for, where that is fewer than the file allows. */
  surgeLimits?: ReadonlyMap<string, SurgeLimit>;
}

/** One of the same name that belongs to another machine is not this one's. */
export function nodeOfMachine({ nodes }: ObservedCluster, { hostname, id }: Machine): ClusterNode | undefined {
  const node = nodes?.get(hostname);
  return (node?.machineId ?? id) === id ? node : undefined;
}

/** Without a pod network no node is Ready, and a kubelet that reports is all that can be asked. */
export function canBeReady({ cni, addons }: Situation['spec']): boolean {
  return cni !== 'none' || addons.length > 0;
}

/** Why a node takes no pods, if it takes none. */
export function whyDown(spec: Situation['spec'], node: ClusterNode | undefined): string | undefined {
  if (!node) return 'it has no Node';
  return canBeReady(spec) || !node.alive ? node.notReady : undefined;
}
