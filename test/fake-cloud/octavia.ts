import {
  exceeds,
  limitOf,
  linkedPage,
  matchesFields,
  matchesTags,
  minorOf,
  paginate,
  Reply,
  refuse,
  router,
} from './api.js';
import { addPort, removePort } from './neutron-ports.js';
import { all, insert, later, newId, timestamp } from './state.js';

const TITLES = {
  loadbalancers: 'Load Balancer',
  listeners: 'Listener',
  pools: 'Pool',
  members: 'Member',
  healthmonitors: 'Health Monitor',
};
const CHILDREN = ['listeners', 'pools', 'members', 'healthmonitors'];
const QUOTAS = {
  loadbalancers: 'load_balancer',
  listeners: 'listener',
  pools: 'pool',
  members: 'member',
  healthmonitors: 'health_monitor',
};
const SINCE = { timeout_client_data: 1, timeout_member_data: 1, tags: 5, allowed_cidrs: 12, availability_zone: 14 };

const find = ({ state }, kind, id) => state[kind].get(id) ?? refuse(404, `${TITLES[kind]} ${id} not found.`);
const childrenOf = (context, kind, key, id) => all(context, kind).filter((row) => row[key] === id);
const ids = (rows) => rows.map(({ id }) => ({ id }));

function checkSupport({ options }, given) {
  const unknown = Object.keys(SINCE).find((key) => key in given && minorOf(options.octaviaVersion) < SINCE[key]);
  if (unknown) refuse(400, `Unknown attribute for argument: ${unknown}`);
  if (given.name?.length > 255 || given.description?.length > 255)
    refuse(400, 'Value should have a maximum character requirement of 255');
  const ovn = options.octavia === 'ovn';
  const unsupported =
    (given.lb_algorithm && ovn !== (given.lb_algorithm === 'SOURCE_IP_PORT')) ||
    (ovn && (given.allowed_cidrs?.length > 0 || /HTTP/.test(given.protocol ?? given.type ?? '')));
  if (unsupported) refuse(501, `Provider '${options.octavia}' does not support a requested option.`);
}

function add(context, kind, given) {
  checkSupport(context, given);
  if (exceeds(context, QUOTAS[kind], context.state[kind].size + 1))
    refuse(403, `Quota has been met for resources: ${TITLES[kind]}`);
  const usual = { name: '', description: '', admin_state_up: true, created_at: timestamp(context).slice(0, -1) };
  const tags = minorOf(context.options.octaviaVersion) >= SINCE.tags && { tags: [] };
  return insert(context, kind, {
    ...usual,
    ...tags,
    provisioning_status: 'PENDING_CREATE',
    operating_status: 'OFFLINE',
    ...given,
  });
}

function setPending(context, balancer, status, transition = 'balancerSettled') {
  balancer.provisioning_status = status;
  later(context, context.options.pendingSeconds, transition, 'loadbalancers', balancer.id);
}

/** Every write to a balancer or to a child needs the balancer ACTIVE, and leaves it pending. */
function changing(context, balancerId, change) {
  const balancer = find(context, 'loadbalancers', balancerId);
  if (balancer.provisioning_status !== 'ACTIVE')
    refuse(409, `Load Balancer ${balancerId} is immutable and cannot be updated.`);
  const result = change();
  setPending(context, balancer, 'PENDING_UPDATE');
  return result;
}

function addMember(context, { id: pool_id, loadbalancer_id }, given) {
  const isSame = ({ address, protocol_port }) => address === given.address && protocol_port === given.protocol_port;
  if (childrenOf(context, 'members', 'pool_id', pool_id).some(isSame)) {
    refuse(
      409,
      `Another member on this pool is already using ip ${given.address} on protocol_port ${given.protocol_port}`,
    );
  }
  return add(context, 'members', { weight: 1, subnet_id: null, ...given, pool_id, loadbalancer_id });
}

function addMonitor(context, { id: pool_id, loadbalancer_id }, given) {
  if (childrenOf(context, 'healthmonitors', 'pool_id', pool_id).length > 0)
    refuse(409, 'This pool already has a health monitor');
  return add(context, 'healthmonitors', { ...given, pool_id, loadbalancer_id });
}

function addPool(context, loadbalancer_id, { listener_id, members = [], healthmonitor, ...given }) {
  const listener = listener_id && find(context, 'listeners', listener_id);
  if (listener?.default_pool_id) refuse(409, `Listener ${listener_id} already has a default pool.`);
  const pool = add(context, 'pools', { ...given, loadbalancer_id });
  if (listener) listener.default_pool_id = pool.id;
  for (const member of members) addMember(context, pool, member);
  if (healthmonitor) addMonitor(context, pool, healthmonitor);
  return pool;
}

