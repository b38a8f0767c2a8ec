// What the file must say to match a running cluster, and all that stands in the way of taking it over.
import type { Problem } from '../../core/errors.js';
import { isFields } from '../../core/json.js';
import { toYaml } from '../../core/yaml.js';
import { parseTaint } from '../../model/kubernetes/taints.js';
import { providerEnabled } from '../../model/provider.js';
import { SECRET_NAME } from '../../model/secret-settings.js';
import { judgeControlPlane } from './control-plane.js';
import {
  apiAddressOf,
  basicsOf,
  type Configuration,
  type Found,
  needsNewAddress,
  nodeAt,
  type Requirement,
  type Verdict,
} from './found.js';
import { layoutProblems, unmanagedPodProblems } from './layout.js';
import { newAddressProblems } from './new-address.js';
import { judgeNodes } from './node-settings.js';

function basicRequirements(found: Found, configuration: Configuration): Requirement[] {
  const { spec, endpoint } = found;
  const { kubernetes, ...network } = basicsOf(configuration);
  const pairs: [path: string, given: unknown, wanted: unknown][] = [
    ['kubernetes', spec.kubernetes?.replace(/^v/, ''), kubernetes],
    ['cni', spec.cni, 'existing'],
    ['network.podCidr', spec.network.podCidr, network.podCidr],
    ['network.serviceCidr', spec.network.serviceCidr, network.serviceCidr],
    ['network.dnsDomain', spec.network.dnsDomain, network.dnsDomain],
    ['api.address', endpoint.address, apiAddressOf(found)],
    // Whatever has moved the address among the controllers stays the operator's.
    ['api.endpoint', spec.api.endpoint, needsNewAddress(found) ? spec.api.endpoint : 'auto'],
    ['cloudProvider.enabled', providerEnabled(spec), false],
  ];
  return pairs
    .filter(([, given, wanted]) => given !== wanted)
    .map(([path, , value]) => ({ path: path.split('.'), value }));
}

function nameRequirements(found: Found): Requirement[] {
  return found.hosts.flatMap((host) => {
    const name = nodeAt(found, host)?.name ?? host.member.hostname;
    return name === host.member.hostname ? [] : [{ path: ['hosts', host.place, 'hostname'], value: name }];
  });
}

/** A taint that a role would add could leave drained pods with nowhere to go. */
function taintRequirements(found: Found): Requirement[] {
  const roles = new Map(found.hosts.map(({ member: { role } }) => [role.name, role]));
  return [...roles.values()].flatMap(({ name, taints }) => {
    const nodes = found.hosts.flatMap((host) => (host.member.role.name === name && nodeAt(found, host)) || []);
    const present = taints.filter((text) => {
      const { key, effect } = parseTaint(text);
      return nodes.every((node) => node.taints.some((taint) => taint.key === key && taint.effect === effect));
    });
    return present.length < taints.length ? [{ path: ['roles', name, 'taints'], value: present }] : [];
  });
}

/** Of a cluster with another layout, the settings could not be compared. */
export function judge(found: Found): Verdict {
  const { configuration, pods } = found.cluster;
  const obstacles = [...layoutProblems(found), ...unmanagedPodProblems(pods)];
  if (!configuration || configuration.networking.serviceSubnet.includes(':')) return { requirements: [], obstacles };
  const parts = [judgeControlPlane(found, configuration), judgeNodes(found, configuration)];
  return {
    requirements: [
      ...basicRequirements(found, configuration),
      ...nameRequirements(found),
      ...taintRequirements(found),
      ...parts.flatMap(({ requirements }) => requirements),
    ],
    obstacles: [...obstacles, ...newAddressProblems(found), ...parts.flatMap((part) => part.obstacles)],
  };
}

function keysIn(value: unknown): string[] {
  return isFields(value) ? Object.entries(value).flatMap(([key, inner]) => [key, ...keysIn(inner)]) : [];
}

function isSecret({ path, value }: Requirement): boolean {
  return (
    [...path, ...keysIn(value)].some((key) => SECRET_NAME.test(String(key))) ||
    /:\/\/[^/\s]*@/.test(JSON.stringify(value))
  );
}

export function requirementProblem(requirement: Requirement): Problem {
  const { path, value } = requirement;
  const shown = isSecret(requirement) ? "the cluster's value, which may be a secret" : JSON.stringify(value);
  return { message: `The file must set ${path.join('.')} to ${shown}.`, path };
}

/** As lines of cluster.yaml. An entry of a list cannot be given apart from the others. */
export function requirementLines(requirements: Requirement[]): string | undefined {
  const shown = requirements.filter((one) => one.path[0] !== 'hosts' && !isSecret(one));
  const nest = (all: Requirement[], depth: number): unknown => {
    if (all[0]?.path.length === depth) return all[0].value;
    const under = (key: unknown): Requirement[] => all.filter(({ path }) => path[depth] === key);
    return Object.fromEntries(all.map(({ path }) => [path[depth], nest(under(path[depth]), depth + 1)]));
  };
  return shown.length > 0 ? toYaml(nest(shown, 0) as object) : undefined;
}
