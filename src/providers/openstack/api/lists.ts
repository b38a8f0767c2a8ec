// Listing and finding what is not Neutron's.

import { type Cloud, hasStatus } from '../../../clients/openstack/cloud.js';
import { settle } from '../../../core/graph.js';
import { nameHash } from '../state/marks.js';
import { novaOptions, type Project, SERVER_TAGS } from './project.js';
import {
  type Balancer,
  balancerSchema,
  type Server,
  type ServerGroup,
  type Snapshot,
  serverGroupSchema,
  serverSchema,
  snapshotSchema,
  under,
  type Volume,
  volumeSchema,
} from './schemas.js';

/** A soft-deleted server still has its disks, ports and volumes. */
const isThere = ({ status }: Server): boolean => status !== 'DELETED';

/** A tag lets Nova leave the project's other servers out of a list. It proves nothing: the mark does. */
export async function serverTag({ cloud, spec }: Project): Promise<string | undefined> {
  return (await cloud.compute.supports(SERVER_TAGS)) ? `overkube-${nameHash(spec.name)}` : undefined;
}

export async function listServers(cloud: Cloud, query: { tags?: string; name?: string }): Promise<Server[]> {
  const options = { ...(await novaOptions(cloud)), query };
  return (await cloud.compute.list(['servers', 'detail'], 'servers', serverSchema, options)).filter(isThere);
}

export async function findServer(cloud: Cloud, id: string): Promise<Server | undefined> {
  const server = await cloud.compute.find(['servers', id], under('server', serverSchema), await novaOptions(cloud));
  return server && isThere(server) ? server : undefined;
}

/** Nova's list lacks the fault of a server that never got a host. */
export function withFaults(cloud: Cloud, servers: Server[]): Promise<Server[]> {
  const complete = async (server: Server): Promise<Server> =>
    server.status === 'ERROR' && !server.fault
      ? { ...server, fault: (await findServer(cloud, server.id))?.fault }
      : server;
  return settle(servers.map(complete));
}

export async function listServerGroups(cloud: Cloud): Promise<ServerGroup[]> {
  return cloud.compute.list(['os-server-groups'], 'server_groups', serverGroupSchema, await novaOptions(cloud));
}

export async function listVolumes(cloud: Cloud, query: { name?: string } = {}): Promise<Volume[]> {
  return cloud.has('volume') ? cloud.volume.list(['volumes', 'detail'], 'volumes', volumeSchema, { query }) : [];
}

export function findVolume(cloud: Cloud, id: string): Promise<Volume | undefined> {
  return cloud.volume.find(['volumes', id], under('volume', volumeSchema));
}

export function listSnapshots(cloud: Cloud, query: { volume_id?: string } = {}): Promise<Snapshot[]> {
  return cloud.volume.list(['snapshots', 'detail'], 'snapshots', snapshotSchema, { query });
}

/** `optional` is for a user whom Octavia may refuse altogether, and who then has made no balancer. */
export async function listBalancers(cloud: Cloud, optional: boolean): Promise<Balancer[]> {
  if (optional && !cloud.has('loadBalancer')) return [];
  const query = { project_id: cloud.projectId };
  const all = await cloud.loadBalancer
    .list(['lbaas', 'loadbalancers'], 'loadbalancers', balancerSchema, { query })
    .catch((error: unknown) => (optional && hasStatus(error, 403) ? [] : Promise.reject(error)));
  return all.filter(
    (balancer) => balancer.project_id === cloud.projectId && balancer.provisioning_status !== 'DELETED',
  );
}
