// Networks, subnets, routers and floating IPs.
import { refuse } from './api.js';
import { addPort, isOn, removePort } from './neutron-ports.js';
import { badRequest, boundsOf, forbid, freeAddress, lookUp, lookUpOwn, store, toAddress } from './neutron-store.js';
import { all } from './state.js';

const INTERFACE = 'network:router_interface';

export const networks = {
  creatable: ['name', 'admin_state_up', 'mtu', 'port_security_enabled', 'availability_zone_hints'],
  updatable: ['name', 'admin_state_up', 'mtu', 'port_security_enabled'],
  create(context, given) {
    const { mtu, portSecurity } = context.options;
    const usual = { name: '', status: 'ACTIVE', admin_state_up: true, shared: false, 'router:external': false, mtu };
    const security = portSecurity !== 'absent' && { port_security_enabled: portSecurity === 'on' };
    return store(context, 'networks', { ...usual, ...security, subnets: [], ...given });
  },
  remove(context, network) {
    const ids = all(context, 'ports').flatMap((port) => (port.network_id === network.id ? [port.id] : []));
    if (ids.length > 0) {
      const reason = `There are one or more ports still in use on the network, id for these ports is: ${ids}.`;
      refuse(409, `Unable to complete operation on network ${network.id}. ${reason}`, 'NetworkInUse');
    }
    for (const id of network.subnets) context.state.subnets.delete(id);
  },
};

function ipv4Fields(context, network, given) {
  const [first, last] = boundsOf(given.cidr);
  const others = network.subnets
    .map((id) => context.state.subnets.get(id))
    .flatMap(({ cidr, ip_version }) => (ip_version === 4 ? [boundsOf(cidr)] : []));
  if (others.some(([start, end]) => start <= last && first <= end)) {
    const reason = `Requested subnet with cidr: ${given.cidr} for network: ${network.id} overlaps with another subnet.`;
    badRequest(`Invalid input for operation: ${reason}`, 'InvalidInput');
  }
  const allocation_pools = [{ start: toAddress(first + 2), end: toAddress(last - 1) }];
  return { gateway_ip: toAddress(first + 1), allocation_pools };
}

export function addSubnet(context, network, given) {
  const subnet = store(context, 'subnets', {
    ...{ name: '', ip_version: 4, enable_dhcp: true, dns_nameservers: [], host_routes: [], ipv6_address_mode: null },
    ...(given.ip_version === 6 ? { gateway_ip: given.cidr.replace(/\/.*/, '1') } : ipv4Fields(context, network, given)),
    ...given,
    network_id: network.id,
    project_id: network.project_id,
  });
  network.subnets.push(subnet.id);
  return subnet;
}

const SUBNET_SETTINGS = ['name', 'enable_dhcp', 'dns_nameservers', 'host_routes', 'gateway_ip', 'allocation_pools'];

export const subnets = {
  creatable: [...SUBNET_SETTINGS, 'network_id', 'cidr', 'ip_version', 'ipv6_address_mode'],
  updatable: SUBNET_SETTINGS,
  create(context, given) {
    if (!given.ip_version) badRequest("Failed to parse request. Required attribute 'ip_version' not specified");
    return addSubnet(context, lookUpOwn(context, 'networks', given.network_id), given);
  },
  remove(context, { id, network_id }) {
    if (all(context, 'ports').some((port) => isOn(port, id))) {
      const reason = 'One or more ports have an IP allocation from this subnet.';
      refuse(409, `Unable to complete operation on subnet ${id}: ${reason}`, 'SubnetInUse');
    }
    const network = context.state.networks.get(network_id);
    network.subnets = network.subnets.filter((other) => other !== id);
  },
};

function externalNetwork(context, id) {
  const network = lookUp(context, 'networks', id);
  return network['router:external'] ? network : badRequest(`Network ${id} is not an external network.`, 'BadRequest');
}

function externalAddress(context, network) {
  const subnet = context.state.subnets.get(network.subnets[0]);
  const taken = [
    ...all(context, 'floatingips').map((floating) => floating.floating_ip_address),
    ...all(context, 'routers').map((router) => router.external_gateway_info?.external_fixed_ips[0].ip_address),
  ];
  return { subnet_id: subnet.id, ip_address: freeAddress(subnet, new Set(taken)) };
}

function gatewayOf(context, info) {
  if (!info?.network_id) return null;
  if ('enable_snat' in info) forbid('create_router:external_gateway_info:enable_snat');
  const address = externalAddress(context, externalNetwork(context, info.network_id));
  return { network_id: info.network_id, enable_snat: true, external_fixed_ips: [address] };
}

const interfacesOf = (context, routerId) =>
  all(context, 'ports').filter((port) => port.device_owner === INTERFACE && port.device_id === routerId);

export const routers = {
  creatable: ['name', 'admin_state_up', 'external_gateway_info', 'availability_zone_hints'],
  updatable: ['name', 'admin_state_up', 'external_gateway_info', 'routes'],
  create(context, given) {
    const external_gateway_info = gatewayOf(context, given.external_gateway_info);
    return store(context, 'routers', { name: '', status: 'ACTIVE', routes: [], ...given, external_gateway_info });
  },
  update(context, router, given) {
    if (!('external_gateway_info' in given)) return given;
    const moves = given.external_gateway_info?.network_id !== router.external_gateway_info?.network_id;
    if (moves && all(context, 'floatingips').some(({ router_id }) => router_id === router.id)) {
      const message = `Gateway cannot be updated for router ${router.id}, since it is required by floating IPs.`;
      refuse(409, message, 'RouterExternalGatewayInUseByFloatingIp');
    }
    return { ...given, external_gateway_info: gatewayOf(context, given.external_gateway_info) };
  },
  remove(context, { id }) {
    const ids = interfacesOf(context, id).map((port) => port.id);
    if (ids.length > 0) refuse(409, `Router ${id} has ports still attached: ${ids}`, 'RouterInUse');
  },
};

