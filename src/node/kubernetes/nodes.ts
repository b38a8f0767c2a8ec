// Kubernetes's Node objects.
import { z } from 'zod';
import type { Kubernetes } from '../../clients/kubernetes/client.js';
import { settle } from '../../core/graph.js';
import { CORDON_ANNOTATION, MACHINE_ANNOTATION, type NodeMarks } from '../../model/kubernetes/node-patch.js';

const NODES = { apiVersion: 'v1', resource: 'nodes' };
const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';
const TROUBLES = ['DiskPressure', 'MemoryPressure', 'PIDPressure', 'NetworkUnavailable'];

export interface ClusterNode extends NodeMarks {
  name: string;
  labels: Record<string, string>;
  machineId: string | undefined;
  providerId: string | undefined;
  /** Whether the kubelet reports in, whatever it says. */
  alive: boolean;
  /** Why pods cannot run there yet, if they cannot. */
  notReady: string | undefined;
  /** When its readiness last changed, or it was made, in milliseconds. */
  since: number;
  /** The conditions that hold and should not, such as DiskPressure. */
  troubles: { type: string; message?: string | undefined }[];
  cordoned: boolean;
  version: string;
  bootId: string;
}

const nodeSchema = z
  .object({
    metadata: z.object({
      name: z.string(),
      creationTimestamp: z.string().optional(),
      resourceVersion: z.string(),
      labels: z.record(z.string(), z.string()).default({}),
      annotations: z.record(z.string(), z.string()).default({}),
    }),
    spec: z.object({
      providerID: z.string().optional(),
      unschedulable: z.boolean().default(false),
      taints: z.array(z.looseObject({ key: z.string(), value: z.string().optional(), effect: z.string() })).default([]),
    }),
    status: z.object({
      conditions: z
        .array(
          z.object({
            type: z.string(),
            status: z.string(),
            message: z.string().optional(),
            lastTransitionTime: z.string().nullish(),
          }),
        )
        .default([]),
      nodeInfo: z.object({ kubeletVersion: z.string(), bootID: z.string() }),
    }),
  })
  .transform(({ metadata: { creationTimestamp, ...metadata }, spec, status }): ClusterNode => {
    const ready = status.conditions.find(({ type }) => type === 'Ready');
    const waiting = spec.taints.some(({ key }) => key === UNINITIALIZED)
      ? 'the cloud controller manager has not initialized it'
      : undefined;
    return {
      ...metadata,
      taints: spec.taints,
      machineId: metadata.annotations[MACHINE_ANNOTATION],
      providerId: spec.providerID,
      alive: ready !== undefined && ready.status !== 'Unknown',
      notReady: ready?.status === 'True' ? waiting : (ready?.message ?? 'its kubelet has not reported'),
      since: Date.parse(ready?.lastTransitionTime ?? creationTimestamp ?? '') || 0,
      troubles: status.conditions.filter((one) => one.status === 'True' && TROUBLES.includes(one.type)),
      cordoned: spec.unschedulable,
      version: status.nodeInfo.kubeletVersion.replace(/^v/, ''),
      bootId: status.nodeInfo.bootID,
    };
  });

export function listNodes(api: Kubernetes): Promise<ClusterNode[]> {
  return api.list(NODES, nodeSchema);
}

/** For a process that has to stay small. */
export function listNodesSparingly(api: Kubernetes): Promise<ClusterNode[]> {
  return api.list(NODES, nodeSchema, { pageSize: 25 });
}

export function findNode(api: Kubernetes, name: string): Promise<ClusterNode | undefined> {
  return api.get({ ...NODES, name }, nodeSchema);
}

/** The CSI drivers that have registered with each node's kubelet. */
export async function listCsiDrivers(api: Kubernetes): Promise<Map<string, string[]>> {
  const named = z.object({ name: z.string() });
  const schema = z.object({ metadata: named, spec: z.object({ drivers: z.array(named).nullish() }) });
  const found = await api.list({ apiVersion: 'storage.k8s.io/v1', resource: 'csinodes' }, schema);
  return new Map(found.map(({ metadata, spec }) => [metadata.name, spec.drivers?.map(({ name }) => name) ?? []]));
}

export function patchNode(api: Kubernetes, name: string, patch: object): Promise<void> {
  return api.patch({ ...NODES, name }, patch);
}

/** The annotation tells our cordon from an operator's, which is never lifted. */
export function cordonPatch(cordoned: boolean): object {
  return {
    metadata: { annotations: { [CORDON_ANNOTATION]: cordoned ? 'true' : null } },
    spec: { unschedulable: cordoned || null },
  };
}

export function isOurCordon(node: ClusterNode): boolean {
  return CORDON_ANNOTATION in node.annotations;
}

export function deleteNode(api: Kubernetes, name: string): Promise<void> {
  return api.delete({ ...NODES, name });
}

/** For a machine that is known to be gone. A successor of the same name would otherwise inherit its pods. */
export async function deletePodsOf(api: Kubernetes, name: string): Promise<void> {
  const pods = { apiVersion: 'v1', resource: 'pods' };
  const schema = z.object({ metadata: z.object({ namespace: z.string(), name: z.string(), uid: z.string() }) });
  const found = await api.list(pods, schema, { fieldSelector: `spec.nodeName=${name}`, metadataOnly: true });
  // By uid, since a StatefulSet may by now have a pod of the same name on another node.
  await settle(
    found.map(({ metadata: { uid, ...pod } }) => api.delete({ ...pods, ...pod }, { uid, gracePeriodSeconds: 0 })),
  );
}
