// How operators and clients reach the cluster, and the network that it sits on.
import { z } from 'zod';
import { roleName } from './roles.js';
import {
  cidr,
  flag,
  hostOrAddress,
  integer,
  ipAddress,
  ipv6Cidr,
  keyword,
  line,
  MAX_COUNT,
  matching,
  publicKey,
} from './scalars.js';

const userName = matching(/^[A-Za-z_][\w.-]{0,31}$/, 'a user name');
const port = integer(1, 65535);
const UNSAID =
  'A new cluster with public addresses must set it, and `0.0.0.0/0` is everybody. Without it, a running cluster keeps its rules.';
/** Not the schema's default, since `cidr` cannot be set beside an existing network. */
export const DEFAULT_CIDR = '10.0.0.0/16';
export const DEFAULT_IPV6 = { cidr: 'fd00:10::/64', podCidr: 'fd00:10:244::/48', serviceCidr: 'fd00:10:96::/112' };

export const sshSchema = z.strictObject({
  user: userName
    .optional()
    .describe('Login on the nodes, with passwordless sudo. The default is `overkube`, made at boot.'),
  identityFile: line
    .optional()
    .describe(
      'Private key. Without it, the SSH agent is tried, then the keys in `~/.ssh` that `authorizedKeys` lists, then `id_ed25519`, `id_ecdsa` and `id_rsa` there.',
    ),
  authorizedKeys: z
    .array(publicKey)
    .min(1, 'needs at least one key, or nobody could log in')
    .optional()
    .describe("Public keys that may log in, kept in step on every node. It starts as the first operator's key."),
  allowedCidrs: z.array(cidr).optional().describe(`Where SSH may come from. ${UNSAID}`),
  knownHostsFile: line.optional().describe('Host keys of the bastion and of `hosts`. It is only read.'),
  bastion: z
    .strictObject({
      address: hostOrAddress.describe('Its name or address.'),
      port: port.default(22).describe('Its SSH port.'),
      user: userName.optional().describe('Its login. The default is `ssh.user`.'),
      hostKey: publicKey.optional().describe('Its host key, unless `ssh.knownHostsFile` has it.'),
    })
    .optional()
    .describe('A machine of your own through which the nodes are reached. Controllers then get no floating IPs.'),
});

const securityRule = z.strictObject({
  protocol: keyword('tcp', 'udp', 'icmp', 'any').default('tcp').describe('The protocol to let in.'),
  ports: matching(/^\d{1,5}(-\d{1,5})?$/, 'a port or a range such as 30000-32767')
    .optional()
    .describe('A port or a range. The default is all.'),
  from: z
    .union([z.literal('cluster'), cidr, ipv6Cidr], {
      error: 'must be `cluster` or an address range such as 10.0.0.0/24',
    })
    .describe("An address range, or `cluster` for the cluster's own nodes."),
  to: keyword('all', 'controllers', 'workers').default('all').describe('The nodes that accept the traffic.'),
});

const ipv6Schema = z.strictObject({
  cidr: ipv6Cidr.optional().describe(`Range of the subnet that is made. The default is ${DEFAULT_IPV6.cidr}.`),
  subnet: line.optional().describe('The IPv6 subnet of the existing network, if it has several.'),
  podCidr: ipv6Cidr
    .optional()
    .describe(`Range of pod addresses, a /64 for each node. The default is ${DEFAULT_IPV6.podCidr}.`),
  serviceCidr: ipv6Cidr.optional().describe(`Range of Service addresses. The default is ${DEFAULT_IPV6.serviceCidr}.`),
});

export const networkSchema = z.strictObject({
  cidr: cidr.optional().describe(`Range of the subnet that is made for the nodes. The default is ${DEFAULT_CIDR}.`),
  existing: line.optional().describe('A network to use instead, by name or id. It is never changed or deleted.'),
  subnet: line.optional().describe('The subnet of the existing network, if it has several.'),
  external: line.optional().describe('The external network, by name or id, if the cloud has several.'),
  routed: flag.default(false).describe("The nodes' own addresses can be reached directly: use no floating IPs."),
  dnsServers: z.array(ipAddress).max(3).optional().describe("DNS servers of the nodes. The default is the cloud's."),
  mtu: integer(1280, 9216)
    .optional()
    .describe("MTU of the nodes' network. The default is what the cloud or host reports."),
  podCidr: cidr
    .default('10.244.0.0/14')
    .describe('Range of pod addresses, a /24 for each node. Fixed once the cluster exists.'),
  serviceCidr: cidr.default('10.96.0.0/12').describe('Range of Service addresses. Fixed once the cluster exists.'),
  dnsDomain: hostOrAddress.default('cluster.local').describe('DNS domain of Services. Fixed once the cluster exists.'),
  dualStack: flag.optional().describe('Nodes, pods and Services get IPv6 too. Fixed once the cluster exists.'),
  ipv6: ipv6Schema.optional().describe('With `dualStack`: the IPv6 ranges. Fixed once the cluster exists.'),
  securityRules: z.array(securityRule).default([]).describe('More traffic to let in.'),
});

export const apiSchema = z.strictObject({
  endpoint: keyword('auto', 'octavia', 'virtual-ip')
    .default('auto')
    .describe('What stands in front of the API servers. `auto` is Octavia where the cloud has it. Fixed once made.'),
  provider: line.optional().describe('Octavia provider. The default is `amphora` where the cloud has it, else `ovn`.'),
  floatingIp: ipAddress.optional().describe('A floating IP of your own for the API. It is never released.'),
  address: hostOrAddress
    .optional()
    .describe('With `hosts`: where the API is reached. A balancer of your own, or with `virtual-ip` a free address.'),
  publicAddress: hostOrAddress
    .optional()
    .describe('With `hosts`: where clients reach the API, such as a floating IP. The default is `address`.'),
  extraNames: z
    .array(matching(/^(\*\.)?[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/, 'a lower-case DNS name or an IPv4 address'))
    .default([])
    .describe("More names and addresses for the API's certificate."),
  allowedCidrs: z.array(cidr).optional().describe(`Where API requests may come from, besides the nodes. ${UNSAID}`),
});

export const hostSchema = z.strictObject({
  address: hostOrAddress.describe('Where SSH reaches it.'),
  port: port.default(22).describe('Its SSH port.'),
  internalAddress: ipAddress.optional().describe('Where the other nodes reach it. The default is `address`.'),
  viaController: flag.default(false).describe('Reach it through a controller, at its internal address.'),
  role: roleName.describe('Its role.'),
  index: integer(0, MAX_COUNT * 1000)
    .optional()
    .describe("Its index. The default is its place among the role's hosts."),
  hostname: line.optional().describe("Its node name. The default comes from the role's hostname format."),
  hostKey: publicKey.optional().describe('Its SSH host key, unless `ssh.knownHostsFile` has it.'),
  serverId: line.optional().describe('Its Nova id. Without another source, its host key is read from the console log.'),
});

export type SecurityRuleSpec = z.output<typeof securityRule>;
