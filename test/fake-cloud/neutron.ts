import { limitOf, linkedPage, matchesFields, matchesTags, paginate, pick, Reply, refuse, router } from './api.js';
import { ports, security_group_rules, security_groups } from './neutron-ports.js';
import { addInterface, floatingips, networks, removeInterface, routers, subnets } from './neutron-routing.js';
import {
  badRequest,
  checkAttributes,
  checkQuota,
  isVisible,
  lookUp,
  lookUpOwn,
  singular,
  touch,
} from './neutron-store.js';
import { all, owned } from './state.js';

const KINDS = { networks, subnets, routers, ports, security_groups, security_group_rules, floatingips };
const MAX_TAGS = 50;
const NOT_FIELDS = ['fields', 'limit', 'marker', 'sort_key', 'sort_dir', 'tags', 'tags-any', 'fixed_ips'];
const COMMON_FIELDS = ['id', 'description', 'project_id', 'tenant_id', 'status', 'shared', 'router:external'];

function extensionsOf({ options }) {
  const aliases = [
    ...['security-group', 'allowed-address-pairs', 'external-net', 'net-mtu', 'quotas', 'quota_details', 'pagination'],
    ...['standard-attr-tag', 'standard-attr-description', 'standard-attr-timestamp', 'project-id', 'filter-validation'],
    'stateful-security-group',
    ...(options.routers ? ['router', 'ext-gw-mode', 'extraroute'] : []),
    ...(options.portSecurity === 'absent' ? [] : ['port-security']),
  ];
  return aliases.filter((alias) => !options.withoutExtensions.includes(alias));
}

function show(context, kind, row) {
  const whole = KINDS[kind].show?.(context, row) ?? row;
  const fields = context.query.getAll('fields');
  return fields.length > 0 ? pick(whole, fields) : whole;
}

function list(context, kind) {
  const { query } = context;
  const keys = [...query.keys()].filter((key) => !NOT_FIELDS.includes(key));
  const unknown = keys.find((key) => ![...COMMON_FIELDS, ...KINDS[kind].creatable, 'router_id'].includes(key));
  if (unknown) badRequest(`['${unknown}'] is invalid attribute for filtering`);
  const addresses = query.getAll('fixed_ips').map((filter) => filter.split('='));
  const rows = all(context, kind).filter(
    (row) =>
      isVisible(context, kind, row) &&
      matchesFields(row, query, keys) &&
      matchesTags(row, query) &&
      addresses.every(([key, value]) => row.fixed_ips.some((fixed) => fixed[key] === value)),
  );
  rows.sort((a, b) => (a.id < b.id ? -1 : 1));
  return linkedPage(kind, paginate(context, rows, { badMarker: 404 }), (row) => show(context, kind, row));
}

/** A bulk request makes all of its resources or none. */
function create(context, kind) {
  const bulk = context.body[kind];
  const wanted = bulk ?? [
    context.body[singular(kind)] ?? badRequest(`Unable to find '${singular(kind)}' in request body`),
  ];
  if (wanted.length === 0) badRequest('Resources required');
  for (const given of wanted) checkAttributes(context, given, KINDS[kind].creatable);
  if (kind === 'security_group_rules' && new Set(wanted.map((rule) => rule.security_group_id)).size > 1) {
    badRequest('Only allowed to update rules for one security profile at a time', 'SecurityGroupNotSingleGroupRules');
  }
  checkQuota(context, kind, wanted.length);
  // As Zed does, without a word.
  for (const given of bulk ?? []) delete given.allowed_address_pairs;
  const hasSlaac = ({ network_id }) =>
    [...context.state.subnets.values()].some(
      (subnet) => subnet.network_id === network_id && /slaac|stateless/.test(subnet.ipv6_address_mode),
    );
  if (kind === 'ports' && bulk?.some(hasSlaac)) refuse(500, 'Request Failed: internal server error');
  const made = [];
  try {
    for (const given of wanted) made.push(show(context, kind, KINDS[kind].create(context, given)));
  } catch (error) {
    for (const { id } of made) context.state[kind].delete(id);
    throw error;
  }
  return new Reply(201, bulk ? { [kind]: made } : { [singular(kind)]: made[0] });
}

