// The objects that new nodes and kubeadm's upgrades go by, where an adopted cluster has them otherwise.
import type { Service } from 'kubernetes-types/core/v1.js';
import { z } from 'zod';
import type { Kubernetes } from '../../clients/kubernetes/client.js';

const KUBECONFIGS = [
  { namespace: 'kube-public', name: 'cluster-info', key: 'kubeconfig' },
  { namespace: 'kube-system', name: 'kube-proxy', key: 'kubeconfig.conf' },
];
const configMapSchema = z.object({ data: z.record(z.string(), z.string()).default({}) });

/** A kube-proxy that runs keeps the address with which it started. */
export async function announceApi(api: Kubernetes, url: string): Promise<void> {
  for (const { key, ...place } of KUBECONFIGS) {
    const address = { apiVersion: 'v1', resource: 'configmaps', ...place };
    const present = (await api.get(address, configMapSchema))?.data[key];
    const wanted = present?.replace(/(?<=^ *server: ).*$/m, () => url);
    if (wanted !== present) await api.patch(address, { data: { [key]: wanted } });
  }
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
