// A role's `networks`: which they are, and which of them a server was made with.
import { type Interface, overlaps, prefixLengthOf } from '../../../../model/network/ranges.js';
import type { FieldChange } from '../../../../model/plan/change.js';
import type { Role } from '../../../../model/roles.js';
import type { Annotations } from '../../../../model/state.js';
import type { Network, Port } from '../../api/schemas.js';
import { DiffBuilder } from '../../diff-builder.js';
import type { Inventory } from '../inventory.js';
import type { Parts } from '../machines.js';

const NETWORKS_KEY = 'overkube:networks';
const LINK_LOCAL = '169.254.0.0/16';

/** `diff` is told of a name that fits none, or several. */
export function listedNetworks(role: Role, all: Network[], diff = new DiffBuilder()): Network[] {
  return role.networks.flatMap(
    (reference) => diff.pick(`roles.${role.name}.networks`, 'network', reference, all) ?? [],
  );
}

export function networksMetadata(ports: Port[]): Annotations {
  return ports.length > 0 ? { [NETWORKS_KEY]: ports.map(({ network_id }) => network_id).join(' ') } : {};
}

/** By id. The metadata outlives a port that somebody deleted, and the ports outlive the metadata. */
export function networksOf({ server, extraPorts }: Parts): string[] {
  return server?.metadata[NETWORKS_KEY]?.split(' ') ?? extraPorts.map(({ network_id }) => network_id);
}

/** Neither another order nor a network that cannot be found is a reason to replace a node. */
export function networkChanges(parts: Parts, role: Role, all: Network[]): FieldChange[] {
  const [had, wanted] = [networksOf(parts), listedNetworks(role, all).map(({ id }) => id)];
  if (wanted.length < role.networks.length || had.toSorted().join() === wanted.toSorted().join()) return [];
  const names = (ids: string[]): string | undefined =>
    ids.map((id) => all.find((network) => network.id === id)?.name || id).join(', ') || undefined;
  return [{ name: 'networks', from: names(had), to: names(wanted) }];
}

/** The default route, DNS and the way to the metadata service stay on the first network. */
export function interfaceOf(
  { mac_address, network_id, fixed_ips }: Port,
  all: Inventory,
  firstDnsServers: string[],
): Interface {
  const placed = fixed_ips.flatMap(({ subnet_id, ip_address }) =>
    all.subnets.filter(({ id }) => id === subnet_id).map((subnet) => ({ subnet, ip_address })),
  );
  return {
    mac: mac_address,
    addresses: placed.map(({ subnet, ip_address }) => `${ip_address}/${prefixLengthOf(subnet.cidr)}`),
    mtu: all.networks.find(({ id }) => id === network_id)?.mtu ?? undefined,
    routes: placed
      .flatMap(({ subnet }) => subnet.host_routes)
      .filter(({ destination }) => prefixLengthOf(destination) > 0 && !overlaps(destination, LINK_LOCAL)),
    dnsServers: placed
      .flatMap(({ subnet }) => subnet.dns_nameservers)
      .filter((server) => !firstDnsServers.includes(server)),
  };
}
