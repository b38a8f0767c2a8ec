// What every kind of Neutron resource shares: lookup, attribute checks, quota and addresses.
import ipaddr from 'ipaddr.js';
import { exceeds, refuse, unknownKeys } from './api.js';
import { insert, owned, PROJECT, timestamp } from './state.js';

export const singular = (kind) => kind.slice(0, -1);

const TITLES = {
  floatingips: 'FloatingIP',
  security_groups: 'SecurityGroup',
  security_group_rules: 'SecurityGroupRule',
};

export function isVisible({ state, options }, kind, row) {
  if (row.project_id === PROJECT.id) return true;
  if (kind === 'ports') return state.networks.get(row.network_id).project_id === PROJECT.id;
  if (kind !== 'subnets') return row.shared || row['router:external'];
  const network = state.networks.get(row.network_id);
  return network.shared || (options.showsExternalSubnets && network['router:external']);
}

export function lookUp(context, kind, id) {
  const row = context.state[kind].get(id);
  if (row && isVisible(context, kind, row)) return row;
  const title = TITLES[kind] ?? kind[0].toUpperCase() + singular(kind).slice(1);
  return refuse(404, `${title} ${id} could not be found.`, `${title}NotFound`);
}

export const forbid = (rule) => refuse(403, `rule:${rule} is disallowed by policy`, 'PolicyNotAuthorized');

export function lookUpOwn(context, kind, id) {
  const row = lookUp(context, kind, id);
  return row.project_id === PROJECT.id ? row : forbid(`update_${singular(kind)}`);
}

export const badRequest = (message, type = 'HTTPBadRequest') => refuse(400, message, type);

export function checkAttributes({ options }, fields, known) {
  const absent = [
    options.portSecurity === 'absent' && 'port_security_enabled',
    options.withoutExtensions.includes('stateful-security-group') && 'stateful',
  ];
  const allowed = ['description', 'project_id', 'tenant_id', ...known].filter((key) => !absent.includes(key));
  const unknown = unknownKeys(fields, allowed);
  if (unknown.includes('tags')) badRequest("Attribute 'tags' not allowed in POST");
  if (unknown.length > 0) badRequest(`Unrecognized attribute(s) '${unknown.join(', ')}'`);
  for (const key of ['name', 'description'].filter((name) => fields[name]?.length > 255)) {
    badRequest(`Invalid input for ${key}. Reason: '${fields[key]}' exceeds maximum length of 255.`);
  }
}

export function checkQuota(context, kind, more = 1) {
  const name = singular(kind);
  if (name in context.options.quotas && exceeds(context, name, owned(context, kind).length + more)) {
    refuse(409, `Quota exceeded for resources: ['${name}'].`, 'OverQuota');
  }
}

export function store(context, kind, fields) {
  const times = { created_at: timestamp(context), updated_at: timestamp(context), revision_number: 1 };
  const tenant_id = fields.project_id ?? PROJECT.id;
  return insert(context, kind, { description: '', tags: [], tenant_id, ...times, ...fields });
}

export function touch(context, row, fields = {}) {
  return Object.assign(row, fields, { updated_at: timestamp(context), revision_number: row.revision_number + 1 });
}

export const toNumber = (address) => address.split('.').reduce((total, part) => total * 256 + Number(part), 0);

export const toAddress = (number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join('.');

/** The network and broadcast addresses, as numbers. */
export function boundsOf(cidr) {
  if (!ipaddr.IPv4.isValidCIDR(cidr)) badRequest(`Invalid input for cidr. Reason: '${cidr}' is not a valid IP subnet.`);
  const ends = [ipaddr.IPv4.networkAddressFromCIDR(cidr), ipaddr.IPv4.broadcastAddressFromCIDR(cidr)];
  return ends.map((address) => toNumber(address.toString()));
}

export function freeAddress(subnet, taken: Set<string>) {
  for (let number = 2; subnet.ip_version === 6; number++) {
    const address = subnet.cidr.replace(/\/.*/, number.toString(16));
    if (!taken.has(address)) return address;
  }
  for (const { start, end } of subnet.allocation_pools) {
    for (let number = toNumber(start); number <= toNumber(end); number++) {
      if (!taken.has(toAddress(number))) return toAddress(number);
    }
  }
  return refuse(409, `No more IP addresses available on network ${subnet.network_id}.`, 'IpAddressGenerationFailure');
}
