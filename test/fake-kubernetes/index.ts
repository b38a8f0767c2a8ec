// A Kubernetes API on the fake hosts' `state.cluster`. It answers requests, and has no sockets.
import { parse } from 'yaml';
import type { ApiReply, ApiRequest } from '../../src/clients/kubernetes/transport.js';
import { parseJson } from '../../src/core/json.js';
import { NO_SPACE, type World } from '../fake-hosts/world.js';
import { ApiFailure, applyObject, deleteObject, groupOf, keyOf, kindsOf, objectsOf } from './objects.js';
import { deleteFromViews, isToken, patchNode, storeToken, VIEWS } from './views.js';

const PATH = /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))\/(?:namespaces\/([^/]+)\/)?([^/]+)(?:\/([^/]+))?$/;

function parsePath(path: string) {
  const { pathname, searchParams: query } = new URL(path, 'https://kubernetes');
  const [, core, grouped, namespace, resource, name] = PATH.exec(decodeURIComponent(pathname)) ?? [];
  return { pathname, query, apiVersion: core ?? grouped, namespace, resource, name };
}

/** `step` is such as `DELETE nodes/w1`, `GET pods`, `APPLY secrets/kube-system/cloud-config` or `DRY-RUN …`. */
export function describeRequest({ method, path, headers }: ApiRequest): { step: string; write: boolean } {
  const { pathname, query, namespace, resource, name } = parsePath(path);
  const verb = query.has('dryRun') ? 'DRY-RUN' : headers['content-type']?.includes('apply') ? 'APPLY' : method;
  const stable = name?.replace(/^(bootstrap-token)-.*/, '$1');
  const target = resource ? [resource, namespace, stable].filter(Boolean).join('/') : pathname.slice(1);
  return { step: `${verb} ${target}`, write: verb !== 'GET' && verb !== 'DRY-RUN' };
}

function discovery(cluster, core: boolean) {
  const kinds = kindsOf(cluster).filter(({ apiVersion }) => (apiVersion === 'v1') === core);
  const items = [...new Set(kinds.map(({ apiVersion }) => apiVersion))].map((apiVersion) => {
    const resources = kinds
      .filter((kind) => kind.apiVersion === apiVersion)
      .map(({ kind, resource, namespaced }) => ({
        ...{ resource, responseKind: { kind }, scope: namespaced ? 'Namespaced' : 'Cluster' },
        verbs: ['get', 'list', 'patch', 'delete'],
      }));
    return {
      metadata: { name: groupOf(apiVersion) },
      versions: [{ version: apiVersion.split('/').at(-1), resources }],
    };
  });
  return { items };
}

function isSelected({ metadata, spec, status }, query: URLSearchParams): boolean {
  const terms = query.get('labelSelector')?.split(',') ?? [];
  const node = /^spec\.nodeName=(.*)/.exec(query.get('fieldSelector') ?? '')?.[1];
  const phase = /^status\.phase=(.*)/.exec(query.get('fieldSelector') ?? '')?.[1];
  if (phase && status?.phase !== phase) return false;
  const holds = ([key, value]: string[]) =>
    metadata.labels?.[key] !== undefined && metadata.labels[key] === (value ?? metadata.labels[key]);
  return terms.every((term) => holds(term.split('='))) && (node === undefined || spec.nodeName === node);
}

function answer(world: World, { method, path, headers, body }: ApiRequest) {
  const { cluster } = world.state;
  const { pathname, query, apiVersion, resource, namespace, name } = parsePath(path);
  if (pathname === '/readyz') return 'ok';
  if (!resource) return discovery(cluster, pathname === '/api');
  const kind = kindsOf(cluster).find((one) => one.apiVersion === apiVersion && one.resource === resource);
  if (!kind || (namespace && !kind.namespaced)) throw new ApiFailure(404, 'the server could not find the resource');
  if (method === 'PATCH' && !query.has('dryRun') && cluster.database.alarms.length > 0)
    throw new ApiFailure(500, NO_SPACE);
  const target = { kind, namespace, name };
  if (headers['content-type']?.includes('apply')) {
    const [object, now] = [parseJson(body) ?? parse(body, { version: '1.1' }), world.cloud.clock.now()];
    if (isToken(target)) return storeToken(cluster, object, now);
    return applyObject(cluster, { ...target, manager: query.get('fieldManager') }, object, now, query.has('dryRun'));
  }

  const all = [...(VIEWS[resource]?.(world, name) ?? []), ...objectsOf(cluster, kind)].filter(
    ({ metadata }) => !namespace || metadata.namespace === namespace,
  );
  if (!name) {
    const selected = all.filter((object) => isSelected(object, query));
    const start = Number(query.get('continue'));
    const end = start + Number(query.get('limit') ?? selected.length);
    return { metadata: { continue: end < selected.length ? String(end) : '' }, items: selected.slice(start, end) };
  }
  const found = all.find(({ metadata }) => metadata.name === name);
  if (!found) throw new ApiFailure(404, `${resource} "${name}" not found`);
  if (method === 'PATCH' && resource === 'nodes') patchNode(cluster, name, JSON.parse(body));
  else if (method === 'PATCH' && resource === 'secrets') Object.assign(found.data, JSON.parse(body).data);
  else if (method === 'PATCH' && resource === 'configmaps')
    Object.assign(cluster.objects.get(keyOf(kind, namespace, name)), JSON.parse(body));
  else if (method === 'PATCH' && resource === 'pods')
    cluster.pods.find((pod) => pod.namespace === namespace && pod.name === name).annotations =
      JSON.parse(body).metadata.annotations;
  else if (method === 'DELETE') {
    const { uid } = JSON.parse(body).preconditions ?? found.metadata;
    if (uid !== found.metadata.uid) throw new ApiFailure(409, 'Precondition failed: UID in precondition');
    deleteFromViews(cluster, target);
    deleteObject(cluster, target);
  } else if (method !== 'GET') throw new Error(`The fake Kubernetes does not know ${method} ${path}.`);
  return found;
}

export function serve(world: World, request: ApiRequest): ApiReply {
  try {
    return { status: 200, body: JSON.stringify(answer(world, request)) };
  } catch (error) {
    if (!(error instanceof ApiFailure)) throw error;
    return { status: error.status, body: JSON.stringify({ message: error.message }) };
  }
}
