// Ports, and the security groups that filter them.
import { refuse } from './api.js';
import {
  badRequest,
  boundsOf,
  checkQuota,
  forbid,
  freeAddress,
  lookUp,
  store,
  toNumber,
  touch,
} from './neutron-store.js';
import { all, owned, PROJECT } from './state.js';

export const isOn = (port, subnetId) => port.fixed_ips.some(({ subnet_id }) => subnet_id === subnetId);

function allocate(context, network, { subnet_id, ip_address }) {
  const holds = ({ cidr, ip_version }) =>
    ip_version === 6
      ? ip_address.includes(':')
      : toNumber(ip_address) > boundsOf(cidr)[0] && toNumber(ip_address) < boundsOf(cidr)[1];
  const subnets = subnet_id
    ? [lookUp(context, 'subnets', subnet_id)]
    : network.subnets.map((id) => context.state.subnets.get(id));
  const subnet = subnets.find((one) => one.network_id === network.id && (!ip_address || holds(one)));
  if (!subnet) badRequest(`IP address ${ip_address} is not a valid IP for the specified subnet.`, 'InvalidIpForSubnet');
  const taken = new Set<string>();
  for (const port of context.state.ports.values()) {
    for (const fixed of port.fixed_ips) if (fixed.subnet_id === subnet.id) taken.add(fixed.ip_address);
  }
  if (taken.has(ip_address)) {
    refuse(409, `IP address ${ip_address} already allocated in subnet ${subnet.id}`, 'IpAddressAlreadyAllocated');
  }
  return { subnet_id: subnet.id, ip_address: ip_address ?? freeAddress(subnet, taken) };
}

function checkFiltering(context, port, given) {
  for (const id of port.security_groups) lookUp(context, 'security_groups', id);
  const borrowed = context.state.networks.get(port.network_id).project_id !== PROJECT.id;
  if (borrowed && given.allowed_address_pairs?.length) forbid('create_port:allowed_address_pairs');
  if (borrowed && 'port_security_enabled' in given) forbid('create_port:port_security_enabled');
  if (port.port_security_enabled !== false) return;
  if (port.security_groups.length > 0) {
    const message = 'Port security must be enabled and port must have an IP address in order to use security groups.';
    badRequest(message, 'PortSecurityAndIPRequiredForSecurityGroups');
  }
  if (port.allowed_address_pairs.length > 0) {
    const message = 'Port Security must be enabled in order to have allowed address pairs on a port.';
    refuse(409, message, 'AddressPairAndPortSecurityRequired');
  }
}

const withMacs = (pairs, mac_address) => pairs.map((pair) => ({ mac_address, ...pair }));

export function addPort(context, { tags: _dropped, ...given }) {
  const network = lookUp(context, 'networks', given.network_id);
  if (network.project_id !== PROJECT.id && !network.shared) forbid('create_port');
  if (network.project_id !== PROJECT.id && given.fixed_ips?.some((fixed) => fixed.ip_address)) {
    forbid('create_port:fixed_ips:ip_address');
  }
  const filtered = !given.device_owner?.startsWith('network:') && network.port_security_enabled !== false;
  const secure = given.port_security_enabled ?? filtered;
  const defaults = () => owned(context, 'security_groups').filter(({ name }) => name === 'default');
  const mac_address = `fa:16:3e:${context.state.serial.toString(16).padStart(6, '0').match(/../g).join(':')}`;
  const port = {
    ...{ name: '', status: 'DOWN', admin_state_up: true, device_id: '', device_owner: '', mac_address },
    ...given,
    ...(context.options.portSecurity !== 'absent' && { port_security_enabled: secure }),
    security_groups: given.security_groups ?? (secure ? defaults().map(({ id }) => id) : []),
    allowed_address_pairs: withMacs(given.allowed_address_pairs ?? [], mac_address),
  };
  checkFiltering(context, port, given);
  const wanted = given.fixed_ips ?? (network.subnets.length > 0 ? [{}] : []);
  return store(context, 'ports', { ...port, fixed_ips: wanted.map((fixed) => allocate(context, network, fixed)) });
}

