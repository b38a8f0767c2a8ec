// What a new node of a group would be like, for a group that has none. It is pure.
import { hasOwnReserves, reservesFor } from '../../model/kubernetes/kubelet-defaults.js';
import { parseTaint, type Taint } from '../../model/kubernetes/taints.js';
import type { Shape } from '../../providers/provider.js';
import type { Group } from './groups.js';

/** The kernel's share of a server's memory. Too large a template would add nodes that the pod does not fit on. */
const KERNEL_SHARE = 0.05;
const EVICTION_MIB = 100;
const EVICTION_DISK_SHARE = 0.1;
const PREFIXES = { m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 };

export interface Template {
  name: string;
  labels: Record<string, string>;
  taints: Taint[];
  capacity: Record<string, string>;
  allocatable: Record<string, string>;
}

function amountOf(quantity: unknown): number {
  const [, digits = '0', prefix = ''] = /^([\d.]+)([A-Za-z]*)$/.exec(String(quantity)) ?? [];
  return Number(digits) * (PREFIXES[prefix as keyof typeof PREFIXES] ?? 1);
}

export function templateOf({ id, role, zone: listed }: Group, shape: Shape, architecture: string): Template {
  const memoryMiB = Math.floor(shape.memoryMiB * (1 - KERNEL_SHARE));
  const settings = hasOwnReserves(role.kubelet) ? role.kubelet : reservesFor({ cpus: shape.cpus, memoryMiB });
  const reserved = (resource: string): number =>
    amountOf(Object(settings.kubeReserved)[resource]) + amountOf(Object(settings.systemReserved)[resource]);
  const resources = (millicores: number, mebibytes: number, diskShare: number): Record<string, string> => ({
    cpu: `${Math.max(0, Math.round(millicores))}m`,
    memory: `${Math.max(0, Math.floor(mebibytes))}Mi`,
    'ephemeral-storage': `${Math.floor(shape.diskGiB * 1024 * diskShare)}Mi`,
    pods: String(role.kubelet.maxPods ?? 110),
  });
  const name = `template-${id.toLowerCase().replace(/[^a-z0-9]+/g, '-')}`;
  // A zone may name a host after a colon.
  const zone = listed?.split(':')[0] ?? shape.soleZone;
  return {
    name,
    labels: {
      'kubernetes.io/hostname': name,
      'kubernetes.io/os': 'linux',
      'kubernetes.io/arch': architecture,
      'node.kubernetes.io/instance-type': shape.flavor,
      ...(shape.region && { 'topology.kubernetes.io/region': shape.region }),
      ...(zone && { 'topology.kubernetes.io/zone': zone, 'topology.cinder.csi.openstack.org/zone': zone }),
      ...role.labels,
    },
    taints: role.taints.map(parseTaint),
    capacity: resources(shape.cpus * 1000, memoryMiB, 1),
    allocatable: resources(
      (shape.cpus - reserved('cpu')) * 1000,
      memoryMiB - reserved('memory') / 2 ** 20 - EVICTION_MIB,
      1 - EVICTION_DISK_SHARE,
    ),
  };
}
