// How an adoption is seen from outside.
import { parse } from 'yaml';
import { type Cluster, isReady, kubeNodes, type Settings } from '../support/index.js';

export const TRACES =
  'ls -d /etc/overkube /var/lib/overkube* /var/backups/overkube /usr/local/lib/overkube 2>/dev/null || true';
export const STORED_SECRET = `etcdctl --cacert /etc/kubernetes/pki/etcd/ca.crt --cert /etc/kubernetes/pki/etcd/server.crt \\
  --key /etc/kubernetes/pki/etcd/server.key get /registry/secrets/default/old --print-value-only | head -c 20`;

/** Each Node's name, and whether it is in service. */
export async function nodeStates(cluster: Cluster): Promise<string[]> {
  return (await kubeNodes(cluster)).map((node) => `${node.metadata.name} ${isReady(node) && !node.spec.unschedulable}`);
}

export function linesAskedFor(refusal: string): Settings {
  return parse(refusal.split('add these lines to the file:\n')[1] ?? '');
}
