// kube-router, as a firewall only: Flannel carries the packets, and kube-proxy does the Services.
import type { DaemonSet } from 'kubernetes-types/apps/v1.js';
import type { Container } from 'kubernetes-types/core/v1.js';
import { z } from 'zod';
import { hasCode } from '../../core/errors.js';
import { rangesOf } from '../../model/network/ranges.js';
import { scriptText } from '../../node/access/script.js';
import { listNodes } from '../../node/kubernetes/nodes.js';
import { listPodHealth } from '../../node/kubernetes/pod-health.js';
import type { Spec } from '../../spec/schema.js';
import type { AddonWork } from '../context.js';
import { FIELD_MANAGER } from '../objects/refs.js';
import { KUBE_ROUTER_IMAGE } from './images.js';
import {
  allow,
  apiEnv,
  type BuiltIn,
  fromField,
  identity,
  type KubeObject,
  loopbackProbe,
  pods,
  READ,
  requests,
  SYSTEM,
} from './objects.js';

const NAME = 'kube-router-firewall';
const HEALTH_PORT = 20244;
const CLEANER = 'remove-rules';
const CLEANING_SECONDS = 180;

const RIGHTS = [
  allow('', ['namespaces', 'nodes', 'pods', 'services'], READ),
  allow('discovery.k8s.io', ['endpointslices'], READ),
  allow('networking.k8s.io', ['networkpolicies'], READ),
];

const ON_THE_HOST = {
  image: KUBE_ROUTER_IMAGE,
  resources: requests('25m', '48Mi'),
  securityContext: { privileged: true },
  volumeMounts: [
    { name: 'modules', mountPath: '/lib/modules', readOnly: true },
    { name: 'iptables-lock', mountPath: '/run/xtables.lock' },
  ],
};

function daemons(containers: Container[], initContainers?: Container[]): DaemonSet {
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name: NAME, namespace: SYSTEM },
    spec: {
      // The rules outlive the pod, so many can be away at once.
      updateStrategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: initContainers ? '100%' : '25%' } },
      ...pods({ 'k8s-app': NAME }, null, {
        serviceAccountName: NAME,
        priorityClassName: 'system-node-critical',
        hostNetwork: true,
        tolerations: [{ operator: 'Exists' }],
        terminationGracePeriodSeconds: 5,
        initContainers,
        containers,
        volumes: [
          { name: 'modules', hostPath: { path: '/lib/modules' } },
          { name: 'iptables-lock', hostPath: { path: '/run/xtables.lock', type: 'FileOrCreate' } },
        ],
      }),
    },
  };
}

function objects({ network, controlPlane }: Spec, api: string | undefined): KubeObject[] {
  const nodePorts = [controlPlane.apiServer.extraArgs['service-node-port-range'] ?? []].flat().slice(-1);
  const firewall: Container = {
    name: NAME,
    ...ON_THE_HOST,
    args: [
      '--run-firewall=true',
      '--run-router=false',
      '--run-service-proxy=false',
      '--enable-cni=false',
      ...(network.dualStack ? ['--enable-ipv6=true'] : []),
      ...rangesOf({ network }, 'serviceCidr').map((range) => `--service-cluster-ip-range=${range}`),
      ...nodePorts.map((range) => `--service-node-port-range=${range}`),
      `--health-port=${HEALTH_PORT}`,
    ],
    env: [fromField('NODE_NAME', 'spec.nodeName'), ...apiEnv(api)],
    readinessProbe: loopbackProbe(HEALTH_PORT, '/healthz'),
    livenessProbe: { ...loopbackProbe(HEALTH_PORT, '/healthz'), initialDelaySeconds: 60, periodSeconds: 30 },
  };
  return [...identity(NAME, SYSTEM, RIGHTS), daemons([firewall])];
}

/** Its rules would go on blocking pods, by addresses that other pods get later. So each pod makes way for a cleaner. */
async function removeRules({ run, controllers }: AddonWork): Promise<void> {
  const address = { apiVersion: 'apps/v1', resource: 'daemonsets', namespace: SYSTEM, name: NAME };
  const cleaners = daemons(
    [{ name: 'done', ...ON_THE_HOST, command: ['sh', '-c', 'trap exit TERM; sleep 2000000000 & wait'] }],
    // Kubernetes reads $$ as $, and $(NAME) as a variable.
    [
      {
        name: CLEANER,
        ...ON_THE_HOST,
        command: ['sh', '-c', scriptText('addons/remove-policy-rules').split('$').join('$$')],
      },
    ],
  );
  const begun = await controllers.kubernetes(async (api) => {
    const account = { apiVersion: 'v1', resource: 'serviceaccounts', namespace: SYSTEM, name: NAME };
    // The account is deleted last, by a run that has already done this.
    if (!(await api.get(account, z.object({})))) return false;
    return api.apply(address, cleaners, z.object({}), { fieldManager: FIELD_MANAGER });
  });
  if (!begun) return;
  let left: { name: string; alive: boolean }[] = [];
  await run
    .until({ what: "kube-router's rules to go", seconds: CLEANING_SECONDS, everySeconds: 1 }, async () => {
      const [nodes, all] = await controllers.kubernetes((api) =>
        Promise.all([listNodes(api), listPodHealth(api, [SYSTEM])]),
      );
      const isCleaner = ({ labels, containers }: (typeof all)[number]): boolean =>
        labels['k8s-app'] === NAME &&
        containers.some(({ name, state }) => name === CLEANER && state.terminated?.exitCode === 0);
      const done = new Set(all.filter(isCleaner).map(({ node }) => node));
      left = nodes.filter(({ name }) => !done.has(name));
      return !left.some(({ alive }) => alive);
    })
    .catch((error: unknown) => (hasCode(error, 'timeout') ? undefined : Promise.reject(error)));
  if (left.length === 0) return;
  const names = left.map(({ name }) => name).join(', ');
  run.warn('policy-rules-left', `The rules of NetworkPolicies stay on these nodes until they reboot: ${names}.`);
}

export const networkPolicy: BuiltIn = {
  name: 'network-policy',
  objects: ({ spec, foundation }) =>
    (spec.networkPolicy ?? spec.cni === 'flannel') ? objects(spec, foundation?.endpoint.address) : [],
  arrival: "the cluster's NetworkPolicies begin to count, and traffic that they do not allow stops",
  departure: "it no longer enforces the cluster's NetworkPolicies",
  beforeRemoval: removeRules,
};
