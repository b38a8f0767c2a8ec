// The resources of each node, and the machine that they add up to.
import { hostnameOf } from '../../../model/hostnames.js';
import { rolesOf } from '../../../model/roles.js';
import type { Machine } from '../../../model/state.js';
import type { SpecWith } from '../../../spec/schema.js';
import type { FloatingIp, Port, Server, Volume } from '../api/schemas.js';
import type { Inventory } from './inventory.js';
import { ipv6AddressOf } from './ipv6.js';
import { addressOn, type Layout } from './layout.js';
import { byMark, type Mark, type Marked, nodeOf } from './marks.js';
import type { Owned } from './ownership.js';
import { annotationsOf, faultOf, HOSTNAME_KEY, stateOf } from './server-metadata.js';

export interface Parts {
  server?: Marked<Server>;
  port?: Marked<Port>;
  extraPorts: Marked<Port>[];
  floatingIp?: FloatingIp;
  rootVolumes: Marked<Volume>[];
  dataVolumes: Marked<Volume>[];
}

/** By node key. */
export class Nodes extends Map<string, Parts> {
  of(key: string): Parts {
    const parts = this.get(key) ?? { extraPorts: [], rootVolumes: [], dataVolumes: [] };
    this.set(key, parts);
    return parts;
  }
}

export function nodesOf(owned: Owned, all: Inventory, id: string | undefined): Nodes {
  const nodes = new Nodes();
  const ofNodes = <T>(items: Marked<T>[]): Marked<T>[] => items.filter(({ mark }) => mark.kind === 'node');
  const attached = new Map(all.floatingIps.map((ip) => [ip.port_id, ip]));
  for (const server of ofNodes(owned.servers)) nodes.of(nodeOf(server)).server ??= server;
  for (const port of ofNodes(owned.ports)) {
    const parts = nodes.of(nodeOf(port));
    if (!parts.port || port.device_id === parts.server?.id) parts.port = port;
  }
  for (const [port] of byMark(owned.extraPorts)) nodes.of(nodeOf(port)).extraPorts.push(port);
  // One that somebody attached by hand serves as well, and no second one could be attached.
  for (const parts of nodes.values()) parts.floatingIp = parts.port && attached.get(parts.port.id);
  for (const ip of ofNodes(owned.floatingIps)) nodes.of(nodeOf(ip)).floatingIp ??= ip;
  for (const volume of owned.volumes.filter(({ mark }) => mark.id === id)) {
    nodes.of(nodeOf(volume))[volume.mark.kind === 'root' ? 'rootVolumes' : 'dataVolumes'].push(volume);
  }
  return nodes;
}

export function hasAddress(server: Server): boolean {
  return Object.values(server.addresses ?? {}).some((addresses) => addresses.length > 0);
}

/** By either service's word. A volume's status says nothing: it is `backing-up` throughout a backup. */
export function isAttached(volume: Volume, server: Server | undefined): boolean {
  return (
    server !== undefined &&
    (volume.attachments.some(({ server_id }) => server_id === server.id) ||
      server['os-extended-volumes:volumes_attached'].some(({ id }) => id === volume.id))
  );
}

function conditionOf({ server, port }: Parts): Pick<Machine, 'state' | 'fault'> {
  if (!server) return { state: 'missing' };
  const state = stateOf(server);
  if (state === 'error') return { state, fault: faultOf(server) };
  // A list that lacks the port is believed only when Nova agrees.
  const cutOff = !port && !hasAddress(server) && state !== 'deleting';
  return cutOff ? { state: 'error', fault: 'its port was deleted' } : { state, fault: undefined };
}

/** Anyone may rename a server. Before its metadata held the hostname, its port's name was the other witness. */
function hostnameIn(spec: SpecWith<'name'>, { server, port }: Parts, { facts }: Mark): string {
  const names = [...new Set([port?.name, server?.name])].filter((name) => name !== undefined);
  const role = names.length > 1 ? rolesOf(spec).find(({ name }) => name === facts.role) : undefined;
  const expected = role && hostnameOf(spec, role, Number(facts.index));
  return server?.metadata[HOSTNAME_KEY] ?? names.find((name) => name === expected) ?? names[0] ?? '';
}

/** What changes as a machine is started, or given an address. */
export function whereaboutsOf(
  parts: Parts,
  layout: Layout,
): Pick<Machine, 'state' | 'fault' | 'address' | 'ipv6Address' | 'access'> {
  const { port, floatingIp } = parts;
  const address = port && addressOn(port, layout.subnet);
  const floating = port && floatingIp?.port_id === port.id ? floatingIp.floating_ip_address : undefined;
  const access = layout.direct ? address : floating;
  const ipv6 = layout.ipv6 && { ipv6Address: port && ipv6AddressOf(port, layout.ipv6) };
  return { ...conditionOf(parts), address, ...ipv6, access: access ? { address: access, port: 22 } : undefined };
}

/** Undefined when there is neither a server nor a port. */
export function machineOf(spec: SpecWith<'name'>, parts: Parts, layout: Layout): Machine | undefined {
  const body = parts.server ?? parts.port;
  if (!body) return undefined;
  return {
    id: body.id,
    role: body.mark.facts.role ?? '',
    index: Number(body.mark.facts.index),
    hostname: hostnameIn(spec, parts, body.mark),
    controlPlane: body.mark.facts.control === '1',
    ...whereaboutsOf(parts, layout),
    serverId: parts.server?.id,
    ...(parts.dataVolumes.length > 0 && { hasDataVolumes: true }),
    annotations: annotationsOf(parts.server),
  };
}
