import { releaseOf } from '../../model/software/releases.js';
import { parseVersion } from '../../model/software/versions.js';

export const FLANNEL_IMAGE = 'ghcr.io/flannel-io/flannel:v0.28.9';
export const FLANNEL_PLUGIN_IMAGE = 'ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3';
export const KUBE_ROUTER_IMAGE = 'docker.io/cloudnativelabs/kube-router:v2.11.1';
/** The last line that runs on Kubernetes before 1.34. */
export const METRICS_SERVER_IMAGE = 'registry.k8s.io/metrics-server/metrics-server:v0.8.1';

/** The long-term line. The tag follows its security releases. */
export const NODE_IMAGE = 'docker.io/library/node:24-bookworm-slim';

const SIDECAR_TAGS = {
  'csi-attacher': 'v4.10.0',
  'csi-provisioner': 'v5.3.0',
  'csi-resizer': 'v1.14.0',
  'csi-node-driver-registrar': 'v2.15.0',
  livenessprobe: 'v2.17.0',
};

export type Sidecar = keyof typeof SIDECAR_TAGS | 'csi-snapshotter';

export function providerTag(minor: number): string {
  return releaseOf(minor).provider;
}

/** Kubernetes supports a cloud controller that is one minor behind it. */
export function isPastKnownProviders(minor: number): boolean {
  return minor > parseVersion(providerTag(minor)).minor + 1;
}

export function providerImage(program: string, minor: number): string {
  return `registry.k8s.io/provider-os/${program}:${providerTag(minor)}`;
}

export function sidecarImage(name: Sidecar, minor: number): string {
  const tag = name === 'csi-snapshotter' ? releaseOf(minor).snapshotter : SIDECAR_TAGS[name];
  return `registry.k8s.io/sig-storage/${name}:${tag}`;
}

export function autoscalerImage(minor: number): string {
  return `registry.k8s.io/autoscaling/cluster-autoscaler:${releaseOf(minor).autoscaler}`;
}
