// The nodes' servers. The planner says when each is made or deleted; this says what it takes, and what is odd about it.
import { DUPLICATES, running } from '../../../model/plan/milestones.js';
import { type AnnotationEdits, type Annotations, type Member, nodeKey } from '../../../model/state.js';
import { operation } from '../../operation.js';
import type { Flavor } from '../api/catalog.js';
import type { Server } from '../api/schemas.js';
import { type Blueprints, readBlueprints, rolesAmong } from '../blueprints.js';
import { listed } from '../diff-builder.js';
import { type Live, present } from '../live.js';
import { checkPlacement, type Placement, readPlacement } from '../placement.js';
import { aboutNode, atPeak, type Comparison, gone, type Resource, stayingNodes } from '../resource.js';
import { hasAddress, machineOf } from '../state/machines.js';
import { byMark, type Marked, nodeOf, readMark } from '../state/marks.js';
import { isRepeatOf } from '../state/ownership.js';
import { networksMetadata } from '../state/ports/role-networks.js';
import { metadataEdits, roleMetadata } from '../state/role-extras.js';
import {
  annotationMetadata,
  annotationsOf,
  ENDPOINT_KEY,
  HOSTNAME_KEY,
  identityMetadata,
  nodeFacts,
  originMetadata,
  sizeOf,
  stateOf,
} from '../state/server-metadata.js';
import { serverGroupName } from './server-group.js';

interface Details {
  blueprints: Blueprints;
  placement: Placement;
}

export async function createServer(
  live: Live,
  member: Member,
  boot: { userData: string; annotations: Annotations },
): Promise<void> {
  const { project, observed } = live;
  const node = nodeKey(member);
  const parts = observed.nodes.of(node);
  const blueprint = present(
    (await readBlueprints(project, [member])).byRole.get(member.role.name),
    'an image and a flavor',
  );
  const mark = live.mark('node', nodeFacts(member));
  const server = await live.servers.boot({
    name: member.hostname,
    mark,
    metadata: {
      ...roleMetadata(member.role),
      ...originMetadata(member, blueprint),
      ...networksMetadata(parts.extraPorts),
      ...identityMetadata(member, project.spec.deletionProtection),
      [ENDPOINT_KEY]: `${observed.endpointKind} ${present(live.endpoint, 'an endpoint').address}`,
      ...annotationMetadata(boot.annotations),
    },
    userData: boot.userData,
    imageId: blueprint.image.id,
    flavorId: blueprint.flavor.id,
    zone: await live.zoneFor(member),
    portIds: [present(parts.port, 'a port'), ...parts.extraPorts].map(({ id }) => id),
    groupId: live.serverGroupIds.get(serverGroupName(live, member.role)),
    rootVolumeId: live.newVolumes.get(node)?.id,
  });
  parts.server = { ...server, mark: present(readMark(mark), 'a mark') };
  live.refresh(node);
}

const update = operation(
  'server.update',
  ({ servers }: Live, { id, metadata }: { id: string; metadata: Annotations }) => servers.annotate(id, metadata),
);

const setMetadata = operation(
  'server.set-metadata',
  async ({ servers }: Live, { id, steps }: { id: string; steps: AnnotationEdits[] }) => {
    for (const edits of steps) await servers.annotate(id, edits);
  },
);

const remove = operation('server.delete', ({ project, servers }: Live, server: Server) =>
  project.run.task('delete-machine', 'delete the server', server.name, () => servers.delete(server)),
);

const isUntouched = (server: Server): boolean => annotationsOf(server).stage === 'booted';

function diffNew({ observed, desired, diff }: Comparison, { byRole }: Blueprints): void {
  const flavorOf = ({ role }: Member): Flavor | undefined => byRole.get(role.name)?.flavor;
  const serverOf = (node: string): Server | undefined => observed.nodes.get(node)?.server;
  diff.need(
    'instances',
    atPeak(
      desired,
      () => 1,
      (node) => Number(serverOf(node) !== undefined),
    ),
  );
  diff.need(
    'cores',
    atPeak(
      desired,
      (member) => flavorOf(member)?.vcpus ?? 0,
      (node) => sizeOf(serverOf(node)).cores,
    ),
  );
  diff.need(
    'ram',
    atPeak(
      desired,
      (member) => flavorOf(member)?.ram ?? 0,
      (node) => sizeOf(serverOf(node)).ram,
    ),
  );
}

function diffStaying({ observed, diff }: Comparison, member: Member, server: Marked<Server>): void {
  const { role, hostname } = member;
  const { id, name, metadata, mark } = server;
  const control = mark.facts.control === '1';
  if (control !== role.controlPlane) diff.fixed(`roles.${role.name}.controlPlane`, `${control}`, `${!control}`);
  const zone = server['OS-EXT-AZ:availability_zone'];
  if (zone && role.availabilityZones.length > 0 && !role.availabilityZones.some((one) => one.split(':')[0] === zone)) {
    diff.warn(
      'zone-unlisted',
      `Role ${role.name} has nodes in zone ${zone}, which it does not list. They move when replaced.`,
    );
  }
  const machine = machineOf(observed.spec, observed.nodes.of(nodeKey(member)), observed.layout);
  if (machine?.hostname !== hostname) return;
  if (name !== hostname) {
    diff.warn(
      'server-renamed',
      `The server of ${hostname} is now named ${name}. It stays; \`openstack server set --name ${hostname} ${id}\` names it back.`,
      hostname,
    );
  }
  // Nova takes no metadata for a server in ERROR.
  if (stateOf(server) === 'error') return;
  const after = [running(nodeKey(member))];
  const { steps, fields } = metadataEdits(metadata, role) ?? {};
  const line = { action: 'update', kind: 'server', name: hostname, ...aboutNode(member) } as const;
  if (steps) diff.add(setMetadata(id, { id, steps }, { change: { ...line, fields }, after }));
  const wanted = identityMetadata(member, observed.spec.deletionProtection);
  if (Object.entries(wanted).every(([key, value]) => metadata[key] === value)) return;
  const reason = 'its hostname and protection are recorded in its metadata';
  // A change of protection alone is the record's line in the plan.
  const change =
    metadata[HOSTNAME_KEY] &&
    observed.record?.annotations.protected !== (observed.spec.deletionProtection ? '1' : undefined)
      ? undefined
      : { ...line, reason };
  diff.add(update(id, { id, metadata: wanted }, { change, after }));
}

