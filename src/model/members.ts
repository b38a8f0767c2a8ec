import type { Problem } from '../core/errors.js';
import { requireKeys, type Spec, type SpecWith } from '../spec/schema.js';
import { autoscaledIndices, type Resize } from './agent/autoscaled.js';
import { isStandIn } from './annotations.js';
import { hostnameFault, hostnameOf } from './hostnames.js';
import { asIndex, firstFree, resourceGroup } from './resource-group.js';
import { type Role, rolesOf } from './roles.js';
import { type ClusterRecord, type Machine, type Member, retiredOf } from './state.js';

export interface Membership {
  members: Member[];
  retired: ClusterRecord['retired'];
  problems: Problem[];
  warnings: string[];
}

interface Removals {
  indices: Set<number>;
  unmatched: string[];
}

/** Turns a role's removal entries into indices. */
function resolveRemovals(spec: SpecWith<'name'>, role: Role, present: Machine[], retired: number[]): Removals {
  const indices = new Set<number>();
  const open = new Set(role.removals.map((entry) => entry.toLowerCase()));
  const namesOf = (index: number): string[] => [String(index), hostnameOf(spec, role, index)];
  const retireIfListed = (index: number, names = namesOf(index)): void => {
    if (!names.some((name) => open.has(name))) return;
    indices.add(index);
    for (const name of namesOf(index)) open.delete(name);
  };
  const givenNames = ({ hostname, serverId }: Machine): string[] => (serverId ? [hostname, serverId] : [hostname]);

  // Retired nodes use their entries up first, so that a successor which took over the hostname is not removed in turn.
  for (const index of retired) retireIfListed(index);
  for (const machine of present) retireIfListed(machine.index, [String(machine.index), ...givenNames(machine)]);

  // Heat would create a listed node and remove it on the next update. Retire it at once instead.
  const skipped = new Set(role.removalMode === 'append' ? retired : []);
  for (let index = 0, members = 0; open.size > 0 && members < role.count; index++) {
    if (skipped.has(index)) continue;
    retireIfListed(index);
    if (!indices.has(index)) members++;
  }
  for (const name of present.flatMap(givenNames)) open.delete(name);
  return { indices, unmatched: [...open] };
}

function roleMembership(
  spec: SpecWith<'name'>,
  given: Role,
  machines: Machine[],
  record: ClusterRecord | undefined,
  resize: Resize | undefined,
): Membership {
  const stored = retiredOf(record?.retired ?? {}, given.name);
  const present = machines.filter((machine) => machine.role === given.name);
  const { indices, unmatched } = resolveRemovals(spec, given, present, stored);
  const names = unmatched.filter((entry) => asIndex(entry) === undefined);
  // A new cluster retires every listed index, as a new stack does.
  const isNew = machines.length === 0;
  const listed = [...indices, ...(isNew ? unmatched.flatMap((entry) => asIndex(entry) ?? []) : [])];
  const strays = isNew ? names : unmatched;
  const group = resourceGroup({
    count: given.count,
    removalPolicies: [{ resource_list: listed }],
    // The id of a deleted server names no index any more, so it cannot be told which ones to free.
    mode: names.length > 0 ? 'append' : given.removalMode,
    previous: { indices: listed, retired: stored },
  });
  const wanted = given.autoscale
    ? autoscaledIndices(given, { present, retired: group.retired, isNew: !record?.annotations.founded, resize })
    : group.indices;
  const role = { ...given, count: wanted.length };

  const accounted = new Set([...wanted, ...group.retired, ...(resize?.drop ?? [])]);
  const dropped = present
    .filter((machine) => !accounted.has(machine.index) && !isStandIn(machine))
    .map((machine) => machine.hostname);
  const stray = (entry: string): string => `The removal entry '${entry}' matches no node of the role ${role.name}`;
  return {
    members: wanted.map((index) => ({ role, index, hostname: hostnameOf(spec, role, index) })),
    retired: { [role.name]: group.retired },
    problems: (dropped.length > 0 ? strays : []).map((entry) => ({
      message: `${stray(entry)}, and ${dropped.join(', ')} would be deleted instead. Correct the entry or drop it.`,
      path: ['roles', role.name, 'removalPolicies'],
    })),
    warnings: (dropped.length > 0 ? [] : strays).map((entry) => `${stray(entry)}, and has no effect.`),
  };
}

/** In the order of `hosts`. */
function hostMembers(spec: SpecWith<'name' | 'hosts'>): Member[] {
  const roles = new Map(rolesOf(spec).map((role) => [role.name, role]));
  const seen = new Map<string, number>();
  return spec.hosts.flatMap((host) => {
    const place = seen.get(host.role) ?? 0;
    seen.set(host.role, place + 1);
    const role = roles.get(host.role);
    const index = host.index ?? place;
    return role ? [{ role, index, hostname: host.hostname?.toLowerCase() ?? hostnameOf(spec, role, index) }] : [];
  });
}

/** The nodes that the file asks for, given those that exist and the indices retired so far. */
export function decideMembership(
  spec: SpecWith<'name'>,
  machines: Machine[],
  record?: ClusterRecord,
  resize?: Resize,
): Membership {
  const stored = record?.retired ?? {};
  if (spec.hosts)
    return { members: hostMembers({ ...spec, hosts: spec.hosts }), retired: stored, problems: [], warnings: [] };
  const parts = rolesOf(spec).map((role) =>
    roleMembership(spec, role, machines, record, resize?.role === role.name ? resize : undefined),
  );
  const retired = Object.entries<number[]>(Object.assign({}, stored, ...parts.map((part) => part.retired)));
  return {
    members: parts.flatMap((part) => part.members),
    retired: Object.fromEntries(retired.filter(([, indices]) => indices.length > 0)),
    problems: parts.flatMap((part) => part.problems),
    warnings: parts.flatMap((part) => part.warnings),
  };
}

/** The nodes of a new cluster, or of `hosts`. */
export function membersOf(spec: Spec): Member[] {
  return decideMembership(requireKeys(spec, 'name'), []).members;
}

/** A node that stands in while others are replaced. It takes the role's next free index. */
export function standInFor(
  spec: SpecWith<'name'>,
  role: Role,
  taken: { indices: number[]; names: Set<string> },
): Member {
  const [index = 0] = firstFree(1, new Set(taken.indices));
  const hostname = hostnameOf(spec, role, index);
  return {
    role,
    index,
    hostname:
      taken.names.has(hostname) || hostnameFault(hostname)
        ? hostnameOf(spec, { ...role, hostnameFormat: '' }, index)
        : hostname,
  };
}
