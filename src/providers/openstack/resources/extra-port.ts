// The nodes' ports on their roles' `networks`. Those networks are somebody else's, and are never changed.
import { settle } from '../../../core/graph.js';
import { clusterRanges, overlaps } from '../../../model/network/ranges.js';
import { bootable, FOUNDATION, machineDeleted } from '../../../model/plan/milestones.js';
import type { Role } from '../../../model/roles.js';
import { type Member, nodeKey } from '../../../model/state.js';
import { operation } from '../../operation.js';
import { ports } from '../api/neutron.js';
import type { Network, Port } from '../api/schemas.js';
import { rolesAmong } from '../blueprints.js';
import type { Live } from '../live.js';
import {
  aboutNode,
  atPeak,
  type Comparison,
  deleteSurplus,
  inTurn,
  type Resource,
  ready,
  stayingNodes,
} from '../resource.js';
import { isFiltered } from '../state/layout.js';
import { byMark, nodeOf } from '../state/marks.js';
import { groupsOf, type Observed } from '../state/observed.js';
import { groupChange, type PortEdits, portEdits, type Wiring } from '../state/ports/edits.js';
import { listedNetworks, networksOf } from '../state/ports/role-networks.js';
import { listedGroups, markWithGroups } from '../state/role-extras.js';
import { usersOfPort } from '../state/users.js';
import { portMade, removeUnusedPort } from './port.js';

function wiringOf({ all }: Observed, network: Network, groups: Wiring['groups']): Wiring {
  return { network, groups, usable: all.securityGroups, virtualIp: undefined };
}

function editsOf(observed: Observed, port: Port, member: Member, groups: Wiring['groups']): PortEdits {
  const network = observed.all.networks.find(({ id }) => id === port.network_id);
  return network ? portEdits(port, member, wiringOf(observed, network, groups)) : {};
}

const create = operation('extra-port.create', async (live: Live, member: Member) => {
  const { project, observed, groups } = live;
  const { role, index, hostname } = member;
  const made = listedNetworks(role, observed.all.networks).map((network, slot) => {
    const listed = isFiltered(network) ? listedGroups(role, observed.all.securityGroups) : [];
    return ports.create(project, {
      name: `${hostname}-${slot + 1}`,
      description: markWithGroups(live.mark('extra-port', { role: role.name, index, slot }), listed),
      network_id: network.id,
      ...portEdits(undefined, member, wiringOf(observed, network, groups)),
    });
  });
  observed.nodes.of(nodeKey(member)).extraPorts = await settle(made);
});

const update = operation('extra-port.update', (live: Live, { port, member }: { port: Port; member: Member }) =>
  ports.update(live.project.cloud, port.id, editsOf(live.observed, port, member, live.groups)),
);

/** By its node, since a stand-in's ports are made in the same run. */
const removeWithNode = operation('extra-port.delete', async ({ project, observed }: Live, node: string) => {
  const parts = observed.nodes.of(node);
  await settle(parts.extraPorts.map(({ id }) => ports.delete(project, id)));
  parts.extraPorts = [];
});

function checkNetworks({ observed: { spec, all, layout }, diff }: Comparison, role: Role): void {
  const path = `roles.${role.name}.networks`;
  const taken = [
    ...clusterRanges(spec).map(({ key, range }) => ({ what: key, range })),
    ...[layout.cidr, layout.ipv6?.cidr].flatMap((range) => (range ? { what: "the nodes' subnet", range } : [])),
  ];
  const listed = listedNetworks(role, all.networks, diff);
  for (const [place, network] of listed.entries()) {
    const title = `network ${network.name || network.id}`;
    const ranges = all.subnets.filter(({ network_id }) => network_id === network.id).map(({ cidr }) => cidr);
    const clash = ranges.flatMap((cidr) =>
      taken.filter(({ range }) => overlaps(cidr, range)).map(({ what, range }) => `${cidr} overlaps ${what}, ${range}`),
    );
    if (network.id === layout.network?.id) diff.refuse(path, `${path}: the nodes are on ${title} anyway.`);
    else if (listed.indexOf(network) < place) diff.refuse(path, `${path}: ${title} is listed twice.`);
    else if (ranges.length === 0) diff.refuse(path, `${path}: ${title} has no subnet that you can see.`);
    else if (clash.length > 0) diff.refuse(path, `${path}: on ${title}, ${clash[0]}.`);
    if (!isFiltered(network)) {
      const open = `SSH, the kubelet and the NodePorts of role ${role.name} are open to it`;
      diff.warn('network-unfiltered', `The ${title} has no port security, so ${open}.`);
    }
    taken.push(...ranges.map((range) => ({ what: title, range })));
  }
}

