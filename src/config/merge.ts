// Reads the files and lays them over each other, as one tree in the shape of cluster.yaml.
import { hasCode, type Problem } from '../core/errors.js';
import { mergeLayers, withoutDisabledAddons } from './addons.js';
import type { Environment, Layer, Reader, Setting } from './importers/layer.js';
import { withReferencesRead } from './references.js';
import { tidyLayer } from './schema-walk.js';
import { readSource, type Source, type SourceKind } from './source.js';
import { childAt, mapping, mergeTrees, type Tree, textOf } from './tree.js';
import { inputError } from './validate.js';

export interface Merged {
  /** What the files say, and below it the other tools' defaults. */
  tree: Tree;
  written: Tree;
  isLegacy: boolean;
  env: Environment;
  problems: Problem[];
  warnings: Problem[];
}

// Loaded only when a file of the kind is met, which keeps start-up short.
const READERS: Record<Exclude<SourceKind, 'cluster'>, () => Promise<Reader>> = {
  // First, since Kubespray's variables look up what it sets.
  openrc: async () => (await import('./importers/openrc/index.js')).readOpenrc,
  kubespray: async () => (await import('./importers/kubespray/index.js')).readKubespray,
  inventory: async () => (await import('./importers/inventory/index.js')).readInventory,
  salt: async () => (await import('./importers/salt/index.js')).readSalt,
  tripleo: async () => (await import('./importers/tripleo/index.js')).readTripleo,
  'cloud-config': async () => (await import('./importers/cloud-config/index.js')).readCloudConfigFiles,
};

export async function readSources(files: string[]): Promise<Source[]> {
  const results = await Promise.allSettled(files.map(readSource));
  const errors: unknown[] = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
  const problems = errors.flatMap((error) => {
    if (hasCode(error, 'input') && error.problems.length > 0) return error.problems;
    throw error;
  });
  if (problems.length > 0) throw inputError(problems);
  return results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
}

/** The settings as one tree, the later ones winning. */
function treeOfSettings(settings: Setting[], depth = 0): Tree {
  const groups = new Map<string, Setting[]>();
  let whole: Tree | undefined;
  for (const setting of settings) {
    const key = setting.path[depth];
    if (key === undefined) whole = setting.value;
    else if (!groups.get(String(key))?.push(setting)) groups.set(String(key), [setting]);
  }
  if (whole && groups.size === 0) return whole;
  const { position, keyPosition } = settings.findLast(({ value }) => value.position)?.value ?? {};
  const children = [...groups].map(([key, group]): [string, Tree] => [key, treeOfSettings(group, depth + 1)]);
  return mergeTrees(whole, mapping(children, { position, keyPosition }));
}

export async function mergeSources(sources: Source[], processEnv: Environment, nameFlag?: string): Promise<Merged> {
  const ofKind = (kind: string): Source[] => sources.filter((source) => source.kind === kind);
  const name =
    nameFlag ??
    ofKind('cluster')
      .map(({ tree }) => textOf(childAt(tree, 'name')))
      .findLast(Boolean);
  let env = processEnv;
  const layers: Layer[] = [];
  for (const [kind, load] of Object.entries(READERS)) {
    if (ofKind(kind).length === 0) continue;
    const layer = (await load())(ofKind(kind), env, sources, name);
    layers.push(layer);
    env = layer.env ?? env;
  }
  const settings = layers.flatMap((layer) => layer.settings);
  const warnings: Problem[] = [];
  const written = sources
    .map(({ kind, tree, file }) =>
      kind === 'cluster' ? tree : treeOfSettings(settings.filter(({ value }) => value.position?.file === file)),
    )
    .reduce((base: Tree, layer) => mergeLayers(base, tidyLayer(layer), warnings), mapping());
  const defaults = tidyLayer(treeOfSettings(layers.flatMap((layer) => layer.defaults)));
  // Ansible and Heat take the last of two equal keys, so files that work with them work here.
  const tolerated = sources.filter(({ kind }) => kind !== 'cluster').flatMap(({ duplicates }) => duplicates);
  return {
    tree: await withReferencesRead(withoutDisabledAddons(mergeTrees(defaults, written)), env),
    written,
    isLegacy: layers.some((layer) => layer.isLegacy),
    env,
    problems: ofKind('cluster').flatMap(({ duplicates }) => duplicates),
    warnings: [
      ...warnings,
      ...tolerated.map((problem) => ({ ...problem, message: `${problem.message} The last one counts.` })),
      ...layers.flatMap((layer) => layer.warnings),
    ],
  };
}