export function removePort(context, id) {
  for (const floating of all(context, 'floatingips').filter(({ port_id }) => port_id === id)) {
    touch(context, floating, { port_id: null, fixed_ip_address: null, router_id: null, status: 'DOWN' });
  }
  context.state.ports.delete(id);
}

const PORT_SETTINGS = ['name', 'admin_state_up', 'device_id', 'device_owner', 'port_security_enabled'];

export const ports = {
  creatable: [...PORT_SETTINGS, 'security_groups', 'allowed_address_pairs', 'network_id', 'fixed_ips', 'tags'],
  updatable: [...PORT_SETTINGS, 'security_groups', 'allowed_address_pairs'],
  create: addPort,
  update(context, port, given) {
    checkFiltering(context, { ...port, ...given }, given);
    const pairs = given.allowed_address_pairs ?? port.allowed_address_pairs;
    return { ...given, allowed_address_pairs: withMacs(pairs, port.mac_address) };
  },
  remove(context, { id, device_owner }) {
    if (device_owner === 'network:router_interface') {
      const message = `Port ${id} cannot be deleted directly via the port API: has device owner ${device_owner}.`;
      refuse(409, message, 'ServicePortInUse');
    }
    removePort(context, id);
  },
};

const RULE = {
  direction: 'ingress',
  ethertype: 'IPv4',
  protocol: null,
  port_range_min: null,
  port_range_max: null,
  remote_ip_prefix: null,
  remote_group_id: null,
  security_group_id: null,
};

const rulesOf = (context, id) => all(context, 'security_group_rules').filter((rule) => rule.security_group_id === id);

function addRule(context, given) {
  const rule = { ...RULE, ...given, protocol: given.protocol?.toString().toLowerCase() ?? null };
  const group = lookUp(context, 'security_groups', rule.security_group_id);
  if (rule.remote_group_id) lookUp(context, 'security_groups', rule.remote_group_id);
  if (rule.remote_group_id && rule.remote_ip_prefix) {
    badRequest(
      'Only remote_ip_prefix or remote_group_id may be provided.',
      'SecurityGroupRemoteGroupAndRemoteIpPrefix',
    );
  }
  if (rule.port_range_min !== null && !rule.protocol) {
    badRequest('Must also specify protocol if port range is given.', 'SecurityGroupProtocolRequiredWithPorts');
  }
  if (rule.remote_ip_prefix && rule.remote_ip_prefix.includes(':') !== (rule.ethertype === 'IPv6')) {
    const message = `Conflicting value ethertype ${rule.ethertype} for CIDR ${rule.remote_ip_prefix}`;
    badRequest(message, 'SecurityGroupRuleParameterConflict');
  }
  const plain = (value) => (['0.0.0.0/0', '::/0'].includes(value) ? null : value);
  const isSame = (other) => Object.keys(RULE).every((key) => plain(other[key]) === plain(rule[key]));
  const same = rulesOf(context, group.id).find(isSame);
  if (same) refuse(409, `Security group rule already exists. Rule id is ${same.id}.`, 'SecurityGroupRuleExists');
  touch(context, group);
  return store(context, 'security_group_rules', rule);
}

export const security_group_rules = { creatable: Object.keys(RULE), create: addRule };

export const security_groups = {
  creatable: ['name', 'stateful'],
  updatable: ['name', 'stateful'],
  show: (context, group) => ({ ...group, security_group_rules: rulesOf(context, group.id) }),
  create(context, given) {
    checkQuota(context, 'security_group_rules', 2);
    const group = store(context, 'security_groups', {
      name: '',
      stateful: !context.options.statelessGroups,
      shared: false,
      ...given,
    });
    for (const ethertype of ['IPv4', 'IPv6']) {
      addRule(context, { security_group_id: group.id, direction: 'egress', ethertype, description: null });
    }
    return group;
  },
  remove(context, { id }) {
    if (all(context, 'ports').some((port) => port.security_groups.includes(id))) {
      refuse(409, `Security Group ${id} in use.`, 'SecurityGroupInUse');
    }
    for (const rule of all(context, 'security_group_rules')) {
      if ([rule.security_group_id, rule.remote_group_id].includes(id))
        context.state.security_group_rules.delete(rule.id);
    }
  },
};
