// A kubelet that fails to start a pod waits 10 to 15 s before it tries again. It tries at once when the pod changes.
import { z } from 'zod';
import type { Kubernetes } from '../../clients/kubernetes/client.js';

const PODS = { apiVersion: 'v1', resource: 'pods' };
const podSchema = z.object({ metadata: z.object({ name: z.string() }) });

/** It only saves time, so a pod that has gone meanwhile, or a policy that forbids the change, is no failure. */
export async function nudge(api: Kubernetes, namespace: string, pods: string[], now: number): Promise<void> {
  const patch = { metadata: { annotations: { 'overkube/nudged': new Date(now).toISOString() } } };
  await Promise.allSettled(pods.map((name) => api.patch({ ...PODS, namespace, name }, patch)));
}

export async function listPendingPods(api: Kubernetes, namespace: string): Promise<string[]> {
  const options = { fieldSelector: 'status.phase=Pending', metadataOnly: true };
  return (await api.list({ ...PODS, namespace }, podSchema, options)).map(({ metadata }) => metadata.name);
}
