// Address ranges in both families, and what a machine has besides its first IPv4 address.
import ipaddr from 'ipaddr.js';
import { DEFAULT_IPV6 } from '../../spec/access.js';
import type { Spec } from '../../spec/schema.js';

/** A port on one of a role's `networks`. */
export interface Interface {
  mac: string;
  /** Each with its prefix length. */
  addresses: string[];
  mtu: number | undefined;
  routes: { destination: string; nexthop: string }[];
  /** Those of its subnets that the first network lacks. The node must not ask them. */
  dnsServers: string[];
}

/** The nodes' IPv6 subnet. */
export interface Ipv6Subnet {
  cidr: string;
  /** Absent where routers announce themselves. */
  gateway: string | undefined;
}

/** Flannel takes 50 bytes off the MTU in both families, and VXLAN over IPv6 needs 70. */
export const IPV6_HEADER_EXTRA = 20;
/** What leaves pods the 1,280 bytes that IPv6 needs. */
export const DUAL_STACK_MTU = 1350;

export function isIpv6(range: string): boolean {
  return range.includes(':');
}

/** Ranges of different families never do. */
export function overlaps(range: string, other: string): boolean {
  const [[address, length], [otherAddress, otherLength]] = [ipaddr.parseCIDR(range), ipaddr.parseCIDR(other)];
  return address.kind() === otherAddress.kind() && address.match(otherAddress, Math.min(length, otherLength));
}

export function prefixLengthOf(range: string): number {
  return ipaddr.parseCIDR(range)[1];
}

export function numberOf(ipv4Address: string): number {
  return Buffer.from(ipaddr.IPv4.parse(ipv4Address).toByteArray()).readUInt32BE();
}

/** The `count`th address of an IPv4 range, from 0. */
export function addressIn(range: string, count: number): string {
  const first = numberOf(ipaddr.IPv4.networkAddressFromCIDR(range).toString());
  return ipaddr.IPv4.parse(String(first + count)).toString();
}

/** Where kubeadm puts the Service kube-dns. */
export function dnsAddress(serviceCidr: string): string {
  return addressIn(serviceCidr, 10);
}

/** IPv4 first, which makes it the family of a Service that names none. */
export function rangesOf({ network }: Pick<Spec, 'network'>, key: 'podCidr' | 'serviceCidr'): string[] {
  return network.dualStack ? [network[key], network.ipv6?.[key] ?? DEFAULT_IPV6[key]] : [network[key]];
}

/** The cluster's own ranges, by their place in the file. */
export function clusterRanges(spec: Pick<Spec, 'network'>): { key: string; range: string }[] {
  return (['podCidr', 'serviceCidr'] as const).flatMap((name) =>
    rangesOf(spec, name).map((range) => ({ key: `network.${isIpv6(range) ? 'ipv6.' : ''}${name}`, range })),
  );
}

/** The pod range with room for the fewest nodes. Each takes a /24, and of IPv6 a /64. */
export function tightestPodRange(spec: Pick<Spec, 'network'>): { key: string; range: string; room: number } {
  return clusterRanges(spec)
    .filter(({ key }) => key.endsWith('podCidr'))
    .map((one) => ({ ...one, room: 2 ** ((isIpv6(one.range) ? 64 : 24) - prefixLengthOf(one.range)) }))
    .reduce((tightest, one) => (one.room < tightest.room ? one : tightest));
}
