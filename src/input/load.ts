import type { Position, Problem } from '../core/errors.js';
import { hasInTreeProvider } from '../render/flags.js';
import type { Spec } from '../spec/schema.js';
import { configPath, type Environment } from './layer.js';
import { withAbsolutePaths } from './local-paths.js';
import { type Merged, mergeSources, readSources } from './merge.js';
import { type Needs, withoutUnresolved } from './needs.js';
import { plainValue, tidyLayer } from './schema-walk.js';
import { childAt, entriesOf, leaf, type Path, type Tree, textOf, treeOf, withChild } from './tree.js';
import { located, locateIn, unknownConfigKeys, validate } from './validate.js';

export type { Needs } from './needs.js';

/** Replaces one setting of cluster.yaml. An undefined value removes it. */
export interface Edit {
  path: string[];
  value: unknown;
}

export interface LoadOptions {
  name?: string | undefined;
  kubernetes?: string | undefined;
  /** The variables that the files may refer to. The default is the process's. */
  env?: Environment | undefined;
  /** Laid over the files in memory. */
  edits?: Edit[] | undefined;
  /** Which unresolved values are errors. The default is `cluster`. */
  needs?: Needs | undefined;
}

export interface LoadedSpec {
  spec: Spec;
  warnings: Problem[];
  /** The environment with the variables of any openrc among the files. Operations log in with it. */
  env: Environment;
  locate(path: (string | number)[]): Position | undefined;
  /** @internal The merged files without the schema's defaults, and with paths as they were written. */
  given(): unknown;
}

function changed(tree: Tree, path: Path, value: Tree | undefined): Tree {
  return withChild(tree, path, value) ?? tree;
}

function withOptions(merged: Tree, { edits = [], name, kubernetes }: LoadOptions): Tree {
  let tree = merged;
  for (const { path, value } of edits) {
    tree = changed(tree, path, value === undefined ? undefined : treeOf(value, { position: locateIn(tree, path) }));
  }
  for (const [key, text] of Object.entries({ name, kubernetes })) {
    if (text !== undefined) tree = changed(tree, [key], leaf(text, { label: `--${key}` }));
  }
  return tree;
}

/** Carries over what files for the in-tree provider say without words. */
function withLegacyMeaning(whole: Tree, { written, isLegacy }: Merged): Tree {
  let tree = whole;
  const mode = ['cloudProvider', 'mode'];
  const version = /^v?1\.\d{1,3}(\.\d{1,3})?$/.exec(textOf(childAt(tree, 'kubernetes')) ?? '')?.[0];
  if (childAt(tree, ...mode) && !childAt(written, ...mode) && !hasInTreeProvider(version)) {
    tree = changed(tree, mode, undefined);
  }
  if (isLegacy && entriesOf(childAt(tree, 'cloudProvider', 'config', 'LoadBalancer')).length === 0) {
    tree = changed(tree, configPath('LoadBalancer', 'enabled'), leaf('false'));
  }
  return tree;
}

/** Reads files of any kind, the later ones winning. One error lists all that is wrong with them. */
export async function loadSpec(files: string[], options: LoadOptions = {}): Promise<LoadedSpec> {
  const merged = await mergeSources(await readSources(files), options.env ?? process.env);
  const whole = withLegacyMeaning(withOptions(merged.tree, options), merged);
  const { tree, problems, warnings } = withoutUnresolved(whole, options.needs ?? 'cluster');
  const spec = validate(withAbsolutePaths(tree, merged.env.HOME), [...merged.problems, ...problems]);
  return {
    spec,
    warnings: [...merged.warnings, ...warnings, ...unknownConfigKeys(spec)].map((warning) => located(tree, warning)),
    env: merged.env,
    locate: (path) => locateIn(tree, path),
    given: () => plainValue(tree),
  };
}

/** Checks a cluster.yaml that is given as data. Relative paths start at the current directory. */
export function parseSpec(value: unknown): Spec {
  return validate(withAbsolutePaths(tidyLayer(treeOf(value ?? {}))));
}