function diffStaying(comparison: Comparison): void {
  const { observed, diff } = comparison;
  for (const parts of stayingNodes(comparison)) {
    const { member, server, extraPorts } = parts;
    const { hostname } = member;
    for (const id of server && parts.port?.device_id === server.id ? networksOf(parts) : []) {
      if (extraPorts.some(({ network_id, device_id }) => network_id === id && device_id === server?.id)) continue;
      const name = observed.all.networks.find((network) => network.id === id)?.name || id;
      const message = `${hostname} has lost its port on network ${name}. \`overkube node replace ${hostname}\` makes a node that has one.`;
      diff.warn('port-lost', message, hostname);
    }
    for (const port of extraPorts) {
      const edits = editsOf(observed, port, member, groupsOf(observed));
      if (Object.keys(edits).length === 0) continue;
      const fields = groupChange(port, edits, observed.all.securityGroups);
      const change = { action: 'update', kind: 'port', name: port.name, ...aboutNode(member), fields } as const;
      diff.add(
        update(port.id, { port, member }, { change, after: [ready('security-group')], milestones: [FOUNDATION] }),
      );
    }
  }
}

/** A node's own ports go with its machine. */
function diffSurplus(comparison: Comparison): void {
  const { observed, desired } = comparison;
  for (const marked of byMark(observed.owned.extraPorts)) {
    const { server, port, extraPorts } = observed.nodes.of(nodeOf(marked[0]));
    deleteSurplus(comparison, {
      kind: 'port',
      marked,
      kept: desired.cluster && (server ?? port) ? marked.find((one) => extraPorts.includes(one)) : undefined,
      users: (one) => usersOfPort(observed, one),
      remove: removeUnusedPort,
      describe: ({ device_id }) => ({ after: [`server.delete:${device_id}`] }),
    });
  }
}

export const extraPort: Resource = {
  operations: [create, update, removeWithNode],
  diff(comparison) {
    const { observed, desired, diff } = comparison;
    const portsOf = (node: string): Port[] => observed.nodes.get(node)?.extraPorts ?? [];
    for (const role of rolesAmong(desired.members)) checkNetworks(comparison, role);
    const creating = desired.creating.filter(({ member }) => member.role.networks.length > 0);
    for (const { member, turn } of creating) {
      const node = nodeKey(member);
      const orphans = portsOf(node).map(({ id }) => `${removeUnusedPort.kind}:${id}`);
      // After the first port, by which a run that is cut off here knows of the node.
      diff.add(create(node, member, inTurn(turn, [portMade(node), ...orphans], bootable(node))));
    }
    diff.need(
      'ports',
      atPeak(
        desired,
        ({ role }) => role.networks.length,
        (node) => portsOf(node).length,
      ),
    );
    diffStaying(comparison);
    for (const { node, machine, turn } of desired.deleting) {
      for (const { id } of portsOf(node)) diff.deleted.add(id);
      const hasSome = machine ? portsOf(node).length > 0 : creating.some(({ member }) => nodeKey(member) === node);
      if (hasSome) diff.add(removeWithNode(node, node, inTurn(turn, [machineDeleted(node)])));
    }
    diffSurplus(comparison);
  },
};
