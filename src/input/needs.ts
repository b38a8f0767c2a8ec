// A value that could not be worked out stops only the commands that would use it.
import type { Problem } from '../core/errors.js';
import { isSecretKey } from '../spec/cloud-config-keys.js';
import { entriesOf, itemsOf, type Path, type Tree, type Unresolved, withChild } from './tree.js';
import { nameIn } from './validate.js';

/** What a command reads from the files. `cluster` is all but the login in cloud.conf, which `apply` never uses. */
export type Needs = 'cluster' | 'nodes' | 'flags' | 'cloud-config' | 'import' | 'everything';

const FLAGS = /^cloudProvider\.(enabled|provider|mode|configPath)$/;

const IS_NEEDED: Record<Needs, (name: string, path: Path) => boolean> = {
  everything: () => true,
  cluster: (name) => !name.startsWith('cloudProvider.config.Global'),
  nodes: (name) => /^(name|builtInRoles|hostnameMap|hosts|roles(?!\.[^.]+\.(flavor|image)$))(\.|$)/.test(name),
  flags: (name) => FLAGS.test(name),
  'cloud-config': (name) => /^cloudProvider\.(enabled|provider|mode|config)(\.|$)/.test(name),
  import: (name, path) => !(name.startsWith('cloudProvider.config.') && isSecretKey(String(path[2]), String(path[3]))),
};

function unresolvedIn(tree: Tree, path: Path = []): { path: Path; value: Unresolved }[] {
  if (tree.kind === 'unresolved') return [{ path, value: tree }];
  return [...entriesOf(tree), ...itemsOf(tree).entries()].flatMap(([key, child]) =>
    unresolvedIn(child, [...path, key]),
  );
}

/** Takes the unresolved values out, with a problem for each one that is needed. */
export function withoutUnresolved(tree: Tree, needs: Needs): { tree: Tree; problems: Problem[]; warnings: Problem[] } {
  const result = { tree, problems: [] as Problem[], warnings: [] as Problem[] };
  // Backwards, so that taking out a list's item does not move those still to come.
  for (const { path, value } of unresolvedIn(tree).reverse()) {
    const problem = {
      message: `${nameIn(tree, path)} ${value.reason}`,
      path,
      position: value.keyPosition ?? value.position,
    };
    if (IS_NEEDED[needs](path.join('.'), path)) result.problems.unshift(problem);
    // The version only chooses the mode here, and --mode can do that.
    else if (path[0] === 'kubernetes' && (needs === 'flags' || needs === 'cloud-config')) result.warnings.push(problem);
    result.tree = withChild(result.tree, path, undefined) ?? result.tree;
  }
  return result;
}
