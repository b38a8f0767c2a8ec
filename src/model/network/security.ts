// What traffic the nodes accept. Every node is in exactly one of two groups.
import ipaddr from 'ipaddr.js';
import type { SecurityRuleSpec } from '../../spec/access.js';
import type { Spec } from '../../spec/schema.js';
import { isIpv6 } from './ranges.js';

export const GROUPS = ['controllers', 'workers'] as const;
export type Group = (typeof GROUPS)[number];

export const API_PORT = 6443;
export const SSH_PORT = 22;
export const WORLD = '0.0.0.0/0';
const ETCD_PORTS = [2379, 2380] as const;
const KUBELET_PORT = 10250;
const VRRP = '112';
const IP_IN_IP = '4';
const ESP = '50';

export interface Rule {
  to: Group;
  /** A group or an address range. */
  from: string;
  /** A name or an IP protocol number; `any` for all. */
  protocol: string;
  /** The first and last port. Absent for all. */
  ports?: [number, number];
  ipv6?: boolean;
}

/** The address ranges that may reach each, from outside the cluster. */
export interface Access {
  ssh: string[];
  api: string[];
}

export type Door = keyof Access;
export const DOORS: Door[] = ['ssh', 'api'];

/** Whether it has a floating IP, or an address outside the private ranges. */
export function isPublic(door: Door, layout: Pick<Surroundings, 'cidr' | 'direct'> & { floating: boolean }): boolean {
  const { cidr, floating, direct } = layout;
  if (floating && (door === 'api' || !direct)) return true;
  return cidr !== '' && !['private', 'carrierGradeNat'].includes(ipaddr.IPv4.parseCIDR(cidr)[0].range());
}

export interface Surroundings {
  access: Access;
  /** The range of the nodes' subnet, where balancers also sit. */
  cidr: string;
  ipv6?: { cidr: string } | undefined;
  endpoint: 'virtual-ip' | 'octavia';
  /** Whether SSH reaches workers without a hop through a controller. */
  direct: boolean;
}

function allow(to: readonly Group[], from: readonly string[], protocol: string, first?: number, last = first): Rule[] {
  const ports: Rule['ports'] = first === undefined || last === undefined ? undefined : [first, last];
  return to.flatMap((group) =>
    from.map((source) => ({ to: group, from: source, protocol, ports, ...(isIpv6(source) && { ipv6: true }) })),
  );
}

function isGroup(source: string): boolean {
  return GROUPS.some((group) => group === source);
}

function amongNodes(cni: Spec['cni']): Rule[] {
  if (cni === 'flannel') {
    return [
      ...allow(['controllers'], ['controllers'], 'tcp', ...ETCD_PORTS),
      ...allow(GROUPS, GROUPS, 'tcp', KUBELET_PORT),
      ...allow(GROUPS, GROUPS, 'udp', 8472),
    ];
  }
  // The ports of the user's pod network are unknown, so only etcd is kept from the workers.
  return [
    ...allow(GROUPS, ['controllers'], 'any'),
    ...allow(['workers'], ['workers'], 'any'),
    ...allow(['controllers'], ['workers'], 'tcp', 1, 2378),
    ...allow(['controllers'], ['workers'], 'tcp', 2381, 65535),
    ...['udp', 'icmp', IP_IN_IP, ESP].flatMap((protocol) => allow(['controllers'], ['workers'], protocol)),
  ];
}

function sshSources({ ssh }: Spec, cidr: string, allowed: string[]): string[] {
  if (!ssh.bastion) return allowed;
  // A bastion on the nodes' subnet connects from an address there, whatever address it is reached at.
  const own = ipaddr.IPv4.isValidFourPartDecimal(ssh.bastion.address) ? [`${ssh.bastion.address}/32`] : [];
  return [...allowed, cidr, ...own];
}

function portRange({ ports }: SecurityRuleSpec): number[] {
  return ports?.split('-').map(Number) ?? [];
}

function fromFile(rule: SecurityRuleSpec): Rule[] {
  const [first, last] = portRange(rule);
  const to = rule.to === 'all' ? GROUPS : [rule.to];
  return allow(to, rule.from === 'cluster' ? GROUPS : [rule.from], rule.protocol, first, last);
}

/** Also the rule's identity: two rules that read the same let the same traffic in. */
export function describeRule({ to, from, protocol, ports, ipv6 }: Rule): string {
  const everyPort = !ports || (ports[0] === 1 && ports[1] === 65535);
  const family = ipv6 && !isIpv6(from) ? ' over IPv6' : '';
  return `${protocol}${everyPort ? '' : ` ${[...new Set(ports)].join('-')}`} from ${from} to ${to}${family}`;
}

export function securityRules(spec: Spec, { access, cidr, ipv6, endpoint, direct }: Surroundings): Rule[] {
  const subnets = ipv6 ? [cidr, ipv6.cidr] : [cidr];
  // The API, etcd and SSH stay on IPv4.
  const inBothFamilies = (rules: Rule[]): Rule[] => {
    const twins = ipv6 ? rules.filter(({ from, ports }) => isGroup(from) && ports?.join() !== ETCD_PORTS.join()) : [];
    return [...rules, ...twins.map((rule) => ({ ...rule, ipv6: true }))];
  };
  const rules = [
    ...inBothFamilies(amongNodes(spec.cni)),
    ...allow(['controllers'], access.api, 'tcp', API_PORT),
    ...allow(['controllers'], endpoint === 'octavia' ? [cidr] : GROUPS, 'tcp', API_PORT),
    ...(endpoint === 'virtual-ip' ? allow(['controllers'], ['controllers'], VRRP) : []),
    ...allow(direct ? GROUPS : ['controllers'], sshSources(spec, cidr, access.ssh), 'tcp', SSH_PORT),
    ...allow(GROUPS, ['controllers'], 'tcp', SSH_PORT),
    // What a Service's balancer needs: the NodePorts, and kube-proxy's health check.
    ...['tcp', 'udp'].flatMap((protocol) => allow(GROUPS, subnets, protocol, 30000, 32767)),
    ...allow(GROUPS, subnets, 'tcp', 10256),
    ...inBothFamilies(spec.network.securityRules.flatMap(fromFile)),
  ];
  return [...new Map(rules.map((rule) => [describeRule(rule), rule])).values()];
}

/** What a rule lets in that only the cluster's own nodes should reach. */
export function exposedBy({ to, from, protocol, ports }: Rule): string[] {
  const opens = (port: number): boolean =>
    ['tcp', 'any'].includes(protocol) && (!ports || (ports[0] <= port && port <= ports[1]));
  return [
    ...(to === 'controllers' && from !== 'controllers' && ETCD_PORTS.some(opens) ? ['etcd'] : []),
    ...(!isGroup(from) && opens(KUBELET_PORT) ? ['the kubelets'] : []),
  ];
}
