// The objects that new nodes and kubeadm's upgrades go by, where an adopted cluster has them otherwise.
import type { Service } from 'kubernetes-types/core/v1.js';
import { z } from 'zod';
import type { Kubernetes } from '../../clients/kubernetes/client.js';
import type { Address } from '../../clients/kubernetes/paths.js';

const ANNOTATION = 'overkube/api';
const CLUSTER_INFO = { apiVersion: 'v1', resource: 'configmaps', namespace: 'kube-public', name: 'cluster-info' };
const KUBE_PROXY = { apiVersion: 'v1', resource: 'configmaps', namespace: 'kube-system', name: 'kube-proxy' };

const texts = z.record(z.string(), z.string()).default({});
const configMapSchema = z.object({ metadata: z.object({ annotations: texts }), data: texts });

/** Gives whether that kubeconfig was changed, now or by a run that was cut off. */
async function pointAt(api: Kubernetes, address: Address, key: string, url: string): Promise<boolean> {
  const found = await api.get(address, configMapSchema);
  const wanted = found?.data[key]?.replace(/(?<=^ *server: ).*$/m, () => url);
  if (wanted === found?.data[key]) return found?.metadata.annotations[ANNOTATION] === url;
  await api.patch(address, { metadata: { annotations: { [ANNOTATION]: url } }, data: { [key]: wanted } });
  return true;
}

/**
 * Gives whether kube-proxy restarts for it. One that asks only its own node's API server would miss the evictions
 * that follow that server's restart.
 */
export async function announceApi(api: Kubernetes, url: string): Promise<boolean> {
  await pointAt(api, CLUSTER_INFO, 'kubeconfig', url);
  if (!(await pointAt(api, KUBE_PROXY, 'kubeconfig.conf', url))) return false;
  const template = { metadata: { annotations: { [ANNOTATION]: url } } };
  await api.patch({ ...KUBE_PROXY, apiVersion: 'apps/v1', resource: 'daemonsets' }, { spec: { template } });
  return true;
}

/** Kubespray's CoreDNS has a Service of another name and address, which stays beside this one. */
export async function addDnsService(api: Kubernetes, clusterIP: string): Promise<void> {
  const metadata = { namespace: 'kube-system', name: 'kube-dns' };
  const address = { apiVersion: 'v1', resource: 'services', ...metadata };
  if (await api.get(address, z.object({}))) return;
  const selector = { 'k8s-app': 'kube-dns' };
  const ports = [
    { name: 'dns', port: 53, protocol: 'UDP' },
    { name: 'dns-tcp', port: 53, protocol: 'TCP' },
  ];
  const service: Service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { ...metadata, labels: selector },
    spec: { clusterIP, selector, ports },
  };
  await api.apply(address, service, z.object({}), { fieldManager: 'kubeadm' });
}
