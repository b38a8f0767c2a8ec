// The steps of an adoption. Each machine says how far it has come, so a run goes on where one stopped.
import type { Problem } from '../../core/errors.js';
import type { Warning } from '../../core/events.js';
import { hasJoined, isForeign } from '../../model/annotations.js';
import type { Action } from '../../model/plan/action.js';
import type { Change } from '../../model/plan/change.js';
import { runtimeName } from '../../model/software/downloads.js';
import { type ClusterRecord, type Machine, type Member, nodeKey } from '../../model/state.js';
import type { InfrastructureDiff } from '../../providers/provider.js';
import { action } from '../actions.js';
import { draw, type Planned } from '../plan.js';
import type { Situation } from '../situation.js';
import { etcdServiceWarnings } from './etcd-service.js';
import { type Found, needsNewAddress, storedEndpointOf } from './found.js';

export type AdoptionAction =
  | Action<'adoption.back-up', Member>
  | Action<'adoption.ready-etcd', undefined>
  | Action<'adoption.convert', Member>
  | Action<'adoption.share-address', undefined>
  | Action<'adoption.enter', { member: Member; first: Member }>
  | Action<'adoption.align', undefined>
  | Action<'adoption.finish', undefined>;

export interface Adoption extends Pick<Situation, 'spec' | 'members' | 'machines' | 'record'> {
  /** The provider's part: it takes the hosts into the record, and marks them. */
  enrollment: InfrastructureDiff;
  /** Absent once the cluster is in the record. */
  found?: Found | undefined;
}

/** Once it is so, the cluster has been read and is in the record, and nodes may have been changed. */
export function isEntered(record: ClusterRecord | undefined): boolean {
  return record?.annotations.founded !== undefined;
}

function step<A extends AdoptionAction>(kind: A['kind'], target: string, data: A['data'], change?: Change): Action {
  return { id: `${kind}:${target}`, kind, data, after: [], change };
}

function conversion({ spec, found }: Adoption, member: Member): Action {
  const { hostname: name, role } = member;
  const reason = "it is drained, and gets overkube's runtime, kubelet and system settings";
  const { etcdService } = found?.hosts.find((host) => nodeKey(host.member) === nodeKey(member))?.survey ?? {};
  const fields = [
    { name: 'runtime', from: 'its own', to: runtimeName(spec) },
    ...(etcdService ? [{ name: 'etcd', from: `a service, ${etcdService.version}`, to: "kubeadm's static pod" }] : []),
  ];
  return step('adoption.convert', nodeKey(member), member, {
    action: 'update',
    kind: 'node',
    name,
    node: name,
    role: role.name,
    reason,
    fields,
  });
}

function reconfiguration(member: Member): Action {
  const { hostname: node, role } = member;
  const reason = "it restarts with overkube's audit log, admission and TLS settings";
  const change = { action: 'update', kind: 'control-plane', name: node, node, role: role.name, reason } as const;
  return action('control-plane.reconfigure', nodeKey(member), member, { change });
}

function newAddress(found: Found): Action {
  const { name } = found.spec;
  const fields = [{ name: 'api.address', from: storedEndpointOf(found).address, to: found.endpoint.address }];
  const reason = "the nodes find the API there, and each controller's own address goes on working";
  return step('adoption.share-address', name, undefined, { action: 'update', kind: 'cluster', name, reason, fields });
}

function entry({ spec, members, enrollment, found }: Adoption, first: Member): Action[][] {
  const reason = `on ${first.hostname}, and etcd must load it before anything changes`;
  return [
    [action('record.update', 'adopting', { annotations: { adopting: '1' } })],
    [step('adoption.back-up', nodeKey(first), first, { action: 'create', kind: 'backup', name: spec.name, reason })],
    enrollment.actions,
    found && needsNewAddress(found) ? [newAddress(found)] : [],
    members.map((member) => step('adoption.enter', nodeKey(member), { member, first })),
    [action('record.update', 'entered', { annotations: { founded: '1' } })],
  ];
}

/** Each phase starts when the one before it has succeeded. */
function phasesOf(adoption: Adoption): Action[][] {
  const { spec, members, machines, record } = adoption;
  const placed = new Map(machines.map((machine) => [nodeKey(machine), machine]));
  const where = (among: Member[], isDue: (machine: Machine) => boolean): Member[] =>
    among.filter((member) => {
      const machine = placed.get(nodeKey(member));
      return !machine || !hasJoined(machine) || isDue(machine);
    });
  const controllers = members.filter(({ role }) => role.controlPlane);
  const workers = members.filter(({ role }) => !role.controlPlane);
  const [first] = controllers;
  if (!first) return [];
  // A worker shows a mistake at less cost than a controller does.
  const foreign = where([...workers, ...controllers], isForeign);
  const finish = { endpoint: false, spared: [], started: [], spreadsDns: true };
  const encrypted = {
    action: 'update',
    kind: 'cluster',
    name: spec.name,
    reason: 'its Secrets are encrypted in etcd',
  } as const;
  return [
    ...(isEntered(record) ? [] : entry(adoption, first)),
    [step('adoption.align', spec.name, undefined)],
    ...(foreign.length > 1 ? [[action('nodes.avoid', 'all', foreign.map(nodeKey))]] : []),
    foreign.some(({ role }) => role.controlPlane) ? [step('adoption.ready-etcd', spec.name, undefined)] : [],
    ...foreign.map((member) => [conversion(adoption, member)]),
    // Only now has every kubelet a certificate that the API server will accept.
    ...where(controllers, ({ annotations }) => !annotations['files.controlPlane']).map((one) => [reconfiguration(one)]),
    [action('cluster.finish', spec.name, finish)],
    [step('adoption.finish', spec.name, undefined, encrypted)],
  ].filter((phase) => phase.length > 0);
}

function warningsOf({ members, found }: Adoption): Warning[] {
  const pause = 'With fewer than three controllers, the API pauses while one restarts. Pods keep running.';
  const alone = 'The cluster has one node, so its pods are down while that is drained.';
  return [
    ...(members.filter(({ role }) => role.controlPlane).length < 3 ? [{ code: 'api-pause', message: pause }] : []),
    ...(members.length === 1 ? [{ code: 'capacity-dip', message: alone }] : []),
    ...(found ? etcdServiceWarnings(found) : []),
  ];
}

/** The list of hosts is settled once they are in the record. */
function changedHosts({ members, machines, record }: Adoption): Problem[] {
  const [listed, entered] = [members, machines.filter(hasJoined)].map((all) => all.map(nodeKey).sort().join());
  const message = '`hosts` has changed since the adoption began. Put it back as it was until that has ended.';
  return isEntered(record) && listed !== entered ? [{ message, path: ['hosts'] }] : [];
}

export function planAdoption(adoption: Adoption): Planned {
  const { spec, record, enrollment } = adoption;
  const isDue = !isEntered(record) || record?.annotations.adopting !== undefined;
  const actions = (isDue ? phasesOf(adoption) : []).flatMap((phase, at) =>
    phase.map((one) => ({
      ...one,
      after: [`phase:${at - 1}`],
      milestones: [...(one.milestones ?? []), `phase:${at}`],
    })),
  );
  const warnings = isDue ? [...enrollment.warnings, ...warningsOf(adoption)] : [];
  return {
    plan: draw({ cluster: spec.name, target: undefined }, actions, warnings, enrollment),
    actions,
    problems: isDue ? [...enrollment.problems, ...changedHosts(adoption)] : [],
  };
}
