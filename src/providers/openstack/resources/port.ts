// The nodes' ports. They are made before the servers, so that addresses, groups and the mark are ours to set.

import { bootable, FOUNDATION, machineDeleted } from '../../../model/plan/milestones.js';
import { type Member, nodeKey } from '../../../model/state.js';
import { operation } from '../../operation.js';
import { ports } from '../api/neutron.js';
import type { Port } from '../api/schemas.js';
import { rolesAmong } from '../blueprints.js';
import { type Live, present } from '../live.js';
import {
  aboutNode,
  type Comparison,
  deleteSurplus,
  gone,
  inTurn,
  newPortsAtPeak,
  type Resource,
  ready,
  stayingNodes,
} from '../resource.js';
import { privateEndpointOf } from '../state/endpoint.js';
import { isAutoAddressed } from '../state/ipv6.js';
import { isFiltered } from '../state/layout.js';
import { byMark, nodeOf } from '../state/marks.js';
import { groupsOf } from '../state/observed.js';
import { groupChange, portEdits, type Wiring } from '../state/ports/edits.js';
import { listedGroups, markWithGroups } from '../state/role-extras.js';
import { nodeFacts, recordedEndpoint } from '../state/server-metadata.js';
import { usersOfPort } from '../state/users.js';

// Ports wait for the endpoint, so that none takes the address at which a lost one must come back.
const WIRED = ['subnet', 'security-group', 'endpoint'].map(ready);

export const portMade = (node: string): string => `port.create:${node}`;

function wiringOf({ observed, groups, endpoint }: Live): Wiring {
  const virtualIp = observed.endpointKind === 'virtual-ip' ? endpoint?.address : undefined;
  return {
    network: present(observed.layout.network, 'a network'),
    groups,
    usable: observed.all.securityGroups,
    virtualIp,
  };
}

const create = operation('port.create', async (live: Live, member: Member) => {
  const { project, observed } = live;
  const wiring = wiringOf(live);
  const { subnet, ipv6 } = observed.layout;
  const body = {
    name: member.hostname,
    description: markWithGroups(live.mark('node', nodeFacts(member)), listedGroups(member.role, wiring.usable)),
    network_id: wiring.network.id,
    fixed_ips: [subnet, ...(ipv6 ? [ipv6.subnet] : [])].map((one) => ({ subnet_id: present(one, 'a subnet').id })),
    ...portEdits(undefined, member, wiring),
  };
  // In a bulk request, some releases drop address pairs, and fail on SLAAC since the port has no MAC address yet.
  const hasSlaac = observed.all.subnets.some((one) => one.network_id === body.network_id && isAutoAddressed(one));
  const made = hasSlaac || 'allowed_address_pairs' in body ? ports.create(project, body) : live.createPortInBatch(body);
  observed.nodes.of(nodeKey(member)).port = await made;
});

const update = operation('port.update', (live: Live, { port, member }: { port: Port; member: Member }) =>
  ports.update(live.project.cloud, port.id, portEdits(port, member, wiringOf(live))),
);

/** By its node, since a stand-in's port is made in the same run. */
const removeWithNode = operation('port.delete', async ({ project, observed }: Live, node: string) => {
  const parts = observed.nodes.of(node);
  if (parts.port) await ports.delete(project, parts.port.id);
  parts.port = undefined;
});

export const removeUnusedPort = operation('port.delete-unused', ({ project }: Live, { id }: Port) =>
  ports.delete(project, id),
);

function checkListedGroups({ observed: { all, layout }, desired, diff }: Comparison): void {
  for (const role of rolesAmong(desired.members).filter(({ securityGroups }) => securityGroups.length > 0)) {
    listedGroups(role, all.securityGroups, diff);
    const message = `The nodes' network has no port security, so the securityGroups of role ${role.name} cannot apply.`;
    if (layout.network && !isFiltered(layout.network)) diff.refuse(`roles.${role.name}.securityGroups`, message);
  }
}

function diffStaying(comparison: Comparison): void {
  const { observed, diff } = comparison;
  const { network } = observed.layout;
  const endpoint = privateEndpointOf(observed) ?? recordedEndpoint(observed.owned.servers);
  const virtualIp = observed.endpointKind === 'virtual-ip' ? endpoint?.address : undefined;
  const groups = groupsOf(observed);
  for (const { port, member, node } of stayingNodes(comparison)) {
    const usable = observed.all.securityGroups;
    const edits = port && network ? portEdits(port, member, { network, groups, usable, virtualIp }) : {};
    if (!port || Object.keys(edits).length === 0) continue;
    const fields = groupChange(port, edits, usable);
    const recorded = fields.length > 0 ? undefined : "record which of its security groups are the file's";
    const reason = edits.allowed_address_pairs ? 'restore its allowed address pairs' : recorded;
    const change = {
      action: 'update',
      kind: 'port',
      name: member.hostname,
      ...aboutNode(member),
      reason,
      fields,
    } as const;
    diff.add(update(node, { port, member }, { change, after: WIRED, milestones: [FOUNDATION] }));
  }
}

export const port: Resource = {
  operations: [create, update, removeWithNode, removeUnusedPort],
  diff(comparison) {
    const { observed, desired, diff } = comparison;
    const { nodes, owned } = observed;
    for (const { member, turn } of desired.creating) {
      const node = nodeKey(member);
      diff.add(create(node, member, inTurn(turn, WIRED, bootable(node))));
    }
    checkListedGroups(comparison);
    diff.need('ports', newPortsAtPeak(comparison));
    diffStaying(comparison);
    for (const { node, turn } of desired.deleting) {
      const leaving = nodes.of(node).port;
      if (leaving) diff.deleted.add(leaving.id);
      const after = [machineDeleted(node), `floating-ip.delete:${node}`, `extra-port.delete:${node}`];
      diff.add(removeWithNode(node, node, inTurn(turn, after)));
    }
    for (const marked of byMark(owned.ports.filter(({ mark }) => mark.kind === 'node'))) {
      deleteSurplus(comparison, {
        kind: 'port',
        marked,
        kept: desired.cluster ? nodes.of(nodeOf(marked[0])).port : undefined,
        users: (one) => usersOfPort(observed, one),
        remove: removeUnusedPort,
        // Neutron would detach a floating IP first, while its deletion does the same.
        describe: ({ device_id }) => ({ after: [`server.delete:${device_id}`, gone('floating-ip')] }),
      });
    }
  },
};
