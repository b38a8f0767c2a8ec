// Where the nodes sit and how they are reached, from the file and from what the cloud has.

import ipaddr from 'ipaddr.js';
import { overlaps } from '../../../model/network/ranges.js';
import type { Access } from '../../../model/network/security.js';
import { DEFAULT_CIDR } from '../../../spec/access.js';
import type { Spec } from '../../../spec/schema.js';
import type { Network, Port, Subnet } from '../api/schemas.js';
import { type DiffBuilder, listed } from '../diff-builder.js';
import { accessOf } from './access.js';
import type { Inventory } from './inventory.js';
import { type Ipv6Place, ipv6PlaceOf } from './ipv6.js';
import { isRouterInterface, type Owned } from './ownership.js';
import { annotationsOf } from './server-metadata.js';

export interface Layout {
  /** Whether the network, the subnet and the router are the cluster's own. */
  own: boolean;
  network: Network | undefined;
  subnet: Subnet | undefined;
  cidr: string;
  ipv6: Ipv6Place | undefined;
  /** Whether a router of this project is on the subnet, with or without a gateway. */
  hasRouter: boolean;
  /** The network that the nodes' router leads to, if one does. */
  externalId: string | undefined;
  /** Where floating IPs come from, if any are used. */
  floatingFrom: string | undefined;
  /** Whether SSH goes to each node's own address, and so no node has a floating IP. */
  direct: boolean;
  access: Access;
}

type Place = Pick<Layout, 'network' | 'subnet' | 'cidr'>;

const isExternal = (network: Network): boolean => network['router:external'] === true;

/** Neutron adds IPv6 addresses unasked, and may list them first. */
function fixedIpOf({ fixed_ips }: Port, subnet?: Subnet): Port['fixed_ips'][number] | undefined {
  return (
    fixed_ips.find(({ subnet_id }) => subnet_id === subnet?.id) ??
    fixed_ips.find(({ ip_address }) => ipaddr.IPv4.isValid(ip_address))
  );
}

export function addressOn(port: Port, subnet: Subnet | undefined): string | undefined {
  return fixedIpOf(port, subnet)?.ip_address;
}

/** Without the extension the field is absent, and filtering cannot be turned off. */
export function isFiltered(network: Network): boolean {
  return network.port_security_enabled !== false;
}

export function isOn({ fixed_ips }: Port, subnet: Subnet | undefined): boolean {
  return fixed_ips.some(({ subnet_id }) => subnet_id === subnet?.id);
}

/** A subnet of another range is left out, and so replaced, as long as nothing has come to stand on it. */
function ownPlace({ network }: Spec, all: Inventory, owned: Owned, diff: DiffBuilder): Place {
  const [subnet] = owned.subnets;
  const cidr = network.cidr ?? DEFAULT_CIDR;
  const place = { network: owned.networks[0], subnet, cidr };
  if (!subnet || subnet.cidr === cidr) return place;
  const isUser = (port: Port): boolean => isOn(port, subnet) && !/^network:(dhcp|distributed)$/.test(port.device_owner);
  if (owned.servers.length + owned.balancers.length === 0 && !all.ports.some(isUser))
    return { ...place, subnet: undefined };
  if (hasBegun(owned)) diff.fixed('network.cidr', subnet.cidr, cidr);
  else {
    const message = `network.cidr cannot change to ${cidr} while ports are on ${subnet.cidr}.`;
    diff.refuse('network.cidr', `${message} No node has joined: run \`overkube destroy\`, then apply.`);
  }
  return place;
}

/** Whether any node may have joined. */
export function hasBegun({ servers }: Owned): boolean {
  return servers.some((server) => annotationsOf(server).stage !== 'booted');
}

function borrowedPlace(spec: Spec, reference: string, all: Inventory, owned: Owned, diff: DiffBuilder): Place {
  for (const key of ['cidr', 'dnsServers'] as const) {
    if (spec.network[key] === undefined) continue;
    diff.refuse(`network.${key}`, `network.${key} cannot be set with network.existing, which is never changed.`);
  }
  const network = diff.pick('network.existing', 'network', reference, all.networks);
  if (!network) return { network, subnet: undefined, cidr: '' };
  const choices = all.subnets.filter((subnet) => subnet.network_id === network.id && subnet.ip_version === 4);
  const [port] = owned.ports;
  const inUse = port && choices.find(({ id }) => id === fixedIpOf(port)?.subnet_id);
  const subnet = spec.network.subnet
    ? diff.pick('network.subnet', 'subnet', spec.network.subnet, choices)
    : (inUse ?? (choices.length === 1 ? choices[0] : undefined));
  if (!subnet && !spec.network.subnet) {
    const found =
      choices.length > 0 ? `several: ${listed(choices)}. Name one in network.subnet` : 'none that you can see';
    diff.refuse('network.existing', `Of IPv4 subnets, network ${reference} has ${found}.`);
  }
  return { network, subnet, cidr: subnet?.cidr ?? '' };
}

