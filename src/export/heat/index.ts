// The cluster's machines as one Heat template, for those who must keep Heat in charge of them.
import { OverkubeError } from '../../core/errors.js';
import { toYaml } from '../../core/yaml.js';
import { type Role, rolesOf } from '../../model/roles.js';
import type { Spec } from '../../spec/schema.js';
import { type Hot, param } from './hot.js';
import { ACCESS_PARAMETERS, networkPart, publicApiAddress, unsaidDoors, virtualIp } from './network.js';
import { environmentOf, sharedParameters } from './parameters.js';
import { roleHosts, rolePart, YAQL_ITEMS } from './role.js';

export interface HeatFiles {
  /** Complete in itself. Counts and names have TripleO's defaults. */
  template: string;
  /** The file's counts, names and removal policies. */
  environment: string;
  /** What the stack needs besides, or does otherwise than `apply`. */
  warnings: string[];
}

function hostsLayer(spec: Spec, roles: Role[]): Hot {
  return {
    hosts: { list_concat: roles.map((role) => roleHosts(spec, role)) },
    api: { endpoint: 'virtual-ip', address: virtualIp(spec), publicAddress: publicApiAddress(spec) },
    updateIdentifier: param('UpdateIdentifier'),
  };
}

function warningsOf(spec: Spec, roles: Role[]): string[] {
  const { api, network, ssh } = spec;
  const unset = roles.filter((role) => role.count > 0 && (role.image === undefined || role.flavor === undefined));
  const rooted = roles.filter(({ rootVolume }) => rootVolume?.type ?? rootVolume?.availabilityZone);
  return [
    ...unset.map(({ name }) => `Give the stack ${name}Image and Overcloud${name}Flavor, or set image and flavor.`),
    ...rooted.map(({ name }) => `Heat gives the root volumes of ${name} the cloud's default type and zone.`),
    ...roles
      .filter(({ securityGroups, metadata }) => securityGroups.length + Object.keys(metadata).length > 0)
      .map(({ name }) => `The stack leaves out the securityGroups and metadata of ${name}.`),
    ...roles
      .filter(({ networks }) => networks.length > 0)
      .map(({ name }) => `The stack leaves out the networks of ${name}.`),
    !ssh.authorizedKeys && 'Give the stack SshAuthorizedKeys or KeyName, or set ssh.authorizedKeys.',
    ...unsaidDoors(spec).map((door) => `Give the stack ${ACCESS_PARAMETERS[door]}, or set ${door}.allowedCidrs.`),
    api.endpoint === 'octavia' && 'The stack puts the API on a virtual IP, not behind Octavia.',
    api.floatingIp !== undefined && `Give the stack the id of ${api.floatingIp} as ApiFloatingIpId.`,
    network.existing !== undefined && !network.cidr && "Give the stack the range of the nodes' subnet as NodeCidr.",
    Object.keys(spec.hostnameMap).length > YAQL_ITEMS &&
      `By default, Heat takes up to ${YAQL_ITEMS} entries in HostnameMap (limit_iterators in heat.conf).`,
  ].filter((warning) => warning !== false);
}

export function renderHeat(file: Spec): HeatFiles {
  if (file.network.dualStack) {
    throw new OverkubeError('input', "A stack's servers become `hosts`, which have IPv4 alone.", {
      hint: 'Take network.dualStack out of the file, or let `apply` make the machines.',
    });
  }
  // The stack's own output may be among the files.
  const spec = { ...file, hosts: undefined };
  const roles = rolesOf(spec);
  const shared = networkPart(spec);
  const clash = roles.find(({ name }) => Object.hasOwn(shared.resources, name));
  if (clash) {
    throw new OverkubeError('input', `The template already has a resource named ${clash.name}.`, {
      hint: 'Start the name of that role with a capital letter.',
    });
  }
  const parts = [...roles.map((role) => rolePart(spec, role)), shared];
  const template = {
    heat_template_version: '2018-08-31',
    description: 'The machines of a Kubernetes cluster. Give the output "hosts" to overkube apply.',
    parameters: Object.assign(sharedParameters(spec), ...parts.map((part) => part.parameters)),
    resources: Object.assign({}, ...parts.map((part) => part.resources)),
    outputs: {
      hosts: { description: "A layer for overkube, to follow the cluster's file.", value: hostsLayer(spec, roles) },
    },
  };
  return {
    template: toYaml(template),
    environment: toYaml(environmentOf(spec, roles)),
    warnings: warningsOf(spec, roles),
  };
}
