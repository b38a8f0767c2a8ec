// Tells a file's kind from its content.
import type { Problem } from '../core/errors.js';
import { plainText } from '../core/read-file.js';
import { specSchema } from '../spec/schema.js';
import { readText, refuseFile } from './read-file.js';
import { readYaml } from './read-yaml.js';
import { childAt, entriesOf, isNull, itemsOf, type Mapping, mapping, type Tree, textOf } from './tree.js';

export type SourceKind = 'cluster' | 'kubespray' | 'inventory' | 'salt' | 'tripleo' | 'cloud-config' | 'openrc';

export interface Source {
  file: string;
  kind: SourceKind;
  text: string;
  /** An empty map for the kinds that are not YAML. */
  tree: Tree;
  duplicates: Problem[];
  isStackOutput?: boolean;
}

const FIRST_STATEMENT = /^[ \t]*([^\s#;].*)$/m;
const STARTS_AS_YAML = /^([-{%]|["']?[\w.<-]+["']?[ \t]*:(\s|$))/;
const CONFIG_HEADER = /^[ \t]*\[[ \t]*(Global|LoadBalancer(Class)?|BlockStorage|Networking|Metadata|Route)\b/im;
const NODE_GROUP = /^(kube[_-](control_plane|master|node)|k8s[_-]cluster)$/;
const NODE_SECTION = /^[ \t]*\[(kube[_-](control_plane|master|node)|k8s[_-]cluster|all)(:\w+)?\]/m;
const LOGIN_VARIABLE = /(^|[ \t;])OS_\w+=/m;
const KUBESPRAY_VARIABLE = /^((external_)?openstack_|cinder_|kube_|node_volume_attach_limit$)/;
const HEAT_SECTIONS = [
  'heat_template_version',
  'parameter_defaults',
  'resource_registry',
  'parameter_merge_strategies',
];
const TRIPLEO_PARAMETER = /^(\w+(Count|HostnameFormat|RemovalPolicies)|HostnameMap|UpdateIdentifier)$/;
const SPEC_KEYS = new Set(Object.keys(specSchema.shape).map((key) => key.toLowerCase()));

const NO_SETTINGS =
  'The file has no settings, as when a command that should have written it failed. If that is meant, write {} in it.';

function isBareHeading(tree: Tree): boolean {
  const sections = entriesOf(tree);
  return (
    sections.length > 0 && sections.every(([name, value]) => /^parameter(s|_defaults)$/.test(name) && isNull(value))
  );
}

/** A parameter as a Heat template declares it. */
export function isDeclaration(tree: Tree): boolean {
  return /^(string|number|json|boolean|comma_delimited_list)$/.test(textOf(childAt(tree, 'type')) ?? '');
}

function isParameterMap(tree: Tree): boolean {
  const entries = entriesOf(tree);
  return (
    entries.some(([name]) => TRIPLEO_PARAMETER.test(name)) && entries.every(([name]) => /^[A-Z]|Image$/.test(name))
  );
}

function isPillar(tree: Tree | undefined): boolean {
  return ['common', 'master', 'pool', 'control'].some((key) => childAt(tree, 'kubernetes', key));
}

function isInventory(tree: Tree): boolean {
  return entriesOf(tree).some(
    ([name, group]) =>
      (name === 'all' || NODE_GROUP.test(name)) && (childAt(group, 'hosts') ?? childAt(group, 'children')),
  );
}

function isAnsibleVariables({ entries }: Mapping): boolean {
  const names = [...entries.keys()];
  if (names.some((name) => KUBESPRAY_VARIABLE.test(name))) {
    if (!entries.has('name') && !entries.has('roles')) return true;
  }
  // `update_identifier` is a slip in a cluster.yaml, but `cloud_provider: openstack` is Kubespray's.
  const ours = names.filter(
    (name) =>
      SPEC_KEYS.has(name.replaceAll('_', '').toLowerCase()) &&
      !(name === 'cloud_provider' && entries.get(name)?.kind !== 'map'),
  );
  return names.filter((name) => name.includes('_') && !ours.includes(name)).length > ours.length;
}

function yamlKind(file: string, tree: Tree): SourceKind {
  if (itemsOf(tree).some((role) => childAt(role, 'name'))) return 'tripleo';
  if (tree.kind !== 'map') {
    refuseFile(
      file,
      'This is no cluster.yaml, Kubespray variables or inventory, Salt pillar, TripleO file, cloud.conf or openrc. ' +
        'In YAML, a key needs a colon and a space after it.',
    );
  }
  const has = (...path: string[]): boolean => childAt(tree, ...path) !== undefined;
  if (childAt(tree, 'clouds')?.kind === 'map') {
    refuseFile(file, 'This is a clouds.yaml. Point OS_CLIENT_CONFIG_FILE at it, and name its entry in `cloud`.');
  }
  if (isInventory(tree)) return 'inventory';
  if (HEAT_SECTIONS.some((section) => has(section))) return 'tripleo';
  // Under a misspelt section, so that the slip is named.
  if (entriesOf(tree).some(([name, value]) => /^param/i.test(name) && isParameterMap(value))) return 'tripleo';
  if (entriesOf(tree).some(([name, value]) => /^[A-Z]/.test(name) && isDeclaration(value))) return 'tripleo';
  if (isPillar(tree) || isPillar(childAt(tree, 'local'))) return 'salt';
  if (has('classes') || has('applications') || has('parameters', 'kubernetes') || has('parameters', '_param'))
    return 'salt';
  if (has('parameters')) return entriesOf(childAt(tree, 'parameters')).every(isPillarSection) ? 'salt' : 'tripleo';
  return isAnsibleVariables(tree) ? 'kubespray' : 'cluster';
}

/** reclass names a section after its formula, in lower case, where Heat has names such as ComputeCount. */
function isPillarSection([name, value]: [string, Tree]): boolean {
  return value.kind === 'map' && name === name.toLowerCase();
}

/** The value in what `openstack stack output show` prints, which some versions give as JSON text. */
function stackOutput(file: string, tree: Tree): Tree | undefined {
  const value = childAt(tree, 'output_value');
  if (value?.kind !== 'leaf') return value;
  return readYaml(value.text, `${file} (output_value)`).tree ?? refuseFile(file, 'The stack output is empty.');
}

export function parseSource(file: string, saved: string): Source {
  const text = plainText(saved);
  const empty = { file, text, tree: mapping(), duplicates: [] };
  if (text.startsWith('$ANSIBLE_VAULT;')) {
    refuseFile(file, 'The file is encrypted. Give it as -f <(ansible-vault view FILE).');
  }
  if (!STARTS_AS_YAML.test(FIRST_STATEMENT.exec(text)?.[1] ?? '-')) {
    if (NODE_SECTION.test(text)) return { ...empty, kind: 'inventory' };
    if (CONFIG_HEADER.test(text)) return { ...empty, kind: 'cloud-config' };
    if (LOGIN_VARIABLE.test(text)) return { ...empty, kind: 'openrc' };
  }
  const { tree, duplicates } = readYaml(text, file);
  // Kubespray's sample variables are all comments, and stand for its defaults.
  if (!tree && /^#+ ?(external_)?openstack_\w+:/m.test(text)) return { ...empty, kind: 'kubespray' };
  if (!tree || isBareHeading(tree)) refuseFile(file, NO_SETTINGS);
  const output = stackOutput(file, tree);
  const isBare = isParameterMap(tree) && !entriesOf(tree).some(([, value]) => isDeclaration(value));
  const content = output ?? (isBare ? mapping([['parameter_defaults', tree]], tree) : tree);
  return { file, text, tree: content, duplicates, kind: yamlKind(file, content), isStackOutput: output !== undefined };
}

export async function readSource(file: string): Promise<Source> {
  return parseSource(file, await readText(file));
}
