// metrics-server on each controller, where no roll of the workers takes it away: while its API is down, no namespace
// can be deleted.

import { basename, isAbsolute, sep } from 'node:path';
import type { DaemonSet } from 'kubernetes-types/apps/v1.js';
import type { Probe, Secret, Service } from 'kubernetes-types/core/v1.js';
import type { ClusterRole, RoleBinding } from 'kubernetes-types/rbac/v1.js';
import { z } from 'zod';
import type { Kubernetes } from '../../clients/kubernetes/client.js';
import { verifiesKubelets } from '../../node/files/hardening.js';
import { makeCertificate } from '../../node/kubernetes/serving.js';
import type { Spec } from '../../spec/schema.js';
import type { AddonWork } from '../context.js';
import { METRICS_SERVER_IMAGE } from './images.js';
import {
  allow,
  apiEnv,
  type BuiltIn,
  identity,
  type KubeObject,
  onControllers,
  pods,
  READ,
  requests,
  SYSTEM,
} from './objects.js';

const NAME = 'metrics-server';
const GROUP = 'metrics.k8s.io';
const RBAC = 'rbac.authorization.k8s.io';
const PORT = 10250;
const LABELS = { 'k8s-app': NAME };
const OWNER_LABEL = 'overkube/add-on';
/** Owns the certificate's fields, so that applying the objects leaves them alone. */
const CERTIFIER = { fieldManager: 'overkube-certificate' };

const RIGHTS = [
  allow('', ['nodes', 'pods'], READ),
  allow('', ['nodes/metrics'], ['get']),
  allow('authentication.k8s.io', ['tokenreviews'], ['create']),
  allow('authorization.k8s.io', ['subjectaccessreviews'], ['create']),
];

const SECRET_AT = { apiVersion: 'v1', resource: 'secrets', namespace: SYSTEM, name: `${NAME}-certificate` };
const SECRET: Secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: SECRET_AT.name, namespace: SYSTEM } };
const API_AT = { apiVersion: 'apiregistration.k8s.io/v1', resource: 'apiservices', name: `v1beta1.${GROUP}` };
const API = {
  apiVersion: API_AT.apiVersion,
  kind: 'APIService',
  metadata: { name: API_AT.name, labels: { [OWNER_LABEL]: NAME } },
  spec: {
    group: GROUP,
    version: 'v1beta1',
    service: { name: NAME, namespace: SYSTEM, port: 443 },
    groupPriorityMinimum: 100,
    versionPriority: 100,
  },
};

const probe = (path: string): Probe => ({ httpGet: { port: 'https', path, scheme: 'HTTPS' }, timeoutSeconds: 10 });

function daemons(spec: Spec, api: string | undefined): DaemonSet {
  const server = {
    name: NAME,
    image: METRICS_SERVER_IMAGE,
    args: [
      `--secure-port=${PORT}`,
      '--tls-cert-file=/certificate/tls.crt',
      '--tls-private-key-file=/certificate/tls.key',
      '--kubelet-preferred-address-types=InternalIP',
      '--kubelet-use-node-status-port',
      '--metric-resolution=15s',
      '--profiling=false',
      ...(verifiesKubelets(spec) ? [] : ['--kubelet-insecure-tls']),
    ],
    env: apiEnv(api),
    ports: [{ name: 'https', containerPort: PORT, protocol: 'TCP' as const }],
    readinessProbe: { ...probe('/readyz'), periodSeconds: 5 },
    livenessProbe: { ...probe('/livez'), initialDelaySeconds: 60, periodSeconds: 30 },
    resources: requests('50m', '64Mi'),
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
    volumeMounts: [{ name: 'certificate', mountPath: '/certificate', readOnly: true }],
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name: NAME, namespace: SYSTEM },
    spec: {
      updateStrategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } },
      ...pods(LABELS, null, {
        ...onControllers(spec),
        serviceAccountName: NAME,
        priorityClassName: 'system-cluster-critical',
        dnsPolicy: 'Default',
        securityContext: { runAsUser: 1000, runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
        containers: [server],
        volumes: [{ name: 'certificate', secret: { secretName: SECRET_AT.name } }],
      }),
    },
  };
}

function objects(spec: Spec, api: string | undefined): KubeObject[] {
  const readsAuthority: RoleBinding = {
    apiVersion: `${RBAC}/v1`,
    kind: 'RoleBinding',
    metadata: { name: `overkube:${NAME}`, namespace: SYSTEM },
    roleRef: { apiGroup: RBAC, kind: 'Role', name: 'extension-apiserver-authentication-reader' },
    subjects: [{ kind: 'ServiceAccount', name: NAME, namespace: SYSTEM }],
  };
  // `edit` and `admin` take in all that `view` has.
  const viewers: ClusterRole = {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRole',
    metadata: { name: 'overkube:metrics-reader', labels: { [`${RBAC}/aggregate-to-view`]: 'true' } },
    rules: [allow(GROUP, ['nodes', 'pods'], READ)],
  };
  const service: Service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: NAME, namespace: SYSTEM },
    spec: { selector: LABELS, ports: [{ name: 'https', port: 443, protocol: 'TCP', targetPort: 'https' }] },
  };
  return [...identity(NAME, SYSTEM, RIGHTS), readsAuthority, viewers, SECRET, daemons(spec, api), service, API];
}

/** Whether somebody else's server has the metrics API. */
export async function hasOtherMetrics(api: Kubernetes): Promise<boolean> {
  const labels = z.record(z.string(), z.string()).optional();
  const found = await api.get(API_AT, z.object({ metadata: z.object({ labels }) }));
  return found !== undefined && found.metadata.labels?.[OWNER_LABEL] !== NAME;
}

/** The API server trusts this one certificate and no authority, so neither time nor `certs rotate` ends it. */
async function certify({ controllers }: AddonWork, api: Kubernetes): Promise<boolean> {
  // A plan that could not look into the cluster, as for a restore, did not know.
  if (await hasOtherMetrics(api)) return false;
  const pair = z.object({ 'tls.crt': z.string(), 'tls.key': z.string() });
  let data = (await api.get(SECRET_AT, z.object({ data: pair.optional().catch(undefined) })))?.data;
  if (!data) {
    const { certificate, key } = await makeCertificate(await controllers.healthy(), `${NAME}.${SYSTEM}.svc`);
    data = { 'tls.crt': btoa(certificate), 'tls.key': btoa(key) };
    await api.apply(SECRET_AT, { ...SECRET, data }, z.unknown(), CERTIFIER);
  }
  await api.apply(API_AT, { ...API, spec: { ...API.spec, caBundle: data['tls.crt'] } }, z.unknown(), CERTIFIER);
  return true;
}

/** A local path is absolute by now, and the name of a checkout, such as a branch's, must have no say. */
function isNamedIn(source = ''): boolean {
  if (!isAbsolute(source)) return source.includes(NAME);
  return basename(source).includes(NAME) || source.split(sep).includes(NAME);
}

function isWanted({ metricsServer, addons }: Spec): boolean {
  return metricsServer ?? !addons.some(({ name, chart, manifest }) => [name, chart, manifest].some(isNamedIn));
}

export const metricsServer: BuiltIn = {
  name: NAME,
  objects: ({ spec, foundation }) => (isWanted(spec) ? objects(spec, foundation?.endpoint.address) : []),
  beforeApply: certify,
};
