// Upstream's cluster-autoscaler, whose provider is the agent.
import type { Deployment } from 'kubernetes-types/apps/v1.js';
import { autoscales } from '../../model/agent/rules.js';
import { parseVersion } from '../../model/software/versions.js';
import { autoscalerImage } from '../built-in/images.js';
import {
  allow,
  apiEnv,
  type BuiltIn,
  type Inputs,
  identity,
  type KubeObject,
  localRights,
  pods,
  READ,
  requests,
  SYSTEM,
} from '../built-in/objects.js';
import { shellOf } from '../built-in/shells.js';
import { CLIENT_TLS, certifyPeers, TLS_FOLDER } from './tls.js';
import { CONFINED, controllerPod, ONE_AT_A_TIME } from './workload.js';

const NAME = 'cluster-autoscaler';

const FLAGS = {
  'cloud-provider': 'externalgrpc',
  'cloud-config': `${TLS_FOLDER}/provider.yaml`,
  // A node that is not Ready is repair's, which knows when many fail together.
  'scale-down-unready-enabled': 'false',
  // CoreDNS would hold a role's last node.
  'skip-nodes-with-system-pods': 'false',
  // A role has one group in each of its zones.
  'balance-similar-node-groups': 'true',
};

const RIGHTS = [
  allow('', ['nodes'], [...READ, 'update']),
  allow('', ['pods', 'podtemplates', 'services', 'namespaces', 'replicationcontrollers'], READ),
  allow('', ['persistentvolumes', 'persistentvolumeclaims'], READ),
  allow('', ['pods/eviction'], ['create']),
  allow('', ['pods/status'], ['update']),
  allow('', ['events'], ['create', 'patch']),
  allow('apps', ['daemonsets', 'replicasets', 'statefulsets'], READ),
  allow('batch', ['jobs', 'cronjobs'], READ),
  allow('policy', ['poddisruptionbudgets'], READ),
  allow(
    'storage.k8s.io',
    ['storageclasses', 'csinodes', 'csidrivers', 'csistoragecapacities', 'volumeattachments'],
    READ,
  ),
  allow('resource.k8s.io', ['resourceslices', 'resourceclaims', 'deviceclasses'], READ),
];

const LOCAL_RIGHTS = [
  allow('', ['configmaps'], [...READ, 'create']),
  { ...allow('', ['configmaps'], ['update', 'delete']), resourceNames: [`${NAME}-status`] },
  allow('coordination.k8s.io', ['leases'], ['create']),
  { ...allow('coordination.k8s.io', ['leases'], ['get', 'update']), resourceNames: [NAME] },
];

function objects({ spec, foundation }: Inputs): KubeObject[] {
  const flags = Object.entries<string | string[]>({ ...FLAGS, ...spec.autoscaler?.extraArgs });
  const container = {
    name: NAME,
    image: autoscalerImage(parseVersion(spec.kubernetes).minor),
    command: [`/${NAME}`],
    args: flags.flatMap(([name, values]) => [values].flat().map((value) => `--${name}=${value}`)),
    env: apiEnv(foundation?.endpoint.address),
    ports: [{ name: 'metrics', containerPort: 8085, protocol: 'TCP' as const }],
    livenessProbe: { httpGet: { port: 'metrics', path: '/health-check' }, timeoutSeconds: 10, periodSeconds: 30 },
    resources: requests('20m', '100Mi'),
    securityContext: CONFINED,
    volumeMounts: [{ name: 'tls', mountPath: TLS_FOLDER, readOnly: true }],
  };
  const deployment: Deployment = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: NAME, namespace: SYSTEM },
    spec: {
      replicas: 1,
      strategy: ONE_AT_A_TIME,
      ...pods({ 'k8s-app': NAME }, null, {
        ...controllerPod(spec),
        serviceAccountName: NAME,
        containers: [container],
        volumes: [{ name: 'tls', secret: { secretName: CLIENT_TLS.name } }],
      }),
    },
  };
  return [...identity(NAME, SYSTEM, RIGHTS), ...localRights(NAME, LOCAL_RIGHTS), shellOf(CLIENT_TLS), deployment];
}

export const autoscaler: BuiltIn = {
  name: NAME,
  after: 'agent',
  objects: (inputs) => (autoscales(inputs.spec) ? objects(inputs) : []),
  beforeApply: (work, api) => certifyPeers(work, api).then(() => true),
};
