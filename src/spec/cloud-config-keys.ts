// Every section and key of cloud.conf. The schema, the writer, the reader and the reference all follow this table.

export type ProviderMode = 'external' | 'in-tree';
export type KeyType = 'text' | 'boolean' | 'integer' | 'unsigned' | 'duration' | 'list';

export interface ConfigKey {
  type: KeyType;
  description: string;
  /** Set when just one of the two providers reads the key. */
  only?: ProviderMode;
  secret?: boolean;
}

function both(type: KeyType, description: string): ConfigKey {
  return { type, description };
}

function external(type: KeyType, description: string): ConfigKey {
  return { type, description, only: 'external' };
}

function inTree(type: KeyType, description: string): ConfigKey {
  return { type, description, only: 'in-tree' };
}

function secret(key: ConfigKey): ConfigKey {
  return { ...key, secret: true };
}

const BALANCER_NETWORKS = {
  'subnet-id': both('text', "Subnet of a balancer's own address."),
  'network-id': external('text', "Network of a balancer's own address."),
  'member-subnet-id': external('text', 'Subnet on which a balancer reaches the nodes.'),
  'floating-network-id': both('text', 'External network that floating IPs come from.'),
  'floating-subnet-id': external('text', 'Subnet that floating IPs come from, by id.'),
  'floating-subnet': external('text', 'Subnet that floating IPs come from, by name pattern.'),
  'floating-subnet-tags': external('text', 'Subnet that floating IPs come from, by tags.'),
};

export const CONFIG_KEYS: Record<string, Record<string, ConfigKey>> = {
  Global: {
    'auth-url': both('text', "Keystone's URL."),
    username: both('text', 'The user, by name. It needs a user domain.'),
    'user-id': both('text', 'The user, by id.'),
    password: secret(both('text', "The user's password.")),
    'application-credential-id': external('text', 'An application credential, by id.'),
    'application-credential-name': external('text', 'An application credential, by name. It needs the user.'),
    'application-credential-secret': secret(external('text', "The application credential's secret.")),
    token: secret(external('text', 'A Keystone token. It expires, so it does not suit a cluster.')),
    region: both('text', 'The region.'),
    'trust-id': both('text', 'A trust, in place of a project.'),
    'trustee-id': external('text', 'The user to whom the trust was given, by id.'),
    'trustee-password': secret(external('text', "The trustee's password.")),
    'tenant-id': both('text', 'The project, by id.'),
    'tenant-name': both('text', 'The project, by name. It needs a project domain.'),
    'domain-id': both('text', 'Domain of both the user and the project, by id.'),
    'domain-name': both('text', 'Domain of both the user and the project, by name.'),
    'user-domain-id': external('text', "The user's domain, by id."),
    'user-domain-name': external('text', "The user's domain, by name."),
    'tenant-domain-id': external('text', "The project's domain, by id."),
    'tenant-domain-name': external('text', "The project's domain, by name."),
    'ca-file': both('text', "Path of the cloud's CA certificate, where the provider runs."),
    'cert-file': external('text', 'Path of a client certificate.'),
    'key-file': external('text', "Path of the client certificate's key."),
    'tls-insecure': external('text', 'Exactly `true` turns certificate checks off.'),
    'os-endpoint-type': external('text', 'Which endpoints of the catalog to use: `public`, `internal` or `admin`.'),
    'use-clouds': external('boolean', 'Fill empty keys from a clouds.yaml.'),
    'clouds-file': external('text', 'Path of that clouds.yaml.'),
    cloud: external('text', 'The entry of that clouds.yaml.'),
    'secret-name': inTree('text', 'A Secret that holds the login.'),
    'secret-namespace': inTree('text', "That Secret's namespace."),
    'kubeconfig-path': inTree('text', 'The kubeconfig with which that Secret is read.'),
  },
  BlockStorage: {
    'bs-version': inTree('text', "Version of Cinder's API. CSI always uses v3."),
    'trust-device-path': inTree('boolean', 'Believe the device name that Cinder reports.'),
    'ignore-volume-az': both('boolean', "Let a pod use a volume whose zone is not its node's."),
    'node-volume-attach-limit': both('integer', 'Most volumes on one node.'),
    'rescan-on-resize': external('boolean', 'Rescan a device before its file system is grown.'),
    'ignore-volume-microversion': external('boolean', 'Do without the calls that an old Cinder lacks.'),
  },
  LoadBalancer: {
    enabled: external('boolean', 'Whether Services get load balancers. True by default.'),
    ...BALANCER_NETWORKS,
    'use-octavia': inTree('boolean', 'Use Octavia, not Neutron LBaaS. The external provider always does.'),
    'lb-version': both('text', 'Only `v2`.'),
    'lb-method': both('text', '`ROUND_ROBIN`, `LEAST_CONNECTIONS`, `SOURCE_IP`, or for OVN `SOURCE_IP_PORT`.'),
    'lb-provider': both('text', 'Octavia provider, such as `amphora` or `ovn`.'),
    'create-monitor': both('boolean', 'Give each pool a health monitor.'),
    'monitor-delay': both('duration', 'Time between two probes.'),
    'monitor-timeout': both('duration', 'How long a probe waits.'),
    'monitor-max-retries': both('unsigned', 'Good probes before a member counts as up.'),
    'monitor-max-retries-down': external('unsigned', 'Failed probes before a member counts as down.'),
    'manage-security-groups': both('boolean', "Open each Service's NodePorts in a security group of its own."),
    'internal-lb': external('boolean', 'Give balancers no floating IP.'),
    'cascade-delete': external('boolean', 'Delete a balancer with all its parts in one call.'),
    'max-shared-lb': external('integer', 'Most Services on one balancer.'),
    'flavor-id': external('text', 'Octavia flavor.'),
    'availability-zone': external('text', 'Octavia zone.'),
    'enable-ingress-hostname': external('boolean', "Report a host name in a Service's status, not an address."),
    'ingress-hostname-suffix': external('text', 'The end of that host name.'),
    'default-tls-container-ref': external('text', 'Certificate for listeners that end TLS.'),
    'container-store': external('text', 'Where such certificates are: `barbican` or `external`.'),
    'node-selector': external('text', 'Labels of the nodes that become members.'),
    'provider-requires-serial-api-calls': external('boolean', 'Build a balancer one call at a time.'),
  },
  LoadBalancerClass: Object.fromEntries(
    Object.entries(BALANCER_NETWORKS).map(([name, key]) => [name, external(key.type, key.description)]),
  ),
  Networking: {
    'public-network-name': external('list', "Networks whose addresses are a node's external ones."),
    'internal-network-name': external('list', "Networks whose addresses are a node's internal ones."),
    'ipv6-support-disabled': external('boolean', "Leave out the nodes' IPv6 addresses."),
    'address-sort-order': external('text', "Ranges, with commas between them, by which a node's addresses are sorted."),
  },
  Metadata: {
    'search-order': both('text', 'Where a node learns its id: `configDrive`, `metadataService` or both.'),
    'request-timeout': both('duration', 'How long a request may take.'),
  },
  Route: {
    'router-id': both('text', 'Router that gets a route to the pods of each node.'),
  },
};

