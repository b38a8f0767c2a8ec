import type { Problem } from '../core/errors.js';
import { requireKeys, type Spec, type SpecWith } from '../spec/schema.js';
import { hostnameOf } from './hostnames.js';
import { asIndex, firstFree, resourceGroup } from './resource-group.js';
import { type Role, rolesOf } from './roles.js';
import type { ClusterRecord, Machine, Member } from './state.js';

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
  let unmatched = [...new Set(role.removals)];
  const match = (names: [string | undefined, number][]): boolean => {
    const indexOf = new Map(names.toReversed());
    const before = unmatched.length;
    unmatched = unmatched.filter((entry) => {
      const index = indexOf.get(entry.toLowerCase());
      if (index !== undefined) indices.add(index);
      return index === undefined;
    });
    return unmatched.length < before;
  };
  const namesOf = (candidates: number[]): [string, number][] =>
    candidates.flatMap((index): [string, number][] => [
      [String(index), index],
      [hostnameOf(spec, role, index), index],
    ]);

  // Retired nodes come first, so that a successor which took over the hostname is not removed in turn.
  match(namesOf(retired));
  match(
    present.flatMap(({ index, hostname, serverId }) =>
      [String(index), hostname, serverId].map((name): [string | undefined, number] => [name, index]),
    ),
  );

  // Heat would create a listed node and remove it on the next update. Retire it at once instead.
  const skipped = new Set([...(role.removalMode === 'append' ? retired : []), ...indices]);
  const exists = new Set(present.map((machine) => machine.index));
  const listed = new Set(role.removals.map((entry) => entry.toLowerCase()));
  const spent = new Set([...indices].map((index) => hostnameOf(spec, role, index)));
  for (let index = 0, members = 0; listed.size > 0 && members < role.count; index++) {
    if (skipped.has(index)) continue;
    const hostname = hostnameOf(spec, role, index);
    const named = listed.has(String(index)) || (listed.has(hostname) && !spent.has(hostname));
    if (named && (!exists.has(index) || listed.has(hostname))) {
      indices.add(index);
      spent.add(hostname);
    } else members++;
  }
  match(namesOf([...indices]));
  return { indices, unmatched };
}

function roleMembership(spec: SpecWith<'name'>, role: Role, present: Machine[], stored?: number[]): Membership {
  const { indices, unmatched } = resolveRemovals(spec, role, present, stored ?? []);
  // A new cluster retires every listed index, as a new stack does.
  const strays = stored ? unmatched : unmatched.filter((entry) => asIndex(entry) === undefined);
  const listed = [...indices, ...(stored ? [] : unmatched)];
  // The id of a deleted server names no index any more, so it cannot be told which ones to free.
  const mode = strays.some((entry) => asIndex(entry) === undefined) ? 'append' : role.removalMode;
  const group = resourceGroup({
    count: role.count,
    removalPolicies: [{ resource_list: listed }],
    mode,
    previous: stored && { indices: [...indices], retired: stored },
  });

  const accounted = new Set([...group.indices, ...group.retired]);
  const dropped = present.filter((machine) => !accounted.has(machine.index)).map((machine) => machine.hostname);
  const stray = (entry: string): string => `The removal entry '${entry}' matches no node of the role ${role.name}`;
  return {
    members: group.indices.map((index) => ({ role, index, hostname: hostnameOf(spec, role, index) })),
    retired: group.retired.length > 0 || stored?.length ? { [role.name]: group.retired } : {},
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
export function decideMembership(spec: SpecWith<'name'>, machines: Machine[], record?: ClusterRecord): Membership {
  const stored = record?.retired ?? {};
  if (spec.hosts)
    return { members: hostMembers({ ...spec, hosts: spec.hosts }), retired: stored, problems: [], warnings: [] };
  const parts = rolesOf(spec).map((role) =>
    roleMembership(
      spec,
      role,
      machines.filter((machine) => machine.role === role.name),
      record && (Object.hasOwn(stored, role.name) ? stored[role.name] : []),
    ),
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

/** A controller that stands in while the only one is replaced. It takes the role's next free index. */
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
    hostname: taken.names.has(hostname) ? hostnameOf(spec, { ...role, hostnameFormat: '' }, index) : hostname,
  };
}