function checkUnmoved({ network: file }: Spec, place: Place, owned: Owned, diff: DiffBuilder): void {
  const [port] = owned.ports;
  const networkId = port?.network_id ?? owned.networks[0]?.id;
  const subnetId = port && fixedIpOf(port, place.subnet)?.subnet_id;
  if (file.existing && !place.subnet) return;
  if (networkId && networkId !== place.network?.id) {
    diff.fixed('network.existing', `network ${networkId}`, file.existing ?? 'a network of its own');
  } else if (subnetId && subnetId !== place.subnet?.id) {
    diff.fixed('network.subnet', subnetId, file.subnet ?? 'another');
  }
}

function gatewayOf(own: boolean, { subnet }: Place, all: Inventory, owned: Owned): string | undefined {
  if (own) return owned.routers[0]?.external_gateway_info?.network_id;
  const links = all.ports.filter(
    (port) => isRouterInterface(port) && fixedIpOf(port, subnet)?.subnet_id === subnet?.id,
  );
  return all.routers
    .filter(({ id }) => links.some(({ device_id }) => device_id === id))
    .map((router) => router.external_gateway_info?.network_id)
    .find(Boolean);
}

function soleExternal({ network, ssh }: Spec, externals: Network[], diff: DiffBuilder): string | undefined {
  const defaults = externals.filter(({ is_default }) => is_default);
  const [only, ...others] = defaults.length === 1 ? defaults : externals;
  if (others.length > 0) {
    const message = `The cloud has several external networks. Name one in network.external: ${listed(externals)}.`;
    diff.refuse('network.external', message);
  } else if (!only && !network.routed && !ssh.bastion) {
    const message = 'The cloud has no external network, so nothing could reach a new one. Name a network to use';
    diff.refuse('network.existing', `${message} in network.existing.`);
  }
  return only?.id;
}

function findExternal(spec: Spec, place: Place, all: Inventory, owned: Owned, diff: DiffBuilder): string | undefined {
  const own = !spec.network.existing;
  const externals = all.networks.filter(isExternal);
  const ipv6 = new Set(all.subnets.flatMap(({ id, ip_version }) => (ip_version === 6 ? id : [])));
  const mayHaveIpv4 = ({ subnets }: Network): boolean => subnets.length === 0 || subnets.some((id) => !ipv6.has(id));
  const { external } = spec.network;
  const named = external ? diff.pick('network.external', 'external network', external, externals)?.id : undefined;
  const inUse = gatewayOf(own, place, all, owned) ?? owned.floatingIps[0]?.floating_network_id;
  if (named && inUse && named !== inUse) diff.fixed('network.external', inUse, named);
  const supplied = all.floatingIps.find((ip) => ip.floating_ip_address === spec.api.floatingIp);
  const known = inUse ?? named ?? supplied?.floating_network_id;
  return known ?? (own && !external ? soleExternal(spec, externals.filter(mayHaveIpv4), diff) : undefined);
}

function checkRanges({ network }: Spec, cidr: string, diff: DiffBuilder): void {
  if (!cidr) return;
  for (const key of ['podCidr', 'serviceCidr'] as const) {
    if (!overlaps(cidr, network[key])) continue;
    diff.refuse(`network.${key}`, `network.${key} ${network[key]} overlaps the nodes' subnet ${cidr}.`);
  }
}

export function layoutOf(spec: Spec, all: Inventory, owned: Owned, diff: DiffBuilder): Layout {
  const { existing, routed } = spec.network;
  const place = existing ? borrowedPlace(spec, existing, all, owned, diff) : ownPlace(spec, all, owned, diff);
  checkUnmoved(spec, place, owned, diff);
  checkRanges(spec, place.cidr, diff);
  const externalId = findExternal(spec, place, all, owned, diff);
  const told = routed || spec.ssh.bastion !== undefined;
  if (place.subnet && existing && !externalId && !told) {
    diff.warn(
      'no-router',
      `No router of this project leads out of network ${existing}, so the nodes are reached at their own addresses. ` +
        'Set network.routed, ssh.bastion or network.external to say how they are reached.',
    );
  }
  const floatingFrom = routed ? undefined : externalId;
  const hasRouter = all.ports.some((port) => isRouterInterface(port) && isOn(port, place.subnet));
  const layout = { ...place, own: !existing, hasRouter, externalId, floatingFrom, direct: told || !externalId };
  const ipv6 = ipv6PlaceOf(spec, place.network, all, owned, diff);
  return { ...layout, ipv6, access: accessOf(spec, layout, owned, diff) };
}
