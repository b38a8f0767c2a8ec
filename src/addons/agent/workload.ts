// The agent's Deployment: overkube's own bundle on a stock Node.js image.
import type { Deployment } from 'kubernetes-types/apps/v1.js';
import type { PodSpec, Service } from 'kubernetes-types/core/v1.js';
import { z } from 'zod';
import type { Kubernetes } from '../../clients/kubernetes/client.js';
import { secretDigest } from '../../core/digest.js';
import { AGENT_NAME, autoscales, wantsAgent } from '../../model/agent/rules.js';
import { JOURNAL } from '../../node/kubernetes/journal.js';
import type { Spec } from '../../spec/schema.js';
import { bundleDigest, bundleFiles } from '../agent-bundle.js';
import { NODE_IMAGE } from '../built-in/images.js';
import {
  allow,
  apiEnv,
  type BuiltIn,
  fromField,
  type Inputs,
  identity,
  type KubeObject,
  localRights,
  onControllers,
  pods,
  requests,
  SETTINGS_ANNOTATION,
  SYSTEM,
} from '../built-in/objects.js';
import { FILLER, shellOf } from '../built-in/shells.js';
import type { AddonWork } from '../context.js';
import { ACCESS_SECRET, agentSettings, SETTINGS_SECRET, writeAgentSettings } from './secrets.js';
import { certifyPeers, GRPC_PORT, SERVER_TLS, TLS_FOLDER } from './tls.js';

export const METRICS_PORT = 8085;
const LABELS = { 'k8s-app': AGENT_NAME };
const CODE = { apiVersion: 'v1', resource: 'configmaps', namespace: SYSTEM, name: AGENT_NAME };

/** On a controller, and off a dead one after 30 s, where Kubernetes would wait 300. */
export function controllerPod(spec: Spec): Omit<PodSpec, 'containers'> {
  const { nodeSelector, tolerations = [] } = onControllers(spec);
  const briefly = ['not-ready', 'unreachable'].map((state) => ({
    key: `node.kubernetes.io/${state}`,
    operator: 'Exists' as const,
    effect: 'NoExecute' as const,
    tolerationSeconds: 30,
  }));
  return {
    nodeSelector,
    tolerations: [...tolerations, ...briefly],
    priorityClassName: 'system-cluster-critical',
    securityContext: { runAsUser: 1000, runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
  };
}

export const CONFINED = {
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ['ALL'] },
};
/** Unlike Recreate, it does not wait for a pod on a dead node. */
export const ONE_AT_A_TIME = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } as const;

/** The agent mostly waits, so it trades speed for memory. Its jobs do not get these flags. */
export const FRUGAL_NODE = {
  flags: ['--optimize-for-size', '--max-semi-space-size=1', '--no-opt', '--v8-pool-size=1'],
  env: { MALLOC_ARENA_MAX: '1' },
};

function deployment({ spec, foundation }: Inputs): Deployment {
  const tls = autoscales(spec) ? [{ name: 'tls', path: TLS_FOLDER }] : [];
  const health = { httpGet: { port: 'metrics', path: '/healthz' }, timeoutSeconds: 10 };
  const container = {
    name: 'agent',
    image: NODE_IMAGE,
    command: ['node', ...FRUGAL_NODE.flags, '/agent/main.cjs'],
    env: [
      ...apiEnv(foundation?.endpoint.address),
      ...Object.entries(FRUGAL_NODE.env).map(([name, value]) => ({ name, value })),
      // In memory, and the pod's own.
      { name: 'BYTECODE_FOLDER', value: '/dev/shm' },
      fromField('POD_NAME', 'metadata.name'),
      fromField('NODE_NAME', 'spec.nodeName'),
      ...tls.map(({ path }) => ({ name: 'TLS_FOLDER', value: path })),
    ],
    ports: [{ name: 'metrics', containerPort: METRICS_PORT, protocol: 'TCP' as const }],
    readinessProbe: { ...health, periodSeconds: 5 },
    livenessProbe: { ...health, initialDelaySeconds: 60, periodSeconds: 30 },
    // It idles on far less, but a busy controller gives its jobs only this share.
    resources: requests('100m', '100Mi'),
    securityContext: CONFINED,
    volumeMounts: [{ name: 'code', path: '/agent' }, ...tls].map(({ name, path }) => ({
      name,
      mountPath: path,
      readOnly: true,
    })),
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: AGENT_NAME, namespace: SYSTEM },
    spec: {
      replicas: 1,
      strategy: ONE_AT_A_TIME,
      ...pods(LABELS, bundleDigest(), {
        ...controllerPod(spec),
        serviceAccountName: AGENT_NAME,
        hostname: 'overkube',
        // A restarted container then sees that the holder of its old claim on the lock has ended.
        shareProcessNamespace: true,
        dnsPolicy: 'Default',
        containers: [container],
        volumes: [
          { name: 'code', configMap: { name: CODE.name } },
          ...tls.map(({ name }) => ({ name, secret: { secretName: SERVER_TLS.name } })),
        ],
      }),
    },
  };
}

function objects(inputs: Inputs): KubeObject[] {
  const { spec, clusterId } = inputs;
  const ports = [
    { name: 'metrics', port: METRICS_PORT },
    ...(autoscales(spec) ? [{ name: 'grpc', port: GRPC_PORT }] : []),
  ];
  const service: Service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: AGENT_NAME, namespace: SYSTEM, labels: LABELS },
    spec: { selector: LABELS, ports: ports.map((port) => ({ ...port, protocol: 'TCP' })) },
  };
  return [
    ...identity(AGENT_NAME, SYSTEM, [allow('', ['nodes'], ['list']), allow('', ['events'], ['create', 'patch'])]),
    ...localRights(AGENT_NAME, [
      { ...allow('', ['secrets'], ['get']), resourceNames: [SETTINGS_SECRET.name, ACCESS_SECRET.name] },
      { ...allow('', ['configmaps'], ['get', 'patch']), resourceNames: [JOURNAL.name] },
      allow('', ['pods'], ['get']),
    ]),
    shellOf(SETTINGS_SECRET, { [SETTINGS_ANNOTATION]: secretDigest(agentSettings(spec), clusterId) }),
    ...[ACCESS_SECRET, SERVER_TLS, CODE, JOURNAL].map((address) => shellOf(address)),
    deployment(inputs),
    service,
  ];
}

async function fillShells(work: AddonWork, api: Kubernetes): Promise<boolean> {
  await api.apply(CODE, { ...shellOf(CODE), binaryData: bundleFiles() }, z.unknown(), FILLER);
  await writeAgentSettings(api, agentSettings(work.spec));
  if (autoscales(work.spec)) await certifyPeers(work, api);
  return true;
}

export const agent: BuiltIn = {
  name: 'agent',
  objects: (inputs) => (wantsAgent(inputs.spec) ? objects(inputs) : []),
  arrival: 'it changes nodes by itself, with a cloud credential and an SSH key of its own',
  beforeApply: fillShells,
};
