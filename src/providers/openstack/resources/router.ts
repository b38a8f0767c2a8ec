// The router between the cluster's own subnet and the external network.
import ipaddr from 'ipaddr.js';
import { hasStatus, ignored } from '../../../clients/openstack/cloud.js';
import { OverkubeError } from '../../../core/errors.js';
import { isIpv6, overlaps } from '../../../model/network/ranges.js';
import { FOUNDATION } from '../../../model/plan/milestones.js';
import { operation } from '../../operation.js';
import { ports, routers } from '../api/neutron.js';
import { createOnce, whileBusy } from '../api/project.js';
import type { Port, Router } from '../api/schemas.js';
import { type Live, present } from '../live.js';
import { type Comparison, deleteSurplus, gone, type Resource, ready } from '../resource.js';
import type { Observed } from '../state/observed.js';
import { isRouterInterface } from '../state/ownership.js';
import { userBehind, usersOfNetwork } from '../state/users.js';

const UNLINK_SECONDS = 60;

function joins(port: Port, routerId: string, subnetId: string | undefined): boolean {
  return (
    isRouterInterface(port) && port.device_id === routerId && port.fixed_ips.some((ip) => ip.subnet_id === subnetId)
  );
}

export function isLinked({ all }: Observed, routerId: string, subnetId: string | undefined): boolean {
  return all.ports.some((port) => joins(port, routerId, subnetId));
}

const gatewayOf = ({ observed }: Live): object => ({
  external_gateway_info: { network_id: observed.layout.externalId },
});

const create = operation<Live, undefined>('router.create', async (live) => {
  const { project } = live;
  const body = { name: project.spec.name, description: live.mark('router'), ...gatewayOf(live) };
  live.router = await project.run.task('create-router', 'create the router', undefined, () =>
    routers.create(project, body),
  );
});

const setGateway = operation('router.update', async (live: Live, id: string) => {
  live.router = await routers.update(live.project.cloud, id, gatewayOf(live));
});

function explainOverlap(error: unknown): never {
  if (!hasStatus(error, 400) || !/overlap/i.test(error.reason)) throw error;
  throw new OverkubeError('cloud', `network.cidr overlaps the external network. ${error.message}`, {
    hint: 'Set network.cidr to another range, and run the same command again.',
    cause: error,
  });
}

export function addInterface({ project, router }: Live, subnetId: string): Promise<unknown> {
  const [{ cloud }, { id }] = [project, present(router, 'a router')];
  return createOnce(
    project,
    () =>
      cloud.network.put(['routers', id, 'add_router_interface'], { subnet_id: subnetId }, ignored, {
        repeatable: false,
      }),
    async () => (await ports.list(cloud, { query: { device_id: id } })).find((port) => joins(port, id, subnetId)),
  );
}

function connect(live: Live): Promise<unknown> {
  const subnetId = present(live.observed.layout.subnet, 'a subnet').id;
  live.linking ??= live.project.run.task('link-router', 'connect the router', undefined, () =>
    addInterface(live, subnetId).catch(explainOverlap),
  );
  return live.linking;
}

const link = operation<Live, undefined>('router.link', connect);

/**
 * Neutron may hide the external network's range, and refuses to link a subnet that overlaps it. Where the router's own
 * address makes that possible, ports wait for the link, so that the subnet is still empty if it has to be replaced.
 */
const proveRange = operation<Live, undefined>('router.prove-range', async (live) => {
  const addresses = live.router?.external_gateway_info?.external_fixed_ips.map(({ ip_address }) => ip_address) ?? [];
  const isNear = (address: string): boolean =>
    ipaddr.IPv4.isValid(address) && overlaps(`${address}/8`, live.observed.layout.cidr);
  if (addresses.some(isNear)) await connect(live);
});

/** Neutron keeps a link for as long as a route leads through it. */
const unlink = operation(
  'router.unlink',
  async ({ project: { run, cloud } }: Live, { router, subnetIds, routes }: Unlinking) => {
    if (routes.length < router.routes.length) await routers.update(cloud, router.id, { routes });
    for (const id of subnetIds) {
      const path = ['routers', router.id, 'remove_router_interface'];
      await whileBusy(run, UNLINK_SECONDS, () => cloud.network.put(path, { subnet_id: id }, ignored)).catch(
        (error: unknown) => (hasStatus(error, 404) ? undefined : Promise.reject(error)),
      );
    }
  },
);

