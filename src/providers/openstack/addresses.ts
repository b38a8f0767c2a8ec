// Whether the nodes can reach what they need: no range of the cluster hides it, and a way leads out of their network.
import ipaddr from 'ipaddr.js';
import { SERVICES } from '../../clients/openstack/endpoints.js';
import { settle } from '../../core/graph.js';
import { numberOf, overlaps } from '../../model/network/ranges.js';
import { providerEnabled } from '../../model/provider.js';
import { nodeKey } from '../../model/state.js';
import { ports } from './api/neutron.js';
import type { Project } from './api/project.js';
import type { Comparison } from './resource.js';
import { hasBegun, isOn } from './state/layout.js';
import type { Observed } from './state/observed.js';
import { isRouterInterface } from './state/ownership.js';

const USED_BY_THE_CLUSTER = ['identity', 'compute', 'network', 'volume', 'loadBalancer'] as const;
/** The gateway and Neutron's DHCP servers, which also answer DNS, take a subnet's first addresses. */
const NEUTRONS_OWN = 4;

/** An address or a range outside the cluster. */
interface Needed {
  what: string;
  range: string;
  /** Whether it may be put on the nodes' subnet, once that exists. */
  movable?: boolean;
}

export interface Reach {
  services: Needed[];
  /** Whether another project's router is on the subnet. Only asked where it would decide. */
  foreignRouter: boolean;
}

const hostOf = (url: string | undefined): string => (url && URL.canParse(url) ? new URL(url).hostname : '');
const isAddress = (host: string): boolean => ipaddr.IPv4.isValidFourPartDecimal(host);

function at(what: string, hosts: (string | undefined)[], movable?: boolean): Needed[] {
  return hosts.flatMap((host = '') =>
    isAddress(host) ? { what: `${what}, ${host}`, range: `${host}/32`, movable } : [],
  );
}

/** Only a network's owner sees every port on it. On any other network, a way out may exist unseen. */
function mayBeShutIn({ layout: { own, network, subnet }, owned, projectId }: Observed): boolean {
  const isPrivate = network?.project_id === projectId && !network.shared && !network['router:external'];
  return !own && isPrivate && subnet !== undefined && owned.servers.length === 0;
}

export async function readReach({ cloud, spec }: Project, observed: Observed): Promise<Reach> {
  const { layout, owned, all } = observed;
  const hosts = new Map(USED_BY_THE_CLUSTER.toReversed().map((type) => [hostOf(cloud.catalogUrl(type)), type]));
  // Names are looked up only while the ranges can still change, and only if the nodes will look them up too.
  const resolves = !hasBegun(owned) && !(spec.proxy.https ?? spec.proxy.http);
  const services = await settle(
    (providerEnabled(spec) ? [...hosts] : []).map(async ([host, type]) => {
      const addresses = host && resolves && !isAddress(host) ? await cloud.resolve(host) : [host];
      return at(`the address of the cloud's ${SERVICES[type].title}`, addresses);
    }),
  );
  const asks = mayBeShutIn(observed) && !spec.network.routed;
  const there = asks ? await ports.visible(cloud, { query: { network_id: layout.network?.id } }) : [];
  const foreignRouter = there.some(
    (port) =>
      isRouterInterface(port) && isOn(port, layout.subnet) && !all.routers.some(({ id }) => id === port.device_id),
  );
  return { services: services.flat(), foreignRouter };
}

function neededBy({ spec, layout, all, owned }: Observed): Needed[] {
  const { network, proxy, mirrors, ssh, api } = spec;
  const urls = Object.values(mirrors).flatMap((value) => (typeof value === 'object' ? Object.values(value) : value));
  const external = all.subnets.filter(
    ({ network_id, ip_version }) => network_id === layout.externalId && ip_version === 4,
  );
  const gateway = owned.routers[0]?.external_gateway_info?.external_fixed_ips.map(({ ip_address }) => ip_address);
  return [
    ...at('a DNS server', network.dnsServers ?? layout.subnet?.dns_nameservers ?? [], true),
    ...at('the proxy', [proxy.http, proxy.https].map(hostOf), true),
    ...at('a mirror', urls.map(hostOf), true),
    ...at('the bastion', [ssh.bastion?.address], true),
    ...at('api.floatingIp', [api.floatingIp]),
    ...at("the router's external address", gateway ?? []),
    ...external.map(({ cidr }) => ({ what: `addresses of the external network, ${cidr}`, range: cidr })),
  ];
}