/** The one section that is written with a name: `[LoadBalancerClass "dmz"]`. */
export const NAMED_SECTION = 'LoadBalancerClass';

const SECTIONS = new Map(Object.keys(CONFIG_KEYS).map((name) => [name.toLowerCase(), name]));

/** Splits `LoadBalancerClass "dmz"`, and gives a known section its usual spelling. */
export function splitSection(section: string): { name: string; subsection: string | undefined } {
  const [, name = section, subsection] = /^(\S+) "(.*)"$/s.exec(section) ?? [];
  return { name: SECTIONS.get(name.toLowerCase()) ?? name, subsection };
}

export function joinSection(name: string, subsection: string | undefined): string {
  const usual = SECTIONS.get(name.toLowerCase()) ?? name;
  return subsection === undefined ? usual : `${usual} "${subsection}"`;
}

/** The keys of a section, or undefined if the cloud controller does not read it. */
export function keysOf(section: string): Record<string, ConfigKey> | undefined {
  const { name, subsection } = splitSection(section);
  const isKnown = SECTIONS.has(name.toLowerCase()) && (subsection === undefined || name === NAMED_SECTION);
  return isKnown ? CONFIG_KEYS[name] : undefined;
}

export function findKey(section: string, key: string): ConfigKey | undefined {
  const keys = keysOf(section) ?? {};
  return Object.hasOwn(keys, key.toLowerCase()) ? keys[key.toLowerCase()] : undefined;
}

/** A key that the table lacks counts as a secret if its name sounds like one. */
export function isSecretKey(section: string, key: string): boolean {
  const known = findKey(section, key);
  return known ? known.secret === true : /pass(word|wd|phrase|code)|secret|token/i.test(key);
}
