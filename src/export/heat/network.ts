// What the nodes share: the network, the security groups and the API's addresses.

import { digest } from '../../core/digest.js';
import {
  DOORS,
  type Door,
  describeRule,
  GROUPS,
  isPublic,
  type Rule,
  securityRules,
  WORLD,
} from '../../model/network/security.js';
import { DEFAULT_CIDR } from '../../spec/access.js';
import type { Spec } from '../../spec/schema.js';
import { attribute, type Hot, named, type Part, param, ref, type Section, STACK_NAME, yaql } from './hot.js';

const NODE_CIDR = 'NodeCidr';
export const ACCESS_PARAMETERS: Record<Door, string> = { ssh: 'SshAllowedCidr', api: 'ApiAllowedCidr' };
const ANY_PROTOCOL = '0';

/** On an existing network Neutron may add IPv6 addresses, and list them first. Heat validates with null for data. */
export const FIRST_IPV4 = "where(not (':' in $))?.first(null)";

export function virtualIp({ network }: Spec): Hot {
  if (network.existing === undefined) return attribute('api_port', 'fixed_ips', 0, 'ip_address');
  return yaql(`$.data?.select($.ip_address)?.${FIRST_IPV4}`, attribute('api_port', 'fixed_ips'));
}

export interface Attachment {
  network: Hot;
  subnet: Hot;
  /** The key under which a server lists its addresses. */
  label: Hot;
  /** What must exist before a server boots or a floating IP is bound. */
  after: string[] | undefined;
}

export function attachmentOf({ network }: Spec): Attachment {
  if (network.existing !== undefined) {
    return { network: network.existing, subnet: network.subnet, label: network.existing, after: undefined };
  }
  return { network: ref('network'), subnet: ref('subnet'), label: STACK_NAME, after: ['router_interface'] };
}

/** Whether SSH reaches every node at its own address. Otherwise, controllers get floating IPs. */
export function isDirect(spec: Spec): boolean {
  return spec.network.routed || spec.ssh.bastion !== undefined;
}

/** Where clients reach the API, if not at the virtual IP itself. */
export function publicApiAddress(spec: Spec): Hot {
  return spec.api.floatingIp ?? (spec.network.routed ? undefined : attribute('api_floating_ip', 'floating_ip_address'));
}

function ownNetwork({ network }: Spec): Section {
  return {
    network: {
      type: 'OS::Neutron::Net',
      properties: {
        name: STACK_NAME,
        port_security_enabled: true,
        value_specs: network.mtu === undefined ? undefined : { mtu: network.mtu },
      },
    },
    subnet: {
      type: 'OS::Neutron::Subnet',
      properties: {
        name: STACK_NAME,
        network: ref('network'),
        cidr: param(NODE_CIDR),
        dns_nameservers: network.dnsServers,
      },
    },
    router: {
      type: 'OS::Neutron::Router',
      properties: { name: STACK_NAME, external_gateway_info: { network: param('ExternalNetwork') } },
    },
    router_interface: {
      type: 'OS::Neutron::RouterInterface',
      properties: { router: ref('router'), subnet: ref('subnet') },
    },
  };
}

/** Named by its content, so that an update replaces only the rules that changed. */
function ruleResource(rule: Rule): [string, Hot] {
  const fromGroup = GROUPS.some((group) => group === rule.from);
  const isAsked = Object.values(ACCESS_PARAMETERS).includes(rule.from);
  const range = isAsked || rule.from === NODE_CIDR ? param(rule.from) : rule.from;
  const properties = {
    security_group: ref(rule.to),
    protocol: rule.protocol === 'any' ? ANY_PROTOCOL : rule.protocol,
    port_range_min: rule.ports?.[0],
    port_range_max: rule.ports?.[1],
    ...(fromGroup ? { remote_group: ref(rule.from) } : { remote_ip_prefix: range }),
  };
  // A running stack that is given 0.0.0.0/0 keeps the rule that it has. Neutron would refuse a second one.
  const name = digest(describeRule(isAsked ? { ...rule, from: WORLD } : rule), 8);
  return [`rule_${name}`, { type: 'OS::Neutron::SecurityGroupRule', properties }];
}

function nodeCidr({ network }: Spec): string | undefined {
  return network.cidr ?? (network.existing === undefined ? DEFAULT_CIDR : undefined);
}

/** A template cannot tell a new stack from a running one, so where the file is silent, Heat has to be told. */
export function unsaidDoors(spec: Spec): Door[] {
  const floating = publicApiAddress(spec) !== undefined;
  const layout = { cidr: nodeCidr(spec) ?? WORLD, floating, direct: isDirect(spec) };
  return DOORS.filter((door) => !spec[door].allowedCidrs && isPublic(door, layout));
}

function security(spec: Spec, cidr: string | undefined): Section {
  const rangesOf = (door: Door): string[] =>
    spec[door].allowedCidrs ?? [unsaidDoors(spec).includes(door) ? ACCESS_PARAMETERS[door] : WORLD];
  const access = { ssh: rangesOf('ssh'), api: rangesOf('api') };
  // Neutron refuses a rule twice, so a range of the file's that equals the subnet's must meet it here.
  const rules = securityRules(spec, {
    access,
    cidr: cidr ?? NODE_CIDR,
    endpoint: 'virtual-ip',
    direct: isDirect(spec),
  });
  const parameterized = rules.map((rule) => (rule.from === cidr ? { ...rule, from: NODE_CIDR } : rule));
  return Object.fromEntries([
    ...GROUPS.map((group) => [group, { type: 'OS::Neutron::SecurityGroup', properties: { name: named(group) } }]),
    ...parameterized.map(ruleResource),
  ]);
}

function apiFloatingIp(spec: Spec): Hot {
  const own = spec.api.floatingIp !== undefined;
  if (!own && spec.network.routed) return undefined;
  const source = own ? { floatingip_id: param('ApiFloatingIpId') } : { floating_network: param('ExternalNetwork') };
  return {
    type: own ? 'OS::Neutron::FloatingIPAssociation' : 'OS::Neutron::FloatingIP',
    depends_on: attachmentOf(spec).after,
    properties: { ...source, port_id: ref('api_port') },
  };
}

export function networkPart(spec: Spec): Part {
  const { network, subnet } = attachmentOf(spec);
  const own = spec.network.existing === undefined;
  const cidr = nodeCidr(spec);
  const asked = unsaidDoors(spec).map((door) => [
    ACCESS_PARAMETERS[door],
    { type: 'string', description: `Stands in for ${door}.allowedCidrs. ${WORLD} is everybody.` },
  ]);
  return {
    parameters: {
      ExternalNetwork: {
        type: 'string',
        description: 'The external network, by name or id.',
        default: spec.network.external ?? 'public',
      },
      [NODE_CIDR]: { type: 'string', description: "The range of the nodes' subnet.", default: cidr },
      ...Object.fromEntries(asked),
      ApiFloatingIpId: spec.api.floatingIp && {
        type: 'string',
        description: `The id of the floating IP ${spec.api.floatingIp}.`,
      },
    },
    resources: {
      ...(own && ownNetwork(spec)),
      ...security(spec, cidr),
      api_port: {
        type: 'OS::Neutron::Port',
        properties: {
          name: named('api'),
          network,
          fixed_ips: subnet && [{ subnet }],
          security_groups: [ref('controllers')],
        },
      },
      api_floating_ip: apiFloatingIp(spec),
    },
  };
}
