// The running static pods beside those that the file would make. So hand edits count, as kubeadm's own record does.
import { isDeepStrictEqual } from 'node:util';
import { addressIn } from '../../model/network/ranges.js';
import type { Component, StaticPod } from '../../node/adoption/survey.js';
import { EXTRA_FILES } from '../../node/files/kubeadm.js';
import { inKubeadmTerms, runningPod } from './equivalents.js';
import { etcdVersionFault } from './etcd-service.js';
import {
  byFault,
  type Configuration,
  controllersOf,
  type Found,
  nameOf,
  needsNewAddress,
  type Requirement,
  type RunningHost,
  storedEndpointOf,
  type Verdict,
} from './found.js';

const KEYS = {
  'kube-apiserver': 'apiServer',
  'kube-controller-manager': 'controllerManager',
  'kube-scheduler': 'scheduler',
  etcd: 'etcd',
} as const;
/** They tell how a member once joined, serve a cloud provider that the cluster lacks, or count what leases now do. */
const IDLE_FLAGS = /^(initial-cluster(-state)?|cluster-name|configure-cloud-routes|apiserver-count)$/;
/** What overkube's own work stands on, so the file cannot carry another value over. */
const OWN_FLAGS =
  /^(data-dir|name|etcd-servers(-overrides)?|secure-port|advertise-address|encryption-provider-config|cloud-provider)$/;

interface Pair {
  component: Component;
  running: StaticPod;
  rendered: StaticPod;
}

function pairsOf(host: RunningHost): Pair[] {
  return (Object.keys(KEYS) as Component[]).flatMap((component) => {
    const [running, rendered] = [runningPod(host, component), host.rendered?.[component]];
    if (!running || !rendered) return [];
    return [{ component, running, rendered: { ...rendered, flags: inKubeadmTerms(host.survey, rendered.flags) } }];
  });
}

/** Those that would be lost or changed. What the file sets itself is the operator's choice. */
function lostFlags({ spec }: Found, { component, running, rendered }: Pair): [string, string[]][] {
  const { extraArgs } = spec.controlPlane[KEYS[component]];
  return [...running.flags].filter(([name, values]) => {
    const isKept = isDeepStrictEqual(values, rendered.flags.get(name)) && name !== 'encryption-provider-config';
    return !isKept && !IDLE_FLAGS.test(name) && (OWN_FLAGS.test(name) || !Object.hasOwn(extraArgs, name));
  });
}

function flagFault(found: Found, component: Component, [name, values]: [string, string[]]): string | false {
  const differs = (host: RunningHost): boolean =>
    !isDeepStrictEqual(runningPod(host, component)?.flags.get(name), values);
  const key = `controlPlane.${KEYS[component]}.extraArgs.${name}`;
  if (OWN_FLAGS.test(name)) return `${component} has a --${name} of its own, which overkube cannot take over`;
  if (values.some((value) => value.startsWith('/'))) {
    return `${component} has --${name}=${values.join()}, a path that new controllers would lack. Set ${key} to a file of controlPlane.files, under ${EXTRA_FILES}, or to a log under /var/log/kubernetes`;
  }
  return (
    controllersOf(found).some(differs) &&
    `${component} has a --${name} that not every controller has. Set ${key} for all`
  );
}

function podFaults({ spec }: Found, { component, running, rendered }: Pair): (string | false)[] {
  const [tag, wantedTag] = [running.image, rendered.image].map((image) => /:([^:@/]+)(@.*)?$/.exec(image)?.[1]);
  const [registry = ''] = rendered.image.split('/');
  const moved = [...running.mounts].filter(([path, onHost]) => (rendered.mounts.get(path) ?? onHost) !== onHost);
  return [
    tag !== wantedTag && `${component} is ${tag}, where kubeadm would run ${wantedTag}`,
    !running.image.startsWith(`${registry}/`) &&
      !spec.mirrors.registries[registry] &&
      `${component} is not from ${registry}. Name its registry as the mirror of that in mirrors.registries`,
    ...moved.map(
      ([path, onHost]) => `${component} has its ${path} from ${onHost ?? 'elsewhere'}, which kubeadm would undo`,
    ),
    running.sidecars.length > 0 && `${component} has the sidecars ${running.sidecars.join(', ')}, which would be lost`,
    ...running.variables
      .filter((name) => !rendered.variables.includes(name))
      .map((name) => `${component} has the variable ${name}, which would be lost`),
  ];
}

/** A client that knows the API by a name that the certificate lost could no longer connect. */
function certificateNames(found: Found, { networking }: Configuration): Requirement[] {
  const { spec, endpoint } = found;
  const inside = ['', '.default', '.default.svc', `.default.svc.${networking.dnsDomain}`].map(
    (end) => `kubernetes${end}`,
  );
  const api = needsNewAddress(found) ? spec.api.address : storedEndpointOf(found).address;
  // Among several controllers, the first one's stands in only until the file has api.address.
  const outside = controllersOf(found).length > 1 ? spec.api.publicAddress : endpoint.publicAddress;
  const kept = [...inside, addressIn(networking.serviceSubnet, 1), '127.0.0.1', api, outside, ...spec.api.extraNames];
  const lost = controllersOf(found).flatMap((host) =>
    host.survey.certificateNames.filter(
      (name) => ![...kept, host.address, nameOf(found, host)].includes(name) && !name.includes(':'),
    ),
  );
  return lost.length > 0
    ? [{ path: ['api', 'extraNames'], value: [...new Set([...spec.api.extraNames, ...lost])] }]
    : [];
}

export function judgeControlPlane(found: Found, configuration: Configuration): Verdict {
  const controllers = controllersOf(found);
  const flags = controllers
    .slice(0, 1)
    .flatMap(pairsOf)
    .flatMap((pair) =>
      lostFlags(found, pair)
        .filter((flag) => !flagFault(found, pair.component, flag))
        .map(([name, values]) => ({
          path: ['controlPlane', KEYS[pair.component], 'extraArgs', name],
          value: values.length === 1 ? values[0] : values,
        })),
    );
  return {
    requirements: [...flags, ...certificateNames(found, configuration)],
    obstacles: byFault(found, controllers, (host) => [
      etcdVersionFault(host),
      ...pairsOf(host).flatMap((pair) => [
        ...podFaults(found, pair),
        ...lostFlags(found, pair).map((flag) => flagFault(found, pair.component, flag)),
      ]),
    ]),
  };
}
