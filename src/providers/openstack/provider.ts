// A cluster whose machines are servers in an OpenStack project.
import ipaddr from 'ipaddr.js';
import type { Cloud } from '../../clients/openstack/cloud.js';
import { once, settle } from '../../core/graph.js';
import type { Run } from '../../core/run.js';
import type { Target } from '../../model/plan/change.js';
import { nodeKey, providerClusterName } from '../../model/state.js';
import type { SpecWith } from '../../spec/schema.js';
import { liveHolder } from '../claims.js';
import { newClusterId } from '../cluster-id.js';
import { readRun } from '../last-run.js';
import { destroyedMeanwhile, type Infrastructure, type Provider } from '../provider.js';
import { findServer, listBalancers } from './api/lists.js';
import { securityGroups } from './api/neutron.js';
import { openProject, type Project } from './api/project.js';
import { readConsole } from './api/servers.js';
import { shapeOf } from './blueprints.js';
import { diffResources } from './diff.js';
import { listed } from './diff-builder.js';
import { Live } from './live.js';
import type { Lease } from './lock/lease.js';
import { type Origin, removeClaims, takeLock } from './lock/lock.js';
import { isBroken } from './resources/load-balancer.js';
import { listAnchors } from './state/anchor.js';
import { foundationOf, plannedFoundationOf } from './state/endpoint.js';
import { machineOf } from './state/machines.js';
import { csiClusterId, serviceResources } from './state/made-by-kubernetes.js';
import { type Observed, observe } from './state/observed.js';
import { networkChanges } from './state/ports/role-networks.js';
import { outdatedFields } from './state/server-metadata.js';
import { cloudWriter } from './writer.js';

function isVacant({ all, layout: { subnet } }: Observed, address: string): boolean {
  if (!subnet || !ipaddr.IPv4.isValid(address)) return false;
  const isTaken = all.ports.some(({ fixed_ips }) => fixed_ips.some(({ ip_address }) => ip_address === address));
  return !isTaken && ipaddr.IPv4.parse(address).match(ipaddr.IPv4.parseCIDR(subnet.cidr));
}

async function madeSince({ cloud }: Project, { spec, record, all }: Observed, time: number): Promise<string[]> {
  if (!record) return [];
  const cluster = providerClusterName(spec.name, record.id);
  const { balancers } = serviceResources(cluster, { ...all, balancers: await listBalancers(cloud, true) });
  const volumes = all.volumes.filter((volume) => csiClusterId(spec.name, volume) === record.id);
  // Both services give UTC, and do not say so.
  const isLater = ({ created_at }: { created_at: string }): boolean =>
    Date.parse(created_at.replace(/Z?$/, 'Z')) >= time;
  return [
    ...balancers.filter(isLater).map((one) => `load balancer ${listed([one])}`),
    ...volumes.filter(isLater).map((one) => `volume ${listed([one])}`),
  ];
}

async function strandedVolumes({ cloud }: Project, { spec, record, all, owned }: Observed): Promise<string[]> {
  if (all.volumeFailure) throw all.volumeFailure;
  const ours = [...owned.volumes, ...all.volumes.filter((volume) => csiClusterId(spec.name, volume) === record?.id)];
  const known = new Set(all.servers.map(({ id }) => id));
  const doubtful = ours.flatMap((volume) =>
    volume.attachments.filter(({ server_id }) => !known.has(server_id)).map(({ server_id }) => ({ volume, server_id })),
  );
  const holders = await settle(doubtful.map(({ server_id }) => findServer(cloud, server_id)));
  return doubtful.flatMap(({ volume }, place) => (holders[place] ? [] : listed([volume])));
}

function infrastructureOf(
  project: Project,
  observed: Observed,
  target: Target,
  stopRenewing: () => Promise<void>,
): Infrastructure {
  const { spec, nodes, layout, owned } = observed;
  const machines = [...nodes.values()]
    .flatMap((parts) => machineOf(spec, parts, layout) ?? [])
    .sort((a, b) => a.role.localeCompare(b.role) || a.index - b.index);
  return {
    target,
    record: observed.record,
    machines,
    foundation: foundationOf(observed),
    plannedFoundation: plannedFoundationOf(observed),
    endpointInDoubt: owned.balancers.slice(0, 1).some(isBroken),
    outdated(machine, member) {
      const parts = nodes.get(nodeKey(machine));
      if (!parts?.server) return [];
      return [...outdatedFields(parts.server, member), ...networkChanges(parts, member.role, observed.all.networks)];
    },
    isVacant: (address) => isVacant(observed, address),
    isGone: async (id) => (await findServer(project.cloud, id)) === undefined,
    lockHolder: () =>
      liveHolder(
        owned.anchors.flatMap(({ tags }) => tags),
        project.cloud.now(),
      ),
    lastRun: async () => readRun(owned.anchors[0]?.tags ?? []),
    capabilities: project.capabilities,
    madeByKubernetesSince: (time) => madeSince(project, observed, time),
    strandedVolumes: () => strandedVolumes(project, observed),
    shapeOf: (role) => shapeOf(project, role),
    diff: (desired) => diffResources(project, observed, desired),
    writer: () => cloudWriter(new Live(project, observed, machines, stopRenewing)),
  };
}

export function openStackProvider(run: Run, cloud: Cloud, spec: SpecWith<'name'>, authUrl: string): Provider {
  const project = openProject(run, cloud, spec);
  const target = { cloud: authUrl, project: cloud.projectName, region: cloud.region };
  let latest: Observed | undefined;
  let lease: Lease | undefined;
  let recordMade: Observed['recordMade'];

  const origin = async (): Promise<Origin> => {
    const now = latest && !latest.record ? latest : await observe(project);
    if (latest?.record && !now.record) throw destroyedMeanwhile(spec.name);
    recordMade = now.recordMade;
    const { id = newClusterId(spec.name), retired = {}, annotations = {} } = now.record ?? {};
    return { id, endpoint: now.endpointKind, retired, annotations };
  };

  return {
    async observe() {
      latest = await observe(project);
      // The plan that is made under the lock must still show what the lock has done.
      latest.recordMade ??= recordMade;
      return infrastructureOf(project, latest, target, async () => lease?.stopRenewing());
    },
    async lock() {
      const held = await takeLock(project, once(origin));
      lease = held;
      return {
        release: () => held.release(),
        noteRun: (tag) => held.noteRun(tag),
        async withdraw() {
          if (recordMade !== 'anew') return;
          await held.stopRenewing();
          await securityGroups.delete(project, held.anchorId);
        },
      };
    },
    async lockHolder() {
      const tags = (await listAnchors(cloud, spec.name)).flatMap((anchor) => anchor.tags);
      return liveHolder(tags, cloud.now());
    },
    unlock: () => removeClaims(project),
    consoleLog: async ({ serverId }, lines) => (serverId ? readConsole(project, serverId, lines) : ''),
  };
}