function addListener(context, loadbalancer_id, { default_pool, ...given }) {
  if (
    childrenOf(context, 'listeners', 'loadbalancer_id', loadbalancer_id).some(
      (one) => one.protocol_port === given.protocol_port,
    )
  ) {
    refuse(409, `Another Listener on this Load Balancer is already using protocol_port ${given.protocol_port}`);
  }
  const listener = add(context, 'listeners', { default_pool_id: null, ...given, loadbalancer_id });
  if (default_pool) addPool(context, loadbalancer_id, { ...default_pool, listener_id: listener.id });
  return listener;
}

function balancerGone(context, { id, vip_port_id, ownsPort }) {
  for (const kind of CHILDREN)
    for (const row of childrenOf(context, kind, 'loadbalancer_id', id)) context.state[kind].delete(row.id);
  if (ownsPort) removePort(context, vip_port_id);
  context.state.loadbalancers.delete(id);
}

function vipPort(context, id, { vip_port_id, vip_subnet_id, vip_network_id, vip_address }) {
  const { ports, subnets, networks } = context.state;
  if (vip_port_id) return ports.get(vip_port_id) ?? refuse(400, `Port ${vip_port_id} not found.`);
  const subnet =
    subnets.get(vip_subnet_id ?? networks.get(vip_network_id)?.subnets[0]) ??
    refuse(400, `Subnet ${vip_subnet_id} not found.`);
  const fixed_ips = [{ subnet_id: subnet.id, ip_address: vip_address }];
  const device = { name: `octavia-lb-${id}`, device_id: `lb-${id}`, device_owner: 'Octavia' };
  return addPort(context, { network_id: subnet.network_id, fixed_ips, security_groups: [], ...device });
}

function addBalancer(context, { listeners = [], provider = context.options.octavia, ...given }) {
  if (provider !== context.options.octavia) refuse(400, `Provider '${provider}' is not enabled.`);
  const balancer = add(context, 'loadbalancers', {
    ...given,
    id: newId(context),
    provider,
    ownsPort: !given.vip_port_id,
  });
  try {
    const { id, network_id, fixed_ips } = vipPort(context, balancer.id, given);
    const [{ subnet_id, ip_address }] = fixed_ips;
    Object.assign(balancer, {
      vip_port_id: id,
      vip_network_id: network_id,
      vip_subnet_id: subnet_id,
      vip_address: ip_address,
    });
    for (const listener of listeners) addListener(context, balancer.id, listener);
  } catch (error) {
    balancerGone(context, balancer);
    throw error;
  }
  setPending(context, balancer, 'PENDING_CREATE');
  return balancer;
}

function show(context, kind, { loadbalancer_id, ownsPort: _, ...row }) {
  const under = (child, key) => ids(childrenOf(context, child, key, row.id));
  const loadbalancers = [{ id: loadbalancer_id }];
  if (kind === 'loadbalancers') {
    return { ...row, listeners: under('listeners', 'loadbalancer_id'), pools: under('pools', 'loadbalancer_id') };
  }
  if (kind === 'pools') {
    const healthmonitor_id = under('healthmonitors', 'pool_id')[0]?.id ?? null;
    const listeners = under('listeners', 'default_pool_id');
    return { ...row, loadbalancers, listeners, members: under('members', 'pool_id'), healthmonitor_id };
  }
  if (kind === 'listeners') return { allowed_cidrs: null, ...row, loadbalancers };
  const { pool_id, ...rest } = row;
  return kind === 'members' ? rest : { ...rest, pools: [{ id: pool_id }] };
}

function list(context, kind, rows) {
  const keys = [
    'id',
    'name',
    'description',
    'project_id',
    'loadbalancer_id',
    'pool_id',
    'vip_subnet_id',
    'vip_network_id',
  ];
  const matching = rows.filter((row) => matchesFields(row, context.query, keys) && matchesTags(row, context.query));
  const page = paginate(context, matching);
  // Octavia's link to the next page forgets the filters.
  for (const key of [...keys, 'tags']) page.next?.searchParams.delete(key);
  return linkedPage(kind, page, (row) => show(context, kind, row));
}

function create(context, kind, given, poolId) {
  if (kind === 'loadbalancers') return addBalancer(context, given);
  if (kind === 'members' || kind === 'healthmonitors') {
    const pool = find(context, 'pools', poolId ?? given.pool_id);
    return changing(context, pool.loadbalancer_id, () =>
      (kind === 'members' ? addMember : addMonitor)(context, pool, given),
    );
  }
  const balancerId = given.loadbalancer_id ?? find(context, 'listeners', given.listener_id).loadbalancer_id;
  return changing(context, balancerId, () => (kind === 'pools' ? addPool : addListener)(context, balancerId, given));
}

