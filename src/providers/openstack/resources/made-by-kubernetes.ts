// What the cloud controller and CSI made for the cluster, and the volumes of earlier ones. Only `destroy` touches them.

import { settle } from '../../../core/graph.js';
import { providerClusterName } from '../../../model/state.js';
import { operation } from '../../operation.js';
import { deleteBalancer } from '../api/balancers.js';
import { listBalancers } from '../api/lists.js';
import type { Balancer, Snapshot } from '../api/schemas.js';
import { listed } from '../diff-builder.js';
import type { Live } from '../live.js';
import { type Comparison, deleteSurplus, gone, type Resource } from '../resource.js';
import { csiClusterId, serviceResources } from '../state/made-by-kubernetes.js';
import { standingResources } from '../state/ownership.js';
import { userBehind } from '../state/users.js';
import { releaseFloatingIp } from './floating-ip.js';
import { deletePortsAlong } from './load-balancer.js';
import { removeSecurityGroup } from './security-group.js';
import { deleteVolume, describeVolumes, snapshotsIn } from './storage/volume.js';

interface Details {
  balancers: Balancer[];
  snapshots: Snapshot[];
}

/** Until its servers are gone, the cloud controller makes a Service's balancer again. So they are listed after that. */
const removeBalancers = operation('service-balancers.delete', async ({ project }: Live, cluster: string) => {
  const all = { balancers: await listBalancers(project.cloud, true), floatingIps: [], securityGroups: [] };
  const { balancers } = serviceResources(cluster, all);
  if (balancers.length === 0) return;
  await project.run.task('delete-load-balancer', "delete the Services' load balancers", undefined, () =>
    settle(balancers.map(({ id }) => deleteBalancer(project, id))),
  );
});

function diffServices(comparison: Comparison, cluster: string, seen: Balancer[]): void {
  const { observed, diff } = comparison;
  const { all, owned } = observed;
  const { balancers, shared, floatingIps, securityGroups } = serviceResources(cluster, { ...all, balancers: seen });
  if (shared.length > 0)
    diff.warn('balancer-shared', `These load balancers stay, since another cluster uses them too: ${listed(shared)}.`);
  if (balancers.length > 0 || owned.servers.some(({ id }) => diff.deleted.has(id))) {
    const loses = balancers.map(({ id, name }) => ({ kind: 'load-balancer', name, id }));
    const change = loses.map(({ kind, name }) => ({ action: 'delete', kind, name }) as const);
    diff.add(
      removeBalancers('all', cluster, { change, loses, after: [gone('server')], milestones: [gone('load-balancer')] }),
    );
  }
  for (const balancer of balancers) deletePortsAlong(comparison, balancer);
  for (const ip of floatingIps) {
    if (ip.port_id === '' || diff.deleted.has(ip.port_id)) releaseFloatingIp(comparison, ip);
    else
      diff.warn(
        'floating-ip-moved',
        `The floating IP ${ip.floating_ip_address} (${ip.id}) was a Service's, and now serves port ${ip.port_id}. It stays there.`,
      );
  }
  const own = new Set(
    [...owned.ports, ...owned.extraPorts]
      .filter(({ device_id }) => device_id === '' || diff.deleted.has(device_id))
      .map(({ id }) => id),
  );
  deleteSurplus(comparison, {
    kind: 'security-group',
    marked: securityGroups,
    kept: undefined,
    users: ({ id }) =>
      all.ports
        .filter((port) => port.security_groups.includes(id) && !own.has(port.id))
        .map((port) => userBehind(observed, port)),
    remove: removeSecurityGroup,
    after: ['port', 'server', 'load-balancer'].map(gone),
  });
}

function diffVolumes(comparison: Comparison, snapshots: Snapshot[]): void {
  const { observed, desired, diff } = comparison;
  const { spec, all, owned, record } = observed;
  const claimed = all.volumes.flatMap((volume) => {
    const id = csiClusterId(spec.name, volume);
    return id === undefined ? [] : [{ volume, id }];
  });
  const earlier = [...claimed, ...owned.volumes.map((volume) => ({ volume, id: volume.mark.id }))].filter(
    ({ id }) => id !== record?.id,
  );
  // While a cluster stands, the volumes of its predecessors are another cluster's.
  const vacant = standingResources(owned).length === 0;
  const volumes = [...claimed.filter(({ id }) => id === record?.id), ...(vacant ? earlier : [])]
    .map(({ volume }) => volume)
    .filter(({ status }) => status !== 'deleting' || desired.deleteVolumes);
  if (!vacant && earlier.length > 0) {
    diff.warn(
      'volume-kept',
      `An earlier cluster of this name left volumes, which stay: ${describeVolumes(earlier.map(({ volume }) => volume))}.`,
    );
  }
  if (!desired.deleteVolumes && volumes.length > 0) {
    diff.warn(
      'volume-kept',
      `These volumes are kept; \`destroy --delete-volumes\` deletes them: ${describeVolumes(volumes)}.`,
    );
  }
  for (const volume of desired.deleteVolumes ? volumes : []) {
    deleteVolume(comparison, volume, snapshots, {
      change: { action: 'delete', kind: 'volume', name: volume.name },
      holdsData: true,
      after: [gone('server')],
    });
  }
}

export const madeByKubernetes: Resource<Details | undefined> = {
  operations: [removeBalancers],
  async observe(project, observed, desired) {
    if (desired.cluster) return undefined;
    const { record, endpointKind, all } = observed;
    const [balancers, snapshots] = await settle([
      record && endpointKind === 'virtual-ip' ? listBalancers(project.cloud, true) : all.balancers,
      desired.deleteVolumes && all.volumes.length > 0 ? snapshotsIn(project, observed) : [],
    ]);
    return { balancers, snapshots };
  },
  diff(comparison, details) {
    if (!details) return;
    const { spec, record } = comparison.observed;
    if (record) diffServices(comparison, providerClusterName(spec.name, record.id), details.balancers);
    diffVolumes(comparison, details.snapshots);
  },
};
