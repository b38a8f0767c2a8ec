// Which part of the pending changes a run is limited to: `--only`, and the commands for one node.
import { OverkubeError } from '../../core/errors.js';
import type { Resize } from '../../model/agent/autoscaled.js';
import type { RepairStep } from '../../model/agent/journal.js';
import { hasJoined, isStandIn } from '../../model/annotations.js';
import { hostnameOf } from '../../model/hostnames.js';
import { firstFree } from '../../model/resource-group.js';
import { rolesOf } from '../../model/roles.js';
import { type ClusterRecord, type Machine, type Member, nodeKey, retiredOf } from '../../model/state.js';
import type { SpecWith } from '../../spec/schema.js';
import type { Scope, Situation } from '../situation.js';
import { roleNameOf } from '../steps.js';

export type Part =
  /** All that is pending for these roles and nodes. */
  | { does: 'apply'; names: string[] }
  /** That one thing. */
  | { does: 'remove' | 'replace' | 'reboot'; node: Named }
  /** The agent's. */
  | ({ does: 'scale' } & Resize)
  | { does: 'repair'; node: Named; step: RepairStep; machineId: string };

type Named = Pick<Machine, 'role' | 'index' | 'hostname'>;

/** What the part does to an autoscaled role. The successor of a node is added by the run that retires its index. */
export function resizeOf(part: Part | undefined, machines: Machine[], record?: ClusterRecord): Resize | undefined {
  if (part?.does === 'scale') return part;
  if (part?.does !== 'repair' && part?.does !== 'replace') return undefined;
  const { role, index } = part.node;
  if (part.does === 'repair') return { role, add: [index], drop: [] };
  const retired = retiredOf(record?.retired ?? {}, role);
  const taken = [...retired, index, ...machines.flatMap((machine) => (machine.role === role ? machine.index : []))];
  return { role, add: retired.includes(index) ? [] : firstFree(1, new Set(taken)), drop: [] };
}

interface Known {
  key: string;
  role: string;
  hostname: string;
  serverId?: string | undefined;
}

function knownNodes({ spec, machines, members, retired }: Situation): Known[] {
  const gone = rolesOf(spec).flatMap((role) =>
    retiredOf(retired, role.name).map((index): Member => ({ role, index, hostname: hostnameOf(spec, role, index) })),
  );
  return [...machines, ...members, ...gone].map((node) => ({
    key: nodeKey(node),
    role: roleNameOf(node),
    hostname: node.hostname,
    serverId: 'id' in node ? node.serverId : undefined,
  }));
}

function named(spec: SpecWith<'name'>, known: Known[], names: string[]): { keys: string[]; roles: string[] } {
  const allRoles = [...new Set([...rolesOf(spec).map(({ name }) => name), ...known.map(({ role }) => role)])];
  const found = names.map((name) => {
    const nodes = known.filter(({ hostname, serverId }) => hostname === name.toLowerCase() || serverId === name);
    const roles = allRoles.filter((role) => role.toLowerCase() === name.toLowerCase());
    if (nodes.length + roles.length > 0) {
      return { keys: nodes.map(({ key }) => key), roles: roles.includes(name) ? [name] : roles };
    }
    throw new OverkubeError('not-found', `The cluster has no role or node named "${name}".`, {
      hint: `Give a hostname, a server id or a role: ${[...new Set(known.map(({ role }) => role))].join(', ')}.`,
    });
  });
  return { keys: found.flatMap(({ keys }) => keys), roles: found.flatMap(({ roles }) => roles) };
}

/** Retiring an index always brings in the role's highest one, so a run that was cut off finds the same successor. */
function successorOf(role: string, machines: Machine[], members: Member[]): string[] {
  const own = members.filter((member) => member.role.name === role);
  const joined = new Set(machines.filter(hasJoined).map(nodeKey));
  // An autoscaled role has gaps, so there it is any node that has yet to join.
  return (own[0]?.role.autoscale ? own : own.slice(-1)).map(nodeKey).filter((key) => !joined.has(key));
}

function keysOf({ machines, members }: Situation, part: Exclude<Part, { does: 'apply' }>): string[] {
  if (part.does === 'scale') return [...part.add, ...part.drop].map((index) => nodeKey({ role: part.role, index }));
  return [nodeKey(part.node), ...(part.does === 'replace' ? successorOf(part.node.role, machines, members) : [])];
}

/** What a run that was cut off left of its stand-ins. One that got no further than its port has no annotation. */
function leftoversFor(keys: string[], machines: Machine[], members: Member[]): string[] {
  const wanted = new Set(members.map(nodeKey));
  return machines
    .filter((one) => !wanted.has(nodeKey(one)) && (isStandIn(one) || one.state === 'missing'))
    .filter(({ role }) => keys.some((key) => key.startsWith(`${role}/`)))
    .map(nodeKey);
}

export function scopeOf(situation: Situation, part: Part): Scope {
  const { spec, machines, members, record } = situation;
  const known = knownNodes(situation);
  const chosen = part.does === 'apply' ? named(spec, known, part.names) : { keys: keysOf(situation, part), roles: [] };
  const resumes = part.does === 'apply' && record?.annotations.unfinished !== undefined;
  const leftovers = resumes ? leftoversFor(chosen.keys, machines, members) : [];
  const [keys, roles] = [new Set([...chosen.keys, ...leftovers]), new Set(chosen.roles)];
  const has = (node: string): boolean => keys.has(node) || roles.has(node.slice(0, node.lastIndexOf('/')));
  return {
    does: part.does,
    repair: part.does === 'repair' ? part : undefined,
    names: part.does === 'apply' ? part.names : [part.does === 'scale' ? part.role : part.node.hostname],
    has,
    hostnames: new Set(known.filter(({ key }) => has(key)).map(({ hostname }) => hostname)),
  };
}

/** An index is retired for good, so those of other nodes stay as the record has them. */
export function retiredWithin(
  scope: Scope,
  stored: ClusterRecord['retired'],
  wanted: ClusterRecord['retired'],
): ClusterRecord['retired'] {
  const entries = Object.keys({ ...stored, ...wanted }).map((role): [string, number[]] => {
    const within = (index: number): boolean => scope.has(`${role}/${index}`);
    const indices = [
      ...retiredOf(stored, role).filter((index) => !within(index)),
      ...retiredOf(wanted, role).filter(within),
    ];
    return [role, indices.sort((a, b) => a - b)];
  });
  return Object.fromEntries(entries.filter(([, indices]) => indices.length > 0));
}
