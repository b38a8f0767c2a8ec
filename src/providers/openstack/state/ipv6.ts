// The IPv6 subnet of a dual-stack cluster: its own, or one of the existing network's.
import { clusterRanges, DUAL_STACK_MTU, type Ipv6Subnet, overlaps } from '../../../model/network/ranges.js';
import { DEFAULT_IPV6 } from '../../../spec/access.js';
import type { Spec } from '../../../spec/schema.js';
import type { Network, Port, Subnet } from '../api/schemas.js';
import { type DiffBuilder, listed } from '../diff-builder.js';
import type { Inventory } from './inventory.js';
import type { Owned } from './ownership.js';

export interface Ipv6Place {
  /** Absent until it is made. */
  subnet: Subnet | undefined;
  cidr: string;
}

export function ipv6AddressOf({ fixed_ips }: Port, place: Ipv6Place | undefined): string | undefined {
  return fixed_ips.find(({ subnet_id }) => subnet_id === place?.subnet?.id)?.ip_address;
}

/** Neutron gives every port of the network an address in such a subnet, made from its MAC address. */
export function isAutoAddressed({ ipv6_address_mode }: Subnet): boolean {
  return ipv6_address_mode === 'slaac' || ipv6_address_mode === 'dhcpv6-stateless';
}

export function ipv6SubnetOf({ cidr, gateway_ip, ipv6_address_mode }: Subnet): Ipv6Subnet {
  return { cidr, gateway: ipv6_address_mode ? undefined : gateway_ip || undefined };
}

function ownPlace({ network }: Spec, { ipv6Subnets: [subnet] }: Owned, diff: DiffBuilder): Ipv6Place {
  const cidr = network.ipv6?.cidr ?? DEFAULT_IPV6.cidr;
  if (subnet && subnet.cidr !== cidr) diff.fixed('network.ipv6.cidr', subnet.cidr, cidr);
  return { subnet, cidr };
}

function borrowedPlace(spec: Spec, network: Network, all: Inventory, owned: Owned, diff: DiffBuilder): Ipv6Place {
  const { existing, ipv6 } = spec.network;
  const choices = all.subnets.filter(({ network_id, ip_version }) => network_id === network.id && ip_version === 6);
  const nodePort = owned.ports.find(({ mark }) => mark.kind === 'node');
  const inUse = choices.filter(({ id }) => nodePort?.fixed_ips.some(({ subnet_id }) => subnet_id === id));
  const [sole, ...others] = inUse.length > 0 ? inUse : choices;
  if (!ipv6?.subnet && (!sole || others.length > 0)) {
    const found = sole ? `several: ${listed(choices)}. Name one in network.ipv6.subnet` : 'none that you can see';
    diff.refuse('network.dualStack', `Of IPv6 subnets, network ${existing} has ${found}.`);
  }
  const subnet = ipv6?.subnet ? diff.pick('network.ipv6.subnet', 'subnet', ipv6.subnet, choices) : sole;
  return { subnet, cidr: subnet?.cidr ?? '' };
}

/** Undefined for a cluster with IPv4 alone. */
export function ipv6PlaceOf(
  spec: Spec,
  network: Network | undefined,
  all: Inventory,
  owned: Owned,
  diff: DiffBuilder,
): Ipv6Place | undefined {
  if (!spec.network.dualStack) {
    if (owned.ipv6Subnets.length > 0) diff.fixed('network.dualStack', 'true', 'false');
    return undefined;
  }
  if (spec.network.existing && !network) return undefined;
  const place =
    spec.network.existing && network ? borrowedPlace(spec, network, all, owned, diff) : ownPlace(spec, owned, diff);
  if (!place.cidr) return undefined;
  if (owned.ports.some((port) => port.mark.kind === 'node' && !ipv6AddressOf(port, place))) {
    diff.refuse(
      'network.dualStack',
      `The nodes have no address in ${place.cidr}, and only a new cluster can get them.`,
    );
  }
  for (const { key, range } of clusterRanges(spec).filter((one) => overlaps(one.range, place.cidr))) {
    diff.refuse(key, `${key} ${range} overlaps the nodes' subnet ${place.cidr}.`);
  }
  const mtu = spec.network.mtu ?? network?.mtu ?? DUAL_STACK_MTU;
  if (spec.cni === 'flannel' && mtu < DUAL_STACK_MTU) {
    diff.refuse('network.dualStack', `Pods need an MTU of ${DUAL_STACK_MTU} on the nodes for IPv6, and it is ${mtu}.`);
  }
  return place;
}
