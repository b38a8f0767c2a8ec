// Files for systemd-networkd, which every supported image uses.
import { type Interface, type Ipv6Subnet, prefixLengthOf } from '../../model/network/ranges.js';

const lines = (...all: string[]): string => `${all.join('\n')}\n`;

/**
 * It sorts before cloud-init's file for the port, and so takes its place. That one would add the subnet's default
 * route to that of the first network.
 */
export function interfaceFile({ mac, addresses, mtu, routes }: Interface): { path: string; content: string } {
  return {
    path: `/etc/systemd/network/05-overkube-${mac.replaceAll(':', '')}.network`,
    content: lines(
      // A VLAN or a bridge on the port has its MAC address too.
      ...['[Match]', `MACAddress=${mac}`, 'Name=en* eth*', 'Kind=!vlan bridge macvlan ipvlan'],
      ...(mtu ? ['[Link]', `MTUBytes=${mtu}`] : []),
      ...['[Network]', 'IPv6AcceptRA=no', ...addresses.map((address) => `Address=${address}`)],
      ...routes.flatMap(({ destination, nexthop }) => ['[Route]', `Destination=${destination}`, `Gateway=${nexthop}`]),
    ),
  };
}

/** A host that forwards ignores routers' announcements unless it is told, and the cloud drops a privacy address. */
export function renderIpv6Settings(address: string, { cidr, gateway }: Ipv6Subnet): string {
  return lines(
    '[Network]',
    `Address=${address}/${prefixLengthOf(cidr)}`,
    'IPv6PrivacyExtensions=no',
    ...(gateway ? [`Gateway=${gateway}`] : ['IPv6AcceptRA=yes']),
  );
}
