// CoreDNS's pods. They start when there is only one node, and before its pod network does.
import { z } from 'zod';
import type { Kubernetes } from '../../clients/kubernetes/client.js';
import { type ClusterNode, listNodes } from './nodes.js';
import { nudge } from './nudge.js';

const PODS = { apiVersion: 'v1', resource: 'pods', namespace: 'kube-system' };
/** The only taint that kubeadm's CoreDNS tolerates on every cluster. */
const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';

const podSchema = z
  .object({
    metadata: z.object({ name: z.string(), uid: z.string(), deletionTimestamp: z.string().optional() }),
    spec: z.object({ nodeName: z.string().optional() }),
    status: z.object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })).optional() }).optional(),
  })
  .transform(({ metadata, spec, status }) => ({
    ...metadata,
    node: spec.nodeName,
    ready: status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') === true,
  }));

type DnsPod = z.output<typeof podSchema>;

function listDnsPods(api: Kubernetes): Promise<DnsPod[]> {
  return api.list(PODS, podSchema, { labelSelector: 'k8s-app=kube-dns' });
}

/** A node is Ready a moment before Flannel can give a pod its address. */
export async function nudgeUnreadyDns(api: Kubernetes, now: number): Promise<void> {
  const unready = (await listDnsPods(api)).filter(
    ({ node, ready, deletionTimestamp }) => node && !ready && !deletionTimestamp,
  );
  await nudge(
    api,
    PODS.namespace,
    unready.map(({ name }) => name),
    now,
  );
}

/** The scheduler moves none. One goes if all share a node, another node could take it, and one that stays is ready. */
export function crowdedPod(all: DnsPod[], nodes: ClusterNode[]): DnsPod | undefined {
  const pods = all.filter(({ deletionTimestamp }) => !deletionTimestamp);
  const [leaving, ...staying] = pods.toSorted((a, b) => Number(a.ready) - Number(b.ready));
  if (!leaving?.node || staying.some(({ node }) => node !== leaving.node)) return undefined;
  const hasRoom = ({ name, notReady, cordoned, taints }: ClusterNode): boolean =>
    name !== leaving.node && !notReady && !cordoned && taints.every(({ key }) => key === CONTROL_PLANE);
  return staying.some(({ ready }) => ready) && nodes.some(hasRoom) ? leaving : undefined;
}

export async function findCrowdedDns(api: Kubernetes): Promise<DnsPod | undefined> {
  const [pods, nodes] = await Promise.all([listDnsPods(api), listNodes(api)]);
  return crowdedPod(pods, nodes);
}

/** Its Deployment makes the successor, which prefers another node. */
export function moveDns(api: Kubernetes, { name, uid }: DnsPod): Promise<void> {
  return api.delete({ ...PODS, name }, { uid });
}
