// One role: its ResourceGroup of servers, and the groups that keep in step with it.

import { OverkubeError } from '../../core/errors.js';
import { matchDisks } from '../../model/data-volumes.js';
import { generatedFormat } from '../../model/hostnames.js';
import type { Role } from '../../model/roles.js';
import type { VolumeSpec } from '../../spec/roles.js';
import type { Spec } from '../../spec/schema.js';
import {
  atIndex,
  attribute,
  type Hot,
  INDEX,
  named,
  type Part,
  param,
  ref,
  type Section,
  STACK_NAME,
  yaql,
} from './hot.js';
import { attachmentOf, FIRST_IPV4, isDirect, virtualIp } from './network.js';
import { roleParameters } from './parameters.js';
import { userData } from './user-data.js';

// The map is looked up as `atIndex` does it, since its keys hold the index.
const HOSTNAME = `let(name => $.data.name or $.data.generated, map => $.data.map) -> switch(
  $map.len() = 0 => $name.toLower(),
  true => {'Fn::Select' => [
    {'Fn::Select' => [$name, $map.keys().toDict($, 'mapped')]},
    {'' => $name.toLower(),
     'mapped' => {'Fn::Select' => [$name, $map.items().toDict($[0], str($[1]).toLower())]}}]})
`;

const INDICES_ONLY = '$.data.select({resource_list => $.resource_list.select(int($))})';

/** Heat's default limit on the length of a list in an expression. */
export const YAQL_ITEMS = 200;

function hostname({ name }: Spec, role: Role): Hot {
  const template = param(`${role.name}HostnameFormat`);
  return yaql(HOSTNAME, {
    name: { str_replace: { template, params: { '%stackname%': STACK_NAME } } },
    // Without a name for the cluster, Heat makes up names of its own.
    generated: name === undefined ? '' : generatedFormat(name, role.name),
    map: param('HostnameMap'),
  });
}

function zone({ availabilityZones: zones }: Role): Hot {
  return zones.length > 1 ? atIndex(yaql(`$.data.cycle().take(${YAQL_ITEMS})`, zones)) : zones[0];
}

function bootSource(role: Role): Section {
  const image = param(`${role.name}Image`);
  if (!role.rootVolume) return { image, image_update_policy: 'REPLACE' };
  return {
    block_device_mapping_v2: [{ image, boot_index: 0, volume_size: role.rootVolume.size, delete_on_termination: true }],
  };
}

function connection(spec: Spec, role: Role): Section {
  if (role.controlPlane) return { networks: [{ port: atIndex(attribute(portsOf(role), 'refs_map')) }] };
  const { network, subnet } = attachmentOf(spec);
  return { networks: [{ network, subnet }], security_groups: [ref('workers')] };
}

function server(spec: Spec, role: Role): Section {
  return {
    name: hostname(spec, role),
    flavor: param(`Overcloud${role.name}Flavor`),
    ...bootSource(role),
    availability_zone: zone(role),
    scheduler_hints: role.antiAffinity === 'none' ? undefined : { group: ref(`${role.name}.server_group`) },
    ...connection(spec, role),
    key_name: param('KeyName'),
    // The only way for the output to learn the indices in the order of the group's other attributes.
    tags: [INDEX],
    config_drive: true,
    user_data_format: 'RAW',
    user_data_update_policy: 'IGNORE',
    user_data: userData(spec),
  };
}

const portsOf = (role: Role): string => `${role.name}.ports`;

function group(role: Role, removals: Hot, mode: Hot, type: string, properties: Section): Section {
  return {
    type: 'OS::Heat::ResourceGroup',
    properties: {
      count: param(`${role.name}Count`),
      removal_policies: removals,
      removal_policies_mode: mode,
      resource_def: { type, properties },
    },
  };
}

/** The role's first group, which reads its removal policies. */
function leader(spec: Spec, role: Role, type: string, properties: Section): Section {
  const policies = param(`${role.name}RemovalPolicies`);
  // Ports lead a controller role, and would ignore a server's id, so that another controller went in its place.
  const removals = role.controlPlane ? yaql(INDICES_ONLY, policies) : policies;
  const made = group(role, removals, param(`${role.name}RemovalPoliciesMode`), type, properties);
  return { ...made, depends_on: attachmentOf(spec).after };
}

/** A group with exactly the leader's indices, whatever names or ids the policies used. */
function companion(role: Role, type: string, properties: Section): Section {
  const removed = attribute(role.controlPlane ? portsOf(role) : role.name, 'removed_rsrc_list');
  return group(role, [{ resource_list: removed }], 'update', type, properties);
}

