// Which of the project's resources are the cluster's. A mark can be copied or carried off, so it is not always enough.
import type {
  Balancer,
  FloatingIp,
  Network,
  Port,
  Router,
  SecurityGroup,
  Server,
  ServerGroup,
  Subnet,
  Volume,
} from '../api/schemas.js';
import { type Anchor, oldestFirst } from './anchor.js';
import type { Inventory } from './inventory.js';
import { type Marked, markedFor, markInMetadata } from './marks.js';
import { recordedEndpoint } from './server-metadata.js';

/** A volume's own id, written before it is first attached. A restored backup or a clone inherits another's. */
export const VOLUME_ID_KEY = 'overkube:id';
/** Stands for the id until then, and so shows that the volume holds nothing. */
export const NEVER_ATTACHED = 'pending';
/** Two resources of one mark that were made this close together are one request, sent twice. */
const REPEAT_WITHIN_MILLISECONDS = 10 * 60 * 1000;

/** Of several with one mark, the one in use comes first. */
export interface Owned {
  anchors: Anchor[];
  networks: Marked<Network>[];
  subnets: Marked<Subnet>[];
  ipv6Subnets: Marked<Subnet>[];
  routers: Marked<Router>[];
  securityGroups: Marked<SecurityGroup>[];
  /** On the nodes' network. */
  ports: Marked<Port>[];
  extraPorts: Marked<Port>[];
  floatingIps: Marked<FloatingIp>[];
  servers: Marked<Server>[];
  serverGroups: Marked<ServerGroup>[];
  /** Also those that earlier clusters of this name left. */
  volumes: Marked<Volume>[];
  balancers: Marked<Balancer>[];
}

/** What has the mark, and is the cluster's no longer or never was. */
export interface Disowned {
  /** Attached to a port of somebody else's. */
  floatingIps: FloatingIp[];
  /** With the id of another volume. */
  volumes: Volume[];
}

interface Made {
  id: string;
  name?: string;
  created_at?: string;
}

/** Server groups have no time of creation, and their name is their mark. */
export function isRepeatOf(kept: Made, other: Made): boolean {
  const apart = Math.abs(Date.parse(kept.created_at ?? '') - Date.parse(other.created_at ?? ''));
  return kept.name === other.name && !(apart >= REPEAT_WITHIN_MILLISECONDS);
}

export function isRouterInterface({ device_owner }: Port): boolean {
  return /^network:(router_interface|ha_router_replicated_interface)/.test(device_owner);
}

export function wasNeverAttached({ metadata, attachments }: Volume): boolean {
  return metadata[VOLUME_ID_KEY] === NEVER_ATTACHED && attachments.length === 0;
}

function isCopy({ id, metadata }: Volume): boolean {
  return ![undefined, NEVER_ATTACHED, id].includes(metadata[VOLUME_ID_KEY]);
}

function usedFirst<T extends Made>(all: T[], use: (item: T) => boolean | number): T[] {
  return all.sort((a, b) => Number(use(b)) - Number(use(a)) || oldestFirst(a, b));
}

function ofKind<T>(kind: string, all: Marked<T>[]): [those: Marked<T>[], others: Marked<T>[]] {
  return [all.filter(({ mark }) => mark.kind === kind), all.filter(({ mark }) => mark.kind !== kind)];
}

export function ownershipOf(name: string, projectId: string, all: Inventory): { owned: Owned; disowned: Disowned } {
  const described = <T extends { description: string; project_id: string }>(items: T[]): Marked<T>[] =>
    markedFor(name, items, (item) => (item.project_id === projectId ? item.description : undefined));
  const [extraPorts, ports] = ofKind('extra-port', described(all.ports));
  const used = new Set([
    ...ports.flatMap((port) => [
      port.device_id,
      port.network_id,
      ...port.security_groups,
      ...port.fixed_ips.map(({ subnet_id }) => subnet_id),
      ...port.allowed_address_pairs.map(({ ip_address }) => ip_address),
    ]),
    ...all.ports.filter(isRouterInterface).map(({ device_id }) => device_id),
    ...all.floatingIps.map(({ port_id }) => port_id),
  ]);
  const servers = usedFirst(
    markedFor(name, all.servers, markInMetadata),
    ({ id, status }) => 2 * Number(used.has(id)) + Number(status !== 'ERROR'),
  );
  const serverIds = new Set(servers.map(({ id }) => id));
  const strangers = new Set(all.servers.flatMap(({ id }) => (serverIds.has(id) ? [] : id)));
  const address = recordedEndpoint(servers)?.address;
  const portUse = ({ id, device_id, fixed_ips }: Port): number =>
    2 * Number(serverIds.has(device_id) || fixed_ips.some(({ ip_address }) => ip_address === address)) +
    Number(device_id !== '' || used.has(id) || fixed_ips.some(({ ip_address }) => used.has(ip_address)));
  const [ipv6Subnets, subnets] = ofKind(
    'ipv6-subnet',
    usedFirst(described(all.subnets), ({ id }) => used.has(id)),
  );
  const groups = described(all.securityGroups).filter(({ mark }) => mark.kind !== 'record');
  const balancers = described(all.balancers);
  const ownPorts = new Set([
    '',
    ...ports.flatMap(({ id, device_id }) => (strangers.has(device_id) ? [] : id)),
    ...balancers.map(({ vip_port_id }) => vip_port_id),
  ]);
  const floatingIps = described(all.floatingIps);
  const volumes = markedFor(name, all.volumes, markInMetadata);
  return {
    owned: {
      anchors: all.anchors,
      networks: usedFirst(described(all.networks), ({ id }) => id === subnets[0]?.network_id),
      subnets,
      ipv6Subnets,
      routers: usedFirst(described(all.routers), ({ id }) => used.has(id)),
      securityGroups: usedFirst(groups, (one) => 1000 * Number(used.has(one.id)) + one.security_group_rules.length),
      ports: usedFirst(ports, portUse),
      extraPorts: usedFirst(extraPorts, portUse),
      floatingIps: usedFirst(
        floatingIps.filter(({ port_id }) => ownPorts.has(port_id)),
        ({ port_id }) => port_id !== '',
      ),
      servers,
      serverGroups: usedFirst(
        markedFor(name, all.serverGroups, (group) => group.name),
        ({ members }) => members.length,
      ),
      volumes: volumes.filter((volume) => !isCopy(volume)).sort(oldestFirst),
      balancers: usedFirst(balancers, (one) => 2 * Number(one.vip_address === address) + one.listeners.length),
    },
    disowned: {
      floatingIps: floatingIps.filter(({ port_id }) => !ownPorts.has(port_id)),
      volumes: volumes.filter(isCopy),
    },
  };
}

/** All that makes a cluster exist. Volumes do not, since they outlive it. */
export function standingResources({ anchors, volumes, servers, ...others }: Owned): Marked<{ id: string }>[] {
  return [...servers, ...Object.values(others).flat<Marked<{ id: string }>[][]>()];
}
