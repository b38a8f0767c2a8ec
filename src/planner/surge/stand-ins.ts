// The machines that keep a role whole while its nodes are replaced. A replaced node keeps its name, so its old machine
// has to go before the new one comes.

import { standInFor } from '../../model/members.js';
import { tightestPodRange } from '../../model/network/ranges.js';
import type { Role } from '../../model/roles.js';
import { type Member, nodeKey, retiredOf } from '../../model/state.js';
import type { Situation, SurgeLimit } from '../situation.js';
import { roleNameOf } from '../steps.js';

/** At the role's next free indices. They have no data volumes, which would outlive them. */
export function standIns({ spec, members, machines, retired }: Situation, role: Role, count: number): Member[] {
  if (spec.hosts) return [];
  const nodes = [...members, ...machines];
  const own = nodes.filter((node) => roleNameOf(node) === role.name).map((node) => node.index);
  const taken = {
    indices: [...own, ...retiredOf(retired, role.name)],
    names: new Set(nodes.map((node) => node.hostname)),
  };
  return Array.from({ length: count }, () => {
    const member = standInFor(spec, { ...role, dataVolumes: [] }, taken);
    taken.indices.push(member.index);
    taken.names.add(member.hostname);
    return member;
  });
}

function whyNoMore({ name, maxSurge, dataVolumes, antiAffinity }: Role): string {
  if (maxSurge > 0) return `maxSurge is ${maxSurge}, which is less than maxUnavailable`;
  const trait = dataVolumes.length > 0 ? 'data volumes' : antiAffinity === 'hard' && 'hard anti-affinity';
  return trait ? `a role with ${trait} gets no stand-in unless roles.${name}.maxSurge asks for one` : 'maxSurge is 0';
}

/** How many stand-ins a role of workers may get, beside the `spare` nodes that it has already. */
export function surgeLimit(situation: Situation, role: Role, spare: number): SurgeLimit {
  const { spec, members, machines, surgeLimits } = situation;
  const { key, room } = tightestPodRange(spec);
  const free = room - new Set([...members, ...machines].map(nodeKey)).size;
  const limits = [
    spec.hosts && { most: 0, why: 'existing machines have no stand-in' },
    { most: role.maxSurge - spare, why: whyNoMore(role) },
    spec.cni === 'flannel' && { most: free, why: `${key} has no room for more nodes` },
    surgeLimits?.get(role.name),
  ].flatMap((limit) => (limit ? { ...limit, most: Math.max(0, limit.most) } : []));
  return limits.reduce((tightest, limit) => (limit.most < tightest.most ? limit : tightest));
}
