// Pieces that the built-in add-ons share.
import type { Container, EnvVar, PodSpec, PodTemplateSpec, Probe, ServiceAccount } from 'kubernetes-types/core/v1.js';
import type { ObjectMeta } from 'kubernetes-types/meta/v1.js';
import type { ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding } from 'kubernetes-types/rbac/v1.js';
import type { Kubernetes } from '../../clients/kubernetes/client.js';
import { digest } from '../../core/digest.js';
import { parseTaint } from '../../model/kubernetes/taints.js';
import { API_PORT } from '../../model/network/security.js';
import { rolesOf } from '../../model/roles.js';
import type { Foundation } from '../../model/state.js';
import type { Spec, SpecWith } from '../../spec/schema.js';
import type { AddonWork } from '../context.js';
import type { Provider } from './provider.js';

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata?: ObjectMeta;
}

export interface Inputs {
  spec: SpecWith<'kubernetes'>;
  clusterId: string;
  /** Absent until the cluster's network exists. */
  foundation?: Foundation | undefined;
  /** Absent when the cloud provider is off. */
  provider?: Provider | undefined;
}

/** A built-in add-on. */
export interface BuiltIn {
  name: string;
  /** The built-in add-on that must be applied before it. */
  after?: string;
  /** None, where the file does not ask for it. */
  objects(inputs: Inputs): KubeObject[];
  /** Only for one that depends on the cluster's login to the cloud: its workloads in kube-system that log in. */
  loginUsers?(provider: Provider): string[];
  /** What the plan says of it when a running cluster gains it, and when one loses it. */
  arrival?: string;
  departure?: string;
  /** Makes what cannot be rendered from the file, and can be repeated. False leaves the add-on out after all. */
  beforeApply?(work: AddonWork, api: Kubernetes): Promise<boolean>;
  /** Undoes what would outlive its objects, and can be repeated. */
  beforeRemoval?(work: AddonWork): Promise<void>;
}

export const SYSTEM = 'kube-system';
export const SETTINGS_ANNOTATION = 'overkube/settings';
export const READ = ['get', 'list', 'watch'];
export const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';

export function allow(group: string, resources: string[], verbs: string[]): PolicyRule {
  return { apiGroups: [group], resources, verbs };
}

/** A service account, and its rights in the whole cluster. */
export function identity(name: string, namespace: string, rules: PolicyRule[]): KubeObject[] {
  const metadata = { name: `overkube:${name}` };
  const account: ServiceAccount = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } };
  const role: ClusterRole = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata, rules };
  const binding: ClusterRoleBinding = {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRoleBinding',
    metadata,
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: metadata.name },
    subjects: [{ kind: 'ServiceAccount', name, namespace }],
  };
  return [account, role, binding];
}

/** More rights for a service account of kube-system, only there. */
export function localRights(name: string, rules: PolicyRule[]): KubeObject[] {
  const metadata = { name: `overkube:${name}`, namespace: SYSTEM };
  const role: Role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata, rules };
  const binding: RoleBinding = {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'RoleBinding',
    metadata,
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: metadata.name },
    subjects: [{ kind: 'ServiceAccount', name, namespace: SYSTEM }],
  };
  return [role, binding];
}

/** The selector and template of a workload whose pods restart when `settings` change, and only then. */
export function pods(
  labels: Record<string, string>,
  settings: unknown,
  spec: PodSpec,
): { selector: { matchLabels: Record<string, string> }; template: PodTemplateSpec } {
  return {
    selector: { matchLabels: labels },
    template: { metadata: { labels, annotations: { [SETTINGS_ANNOTATION]: digest(settings) } }, spec },
  };
}

/** Tolerates no more than the file's own taints, or the pod could land on a node that is dead or being drained. */
export function onControllers(spec: Spec): Pick<PodSpec, 'nodeSelector' | 'tolerations'> {
  const taints = rolesOf(spec).flatMap(({ controlPlane, taints }) => (controlPlane ? taints.map(parseTaint) : []));
  const all = [{ key: CONTROL_PLANE, effect: 'NoSchedule' }, ...taints.filter(({ key }) => key !== CONTROL_PLANE)];
  return {
    nodeSelector: { [CONTROL_PLANE]: '' },
    tolerations: all.map(({ key, effect }) => ({ key, operator: 'Exists', effect })),
  };
}

export function fromField(name: string, fieldPath: string): EnvVar {
  return { name, valueFrom: { fieldRef: { fieldPath } } };
}

/** Sends a pod straight to the API. Through the Service, one that starts before kube-proxy hangs for half a minute. */
export function apiEnv(address: string | undefined): EnvVar[] {
  if (address === undefined) return [];
  return [
    { name: 'KUBERNETES_SERVICE_HOST', value: address },
    { name: 'KUBERNETES_SERVICE_PORT', value: String(API_PORT) },
  ];
}

export function loopbackProbe(port: number, path: string, scheme: 'HTTP' | 'HTTPS' = 'HTTP'): Probe {
  return { httpGet: { host: '127.0.0.1', port, path, scheme }, timeoutSeconds: 10 };
}

export function requests(cpu: string, memory: string): Container['resources'] {
  return { requests: { cpu, memory } };
}