/** A controller's port is made first, since Heat cannot let a port of a server's own carry the virtual IP. */
function machines(spec: Spec, role: Role): Section {
  if (!role.controlPlane) return { [role.name]: leader(spec, role, 'OS::Nova::Server', server(spec, role)) };
  const { network, subnet } = attachmentOf(spec);
  return {
    [role.name]: companion(role, 'OS::Nova::Server', server(spec, role)),
    [portsOf(role)]: leader(spec, role, 'OS::Neutron::Port', {
      name: named(`${role.name.toLowerCase()}-${INDEX}`),
      network,
      fixed_ips: subnet && [{ subnet }],
      security_groups: [ref('controllers')],
      allowed_address_pairs: [{ ip_address: virtualIp(spec) }],
    }),
  };
}

function dataVolume(role: Role, volume: VolumeSpec, slot: number): [string, Hot][] {
  const volumes = `${role.name}.volumes_${slot}`;
  const made = companion(role, 'OS::Cinder::Volume', {
    name: named(`${role.name.toLowerCase()}-${INDEX}-data-${slot}`),
    size: volume.size,
    volume_type: volume.type,
    availability_zone: volume.availabilityZone,
  });
  const attached = companion(role, 'OS::Cinder::VolumeAttachment', {
    instance_uuid: atIndex(attribute(role.name, 'refs_map')),
    volume_id: atIndex(attribute(volumes, 'refs_map')),
  });
  return [
    [volumes, made],
    [`${role.name}.attachments_${slot}`, attached],
  ];
}

/** Heat knows a volume by its resource's name, so that follows `slot` where the file gives one. */
function dataVolumes(role: Role): [string, Hot][] {
  const { slots } = matchDisks(role.dataVolumes, []);
  if (new Set(slots).size < slots.length)
    throw new OverkubeError('input', `Two of role ${role.name}'s dataVolumes have the same slot.`);
  return role.dataVolumes.flatMap((volume, place) => dataVolume(role, volume, slots[place] ?? place));
}

function hasFloatingIps(spec: Spec, role: Role): boolean {
  return role.controlPlane && !isDirect(spec);
}

function floatingIps(spec: Spec, role: Role): Hot {
  if (!hasFloatingIps(spec, role)) return undefined;
  return companion(role, 'OS::Neutron::FloatingIP', {
    floating_network: param('ExternalNetwork'),
    port_id: atIndex(attribute(portsOf(role), 'refs_map')),
  });
}

function serverGroup(role: Role): Hot {
  if (role.antiAffinity === 'none') return undefined;
  const policy = role.antiAffinity === 'soft' ? 'soft-anti-affinity' : 'anti-affinity';
  return { type: 'OS::Nova::ServerGroup', properties: { name: named(role.name.toLowerCase()), policies: [policy] } };
}

export function rolePart(spec: Spec, role: Role): Part {
  return {
    parameters: roleParameters(spec, role),
    resources: {
      ...machines(spec, role),
      [`${role.name}.server_group`]: serverGroup(role),
      [`${role.name}.floating_ips`]: floatingIps(spec, role),
      ...Object.fromEntries(dataVolumes(role)),
    },
  };
}

function fixedAddresses(spec: Spec, role: Role): Hot {
  const { label } = attachmentOf(spec);
  if (spec.network.existing === undefined) return attribute(role.name, 'networks', label, 0);
  return yaql(`$.data?.select($?.${FIRST_IPV4})`, attribute(role.name, 'networks', label));
}

/** The role's entries of `hosts`. */
export function roleHosts(spec: Spec, role: Role): Hot {
  const floating = hasFloatingIps(spec, role);
  return {
    repeat: {
      permutations: false,
      for_each: {
        '<index>': attribute(role.name, 'tags', 0),
        '<hostname>': attribute(role.name, 'name'),
        '<id>': attribute(role.name, 'refs'),
        '<fixed>': fixedAddresses(spec, role),
        '<floating>': floating ? attribute(`${role.name}.floating_ips`, 'floating_ip_address') : undefined,
      },
      template: {
        role: role.name,
        index: '<index>',
        hostname: '<hostname>',
        serverId: '<id>',
        address: floating ? '<floating>' : '<fixed>',
        internalAddress: '<fixed>',
        viaController: floating || isDirect(spec) ? undefined : true,
      },
    },
  };
}
