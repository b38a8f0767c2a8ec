// The least that the cloud controller, Cinder CSI and the agent need of the cloud. It is pure.
import type { AccessRule, Role } from '../../clients/openstack/credentials.js';
import { SERVICES } from '../../clients/openstack/endpoints.js';

const MEMBER = /^_?member_?$/i;
export const BALANCER_ROLE = 'load-balancer_member';
/** Older Keystones leave the implied `reader` out. Barbican asks for `creator`, and Swift for `swiftoperator`. */
const HELPING = new RegExp(`^(reader|${BALANCER_ROLE}|creator|swiftoperator)$`, 'i');
const POWERFUL = /admin|global|^(service|manager|advsvc)$/i;

/** Default policies honour this role in every project, whichever one it was granted in. */
export function isAdministrator(roles: Role[]): boolean {
  return roles.some(({ name }) => name.toLowerCase() === 'admin');
}

/** The sets of roles to try, from the least. A cloud may have roles of its own, whose meaning only a trial shows. */
export function roleChoices(held: Role[]): Role[][] {
  const harmless = held.filter(({ name }) => !POWERFUL.test(name));
  const usual = harmless.filter(({ name }) => MEMBER.test(name) || HELPING.test(name));
  const hasMember = usual.some(({ name }) => MEMBER.test(name));
  if (hasMember && usual.length < harmless.length) return [usual, harmless];
  return harmless.some(({ name }) => name.toLowerCase() !== 'reader') ? [harmless] : [];
}

/** A path begins with what the cloud's proxy puts in front, the version and perhaps the project. */
function allow(services: string[], methods: string[], ...paths: string[]): AccessRule[] {
  return services.flatMap((service) =>
    methods.flatMap((method) => paths.map((path) => ({ service, method, path: `/**${path}` }))),
  );
}

const WRITES = ['POST', 'PUT', 'DELETE'];

function offeredIn(catalogTypes: string[]): (...types: string[]) => string[] {
  return (...types) => types.filter((type) => catalogTypes.includes(type));
}

/**
 * Services call each other with the caller's token, so reading is open, and the rules cover those calls too. A service
 * goes by one of its types in the catalog, and does not say which.
 */
export function accessRules(catalogTypes: string[]): AccessRule[] {
  const offered = offeredIn(catalogTypes);
  const [compute, network, balancers] = [offered('compute'), offered('network'), offered('load-balancer')];
  const [volumes, keys] = [offered(...SERVICES.volume.catalogTypes), offered('key-manager')];
  return [
    ...allow([...compute, ...network, ...balancers, ...volumes, ...keys], ['GET'], ''),
    ...allow(compute, ['POST', 'DELETE'], '/servers/*/os-volume_attachments**'),
    ...allow(network, WRITES, '/floatingips**', '/security-group**'),
    // To put a balancer's security group on the nodes' ports, and tag them.
    ...allow(network, ['PUT'], '/ports/**'),
    ...allow(network, ['DELETE'], '/ports/*/tags/*'),
    ...allow(balancers, WRITES, '/lbaas/**'),
    ...allow(volumes, WRITES, '/volumes**', '/snapshots**', '/backups**', '/attachments**'),
    // The keys of encrypted volumes, and Octavia's access to a listener's certificate.
    ...allow(keys, WRITES, '/secrets**', '/orders**', '/containers/*/*'),
    // Where Cinder keeps backups of volumes.
    ...allow(offered('object-store'), ['GET', 'HEAD', 'PUT', 'DELETE'], '/volumebackups**'),
  ];
}

/** What it takes to make and delete a node, and to hold the lock. It has no way into the object store. */
export function agentRules(catalogTypes: string[]): AccessRule[] {
  const offered = offeredIn(catalogTypes);
  const [compute, network, balancers] = [offered('compute'), offered('network'), offered('load-balancer')];
  const [volumes, keys] = [offered(...SERVICES.volume.catalogTypes), offered('key-manager')];
  return [
    ...allow([...compute, ...network, ...balancers, ...volumes, ...keys, ...offered('image')], ['GET'], ''),
    ...allow(compute, WRITES, '/servers**', '/os-server-groups**'),
    ...allow(network, WRITES, '/ports**', '/floatingips**', '/security-groups/*/tags**'),
    ...allow(balancers, WRITES, '/lbaas/pools/*/members**'),
    ...allow(volumes, WRITES, '/volumes**', '/attachments**'),
    ...allow(keys, WRITES, '/secrets**', '/orders**'),
  ];
}
