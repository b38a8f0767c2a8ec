// Rules that span several keys of the file.
import ipaddr from 'ipaddr.js';
import type { Problem } from '../core/errors.js';
import { MAX_COUNT } from '../spec/scalars.js';
import type { Spec } from '../spec/schema.js';
import { agentProblems } from './agent/rules.js';
import { hostnameFault } from './hostnames.js';
import { membersOf } from './members.js';
import { dualStackProblems } from './network/dual-stack.js';
import { atLargest, rolesOf } from './roles.js';
import { type Member, nodeKey } from './state.js';

/** One problem for each role at most, since a bad format is bad for all its nodes. */
export function hostnameProblems(spec: Spec, members: Member[]): Problem[] {
  const owners = new Map<string, Member>();
  const problems = new Map<string, Problem>();
  for (const [place, member] of members.entries()) {
    const { role, index, hostname } = member;
    const owner = owners.get(hostname);
    const fault = owner ? `is also the name of ${owner.role.name} ${owner.index}` : hostnameFault(hostname);
    owners.set(hostname, member);
    if (!fault || problems.has(role.name)) continue;
    const mapped = Object.entries(spec.hostnameMap).find(([, name]) => name.toLowerCase() === hostname);
    let path: Problem['path'] = mapped ? ['hostnameMap', mapped[0]] : ['roles', role.name, 'hostnameFormat'];
    if (spec.hosts?.[place]?.hostname) path = ['hosts', place, 'hostname'];
    problems.set(role.name, {
      message: `The hostname ${JSON.stringify(hostname)} of ${role.name} ${index} ${fault}.`,
      path,
    });
  }
  return [...problems.values()];
}

function repeats(names: string[], key: string, what: string): Problem[] {
  const first = new Map(names.map((name, place) => [name, place] as const).toReversed());
  return names.flatMap((name, place) =>
    first.get(name) === place
      ? []
      : [{ message: `The ${what} ${name} is listed twice.`, path: [...key.split('.'), place] }],
  );
}

function rangeProblems({ network }: Spec): Problem[] {
  const [pods, podBits] = ipaddr.IPv4.parseCIDR(network.podCidr);
  const [services, serviceBits] = ipaddr.IPv4.parseCIDR(network.serviceCidr);
  const problem = (key: string, message: string): Problem => ({ message, path: ['network', key] });
  return [
    pods.match(services, Math.min(podBits, serviceBits)) &&
      problem('podCidr', `The pod range ${network.podCidr} overlaps the Service range ${network.serviceCidr}.`),
    (podBits < 8 || podBits > 24) && problem('podCidr', 'The pod range must be from /8 to /24.'),
    (serviceBits < 12 || serviceBits > 28) && problem('serviceCidr', 'The Service range must be from /12 to /28.'),
    network.subnet !== undefined && !network.existing && problem('subnet', 'network.subnet needs network.existing.'),
  ].filter((found) => found !== false);
}

function ruleProblems({ network }: Spec): Problem[] {
  return network.securityRules.flatMap(({ protocol, ports }, place) => {
    if (ports === undefined) return [];
    const path = ['network', 'securityRules', place, 'ports'];
    if (protocol !== 'tcp' && protocol !== 'udp') return [{ message: 'Only tcp and udp rules have ports.', path }];
    const [low = 0, high = low] = ports.split('-').map(Number);
    return low >= 1 && low <= high && high <= 65535
      ? []
      : [{ message: 'Ports go from 1 to 65535, lowest first.', path }];
  });
}

export function checkSpec(spec: Spec): Problem[] {
  const total = spec.hosts?.length ?? rolesOf(atLargest(spec)).reduce((sum, role) => sum + role.count, 0);
  if (total > MAX_COUNT) {
    return [{ message: `The roles add up to ${total} nodes, and the limit is 5,000.`, path: ['roles'] }];
  }
  // Without a name, the formats can still be checked.
  const members = membersOf({ ...atLargest(spec), name: spec.name ?? 'cluster' });
  return [
    ...hostnameProblems(spec, members),
    ...agentProblems(spec),
    ...rangeProblems(spec),
    ...dualStackProblems(spec),
    ...ruleProblems(spec),
    ...repeats(
      spec.addons.map((addon) => addon.name),
      'addons',
      'add-on',
    ),
    ...repeats(
      spec.controlPlane.files.map((file) => file.name),
      'controlPlane.files',
      'file',
    ),
    ...repeats(spec.hosts?.map((host) => `${host.address}:${host.port}`) ?? [], 'hosts', 'host'),
    ...repeats(spec.hosts ? members.map(nodeKey) : [], 'hosts', 'node'),
  ];
}
