import type { DataVolumeSpec, RoleSpec, VolumeSpec } from '../spec/roles.js';
import type { Spec } from '../spec/schema.js';
import { type NodeSettings, nodeSettingsOf } from './node-settings.js';

/** A role with every default filled in. */
export interface Role {
  name: string;
  count: number;
  autoscale: RoleSpec['autoscale'];
  controlPlane: boolean;
  hostnameFormat: string;
  /** The entries of all its removal policies. */
  removals: string[];
  removalMode: 'append' | 'update';
  flavor: string | undefined;
  image: string | undefined;
  availabilityZones: string[];
  antiAffinity: 'none' | 'soft' | 'hard';
  labels: Record<string, string>;
  taints: string[];
  kubelet: Spec['kubelet'];
  node: NodeSettings;
  securityGroups: string[];
  networks: string[];
  metadata: Record<string, string>;
  rootVolume: VolumeSpec | undefined;
  dataVolumes: DataVolumeSpec[];
  maxUnavailable: number;
  maxSurge: number;
}

/** What kubeadm's preflight checks ask of a controller. */
export const CONTROLLER_MINIMUM = { cpus: 2, memoryMiB: 1700 };
const ROLE_LABEL = 'overkube/role';
const CONTROL_PLANE_TAINT = 'node-role.kubernetes.io/control-plane:NoSchedule';

function storageRole(kind: string): RoleSpec {
  return {
    count: 0,
    labels: { 'overkube/storage': kind },
    taints: [`overkube/storage=${kind}:NoSchedule`],
    dataVolumes: [{ size: 10 }],
  };
}

const BUILT_IN = new Map<string, RoleSpec>([
  ['Controller', { controlPlane: true }],
  ['Compute', { hostnameFormat: '%stackname%-novacompute-%index%' }],
  ['BlockStorage', storageRole('block')],
  ['ObjectStorage', storageRole('object')],
  ['CephStorage', storageRole('ceph')],
]);

function resolveRole(spec: Spec, name: string, given: RoleSpec): Role {
  const stock = BUILT_IN.get(name) ?? {};
  const { autoscale } = given;
  const controlPlane = given.controlPlane ?? stock.controlPlane ?? false;
  const antiAffinity = given.antiAffinity ?? (controlPlane ? 'soft' : 'none');
  const dataVolumes = given.dataVolumes ?? stock.dataVolumes ?? [];
  // A stand-in would give pods a node without their disks, or need a hypervisor that the cloud may not have.
  const takesStandIns = dataVolumes.length === 0 && antiAffinity !== 'hard';
  return {
    name,
    count: autoscale
      ? Math.min(Math.max(given.count ?? 0, autoscale.min), autoscale.max)
      : (given.count ?? stock.count ?? 1),
    autoscale,
    controlPlane,
    hostnameFormat: given.hostnameFormat ?? stock.hostnameFormat ?? `%stackname%-${name.toLowerCase()}-%index%`,
    removals: (given.removalPolicies ?? []).flatMap((policy) => policy.resource_list),
    removalMode: given.removalPoliciesMode ?? 'append',
    flavor: given.flavor ?? spec.flavor,
    image: given.image ?? spec.image,
    availabilityZones: given.availabilityZones ?? [],
    antiAffinity,
    labels: { ...stock.labels, ...given.labels, [ROLE_LABEL]: name },
    taints: given.taints ?? stock.taints ?? (controlPlane ? [CONTROL_PLANE_TAINT] : []),
    kubelet: { ...spec.kubelet, ...given.kubelet },
    node: nodeSettingsOf(spec.node, given.node),
    securityGroups: given.securityGroups ?? [],
    networks: given.networks ?? [],
    metadata: given.metadata ?? {},
    rootVolume: given.rootVolume,
    dataVolumes,
    maxUnavailable: given.maxUnavailable ?? spec.maxUnavailable,
    maxSurge: given.maxSurge ?? (takesStandIns ? spec.maxSurge : 0),
  };
}

/** The built-in roles in their usual order, then the others in the file's. */
export function rolesOf(spec: Spec): Role[] {
  const given = new Map(Object.entries(spec.roles));
  const names = new Set([
    ...(spec.builtInRoles ? BUILT_IN.keys() : []),
    ...given.keys(),
    ...(spec.hosts ?? []).map((host) => host.role),
  ]);
  return [...names].map((name) => resolveRole(spec, name, given.get(name) ?? {}));
}

/** The file with each autoscaled role at its `max`, for the rules that must hold at every size. */
export function atLargest<S extends Spec>(spec: S): S {
  const roles = Object.entries(spec.roles).map(([name, role]) => [
    name,
    role.autoscale ? { ...role, count: role.autoscale.max } : role,
  ]);
  return { ...spec, roles: Object.fromEntries(roles) };
}
