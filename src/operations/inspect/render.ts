// What `overkube render` prints, for the library. None of it talks to a cloud.
import { renderAddons as builtInManifests } from '../../addons/built-in/index.js';
import { looksSecret, MASK } from '../../addons/objects/fields.js';
import type { LoadedSpec } from '../../config/load.js';
import { requireSpec } from '../../config/require-spec.js';
import { givenSettings, isSecret, LOGIN_IN_URL, type Screen } from '../../config/write/given.js';
import { OverkubeError, type Problem } from '../../core/errors.js';
import { toYaml } from '../../core/yaml.js';
import { cloudFlags, providerChoice } from '../../export/flags.js';
import { renderHeat as heatFiles } from '../../export/heat/index.js';
import { renderInventory as inventoryText } from '../../export/inventory.js';
import { renderTopology as topologyText } from '../../export/topology.js';
import { renderVirtlet as virtletText } from '../../export/virtlet.js';
import { membersOf } from '../../model/members.js';
import { requireKeys, type Spec } from '../../spec/schema.js';
import type { NodeStatus } from '../types.js';
import { cloudConfig } from './cloud-config.js';
import { listDownloads } from './downloads.js';

export interface RenderOptions {
  /** The cloud provider's mode. The default is the one that the files are written for, else `external`. */
  mode?: 'external' | 'in-tree' | undefined;
  showSecrets?: boolean | undefined;
  env?: Record<string, string | undefined> | undefined;
}

/** It hides what a plan would. */
const masked: Screen = (path, value) => {
  const name = path.join('.');
  const isText = typeof value === 'string' || typeof value === 'number';
  const isHidden =
    isSecret(path, value) ||
    /(^|\.)files\..+\.content$|URLHeader/.test(name) ||
    (isText && /^addons\.\d+\.values\./.test(name) && looksSecret(path.slice(3).join('.'), String(value))) ||
    (isText && /(^|\.)beforeJoin\./.test(name) && looksSecret('', String(value)));
  if (isHidden) return MASK;
  return typeof value === 'string' ? value.replace(LOGIN_IN_URL, `$1${MASK}@`) : value;
};

/** The merged settings, without defaults. A value from a file or a variable shows as its reference. */
export function mergedSettings(loaded: LoadedSpec, { showSecrets }: Pick<RenderOptions, 'showSecrets'> = {}): unknown {
  if (typeof loaded?.given !== 'function')
    throw new OverkubeError('input', 'renderConfig takes all of what loadSpec gives, and not only its `spec`.');
  return givenSettings(loaded.spec, loaded.given(showSecrets), showSecrets ? (_, value) => value : masked);
}

export function renderConfig(loaded: LoadedSpec, options: Pick<RenderOptions, 'showSecrets'> = {}): string {
  return toYaml(mergedSettings(loaded, options));
}

export function renderNodes(spec: Spec): Pick<NodeStatus, 'role' | 'index' | 'hostname'>[] {
  const members = membersOf(requireKeys(requireSpec(spec), 'name'));
  return members.map(({ role, index, hostname }) => ({ role: role.name, index, hostname }));
}

export async function renderCloudConfig(
  spec: Spec,
  options: RenderOptions = {},
): Promise<{ text: string; warnings: Problem[] }> {
  return cloudConfig(requireSpec(spec), options);
}

export function renderFlags(spec: Spec, { mode }: Pick<RenderOptions, 'mode'> = {}): Record<string, string[]> {
  return cloudFlags(providerChoice(requireSpec(spec), mode));
}

export function renderVirtlet(spec: Spec, { mode }: Pick<RenderOptions, 'mode'> = {}): string {
  return virtletText(providerChoice(requireSpec(spec), mode));
}

export function renderAddons(spec: Spec): string {
  return builtInManifests(requireSpec(spec));
}

export function renderDownloads(
  spec: Spec,
  { arch }: { arch?: 'amd64' | 'arm64' | undefined } = {},
): Record<'packages' | 'files' | 'images', string[]> {
  return listDownloads(requireSpec(spec), arch);
}

export function renderHeat(spec: Spec): { template: string; environment: string; warnings: string[] } {
  return heatFiles(requireKeys(requireSpec(spec), 'name'));
}

/** With the `nodes` of a status, it lists the running cluster. */
export function renderInventory(spec: Spec, { nodes }: { nodes?: NodeStatus[] | undefined } = {}): string {
  return inventoryText(requireKeys(requireSpec(spec), 'name'), nodes);
}

export function renderTopology(spec: Spec): string {
  return topologyText(requireKeys(requireSpec(spec), 'name'));
}
