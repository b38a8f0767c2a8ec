// The two groups of the nodes, and their rules. A rule that somebody added by hand has no mark, and stays.
import { hasStatus, ignored } from '../../../clients/openstack/cloud.js';
import {
  describeRule,
  exposedBy,
  GROUPS,
  type Group,
  type Rule,
  securityRules,
  WORLD,
} from '../../../model/network/security.js';
import { FOUNDATION } from '../../../model/plan/milestones.js';
import { operation } from '../../operation.js';
import { neutronExtensions } from '../api/capabilities.js';
import { securityGroups } from '../api/neutron.js';
import { createOnce } from '../api/project.js';
import type { SecurityGroup, SecurityRule } from '../api/schemas.js';
import { type Live, present } from '../live.js';
import { type Comparison, deleteSurplus, gone, type Resource, ready } from '../resource.js';
import { byMark, readMark } from '../state/marks.js';
import { groupsOf, type Observed } from '../state/observed.js';
import { userBehind } from '../state/users.js';

/** Neutron gives each new group two rules, which let all traffic out. */
export const DEFAULT_RULES = 2;
const PROTOCOL_ALIASES: Record<string, string> = {
  0: 'any',
  1: 'icmp',
  6: 'tcp',
  17: 'udp',
  58: 'icmp',
  'ipv6-icmp': 'icmp',
  icmpv6: 'icmp',
  vrrp: '112',
  ipip: '4',
  esp: '50',
};

type Groups = Partial<Record<Group, SecurityGroup>>;

function ruleOf(rule: SecurityRule, to: Group, groups: Groups): Rule {
  const { remote_group_id: groupId, port_range_min: first, port_range_max: last } = rule;
  const range = rule.remote_address_group_id ?? rule.remote_ip_prefix ?? (rule.ethertype === 'IPv4' ? WORLD : '::/0');
  const protocol = String(rule.protocol ?? 'any').toLowerCase();
  return {
    to,
    from: groupId ? (GROUPS.find((name) => groups[name]?.id === groupId) ?? groupId) : range,
    protocol: PROTOCOL_ALIASES[protocol] ?? protocol,
    ports: first ? [first, last ?? first] : undefined,
    ipv6: rule.ethertype === 'IPv6',
  };
}

function inboundRules(name: Group, groups: Groups): (SecurityRule & { meaning: Rule; text: string })[] {
  const inbound = groups[name]?.security_group_rules.filter(({ direction }) => direction === 'ingress') ?? [];
  return inbound.map((rule) => {
    const meaning = ruleOf(rule, name, groups);
    return { ...rule, meaning, text: describeRule(meaning) };
  });
}

function lacking(rules: Rule[], name: Group, groups: Groups): Rule[] {
  const there = new Set(inboundRules(name, groups).map(({ text }) => text));
  return rules.filter((rule) => !there.has(describeRule(rule)));
}

/** The families for which a rule must let traffic out. Some clouds start a group with none. */
function shutIn({ layout }: Observed, group: SecurityGroup | undefined): string[] {
  if (!group || group.security_group_rules.some(({ direction }) => direction === 'egress')) return [];
  return layout.ipv6 ? ['IPv4', 'IPv6'] : ['IPv4'];
}

const create = operation('security-group.create', async (live: Live, name: Group) => {
  const { project } = live;
  // An operator can make groups stateless by default, and the rules would then let no reply in.
  const stateful = (await neutronExtensions(project.cloud))?.has('stateful-security-group') || undefined;
  live.groups[name] = await project.run.task(
    'create-security-group',
    `create the security group of the ${name}`,
    undefined,
    () =>
      securityGroups.create(project, { name: `${project.spec.name}-${name}`, description: live.mark(name), stateful }),
  );
});

function ruleBodies(live: Live, name: Group, rules: Rule[]): object[] {
  const idOf = (group: Group): string => present(live.groups[group], 'a security group').id;
  const common = { security_group_id: idOf(name), description: live.mark('rule') };
  const inward = lacking(rules, name, live.groups).map(({ from, protocol, ports, ipv6 }) => {
    const group = GROUPS.find((candidate) => candidate === from);
    return {
      ...common,
      direction: 'ingress',
      ethertype: ipv6 ? 'IPv6' : 'IPv4',
      protocol: protocol === 'any' ? undefined : ipv6 && protocol === 'icmp' ? 'ipv6-icmp' : protocol,
      port_range_min: ports?.[0],
      port_range_max: ports?.[1],
      ...(group ? { remote_group_id: idOf(group) } : { remote_ip_prefix: from }),
    };
  });
  const outward = shutIn(live.observed, live.groups[name]).map((ethertype) => ({ direction: 'egress', ethertype }));
  return [...inward, ...outward.map((rule) => ({ ...common, ...rule }))];
}

