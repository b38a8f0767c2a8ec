// What goes with each minor of Kubernetes. A new minor is a new row here.

/** Upstream's own builds, since the distributions' lag behind with fixes for container escapes. */
interface Runtime {
  containerd: string;
  runc: string;
}

export interface Release {
  minor: number;
  /** The last day of security fixes. */
  endOfLife: string;
  /** Of the cloud controller and Cinder CSI. They may be one minor behind Kubernetes. */
  provider: string;
  /** The one CSI sidecar whose tag differs between the provider's releases. */
  snapshotter: string;
  /** Of cluster-autoscaler, at the same minor where one is known. */
  autoscaler: string;
  /** Of the etcd minor that kubeadm installs, since a snapshot is restored in the format of the tool's own. */
  etcdTools: string;
  runtime: Runtime;
}

/** containerd's long-term line, and the runc that it is tested with. */
const LONG_TERM: Runtime = { containerd: '2.3.4', runc: '1.4.3' };

// biome-ignore format: a table
const RELEASES = [
  { minor: 31, endOfLife: '2025-11-11', provider: 'v1.31.4', snapshotter: 'v8.3.0', autoscaler: 'v1.31.5', etcdTools: 'v3.5.37', runtime: LONG_TERM },
  { minor: 32, endOfLife: '2026-02-28', provider: 'v1.32.1', snapshotter: 'v8.3.0', autoscaler: 'v1.32.7', etcdTools: 'v3.5.37', runtime: LONG_TERM },
  { minor: 33, endOfLife: '2026-06-28', provider: 'v1.33.1', snapshotter: 'v8.3.0', autoscaler: 'v1.33.6', etcdTools: 'v3.5.37', runtime: LONG_TERM },
  { minor: 34, endOfLife: '2026-10-27', provider: 'v1.34.1', snapshotter: 'v8.3.0', autoscaler: 'v1.34.5', etcdTools: 'v3.6.17', runtime: LONG_TERM },
  { minor: 35, endOfLife: '2027-02-28', provider: 'v1.35.0', snapshotter: 'v8.4.0', autoscaler: 'v1.35.2', etcdTools: 'v3.6.17', runtime: LONG_TERM },
  { minor: 36, endOfLife: '2027-06-28', provider: 'v1.36.0', snapshotter: 'v8.4.0', autoscaler: 'v1.36.1', etcdTools: 'v3.6.17', runtime: LONG_TERM },
  { minor: 37, endOfLife: '2027-10-28', provider: 'v1.36.0', snapshotter: 'v8.4.0', autoscaler: 'v1.36.1', etcdTools: 'v3.7.5', runtime: LONG_TERM },
  { minor: 38, endOfLife: '2028-02-28', provider: 'v1.36.0', snapshotter: 'v8.4.0', autoscaler: 'v1.36.1', etcdTools: 'v3.7.5', runtime: LONG_TERM },
] as const satisfies readonly Release[];

/** The first minor that reads kubeadm's v1beta4 configuration. */
export const OLDEST_MINOR: number = RELEASES[0].minor;

/** The newest that has run in the lab. */
export const SUGGESTED_VERSION = '1.37.3';

/** A minor outside the table gets the nearest row. */
export function releaseOf(minor: number): Release {
  return RELEASES.findLast((release) => release.minor <= minor) ?? RELEASES[0];
}
