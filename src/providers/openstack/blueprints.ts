// What a role's new servers are made from: its image and flavor, looked up and checked.
import type { Problem } from '../../core/errors.js';
import { settle } from '../../core/graph.js';
import { CONTROLLER_MINIMUM, type Role } from '../../model/roles.js';
import { mayBeSupported, SYSTEM_TITLES } from '../../model/software/systems.js';
import type { Member } from '../../model/state.js';
import type { VolumeSpec } from '../../spec/roles.js';
import type { Shape } from '../provider.js';
import type { Catalog, Flavor, Image } from './api/catalog.js';
import type { Project } from './api/project.js';
import { DiffBuilder } from './diff-builder.js';

const DEFAULT_ROOT_GIB = 20;

interface Blueprint {
  image: Image;
  flavor: Flavor;
  /** The role's, or one of a size that fits when the flavor has no disk. */
  rootVolume: VolumeSpec | undefined;
}

function diskFor({ min_disk, size, virtual_size }: Image): number {
  return Math.max(min_disk ?? 0, Math.ceil((virtual_size ?? size ?? 0) / 2 ** 30));
}

/** An image that does not say what it holds passes here, and its system is checked at first contact. */
function imageFault({ status, os_distro, os_version }: Image): string | undefined {
  if (status !== 'active') return `is ${status}, not active`;
  if (!os_distro || mayBeSupported(os_distro, os_version ?? '')) return undefined;
  return `holds ${`${os_distro} ${os_version ?? ''}`.trim()}. Nodes run ${SYSTEM_TITLES}`;
}

function check(
  role: Role,
  { image, flavor, rootVolume }: Blueprint,
  path: (key: Key) => string,
  diff: DiffBuilder,
): void {
  const { cpus: vcpus, memoryMiB: ram } = CONTROLLER_MINIMUM;
  const has = `Flavor ${flavor.name} has ${flavor.vcpus} vCPUs and ${flavor.ram} MiB`;
  if (role.controlPlane && (flavor.vcpus < vcpus || flavor.ram < ram)) {
    diff.refuse(path('flavor'), `${has}, and kubeadm needs ${vcpus} vCPUs and ${ram} MiB for role ${role.name}.`);
  }
  if (flavor.ram < (image.min_ram ?? 0)) {
    diff.refuse(path('flavor'), `${has}, and image ${role.image} needs ${image.min_ram} MiB.`);
  }
  const disk = rootVolume?.size ?? flavor.disk;
  if (disk >= diskFor(image)) return;
  const [key, what] = rootVolume
    ? [`roles.${role.name}.rootVolume.size`, `The root volume of role ${role.name}`]
    : [path('flavor'), `The disk of flavor ${flavor.name}`];
  diff.refuse(key, `${what} has ${disk} GiB, and image ${role.image} needs ${diskFor(image)} GiB.`);
}

type Key = 'image' | 'flavor';

async function unlistedImages(catalog: Catalog, name: string): Promise<string> {
  const { hidden, community } = await catalog.unlistedImages(name);
  return [
    ...hidden.map(({ id }) => `the hidden image ${id}`),
    ...community.map(({ id }) => `the community image ${id}, which anyone may have published`),
  ].join('; ');
}

async function blueprintOf({ spec, catalog }: Project, role: Role, diff: DiffBuilder): Promise<Blueprint | undefined> {
  const path = (key: Key): string => (spec.roles[role.name]?.[key] === undefined ? key : `roles.${role.name}.${key}`);
  const pick = async <T extends Image | Flavor>(
    key: Key,
    choices: (name: string) => Promise<T[]>,
  ): Promise<T | undefined> => {
    const reference = role[key];
    if (!reference)
      return void diff.refuse(key, `Role ${role.name} has no ${key}. Set ${key}, or roles.${role.name}.${key}.`);
    const found = await choices(reference);
    const others = key === 'image' && found.length === 0 ? await unlistedImages(catalog, reference) : undefined;
    if (!others) return diff.pick(path(key), key, reference, found);
    return void diff.refuse(
      path(key),
      `${path(key)}: Glance lists no image "${reference}", but has ${others}. To use one, give its id.`,
    );
  };
  const [image, flavor] = await settle([
    pick('image', (reference) => catalog.images(reference)),
    pick('flavor', () => catalog.flavors()),
  ]);
  const fault = image && imageFault(image);
  if (fault) diff.refuse(path('image'), `Image ${role.image} ${fault}.`);
  if (!image || !flavor) return undefined;
  const fitting = flavor.disk === 0 ? { size: Math.max(DEFAULT_ROOT_GIB, diskFor(image)) } : undefined;
  const blueprint = { image, flavor, rootVolume: role.rootVolume ?? fitting };
  check(role, blueprint, path, diff);
  return blueprint;
}

export interface Blueprints {
  /** By role name. A role whose image or flavor was not found has none. */
  byRole: Map<string, Blueprint>;
  problems: Problem[];
}

export function rolesAmong(members: Member[]): Role[] {
  return [...new Map(members.map(({ role }) => [role.name, role])).values()];
}

/** The catalog is read once in a run, so whoever asks gets the same answer. */
export async function readBlueprints(project: Project, members: Member[]): Promise<Blueprints> {
  const faults = new DiffBuilder();
  const found = await settle(
    rolesAmong(members).map(async (role) => {
      const blueprint = await blueprintOf(project, role, faults);
      return blueprint ? [[role.name, blueprint] as const] : [];
    }),
  );
  return { byRole: new Map(found.flat()), problems: faults.problems };
}

export async function shapeOf(project: Project, role: Role): Promise<Shape | undefined> {
  const [blueprint, { computeZones }] = await settle([
    blueprintOf(project, role, new DiffBuilder()),
    project.capabilities(),
  ]);
  if (!blueprint) return undefined;
  const { flavor, rootVolume } = blueprint;
  return {
    flavor: flavor.name,
    cpus: flavor.vcpus,
    memoryMiB: flavor.ram,
    diskGiB: rootVolume?.size ?? flavor.disk,
    bootsFromVolume: rootVolume !== undefined,
    region: project.cloud.region,
    soleZone: computeZones.length === 1 ? computeZones[0] : undefined,
  };
}

export function zoneOf({ role, index }: Member): string | undefined {
  return role.availabilityZones[index % role.availabilityZones.length];
}