function removeBalancer(context, balancer) {
  const { id, provisioning_status } = balancer;
  const hasChildren = CHILDREN.some((kind) => childrenOf(context, kind, 'loadbalancer_id', id).length > 0);
  if (hasChildren && context.query.get('cascade')?.toLowerCase() !== 'true') {
    refuse(400, `Validation failure: Cannot delete Load Balancer ${id} - it has children`);
  }
  if (provisioning_status.startsWith('PENDING'))
    refuse(409, `Invalid state ${provisioning_status} of loadbalancer resource ${id}`);
  setPending(context, balancer, 'PENDING_DELETE', 'balancerGone');
}

function removeChild(context, kind, { id }) {
  for (const child of ['members', 'healthmonitors']) {
    for (const row of childrenOf(context, child, 'pool_id', id)) context.state[child].delete(row.id);
  }
  for (const listener of childrenOf(context, 'listeners', 'default_pool_id', id)) listener.default_pool_id = null;
  context.state[kind].delete(id);
}

function replaceMembers(context, poolId) {
  const pool = find(context, 'pools', poolId);
  const keyOf = ({ address, protocol_port }) => `${address} ${protocol_port}`;
  return changing(context, pool.loadbalancer_id, () => {
    const old = new Map(childrenOf(context, 'members', 'pool_id', poolId).map((member) => [keyOf(member), member]));
    for (const given of context.body.members) {
      checkSupport(context, given);
      Object.assign(old.get(keyOf(given)) ?? addMember(context, pool, given), given);
      old.delete(keyOf(given));
    }
    for (const { id } of old.values()) context.state.members.delete(id);
    return new Reply(202);
  });
}

function routesOf(kind) {
  const path = kind === 'members' ? 'lbaas/pools/:pool/members' : `lbaas/${kind}`;
  const key = kind.slice(0, -1);
  const one = (context, row) => ({ [key]: show(context, kind, row) });
  return Object.entries({
    [`GET ${path}`]: (context, pool) =>
      list(
        context,
        kind,
        pool ? childrenOf(context, kind, 'pool_id', find(context, 'pools', pool).id) : all(context, kind),
      ),
    [`POST ${path}`]: (context, pool) => new Reply(201, one(context, create(context, kind, context.body[key], pool))),
    [`GET ${path}/:id`]: (context, ...path) => one(context, find(context, kind, path.at(-1))),
    [`PUT ${path}/:id`]: (context, ...path) => {
      const row = find(context, kind, path.at(-1));
      checkSupport(context, context.body[key]);
      return one(
        context,
        changing(context, row.loadbalancer_id ?? row.id, () => Object.assign(row, context.body[key])),
      );
    },
    [`DELETE ${path}/:id`]: (context, ...path) => {
      const row = find(context, kind, path.at(-1));
      if (kind === 'loadbalancers') removeBalancer(context, row);
      else changing(context, row.loadbalancer_id, () => removeChild(context, kind, row));
    },
  });
}

export const octavia = {
  version: 'v2',
  versions: ({ options }) => ({
    versions: Array.from({ length: minorOf(options.octaviaVersion) + 1 }, (_, minor) => ({ id: `v2.${minor}` })),
  }),
  fault: ({ status, message }) => ({
    faultcode: status < 500 ? 'Client' : 'Server',
    faultstring: message,
    debuginfo: null,
  }),
  route: router({
    ...Object.fromEntries(Object.keys(TITLES).flatMap(routesOf)),
    'PUT lbaas/pools/:pool/members': replaceMembers,
    'GET lbaas/providers': ({ options }) => ({ providers: [{ name: options.octavia, description: '' }] }),
    'GET lbaas/quotas/:project': (context) => ({
      quota: Object.fromEntries(Object.values(QUOTAS).map((name) => [name, limitOf(context, name)])),
    }),
  }),
  transitions: {
    balancerGone,
    balancerSettled(context, balancer) {
      balancer.provisioning_status = context.options.balancerOutcome(balancer);
      if (balancer.provisioning_status !== 'ACTIVE') return;
      const children = CHILDREN.flatMap((kind) => childrenOf(context, kind, 'loadbalancer_id', balancer.id));
      for (const row of [balancer, ...children])
        Object.assign(row, { provisioning_status: 'ACTIVE', operating_status: 'ONLINE' });
    },
  },
};
