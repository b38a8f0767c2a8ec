// What the API of a cluster that kubeadm made says of it.
import { parse } from 'yaml';
import { z } from 'zod';
import type { Kubernetes } from '../../clients/kubernetes/client.js';
import { settle } from '../../core/graph.js';
import type { Pod } from '../../model/kubernetes/budgets.js';
import { type ClusterNode, listNodes } from '../kubernetes/nodes.js';
import { listMovablePods } from '../kubernetes/pods.js';

const configurationSchema = z.object({
  kubernetesVersion: z.string(),
  controlPlaneEndpoint: z.string().optional(),
  certificatesDir: z.string().optional(),
  featureGates: z.record(z.string(), z.boolean()).optional(),
  networking: z.object({ podSubnet: z.string().optional(), serviceSubnet: z.string(), dnsDomain: z.string() }),
});

export interface ClusterSurvey {
  /** kubeadm's ClusterConfiguration. Absent if kubeadm has stored none that can be read. */
  configuration: z.output<typeof configurationSchema> | undefined;
  nodes: (ClusterNode & { addresses: string[] })[];
  pods: Pod[];
  hasKubeProxy: boolean;
  hasCoreDns: boolean;
  /** Each Service that has a cluster IP, as `namespace/name`, by that address. */
  services: Map<string, string>;
}

const addressesSchema = z.object({
  metadata: z.object({ name: z.string() }),
  status: z.object({ addresses: z.array(z.object({ type: z.string(), address: z.string() })).default([]) }),
});
const serviceSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string() }),
  spec: z.object({ clusterIP: z.string().default('') }),
});
const storedSchema = z.object({ data: z.object({ ClusterConfiguration: z.string().default('') }) });

export async function surveyCluster(api: Kubernetes): Promise<ClusterSurvey> {
  const inSystem = <T>(
    apiVersion: string,
    resource: string,
    name: string,
    schema: z.ZodType<T>,
  ): Promise<T | undefined> => api.get({ apiVersion, resource, namespace: 'kube-system', name }, schema);
  const [stored, nodes, addressed, pods, kubeProxy, coreDns, services] = await settle([
    inSystem('v1', 'configmaps', 'kubeadm-config', storedSchema),
    listNodes(api),
    api.list({ apiVersion: 'v1', resource: 'nodes' }, addressesSchema),
    listMovablePods(api),
    inSystem('apps/v1', 'daemonsets', 'kube-proxy', z.object({})),
    inSystem('apps/v1', 'deployments', 'coredns', z.object({})),
    api.list({ apiVersion: 'v1', resource: 'services' }, serviceSchema),
  ]);
  const addresses = new Map(
    addressed.map(({ metadata, status }) => [
      metadata.name,
      status.addresses.flatMap(({ type, address }) => (type === 'InternalIP' ? address : [])),
    ]),
  );
  return {
    configuration: configurationSchema.safeParse(parse(stored?.data.ClusterConfiguration ?? '')).data,
    nodes: nodes.map((node) => ({ ...node, addresses: addresses.get(node.name) ?? [] })),
    pods,
    hasKubeProxy: kubeProxy !== undefined,
    hasCoreDns: coreDns !== undefined,
    services: new Map(services.map(({ metadata, spec }) => [spec.clusterIP, `${metadata.namespace}/${metadata.name}`])),
  };
}