function checkRanges({ observed, diff }: Comparison, needed: Needed[]): void {
  const { spec, layout, owned } = observed;
  const { podCidr, serviceCidr } = spec.network;
  const start = layout.own ? numberOf(layout.cidr.replace(/\/.*/, '')) : 0;
  const mayBeOnSubnet = ({ range, movable }: Needed): boolean =>
    movable === true && (layout.subnet !== undefined || numberOf(range.replace(/\/.*/, '')) - start <= NEUTRONS_OWN);
  for (const [key, range] of Object.entries({ podCidr, serviceCidr, ...(layout.own && { cidr: layout.cidr }) })) {
    const hidden = needed.find((one) => overlaps(range, one.range) && !(key === 'cidr' && mayBeOnSubnet(one)));
    if (!hidden) continue;
    const message = `network.${key} ${range} holds ${hidden.what}, which the nodes then cannot reach.`;
    if (hasBegun(owned)) diff.warn('address-hidden', message);
    else diff.refuse(`network.${key}`, `${message} Choose another range.`);
  }
}

function checkWayOut({ observed, diff }: Comparison, { foreignRouter }: Reach): void {
  const { spec, layout, all } = observed;
  if (!mayBeShutIn(observed) || foreignRouter || spec.network.routed) return;
  const linked = new Set(
    all.ports.flatMap((port) => (isRouterInterface(port) && isOn(port, layout.subnet) ? port.device_id : [])),
  );
  if (all.routers.some(({ id, external_gateway_info }) => linked.has(id) && external_gateway_info?.network_id)) return;
  const lack = `No router leads from network ${spec.network.existing} to an external network`;
  // Behind a bastion the nodes need no floating IP, and their way out may be a machine or a proxy.
  if (spec.ssh.bastion && !layout.floatingFrom) {
    diff.warn('no-router', `${lack}. The nodes need another way to their downloads and to the cloud's API.`);
    return;
  }
  diff.refuse(
    'network.existing',
    `${lack}, so the nodes could neither be reached nor download anything. Add the subnet to a router that has a gateway. ` +
      'If it is routed outside Neutron, set network.routed.',
  );
}

/** Other projects' ports on a shared subnet are not seen, so this finds only a sure shortage. */
function checkRoom({ observed: { layout, all, nodes, owned }, desired, diff }: Comparison): void {
  const { own, subnet } = layout;
  if (own || !subnet || subnet.allocation_pools.length === 0) return;
  const pools = subnet.allocation_pools.map(({ start, end }) => [numberOf(start), numberOf(end)] as const);
  const taken = all.ports
    .flatMap(({ fixed_ips }) => fixed_ips.filter(({ subnet_id }) => subnet_id === subnet.id))
    .filter(({ ip_address }) =>
      pools.some(([start, end]) => numberOf(ip_address) >= start && numberOf(ip_address) <= end),
    );
  const free = pools.reduce((sum, [start, end]) => sum + end - start + 1, 0) - taken.length;
  const lacksEndpoint = owned.balancers.length === 0 && !owned.ports.some(({ mark }) => mark.kind === 'api');
  const needed =
    desired.creating.filter(({ member }) => !nodes.get(nodeKey(member))?.port).length + Number(lacksEndpoint);
  if (needed <= free) return;
  diff.refuse(
    'network.existing',
    `Subnet ${subnet.name || subnet.id} has ${free} free addresses in its allocation pools, and ${needed} are needed.`,
  );
}

export function checkReach(comparison: Comparison, reach: Reach): void {
  checkRanges(comparison, [...reach.services, ...neededBy(comparison.observed)]);
  checkWayOut(comparison, reach);
  checkRoom(comparison);
}
