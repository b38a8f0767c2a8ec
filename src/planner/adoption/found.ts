// A running cluster as `adopt` found it, and what follows from it.

import type { Problem } from '../../core/errors.js';
import { someOf } from '../../core/lists.js';
import { API_PORT } from '../../model/network/security.js';
import type { Endpoint, Member } from '../../model/state.js';
import type { ClusterSurvey } from '../../node/adoption/cluster.js';
import type { HostSurvey, StaticPods } from '../../node/adoption/survey.js';
import type { SpecWith } from '../../spec/schema.js';

export const LOCAL_API = /^https:\/\/(localhost|127\.0\.0\.1):6443$/;

export interface FoundHost {
  member: Member;
  /** Its place in `hosts`. */
  place: number;
  address: string;
  /** Absent where no kubelet runs. */
  survey: HostSurvey | undefined;
  /** What a controller would get from the file. Absent where the cluster has other obstacles. */
  rendered?: StaticPods | undefined;
}

export type RunningHost = FoundHost & { survey: HostSurvey };
export type Configuration = NonNullable<ClusterSurvey['configuration']>;

export interface Found {
  spec: SpecWith<'name'>;
  /** As the file has it. */
  endpoint: Endpoint;
  hosts: FoundHost[];
  cluster: ClusterSurvey;
}

/** A value that the file must have. */
export interface Requirement {
  path: NonNullable<Problem['path']>;
  value: unknown;
}

export interface Verdict {
  requirements: Requirement[];
  obstacles: Problem[];
}

/** What is a default there is the operator's own choice anywhere else, and is not given up unasked. */
export function isKubesprays({ keyFolder }: HostSurvey): boolean {
  return keyFolder === '/etc/kubernetes/ssl';
}

export function runningHosts({ hosts }: Found): RunningHost[] {
  return hosts.filter((host): host is RunningHost => host.survey !== undefined);
}

export function controllersOf(found: Found): RunningHost[] {
  return runningHosts(found).filter(({ survey }) => survey.controlPlane['kube-apiserver']);
}

export function nodeAt({ cluster }: Found, { address }: FoundHost): ClusterSurvey['nodes'][number] | undefined {
  return cluster.nodes.find(({ addresses }) => addresses.includes(address));
}

/** Its Node's, which the file may not have yet. */
export function nameOf(found: Found, host: FoundHost): string {
  return nodeAt(found, host)?.name ?? host.address;
}

/** Without an endpoint of its own, a cluster's is its only controller. */
export function storedEndpointOf(found: Found): { address: string; port: number } {
  const given = found.cluster.configuration?.controlPlaneEndpoint || controllersOf(found)[0]?.address;
  const [, address = '', port = API_PORT] = /^(.*?)(?::(\d+))?$/.exec(given ?? '') ?? [];
  return { address, port: Number(port) };
}

/** Kubespray's nodes reach every controller through a proxy of their own, and its kubeadm knows only the first. */
export function needsNewAddress(found: Found): boolean {
  const addresses = controllersOf(found).map(({ address }) => address);
  const isProxied = runningHosts(found).some(({ survey }) => LOCAL_API.test(survey.apiUrl));
  return addresses.length > 1 && isProxied && addresses.includes(storedEndpointOf(found).address);
}

/** Where the nodes will find the API. */
export function apiAddressOf(found: Found): string {
  return (needsNewAddress(found) ? found.endpoint : storedEndpointOf(found)).address;
}

/** The file as it must be in what kubeadm derives flags from, so that those are not asked for a second time. */
export function asFound(found: Found, { kubernetes, ...network }: Basics): SpecWith<'name' | 'kubernetes'> {
  return { ...found.spec, kubernetes, network: { ...found.spec.network, ...network } };
}

type Basics = Record<'kubernetes' | 'podCidr' | 'serviceCidr' | 'dnsDomain', string>;

export function basicsOf({ kubernetesVersion, networking }: Configuration): Basics {
  const { podSubnet = '', serviceSubnet, dnsDomain } = networking;
  return { kubernetes: kubernetesVersion.replace(/^v/, ''), podCidr: podSubnet, serviceCidr: serviceSubnet, dnsDomain };
}

/** One sentence for all the hosts of which the same is true. Each fault completes "On NAME, …". */
export function byFault<H extends FoundHost>(
  found: Found,
  hosts: H[],
  faultsOf: (host: H) => (string | false)[],
): Problem[] {
  const names = new Map<string, string[]>();
  for (const host of hosts) {
    for (const fault of faultsOf(host)) if (fault) names.set(fault, [...(names.get(fault) ?? []), nameOf(found, host)]);
  }
  return [...names].map(([fault, all]) => ({ message: `On ${someOf(all, 5)}, ${fault}.` }));
}

/** In words, for the operator. */
export function describeFound(found: Found): string[] {
  const { configuration, nodes, pods } = found.cluster;
  const [first] = controllersOf(found);
  if (!configuration || !first) return [];
  const { kubernetes, podCidr, serviceCidr, dnsDomain } = basicsOf(configuration);
  const { address, port } = storedEndpointOf(found);
  const names = controllersOf(found).map((host) => nameOf(found, host));
  return [
    `Found Kubernetes ${kubernetes} at ${address}:${port}, with ${nodes.length} nodes and ${pods.length} pods that a drain would move.`,
    `Its controllers are ${names.join(', ')}, and its authority has the fingerprint ${first.survey.authority}.`,
    `Its pods are in ${podCidr || 'no range that kubeadm knows'} (${first.survey.podNetworks[0] ?? 'no CNI file'}), and its Services in ${serviceCidr} (${dnsDomain}).`,
  ];
}