const linkOf = (port) => ({ id: port.device_id, port_id: port.id, subnet_id: port.fixed_ips[0].subnet_id });

export function addInterface(context, routerId) {
  const { subnet_id, port_id } = context.body;
  lookUp(context, 'routers', routerId);
  const given = port_id && lookUp(context, 'ports', port_id);
  if (given?.device_id) refuse(409, `Port ${port_id} already has an attached device ${given.device_id}.`, 'PortInUse');
  const subnet = lookUpOwn(context, 'subnets', given?.fixed_ips[0].subnet_id ?? subnet_id);
  if (interfacesOf(context, routerId).some((port) => isOn(port, subnet.id))) {
    badRequest(`Bad router request: Router already has a port on subnet ${subnet.id}.`, 'BadRequest');
  }
  const { external_gateway_info } = context.state.routers.get(routerId);
  const gateway = subnet.ip_version === 4 ? (external_gateway_info?.external_fixed_ips ?? []) : [];
  for (const outer of gateway.map(({ subnet_id }) => context.state.subnets.get(subnet_id)).filter(Boolean)) {
    const [[first, last], [start, end]] = [boundsOf(subnet.cidr), boundsOf(outer.cidr)];
    if (start > last || first > end) continue;
    badRequest(
      `Bad router request: Cidr ${subnet.cidr} of subnet ${subnet.id} overlaps with cidr ${outer.cidr} of subnet ${outer.id}.`,
      'BadRequest',
    );
  }
  const device = { device_id: routerId, device_owner: INTERFACE, status: 'ACTIVE' };
  if (given) return linkOf(Object.assign(given, device));
  const fixed_ips = [{ subnet_id, ip_address: subnet.gateway_ip }];
  return linkOf(addPort(context, { network_id: subnet.network_id, fixed_ips, ...device }));
}

export function removeInterface(context, routerId) {
  const { subnet_id, port_id } = context.body;
  lookUp(context, 'routers', routerId);
  if (context.state.routers.get(routerId).routes.length > 0) {
    refuse(
      409,
      `Router interface for subnet ${subnet_id} is required by one or more routes.`,
      'RouterInterfaceInUseByRoute',
    );
  }
  const port = interfacesOf(context, routerId).find((one) => (port_id ? one.id === port_id : isOn(one, subnet_id)));
  if (!port) {
    const type = port_id ? 'RouterInterfaceNotFound' : 'RouterInterfaceNotFoundForSubnet';
    refuse(404, `Router ${routerId} has no interface on subnet ${subnet_id ?? port_id}`, type);
  }
  const link = linkOf(port);
  const needsIt = (floating) =>
    floating.router_id === routerId && isOn(context.state.ports.get(floating.port_id), link.subnet_id);
  if (all(context, 'floatingips').some(needsIt)) {
    const what = `Router interface for subnet ${link.subnet_id} on router ${routerId}`;
    const message = `${what} cannot be deleted, as it is required by one or more floating IPs.`;
    refuse(409, message, 'RouterInterfaceInUseByFloatingIP');
  }
  removePort(context, port.id);
  return link;
}

function association(context, { id, floating_network_id }, port_id) {
  if (!port_id) return { port_id: null, fixed_ip_address: null, router_id: null, status: 'DOWN' };
  const [{ subnet_id, ip_address }] = lookUp(context, 'ports', port_id).fixed_ips;
  const router = all(context, 'routers').find(
    (one) =>
      one.external_gateway_info?.network_id === floating_network_id &&
      interfacesOf(context, one.id).some((port) => isOn(port, subnet_id)),
  );
  if (!router) {
    const reason = `External network ${floating_network_id} is not reachable from subnet ${subnet_id}.`;
    const message = `${reason} Therefore, cannot associate Port ${port_id} with a Floating IP.`;
    refuse(404, message, 'ExternalGatewayForFloatingIPNotFound');
  }
  if (all(context, 'floatingips').some((other) => other.id !== id && other.port_id === port_id)) {
    const message = `Cannot associate floating IP with port ${port_id}, as that fixed IP already has a floating IP.`;
    refuse(409, message, 'FloatingIPPortAlreadyAssociated');
  }
  return { port_id, fixed_ip_address: ip_address, router_id: router.id, status: 'ACTIVE' };
}

export const floatingips = {
  creatable: ['floating_network_id', 'port_id', 'subnet_id', 'fixed_ip_address', 'floating_ip_address'],
  updatable: ['port_id', 'fixed_ip_address'],
  create(context, given) {
    if (given.floating_ip_address) forbid('create_floatingip:floating_ip_address');
    const { ip_address } = externalAddress(context, externalNetwork(context, given.floating_network_id));
    const link = association(context, given, given.port_id);
    return store(context, 'floatingips', { ...given, ...link, floating_ip_address: ip_address });
  },
  update: (context, floating, given) =>
    'port_id' in given ? { ...given, ...association(context, floating, given.port_id) } : given,
};
