// One look at the project: each kind of resource is listed once, all at the same time.
import { CloudError } from '../../../clients/openstack/cloud.js';
import { settle } from '../../../core/graph.js';
import {
  findServer,
  findVolume,
  listBalancers,
  listServerGroups,
  listServers,
  listVolumes,
  serverTag,
  withFaults,
} from '../api/lists.js';
import * as neutron from '../api/neutron.js';
import type { Project } from '../api/project.js';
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
import { type Anchor, anchorsAmong } from './anchor.js';
import { markedFor, markInMetadata } from './marks.js';

/** The project's resources, whoever made them. Networks and subnets include what others share. */
export interface Inventory {
  anchors: Anchor[];
  securityGroups: SecurityGroup[];
  networks: Network[];
  subnets: Subnet[];
  routers: Router[];
  ports: Port[];
  floatingIps: FloatingIp[];
  /** The cluster's, and those that use its ports and volumes. */
  servers: Server[];
  serverGroups: ServerGroup[];
  volumes: Volume[];
  /** Why Cinder gave no list. `volumes` is then empty, and proves nothing. */
  volumeFailure: CloudError | undefined;
  /** Not read for a cluster whose record says that it has a virtual IP. */
  balancers: Balancer[];
}

/** What another resource names and the list lacks is asked for by its id, before it is taken for gone. */
async function completed<T extends { id: string }>(
  listed: T[],
  named: string[],
  find: (id: string) => Promise<T | undefined>,
): Promise<T[]> {
  const known = new Set(['', ...listed.map(({ id }) => id)]);
  const found = await settle([...new Set(named)].filter((id) => !known.has(id)).map(find));
  return [...listed, ...found.filter((item) => item !== undefined)];
}

async function complete({ cloud, spec }: Project, all: Inventory): Promise<Inventory> {
  const described = <T extends { description: string }>(items: T[]): T[] =>
    markedFor(spec.name, items, (item) => item.description);
  const balanced = new Set(all.balancers.map(({ vip_port_id }) => vip_port_id));
  const addressed = described(all.floatingIps).flatMap(({ port_id }) => (balanced.has(port_id) ? [] : port_id));
  const ports = await completed(all.ports, addressed, (id) => neutron.ports.find(cloud, id));
  const users = [
    ...described(ports).map(({ device_id }) => device_id),
    ...markedFor(spec.name, all.volumes, markInMetadata).flatMap(({ attachments }) =>
      attachments.map(({ server_id }) => server_id),
    ),
  ];
  const servers = await completed(all.servers, users, (id) => findServer(cloud, id));
  if (all.volumeFailure || !cloud.has('volume')) return { ...all, ports, servers };
  const attached = markedFor(spec.name, servers, markInMetadata).flatMap((server) =>
    server['os-extended-volumes:volumes_attached'].map(({ id }) => id),
  );
  return { ...all, ports, servers, volumes: await completed(all.volumes, attached, (id) => findVolume(cloud, id)) };
}

export async function readInventory(project: Project): Promise<Inventory> {
  const { cloud, spec } = project;
  const anchored = neutron.securityGroups.list(cloud).then(async (securityGroups) => {
    const anchors = anchorsAmong(spec.name, securityGroups);
    const endpoint = anchors[0]?.mark.facts.endpoint;
    const balancers = endpoint === 'virtual-ip' ? [] : await listBalancers(cloud, endpoint !== 'octavia');
    return { anchors, securityGroups, balancers };
  });
  const stored = listVolumes(cloud).then(
    (volumes) => ({ volumes, volumeFailure: undefined }),
    (error: unknown) => (error instanceof CloudError ? { volumes: [], volumeFailure: error } : Promise.reject(error)),
  );
  const [shared, storage, networks, subnets, routers, ports, floatingIps, servers, serverGroups] = await settle([
    anchored,
    stored,
    neutron.networks.visible(cloud),
    neutron.subnets.visible(cloud),
    neutron.unlessRouterless(cloud, neutron.routers.list(cloud)),
    neutron.ports.list(cloud),
    neutron.unlessRouterless(cloud, neutron.floatingIps.list(cloud)),
    serverTag(project).then(async (tags) => withFaults(cloud, await listServers(cloud, { tags }))),
    listServerGroups(cloud),
  ]);
  const listed = { networks, subnets, routers, ports, floatingIps, servers, serverGroups };
  return complete(project, { ...shared, ...storage, ...listed });
}