function update(context, kind, id) {
  const row = lookUpOwn(context, kind, id);
  const given = context.body[singular(kind)];
  checkAttributes(context, given, KINDS[kind].updatable ?? []);
  touch(context, row, KINDS[kind].update?.(context, row, given) ?? given);
  return { [singular(kind)]: show(context, kind, row) };
}

function remove(context, kind, id) {
  const row = lookUpOwn(context, kind, id);
  KINDS[kind].remove?.(context, row);
  context.state[kind].delete(id);
}

function setTags(context, kind, id, change) {
  if (!extensionsOf(context).includes('standard-attr-tag'))
    refuse(404, 'The resource could not be found.', 'HTTPNotFound');
  const row = lookUpOwn(context, kind, id);
  const tags = [...new Set<string>(change(row.tags))].sort();
  const { maxTagLength } = context.options;
  const long = tags.find((tag) => tag.length > maxTagLength);
  if (long)
    badRequest(`Invalid input for operation: '${long}' exceeds maximum length of ${maxTagLength}.`, 'InvalidInput');
  if (tags.length > MAX_TAGS)
    badRequest(`The number of tags exceed the per-resource limit of ${MAX_TAGS}.`, 'BadRequest');
  return { tags: touch(context, row, { tags }).tags };
}

const tagRoutes = (kind, path) => ({
  [`GET ${path}/:id/tags`]: (context, id) => ({ tags: lookUp(context, kind, id).tags }),
  [`PUT ${path}/:id/tags`]: (context, id) => setTags(context, kind, id, () => context.body.tags),
  [`PUT ${path}/:id/tags/:tag`]: (context, id, tag) => {
    setTags(context, kind, id, (tags) => [...tags, tag]);
    return new Reply(201);
  },
  [`DELETE ${path}/:id/tags/:tag`]: (context, id, tag) => {
    if (!lookUp(context, kind, id).tags.includes(tag)) refuse(404, `Tag ${tag} could not be found.`, 'TagNotFound');
    setTags(context, kind, id, (tags) => tags.filter((other) => other !== tag));
  },
});

function routesOf(kind) {
  const path = kind.replaceAll('_', '-');
  return Object.entries({
    [`GET ${path}`]: (context) => list(context, kind),
    [`POST ${path}`]: (context) => create(context, kind),
    [`GET ${path}/:id`]: (context, id) => ({ [singular(kind)]: show(context, kind, lookUp(context, kind, id)) }),
    [`PUT ${path}/:id`]: (context, id) => update(context, kind, id),
    [`DELETE ${path}/:id`]: (context, id) => remove(context, kind, id),
    ...(kind !== 'security_group_rules' && tagRoutes(kind, path)),
  });
}

const isRouted = (path) => /^(routers|floatingips)/.test(path);

function quotas(context, describe) {
  const kinds = Object.keys(KINDS).filter((kind) => context.options.routers || !isRouted(kind));
  const entries = kinds.map((kind) => [
    singular(kind),
    describe(limitOf(context, singular(kind)), owned(context, kind)),
  ]);
  return { quota: Object.fromEntries(entries) };
}

const route = router({
  ...Object.fromEntries(Object.keys(KINDS).flatMap(routesOf)),
  'PUT routers/:id/add_router_interface': addInterface,
  'PUT routers/:id/remove_router_interface': removeInterface,
  'GET extensions': (context) => ({ extensions: extensionsOf(context).map((alias) => ({ alias, name: alias })) }),
  'GET quotas/:project': (context) => quotas(context, (limit) => limit),
  'GET quotas/:project/details': (context) =>
    extensionsOf(context).includes('quota_details')
      ? quotas(context, (limit, rows) => ({ limit, used: rows.length, reserved: 0 }))
      : refuse(404, 'The resource could not be found.', 'HTTPNotFound'),
});

export const neutron = {
  version: 'v2.0',
  versions: () => ({ versions: [{ id: 'v2.0', status: 'CURRENT' }] }),
  fault: ({ message, type = 'HTTPError' }) => ({ NeutronError: { type, message, detail: '' } }),
  route: (context, method, path) => route(context, method, context.options.routers || !isRouted(path) ? path : ''),
};
