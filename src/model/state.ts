// What is known about a live cluster, wherever its machines come from.
import type { Ipv6Subnet } from './network/ranges.js';
import type { Role } from './roles.js';

/** A node that the file asks for. */
export interface Member {
  role: Role;
  index: number;
  hostname: string;
}

/** Small facts that the lifecycle stores with a machine or with the cluster. */
export type Annotations = Record<string, string>;

/** Annotations to set; `undefined` removes one. */
export type AnnotationEdits = Record<string, string | undefined>;

/** A machine that belongs to the cluster. */
export interface Machine {
  /** The server's id. For a missing server, the id of what is left of it. */
  id: string;
  role: string;
  index: number;
  hostname: string;
  controlPlane: boolean;
  /** `missing`: its port is there and its server is not, because that was deleted or never made. */
  state: 'building' | 'active' | 'stopped' | 'error' | 'deleting' | 'missing';
  /** The cloud's own reason for `error`. */
  fault?: string;
  /** For one that the cloud casts doubt on: whether it answered neither SSH nor Kubernetes. Absent if it was not asked. */
  silent?: boolean;
  /** Its address on the nodes' network. */
  address?: string;
  /** In a dual-stack cluster. */
  ipv6Address?: string | undefined;
  /** Where SSH reaches it without a hop through a controller, if anywhere. */
  access?: { address: string; port: number };
  /** Nova's id for it, where it is a server. */
  serverId?: string;
  /** Whether the cloud has data volumes for it. */
  hasDataVolumes?: boolean;
  /** Keys of up to 40 characters, values of up to 255. */
  annotations: Annotations;
}

/** What cannot be derived from the file or the machines. */
export interface ClusterRecord {
  /** Random, and fixed for the cluster's life. */
  id: string;
  /** Retired indices by role name. */
  retired: Record<string, number[]>;
  /** Keys of up to 12 characters, values of up to 255. Space is tight: keep them few and short. */
  annotations: Annotations;
}

export interface Endpoint {
  /** `address`: something that the user runs, or a sole controller's own address. */
  kind: 'virtual-ip' | 'octavia' | 'address';
  /** What the nodes use. */
  address: string;
  /** What clients use. */
  publicAddress: string;
}

/** Stands in a plan for an address that the cloud has yet to choose. */
export const KNOWN_AFTER_APPLY = '(known after apply)';

/** What the nodes share, once it exists. */
export interface Foundation {
  endpoint: Endpoint;
  /** Unknown for existing machines, where each host's own is used. */
  mtu?: number;
  /** The range of the nodes' subnet. */
  cidr?: string;
  subnetId?: string;
  ipv6?: Ipv6Subnet | undefined;
  externalNetworkId?: string;
}

/** What the cloud offers to the cloud provider inside the cluster. */
export interface Capabilities {
  /** The Octavia provider to use, absent without Octavia. */
  octaviaProvider?: string;
  /** Set where Octavia's provider `ovn` is too old for health monitors. */
  lacksOvnMonitors?: boolean;
  /** Absent without Cinder. It has no zones and no microversion while it does not answer. */
  cinder?: { zones: string[]; microversion?: string };
  /** What the operator reaches by settings of their own, and the cluster will not find in the catalog. */
  unlisted?: { octavia?: boolean; cinder?: boolean };
  computeZones: string[];
}

/** A role may be named like a property that every object has, such as `constructor`. */
export function retiredOf(retired: ClusterRecord['retired'], role: string): number[] {
  return (Object.hasOwn(retired, role) && retired[role]) || [];
}

/** A failed migration leaves a running guest in ERROR, so that state alone rules nothing out. */
export function mayBeRunning({ state, silent }: Machine): boolean {
  return state === 'active' || (state === 'error' && !silent);
}

export function nodeKey(node: Member | Pick<Machine, 'role' | 'index'>): string {
  return `${typeof node.role === 'string' ? node.role : node.role.name}/${node.index}`;
}

/** The name under which the cloud controller and CSI mark what they make. No two clusters share it. */
export function providerClusterName(name: string, id: string): string {
  return `${name.toLowerCase()}-${id}`;
}
