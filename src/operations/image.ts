// Bakes a node's software into an image. The machine for that is a cluster of one, so that it has marks, a lock and
// `destroy` like any other.
import { addonImages } from '../addons/built-in/index.js';
import { requireSpec } from '../config/require-spec.js';
import { digest } from '../core/digest.js';
import { OverkubeError } from '../core/errors.js';
import { machineOf, setupOf, startExecution } from '../executor/context.js';
import { awaitSsh } from '../executor/nodes/boot.js';
import { hasJoined } from '../model/annotations.js';
import { membersOf } from '../model/members.js';
import { type Role, rolesOf } from '../model/roles.js';
import { parseVersion } from '../model/software/versions.js';
import { bake } from '../node/image/bake.js';
import { awaitPackageManager } from '../node/system/packages.js';
import { requireKeys, type Spec, type SpecWith } from '../spec/schema.js';
import { apply } from './apply.js';
import { destroy } from './destroy.js';
import { type Connections, withConnections, withLock } from './shared/connections.js';
import { findCluster } from './shared/live-cluster.js';
import type { ImageOptions } from './types.js';

type Named = SpecWith<'name' | 'kubernetes'>;

/** Without a name, a role that has all that any node needs, and the file's own image and flavor. */
function roleToBake(spec: Named, name: string | undefined): Role {
  const any = { ...spec, builtInRoles: false, roles: { Any: { controlPlane: true } } };
  const roles = rolesOf(name === undefined ? any : spec);
  const role = roles.find((one) => name === undefined || one.name.toLowerCase() === name.toLowerCase());
  if (role) return role;
  throw new OverkubeError('input', `The file has no role named "${name}".`, {
    hint: `Give one of: ${roles.map((one) => one.name).join(', ')}.`,
  });
}

function builderSpec(spec: Named, role: Role, flavor: string | undefined): Named {
  const { image, securityGroups, availabilityZones } = role;
  return {
    ...spec,
    name: `${spec.name.slice(0, 30).replace(/-+$/, '')}-image-${digest([spec.name.toLowerCase(), role.name], 8)}`,
    builtInRoles: false,
    roles: {
      Builder: {
        controlPlane: true,
        antiAffinity: 'none',
        image,
        flavor: flavor ?? role.flavor,
        securityGroups,
        availabilityZones,
      },
    },
    hostnameMap: {},
    api: { endpoint: 'virtual-ip', extraNames: [], allowedCidrs: spec.ssh.allowedCidrs },
    network: { ...spec.network, securityRules: [], dualStack: false, ipv6: undefined },
    deletionProtection: false,
    repair: undefined,
    addons: [],
    snapshots: { ...spec.snapshots, store: 'none' },
  };
}

async function requireBuildable({ spec, provider }: Connections): Promise<void> {
  const infrastructure = await provider.observe();
  if (infrastructure.machines.some(hasJoined))
    throw new OverkubeError(
      'refused',
      `A cluster has the name ${spec.name}, which the build needs for its own machine.`,
    );
  const [role] = rolesOf(spec);
  const shape = role && (await infrastructure.shapeOf(role));
  if (!shape?.bootsFromVolume) return;
  throw new OverkubeError(
    'refused',
    `The flavor ${shape.flavor} has no disk, and an image is made from a server's own.`,
    {
      hint: 'Name a flavor with a small disk in --flavor.',
    },
  );
}

async function bakeAndSave(connections: Connections, file: Named, role: Role, name: string): Promise<string> {
  const spec = requireKeys(connections.spec, 'name', 'kubernetes');
  const execution = startExecution({ ...connections, spec }, (await findCluster(connections)).infrastructure);
  const { run, fleet, writer } = execution;
  const [member] = membersOf(spec);
  if (!member) throw new Error('The builder has no node.');
  const machine = machineOf(execution, member);
  const host = fleet.host(machine);
  await run.task('wait-ssh', 'wait for SSH', machine.hostname, () => awaitSsh(execution, machine));
  const missed = await run.task('bake', "install the node's software", machine.hostname, async () => {
    const setup = { ...(await setupOf(execution, member)), spec: file, member: { ...member, role } };
    await awaitPackageManager(run, host);
    return bake(host, setup, addonImages(file, role.controlPlane));
  });
  if (missed.length > 0)
    run.warn('image-incomplete', `These could not be pulled, and are left for the nodes: ${missed.join(', ')}.`);
  await run.task('stop-machine', 'power off', machine.hostname, () => writer.stop(machine));
  const properties = { overkube_kubernetes: parseVersion(spec.kubernetes).text };
  return run.task('snapshot', 'make the image', machine.hostname, () => writer.snapshot(machine, name, properties));
}

/** Gives the id of a new image with the file's node software, and with no identity or secret. It needs no cluster. */
export async function buildImage(given: Spec, options: ImageOptions = {}): Promise<{ id: string; name: string }> {
  const file = requireKeys(requireSpec(given), 'name', 'kubernetes');
  if (file.hosts)
    throw new OverkubeError('input', 'An image is for servers that overkube makes, and the file has `hosts`.');
  const { role: roleName, flavor, ...common } = options;
  const role = roleToBake(file, roleName);
  const builder = builderSpec(file, role, flavor);
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  const name = [file.name, roleName && role.name, parseVersion(file.kubernetes).text, time].filter(Boolean).join('-');
  await withConnections(builder, common, requireBuildable);
  // A build that was killed may have left a machine that is half way.
  await destroy(builder, common);
  try {
    await apply(builder, { ...common, until: 'machines' });
    const id = await withConnections(builder, common, (one) => withLock(one, () => bakeAndSave(one, file, role, name)));
    return { id, name };
  } finally {
    await destroy(builder, { ...common, signal: undefined }).catch(() => {
      const message = `The build's machine is left. \`overkube destroy --name ${builder.name}\` deletes it, as does the next build.`;
      common.onEvent?.({ type: 'warning', code: 'builder-left', message, time: Date.now() });
    });
  }
}