/** When Nova and Neutron disagree, neither is believed: acting on the wrong one could delete a healthy node. */
function checkAgreement({ observed: { all, nodes }, desired, diff }: Comparison): void {
  const known = new Map(all.servers.map((server) => [server.id, server]));
  for (const { server, port } of nodes.values()) {
    const user = port && port.device_id !== server?.id ? known.get(port.device_id) : undefined;
    if (port && user && !server) {
      const lost = `Server ${listed([user])} has the port of ${port.name}, and lacks the cluster's mark.`;
      const remedy = `If it is that node, run \`openstack server set --property overkube='${port.description}' ${user.id}\`.`;
      if (desired.cluster) diff.refuse(undefined, `${lost} ${remedy}`);
      else diff.warn('mark-lost', `${lost} It runs on. ${remedy}`);
    }
    const unplugged = server && hasAddress(server) && (!port || (port.device_id !== server.id && !isUntouched(server)));
    if (unplugged && desired.cluster) {
      diff.refuse(
        undefined,
        `Server ${listed([server])} has an address, and Neutron lists no port with the cluster's mark for it. Try again; if it stays so, the server is not the cluster's to change.`,
      );
    }
  }
}

function diffSurplus({ observed, desired, diff }: Comparison): void {
  const { spec, all, owned, nodes, layout } = observed;
  const ownPorts = new Set([...owned.ports, ...owned.extraPorts].map(({ id }) => id));
  const plugged = (own: boolean): Set<string> =>
    new Set(all.ports.flatMap(({ id, device_id }) => (ownPorts.has(id) === own ? device_id : [])));
  const [onOwnPort, onOtherPort] = [plugged(true), plugged(false)];
  for (const [first, ...others] of byMark(owned.servers)) {
    for (const server of desired.cluster ? others : [first, ...others]) {
      const { id, name, mark } = server;
      const isElsewhere = onOtherPort.has(id) && !onOwnPort.has(id);
      if (server === first && !isElsewhere) {
        const hostname = machineOf(spec, nodes.of(nodeOf(server)), layout)?.hostname ?? name;
        const change = {
          action: 'delete',
          kind: 'node',
          name: hostname,
          node: hostname,
          role: mark.facts.role,
        } as const;
        const loses = isUntouched(server) ? [] : [{ kind: 'node', name: hostname, id }];
        diff.delete(server, remove(id, server, { change, loses, milestones: [gone('server')] }));
      } else if (!isElsewhere && isUntouched(server) && isRepeatOf(first, server)) {
        const change = {
          action: 'delete',
          kind: 'server',
          name,
          reason: 'it is a duplicate that never joined',
        } as const;
        diff.delete(server, remove(id, server, { change, milestones: [gone('server'), DUPLICATES] }));
      } else if (desired.cluster && (onOwnPort.has(id) || !onOwnPort.has(first.id))) {
        diff.refuse(
          undefined,
          `The servers ${listed([first, server])} have the same mark. Run \`openstack server unset --property overkube ID\` on the one that is not the node.`,
        );
      } else {
        diff.obstruct(
          `The server ${listed([server])} has a node's mark, and not that node's port, so it may be a copy. It stays until you delete it, or run \`openstack server unset --property overkube ${id}\`.`,
        );
      }
    }
  }
}

function checkLocks({ observed: { nodes, owned }, desired, diff }: Comparison): void {
  const changing = new Set(desired.changing.map((machine) => nodes.of(nodeKey(machine)).server?.id));
  for (const { id, name } of owned.servers.filter(({ locked }) => locked)) {
    if (!diff.deleted.has(id) && !changing.has(id)) continue;
    diff.refuse(
      undefined,
      `Server ${name} is locked, so Nova would refuse the change. Run \`openstack server unlock ${id}\` first.`,
    );
  }
}

export const server: Resource<Details> = {
  operations: [update, setMetadata, remove],
  async observe(project, observed, desired) {
    const creating = desired.creating.map(({ member }) => member);
    const blueprints = await readBlueprints(project, creating);
    const lacksVolume = (member: Member): boolean =>
      member.role.dataVolumes.length > observed.nodes.of(nodeKey(member)).dataVolumes.length;
    const roles = rolesAmong([...creating, ...(observed.all.volumeFailure ? [] : desired.members.filter(lacksVolume))]);
    return { blueprints, placement: await readPlacement(project, roles, blueprints) };
  },
  diff(comparison, { blueprints, placement }) {
    const { desired, diff } = comparison;
    diff.problems.push(...blueprints.problems);
    checkPlacement(placement, diff);
    checkAgreement(comparison);
    diffNew(comparison, blueprints);
    for (const { member, server } of stayingNodes(comparison)) if (server) diffStaying(comparison, member, server);
    for (const { machine } of desired.deleting) if (machine?.serverId) diff.deleted.add(machine.serverId);
    diffSurplus(comparison);
    checkLocks(comparison);
  },
};
