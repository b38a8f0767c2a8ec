// What depends on a resource, and would be lost or broken if it went.
import type { Port } from '../api/schemas.js';
import type { Observed } from './observed.js';
import { isRouterInterface } from './ownership.js';

interface User {
  id: string;
  name: string;
}

/** A port is named with its server, which is what a person would look for. */
export function userBehind({ all }: Observed, { id, name, device_id }: Port): User {
  const server = all.servers.find((candidate) => candidate.id === device_id);
  const holder = device_id && `of ${server ? `server ${server.name} ` : ''}${device_id}`;
  return { id, name: ['port', name, holder].filter(Boolean).join(' ') };
}

/** Neutron's own ports go with the network, and so do the links to the cluster's routers. */
export function usersOfNetwork(observed: Observed, networkId: string): User[] {
  const { all, owned } = observed;
  const own = new Set([...owned.routers, ...owned.subnets, ...owned.ipv6Subnets].map(({ id }) => id));
  const isUser = (port: Port): boolean =>
    isRouterInterface(port) ? !own.has(port.device_id) : !port.device_owner.startsWith('network:');
  return [
    ...all.ports
      .filter((port) => port.network_id === networkId && isUser(port))
      .map((port) => userBehind(observed, port)),
    ...all.subnets
      .filter(({ id, network_id }) => network_id === networkId && !own.has(id))
      .map(({ id, name }) => ({ id, name: `subnet ${name}`.trim() })),
  ];
}

/** A floating IP is no user: it outlives its port. */
export function usersOfPort({ all }: Observed, { device_id }: Port): User[] {
  return all.servers.filter(({ id }) => id === device_id).map(({ id, name }) => ({ id, name: `server ${name}` }));
}