interface Unlinking {
  router: Router;
  subnetIds: string[];
  /** Those that stay. */
  routes: Router['routes'];
}

const remove = operation('router.delete', ({ project }: Live, { id }: Router) =>
  project.run.task('delete-router', 'delete the router', undefined, () => routers.delete(project, id)),
);

function diffWanted({ observed, diff }: Comparison): void {
  const { spec, layout, owned } = observed;
  const [{ name }, [router]] = [spec, owned.routers];
  if (!layout.own || layout.externalId === undefined) return;
  const update = (reason: string) => ({ action: 'update', kind: 'router', name, reason }) as const;
  const milestones = [ready('router'), FOUNDATION];
  if (!router) {
    diff.add(create(name, undefined, { change: { action: 'create', kind: 'router', name }, milestones }), 'routers');
  } else if (!router.external_gateway_info?.network_id) {
    diff.add(setGateway(name, router.id, { change: update('it has no gateway'), milestones }));
  }
  if (router && isLinked(observed, router.id, layout.subnet?.id)) return;
  const placement = { after: [ready('router'), ready('subnet')], milestones: [ready('router-link'), FOUNDATION] };
  diff.add(link(name, undefined, { change: router && update('it is not connected'), ...placement }), 'ports');
  const isRangeKnown = observed.all.subnets.some(({ network_id }) => network_id === layout.externalId);
  if (!isRangeKnown) diff.add(proveRange(name, undefined, { after: placement.after, milestones: [ready('range')] }));
}

/** A subnet that stays for somebody else's sake keeps its way out. Gives the links that go. */
function diffLinks({ observed, diff }: Comparison, router: Router): Port[] {
  const { owned, all } = observed;
  const subnets = [...owned.subnets, ...owned.ipv6Subnets].filter(
    ({ id, network_id }) =>
      isLinked(observed, router.id, id) &&
      usersOfNetwork(observed, network_id).every((user) => diff.deleted.has(user.id)),
  );
  if (subnets.length === 0) return [];
  const leadsThrough = (nexthop: string): boolean =>
    ipaddr.isValid(nexthop) && subnets.some(({ cidr }) => overlaps(`${nexthop}/${isIpv6(nexthop) ? 128 : 32}`, cidr));
  const routes = router.routes.filter(({ nexthop }) => !leadsThrough(nexthop));
  const fields = router.routes
    .filter((route) => !routes.includes(route))
    .map(({ destination, nexthop }) => ({ name: 'route', from: `${destination} via ${nexthop}` }));
  // A floating IP that is not ours to delete needs the link until its port has gone.
  const lingers = all.floatingIps.some(({ id, port_id }) => !diff.deleted.has(id) && diff.deleted.has(port_id));
  diff.add(
    unlink(
      router.id,
      { router, subnetIds: subnets.map(({ id }) => id), routes },
      {
        change: fields.length > 0 ? { action: 'update', kind: 'router', name: router.name, fields } : undefined,
        after: (lingers ? ['floating-ip', 'port', 'virtual-ip', 'load-balancer'] : ['floating-ip']).map(gone),
        milestones: [gone('router-link')],
      },
    ),
  );
  return all.ports.filter((port) => subnets.some(({ id }) => joins(port, router.id, id)));
}

export const router: Resource = {
  operations: [create, setGateway, link, proveRange, unlink, remove],
  diff(comparison) {
    const { observed, desired, diff } = comparison;
    const { owned, all } = observed;
    if (desired.cluster) diffWanted(comparison);
    else for (const { id } of owned.routers.flatMap((one) => diffLinks(comparison, one))) diff.deleted.add(id);
    deleteSurplus(comparison, {
      kind: 'router',
      marked: owned.routers,
      kept: desired.cluster ? owned.routers[0] : undefined,
      users: ({ id }) =>
        all.ports
          .filter((port) => isRouterInterface(port) && port.device_id === id)
          .map((port) => userBehind(observed, port)),
      remove,
      after: [gone('router-link')],
    });
  },
};
