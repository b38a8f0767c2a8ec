// Asks the controllers all that the cluster's health depends on, at once.
import { SYSTEM } from '../../../addons/built-in/objects.js';
import { readInventory } from '../../../addons/objects/inventory.js';
import type { Kubernetes } from '../../../clients/kubernetes/client.js';
import { hasCode, type OverkubeError } from '../../../core/errors.js';
import type { Journal } from '../../../model/agent/journal.js';
import type { Controllers } from '../../../node/access/controllers.js';
import { type EtcdMember, etcdMembers } from '../../../node/kubeadm/etcd.js';
import { readJournal } from '../../../node/kubernetes/journal.js';
import { type ClusterNode, listCsiDrivers, listNodes } from '../../../node/kubernetes/nodes.js';
import { listPodHealth } from '../../../node/kubernetes/pod-health.js';
import { listWorkloads } from '../../../node/kubernetes/workloads.js';
import { readCertificates } from '../../certs.js';
import type { Connections } from '../../shared/connections.js';
import type { Certificate, Unknown } from '../../types.js';
import type { AddonHealth } from './addons.js';

const PARTS: Unknown['part'][] = ['nodes', 'addons', 'etcd', 'certificates'];

/** What the controllers answered. A part that is absent could not be had, and `unknown` says why. */
export interface Health {
  nodes?: ClusterNode[] | undefined;
  addons?: AddonHealth | undefined;
  etcd?: EtcdMember[] | undefined;
  certificates?: Certificate[] | undefined;
  /** The agent's, in a cluster that has one. */
  journal?: Journal | undefined;
  unknown: Unknown[];
  /** Why no controller let the caller in, which says nothing of the cluster. */
  noAccess?: Pick<OverkubeError, 'code' | 'message' | 'hint'>;
}

async function readAddons({ spec }: Connections, api: Kubernetes): Promise<AddonHealth> {
  const hasFlannel = spec.cni === 'flannel';
  const namespaces = [SYSTEM, ...(hasFlannel ? ['kube-flannel'] : [])];
  const [workloads, pods, csiDrivers, inventory] = await Promise.all([
    listWorkloads(api, namespaces),
    listPodHealth(api, namespaces),
    listCsiDrivers(api),
    readInventory(api),
  ]);
  // What was installed counts, and not what the file would install. Another pod network may stand in for kube-proxy.
  const installed = inventory
    .flatMap(({ origin, objects }) => (origin === 'built-in' ? objects : []))
    .filter(({ type }) => /^(Deployment|DaemonSet)\.apps$/.test(type))
    .flatMap(({ name, namespace = '' }) => (namespaces.includes(namespace) ? [{ name, namespace }] : []));
  const ofKubeadm = ['coredns', ...(hasFlannel ? ['kube-proxy'] : [])];
  const builtIn = [...installed, ...ofKubeadm.map((name) => ({ name, namespace: SYSTEM, kubeadm: true }))];
  return { builtIn, workloads, pods, csiDrivers };
}

function asFailure(error: unknown): OverkubeError {
  if (!hasCode(error, 'host', 'timeout', 'input', 'host-key')) throw error;
  return error;
}

export async function readHealth(connections: Connections, controllers: Controllers): Promise<Health> {
  const allUnknown = (reason: string): Unknown[] => PARTS.map((part) => ({ part, reason }));
  if (controllers.running().length === 0) return { unknown: allUnknown('No controller is running.') };
  const noAccess = await controllers.first((host) => host.connect()).then(() => undefined, asFailure);
  if (noAccess) return { unknown: allUnknown(noAccess.message), noAccess };

  const reasons = new Map<Unknown['part'], string>();
  const orUnknown = <T>(part: Unknown['part'], answer: Promise<T>): Promise<T | undefined> =>
    answer.catch((error: unknown) => void reasons.set(part, asFailure(error).message));
  const [nodes, addons, etcd, certificates, journal] = await Promise.all([
    orUnknown('nodes', controllers.kubernetes(listNodes, 0)),
    orUnknown(
      'addons',
      controllers.kubernetes((api) => readAddons(connections, api), 0),
    ),
    orUnknown('etcd', controllers.first(etcdMembers)),
    orUnknown('certificates', readCertificates(connections, controllers)),
    orUnknown('addons', controllers.kubernetes(readJournal, 0)),
  ]);
  if (certificates?.length === 0) reasons.set('certificates', 'No controller gave its certificates.');
  const unknown = PARTS.filter((part) => reasons.has(part)).map((part) => ({ part, reason: reasons.get(part) ?? '' }));
  return { nodes, addons, etcd, certificates, journal, unknown };
}
