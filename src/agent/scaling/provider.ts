// Answers the autoscaler from what the agent has last seen. No call waits for the cloud.
import { z } from 'zod';
import { OverkubeError } from '../../core/errors.js';
import type { Order } from '../../model/agent/journal.js';
import type { Shape } from '../../providers/provider.js';
import type { View } from '../view.js';
import { findInstance, type Group, groupsOf, type Instance } from './groups.js';
import type { Call, Message } from './protocol.js';
import { decreased, deleted, increased } from './requests.js';
import { type Template, templateOf } from './template.js';

export interface Desk {
  /** Fails until the cloud has been seen. */
  view(): View;
  shapeOf(role: string): Shape | undefined;
  /** Brings the Nodes up to date, if that is quick. */
  refresh(): Promise<void>;
  /** Returns once the new orders are stored. */
  order(change: (view: View) => Order[]): Promise<void>;
}

const STATES = { running: 1, creating: 2, deleting: 3 };
const OUT_OF_RESOURCES = { code: 'OUT_OF_RESOURCES', errorClass: 1 };
const OTHER_ERROR = { code: 'OTHER', errorClass: 99 };

const named = z.object({ id: z.string() });
const changed = named.extend({ delta: z.number() });
const node = z.object({ providerId: z.string(), name: z.string() });

function groupIn(groups: Group[], id: string): Group {
  const group = groups.find((one) => one.id === id);
  if (!group) throw new OverkubeError('not-found', `There is no node group ${id}.`);
  return group;
}

function groupMessage({ id, min, max }: Group): Message {
  return { id, min, max, debug: `${id} (${min} to ${max})` };
}

function instanceMessage({ id, state, order }: Instance): Message {
  const { message, lacksRoom } = order?.failure ?? {};
  const failure = message === undefined ? undefined : { ...(lacksRoom ? OUT_OF_RESOURCES : OTHER_ERROR), message };
  return { id, status: { state: STATES[state], failure } };
}

function nodeMessage({ name, labels, taints, capacity, allocatable }: Template): Message {
  const quantities = (all: Record<string, string>): Message =>
    Object.fromEntries(Object.entries(all).map(([resource, text]) => [resource, { text }]));
  const conditions = [{ type: 'Ready', status: 'True' }];
  return {
    metadata: { name, labels },
    spec: { taints },
    status: { capacity: quantities(capacity), allocatable: quantities(allocatable), conditions },
  };
}

export function providerOf(desk: Desk): Record<Call, (request: Message) => Promise<Message>> {
  const nothing = async (): Promise<Message> => ({});
  const order = (id: string, change: (view: View, group: Group) => Order[]): Promise<Message> =>
    desk.order((view) => change(view, groupIn(groupsOf(view), id))).then(nothing);
  // The autoscaler asks for each node's group in each of its loops.
  let known: { view: View; groups: Group[] } | undefined;
  const groups = (): Group[] => {
    const view = desk.view();
    const isSame = (['spec', 'survey', 'nodes', 'journal'] as const).every((part) => known?.view[part] === view[part]);
    if (!known || !isSame) known = { view, groups: groupsOf(view) };
    return known.groups;
  };
  return {
    Cleanup: nothing,
    GPULabel: nothing,
    GetAvailableGPUTypes: nothing,
    Refresh: () => desk.refresh().then(nothing),
    NodeGroups: async () => ({ groups: groups().map(groupMessage) }),
    async NodeGroupForNode(request) {
      const { providerId } = z.object({ node }).parse(request).node;
      const group = groups().find((one) => findInstance(one, providerId));
      return { group: group ? groupMessage(group) : {} };
    },
    NodeGroupTargetSize: async (request) => ({ size: groupIn(groups(), named.parse(request).id).target }),
    NodeGroupNodes: async (request) => ({
      instances: groupIn(groups(), named.parse(request).id).instances.map(instanceMessage),
    }),
    async NodeGroupIncreaseSize(request) {
      const { id, delta } = changed.parse(request);
      return order(id, (view, group) => increased(view, group, delta));
    },
    async NodeGroupDecreaseTargetSize(request) {
      const { id, delta } = changed.parse(request);
      return order(id, (view, group) => decreased(view, group, delta));
    },
    async NodeGroupDeleteNodes(request) {
      const { id, nodes } = named.extend({ nodes: z.array(node) }).parse(request);
      const providerIds = nodes.map(({ providerId }) => providerId);
      return order(id, (view, group) => deleted(view, group, providerIds));
    },
    async NodeGroupTemplateNodeInfo(request) {
      const view = desk.view();
      const group = groupIn(groups(), named.parse(request).id);
      const shape = desk.shapeOf(group.role.name);
      if (!shape) throw new OverkubeError('not-found', `The flavor or image of role ${group.role.name} was not found.`);
      const [any] = view.nodes.values();
      const template = nodeMessage(templateOf(group, shape, any?.labels['kubernetes.io/arch'] ?? 'amd64'));
      return { node: template, sameNode: template };
    },
  };
}