/** One request for all of a group's new rules. */
const addRules = operation('security-rule.create', (live: Live, { name, rules }: { name: Group; rules: Rule[] }) => {
  const { project, groups } = live;
  const { run, cloud } = project;
  const send = async (): Promise<unknown> => {
    const bodies = ruleBodies(live, name, rules);
    return bodies.length > 0 && cloud.network.post(['security-group-rules'], { security_group_rules: bodies }, ignored);
  };
  const look = async (): Promise<true | undefined> => {
    groups[name] = await securityGroups.get(cloud, present(groups[name], 'a security group').id);
    return ruleBodies(live, name, rules).length === 0 || undefined;
  };
  return run.task('create-security-rules', `set the security rules of the ${name}`, undefined, () =>
    // One rule that exists by now makes Neutron refuse the whole batch. The look has left only the others to send.
    createOnce(project, send, look).catch((error: unknown) => {
      if (hasStatus(error, 409) && error.faultType === 'SecurityGroupRuleExists')
        return createOnce(project, send, look);
      throw error;
    }),
  );
});

const removeRule = operation('security-rule.delete', ({ project }: Live, id: string) =>
  project.cloud.network.delete(['security-group-rules', id]),
);

export const removeSecurityGroup = operation('security-group.delete', ({ project }: Live, { id }: SecurityGroup) =>
  project.run.task('delete-security-group', 'delete the security group', undefined, () =>
    securityGroups.delete(project, id),
  ),
);

function reportForeign({ diff }: Comparison, id: string, rule: Rule): void {
  const what = `The security rule "${describeRule(rule)}" is not from the file`;
  const exposed = exposedBy(rule).join(' and ');
  const remedy = `Delete it with \`openstack security group rule delete ${id}\`.`;
  if (exposed) diff.warn('exposing-rule', `${what}, and exposes ${exposed}. ${remedy}`);
  else diff.warn('foreign-rule', `${what}. It stays.`);
}

function diffGroup(comparison: Comparison, name: Group): void {
  const { observed, diff } = comparison;
  const { spec, layout, endpointKind } = observed;
  const groups = groupsOf(observed);
  const wanted = securityRules(spec, { ...layout, endpoint: endpointKind }).filter(({ to }) => to === name);
  const rules = lacking(wanted, name, groups);
  const outward = shutIn(observed, groups[name]).map((family) => (family === 'IPv6' ? ' over IPv6' : ''));
  const texts = [...rules.map(describeRule), ...outward.map((family) => `any out of ${name}${family}`)];
  if (!groups[name]) {
    const change = { action: 'create', kind: 'security-group', name: `${spec.name}-${name}` } as const;
    diff.add(create(name, name, { change, milestones: [ready('security-group'), FOUNDATION] }), 'security-groups');
    diff.need('security-rules', DEFAULT_RULES);
  }
  if (groups[name]?.stateful === false) {
    const remedy =
      'Neutron changes that only while no port uses it: destroy the cluster and apply, or add rules for them.';
    diff.warn(
      'group-stateless',
      `The security group ${spec.name}-${name} is stateless, so replies to the nodes are dropped. ${remedy}`,
    );
  }
  if (texts.length > 0) {
    const changes = groups[name]
      ? texts.map((text) => ({ action: 'create', kind: 'security-rule', name: text }) as const)
      : [];
    const milestones = [ready('security-rule'), FOUNDATION];
    diff.add(addRules(name, { name, rules }, { change: changes, after: [ready('security-group')], milestones }));
    diff.need('security-rules', texts.length);
  }
  const unclaimed = new Set(wanted.map(describeRule));
  const surplus = inboundRules(name, groups).filter(({ text }) => !unclaimed.delete(text));
  for (const { id, text, meaning, description } of surplus) {
    const change = { action: 'delete', kind: 'security-rule', name: text } as const;
    // New rules first, so that traffic which both let in never stops.
    if (readMark(description)) diff.add(removeRule(id, id, { change, after: [ready('security-rule')] }));
    else reportForeign(comparison, id, meaning);
  }
}

export const securityGroup: Resource = {
  operations: [create, addRules, removeRule, removeSecurityGroup],
  diff(comparison) {
    const { observed, desired } = comparison;
    if (desired.cluster) {
      for (const name of GROUPS) diffGroup(comparison, name);
    }
    for (const marked of byMark(observed.owned.securityGroups)) {
      deleteSurplus(comparison, {
        kind: 'security-group',
        marked,
        kept: desired.cluster ? marked[0] : undefined,
        users: ({ id }) =>
          observed.all.ports
            .filter((port) => port.security_groups.includes(id))
            .map((port) => userBehind(observed, port)),
        remove: removeSecurityGroup,
        after: [gone('port'), gone('server')],
      });
    }
  },
};
