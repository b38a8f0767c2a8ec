// What keeps a cluster from being taken over, whatever the file says.

import type { Problem } from '../../core/errors.js';
import { someOf } from '../../core/lists.js';
import { dnsAddress } from '../../model/network/ranges.js';
import { API_PORT } from '../../model/network/security.js';
import { OLDEST_MINOR } from '../../model/software/releases.js';
import { parseVersion } from '../../model/software/versions.js';
import { apiUrl, PKI } from '../../node/files/kubeadm.js';
import {
  basicsOf,
  byFault,
  type Configuration,
  controllersOf,
  type Found,
  LOCAL_API,
  nameOf,
  nodeAt,
  type RunningHost,
  runningHosts,
  storedEndpointOf,
} from './found.js';

const AUTHORITY_KEYS = ['ca.key', 'front-proxy-ca.key', 'sa.key'];
const DNS_SERVICE = 'kube-system/kube-dns';
const MOST_PODS = 10;

const problemsOf = (messages: (string | false)[]): Problem[] =>
  messages.flatMap((message) => (message ? [{ message }] : []));

function configurationFaults(found: Found, configuration: Configuration): (string | false)[] {
  const { certificatesDir = PKI, featureGates = {} } = configuration;
  const { kubernetes, podCidr, serviceCidr } = basicsOf(configuration);
  const { address, port } = storedEndpointOf(found);
  const dns = serviceCidr.includes(':') ? '' : dnsAddress(serviceCidr);
  const atDns = (dns && found.cluster.services.get(dns)) || DNS_SERVICE;
  const gates = Object.keys(featureGates);
  return [
    parseVersion(kubernetes).minor < OLDEST_MINOR &&
      `It runs Kubernetes ${kubernetes}. Upgrade it to 1.${OLDEST_MINOR} first, with the tool that made it.`,
    certificatesDir !== PKI &&
      controllersOf(found).some(({ survey }) => survey.keyFolder !== certificatesDir) &&
      `Its keys are in ${certificatesDir}, and ${PKI} is no link to that.`,
    gates.length > 0 && `It uses kubeadm's feature gates ${gates.join(', ')}, which overkube would not keep.`,
    podCidr === '' &&
      "kubeadm knows no range of pods for it, and overkube's would give each node one that it does not use.",
    `${podCidr}${serviceCidr}`.includes(':') && 'It has IPv6, and a cluster on `hosts` has IPv4 alone.',
    port !== API_PORT && `Its API is at ${address}:${port}, and overkube's is always at port ${API_PORT}.`,
    !found.cluster.hasKubeProxy && "It has no kube-proxy, which overkube's upgrades would add.",
    !found.cluster.hasCoreDns && "It has no Deployment coredns, which overkube's upgrades would add.",
    atDns !== DNS_SERVICE && `The Service ${atDns} has ${dns}, which kubeadm's upgrades need for ${DNS_SERVICE}.`,
  ];
}

function membershipProblems(found: Found): Problem[] {
  const listed = new Set(found.hosts.map((host) => nodeAt(found, host)));
  const strangers = found.cluster.nodes.filter((node) => !listed.has(node));
  const ofHosts = found.hosts.flatMap((host): Problem[] => {
    const { survey, member, place, address } = host;
    const path = ['hosts', place];
    if (!survey)
      return [{ message: `No kubelet runs on ${address}. List a new machine only after the adoption.`, path }];
    if (!nodeAt(found, host))
      return [{ message: `No Node has the address ${address}. Set its internalAddress.`, path }];
    const isController = survey.controlPlane['kube-apiserver'] !== undefined;
    const role = isController ? 'a role with controlPlane, such as Controller' : 'a role of workers, such as Compute';
    return isController === member.role.controlPlane ? [] : [{ message: `Give ${nameOf(found, host)} ${role}.`, path }];
  });
  return [
    ...ofHosts,
    ...strangers.map(({ name, addresses }) => ({
      message: `The node ${name} (${addresses.join(', ')}) is not in \`hosts\`. List it, or take it out of the cluster.`,
      path: ['hosts'],
    })),
  ];
}

function hostFaults(found: Found, host: RunningHost, version: string): (string | false)[] {
  const { survey, address } = host;
  const node = nodeAt(found, host);
  const urls = [storedEndpointOf(found).address, address].map(apiUrl);
  return [
    survey.authority !== controllersOf(found)[0]?.survey.authority && "the cluster's authority is another one",
    !urls.includes(survey.apiUrl) &&
      !LOCAL_API.test(survey.apiUrl) &&
      `the kubelet finds the API at ${survey.apiUrl}, and not at ${urls[0]}`,
    node?.notReady !== undefined && 'the Node is not Ready',
    node !== undefined &&
      node.version !== version &&
      `the kubelet is ${node.version}, and not ${version}. Finish that upgrade first`,
    survey.hasSwap && 'swap is on, which overkube would turn off',
  ];
}

/** A service's members have names of their own, and take their controllers' as they move. */
function membersFault(found: Found, { etcdMembers = [], etcdService }: RunningHost['survey']): string | false {
  const members = etcdMembers.map(({ name, peerURLs }) => (etcdService ? peerURLs.join() : name)).sort();
  const wanted = controllersOf(found).map((host) =>
    etcdService ? `https://${host.address}:2380` : nameOf(found, host),
  );
  return (
    members.join() !== wanted.sort().join() &&
    `etcd has the members ${members.join(', ')}, which are not the controllers' ${etcdService ? 'addresses' : 'names'}`
  );
}

function controllerFaults(found: Found, { survey }: RunningHost): (string | false)[] {
  const lacking = [...AUTHORITY_KEYS, 'etcd/ca.key'].filter((key) => !survey.keys.includes(key));
  if (!survey.controlPlane.etcd && !survey.etcdService)
    return ['no etcd runs, as a static pod or as the service etcd. One on other machines cannot be taken over'];
  return [
    lacking.length > 0 && `${PKI} lacks ${lacking.join(', ')}, so no certificate could be renewed`,
    survey.etcdService?.hasV2Keys === true && "etcd holds keys of its API v2, which kubeadm's does not serve",
    survey.etcdMembers === undefined ? 'etcd is not healthy' : membersFault(found, survey),
  ];
}

/** Every node is drained, and an adoption keeps every workload, even with `drain.force`. */
export function unmanagedPodProblems(pods: Found['cluster']['pods']): Problem[] {
  const names = pods.filter((pod) => pod.unmanaged && !pod.terminating).map((pod) => `${pod.namespace}/${pod.name}`);
  const message = `Each node is drained, and nothing would recreate these pods: ${someOf(names, MOST_PODS)}.`;
  return problemsOf([names.length > 0 && `${message} Give them a controller, or delete them.`]);
}

export function layoutProblems(found: Found): Problem[] {
  const { configuration } = found.cluster;
  if (!configuration)
    return problemsOf(['kubeadm did not make it: kube-system has no ConfigMap kubeadm-config to read.']);
  return [
    ...problemsOf(configurationFaults(found, configuration)),
    ...membershipProblems(found),
    ...byFault(found, runningHosts(found), (host) => hostFaults(found, host, basicsOf(configuration).kubernetes)),
    ...byFault(found, controllersOf(found), (host) => controllerFaults(found, host)),
  ];
}
