// What is read of each kind of resource. Neutron is asked for exactly these fields.
import { z } from 'zod';

const id = z.string();
const text = z
  .string()
  .nullish()
  .transform((value) => value ?? '');
const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const metadata = z
  .record(z.string(), z.string().optional())
  .nullish()
  .transform((entries) => entries ?? {});
const route = z.object({ destination: z.string(), nexthop: z.string() });
const owned = { id, description: text, project_id: text, created_at: text };

export const identified = z.object({ id });

export const networkSchema = z.object({
  ...owned,
  name: text,
  mtu: z.number().nullish(),
  subnets: listOf(id),
  shared: z.boolean().nullish(),
  port_security_enabled: z.boolean().nullish(),
  is_default: z.boolean().nullish(),
  'router:external': z.boolean().nullish(),
});

export const subnetSchema = z.object({
  ...owned,
  name: text,
  network_id: id,
  cidr: text,
  ip_version: z.number(),
  dns_nameservers: listOf(z.string()),
  gateway_ip: text,
  ipv6_address_mode: text,
  host_routes: listOf(route),
  allocation_pools: listOf(z.object({ start: z.string(), end: z.string() })),
});

export const routerSchema = z.object({
  ...owned,
  name: text,
  external_gateway_info: z
    .object({ network_id: id.optional(), external_fixed_ips: listOf(z.object({ ip_address: text })) })
    .nullish(),
  routes: listOf(route),
});

const ruleSchema = z.object({
  id,
  description: text,
  direction: z.string(),
  ethertype: z.string(),
  protocol: z.union([z.string(), z.number()]).nullish(),
  port_range_min: z.number().nullish(),
  port_range_max: z.number().nullish(),
  remote_ip_prefix: z.string().nullish(),
  remote_group_id: z.string().nullish(),
  remote_address_group_id: z.string().nullish(),
});

export const securityGroupSchema = z.object({
  ...owned,
  name: text,
  tags: listOf(z.string()),
  stateful: z.boolean().nullish(),
  security_group_rules: listOf(ruleSchema),
});

export const portSchema = z.object({
  ...owned,
  name: text,
  network_id: id,
  mac_address: text,
  device_id: text,
  device_owner: text,
  fixed_ips: listOf(z.object({ subnet_id: id, ip_address: z.string() })),
  security_groups: listOf(id),
  allowed_address_pairs: listOf(z.object({ ip_address: z.string(), mac_address: z.string().optional() })),
});

export const floatingIpSchema = z.object({
  ...owned,
  floating_ip_address: z.string(),
  floating_network_id: id,
  port_id: text,
});

export const serverSchema = z
  .object({
    id,
    name: text,
    status: z.string(),
    created: text,
    metadata,
    addresses: z.record(z.string(), z.array(z.unknown())).nullish(),
    fault: z.object({ message: text }).nullish(),
    locked: z.boolean().nullish(),
    'os-extended-volumes:volumes_attached': listOf(identified),
    'OS-EXT-STS:task_state': text,
    'OS-EXT-AZ:availability_zone': text,
  })
  .transform((server) => ({ ...server, created_at: server.created }));

export const serverGroupSchema = z.object({ id, name: text, members: listOf(id) });

export const volumeSchema = z.object({
  id,
  name: text,
  status: z.string(),
  size: z.number(),
  created_at: text,
  volume_type: text,
  availability_zone: text,
  metadata,
  attachments: listOf(z.object({ server_id: text })),
});

export const snapshotSchema = z.object({ id, name: text, volume_id: id, metadata });

export const balancerSchema = z.object({
  ...owned,
  name: text,
  provider: text,
  provisioning_status: z.string(),
  vip_address: text,
  vip_port_id: text,
  tags: listOf(z.string()),
  listeners: listOf(identified),
  pools: listOf(identified),
});

export type Network = z.output<typeof networkSchema>;
export type Subnet = z.output<typeof subnetSchema>;
export type Router = z.output<typeof routerSchema>;
export type SecurityRule = z.output<typeof ruleSchema>;
export type SecurityGroup = z.output<typeof securityGroupSchema>;
export type Port = z.output<typeof portSchema>;
export type FloatingIp = z.output<typeof floatingIpSchema>;
export type Server = z.output<typeof serverSchema>;
export type ServerGroup = z.output<typeof serverGroupSchema>;
export type Volume = z.output<typeof volumeSchema>;
export type Snapshot = z.output<typeof snapshotSchema>;
export type Balancer = z.output<typeof balancerSchema>;

const replies = new WeakMap<z.ZodType, Map<string, z.ZodType>>();

/** A reply that holds one thing under a key, such as `{"port": {…}}`. Kept, since zod compiles each new schema. */
export function under<T>(key: string, schema: z.ZodType<T>): z.ZodType<T> {
  const byKey = replies.get(schema) ?? new Map<string, z.ZodType>();
  const reply = byKey.get(key) ?? z.object({ [key]: schema }).transform((body) => body[key]);
  replies.set(schema, byKey.set(key, reply));
  return reply as z.ZodType<T>;
}
