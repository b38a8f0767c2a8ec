// A cluster.yaml for people to keep: only what was given, in the usual order, with comments and without secrets.

import { isMap, isScalar, isSeq, type Pair, visit, type YAMLMap } from 'yaml';
import type { Problem } from '../../core/errors.js';
import { documentText, yamlDocument } from '../../core/yaml.js';
import { type Spec, specSchema } from '../../spec/schema.js';
import type { Path } from '../tree.js';
import { givenSettings, isSecret, LOGIN_IN_URL, type Screen } from './given.js';

const NEEDED_BY_APPLY = { name: 'demo', kubernetes: '1.34.3', image: 'debian-12', flavor: 'm1.medium' };

const LOGIN_NOTE = [
  'No secret is kept in this file. Put yours in clouds.yaml (or secure.yaml) and name that entry in `cloud`,',
  'or export OS_PASSWORD (or OS_APPLICATION_CREDENTIAL_SECRET) with the other OS_* variables.',
];

/** Leaves secrets out, and adds the place of each to `removed`. */
function withoutSecrets(removed: Path[]): Screen {
  return (path, value) => {
    const hasLogin = typeof value === 'string' && LOGIN_IN_URL.test(value);
    if (hasLogin || isSecret(path, value)) removed.push(path);
    if (isSecret(path, value)) return undefined;
    return hasLogin ? value.replace(LOGIN_IN_URL, '$1') : value;
  };
}

function comment(lines: string[]): string {
  return lines.map((line) => ` ${line}`).join('\n');
}

function annotate(pair: Pair | undefined, text: string | undefined): void {
  if (isScalar(pair?.key) && text) pair.key.commentBefore = comment([text]);
}

function pairOf(map: unknown, key: string): Pair | undefined {
  return isMap(map) ? map.items.find((pair) => isScalar(pair.key) && pair.key.value === key) : undefined;
}

function describeKeys(top: YAMLMap): void {
  for (const [key, schema] of Object.entries(specSchema.shape)) {
    const pair = pairOf(top, key);
    annotate(pair, schema.description);
    if (isScalar(pair?.key) && pair !== top.items[0]) pair.key.spaceBefore = true;
  }
  const provider = top.get('cloudProvider');
  if (isMap(provider) && provider.get('mode') === 'in-tree') {
    annotate(pairOf(provider, 'mode'), 'For `render`, up to Kubernetes 1.25. Remove this line before `apply`.');
  }
  annotate(
    pairOf(provider, 'importedNetworkKeys'),
    "These name the old cluster's network. `apply` leaves them out, unless network.existing is set.",
  );
  annotate(pairOf(provider, 'config'), "cloud.conf's sections and keys.");
}

/** `given` has the shape of the merged files, and `spec` is what the schema made of them. */
export function renderClusterFile(
  spec: Spec,
  given: unknown,
  sources: string[],
): { text: string; warnings: Problem[] } {
  const removed: Path[] = [];
  const document = yamlDocument(givenSettings(spec, given, withoutSecrets(removed)));
  visit(document, {
    Pair(_key, { key, value }) {
      if (isScalar(key) && key.value === 'resource_list' && isSeq(value)) value.flow = true;
    },
  });
  if (isMap(document.contents)) describeKeys(document.contents);
  const names = sources.map((source) => source.replace(/[^\p{L}\p{N}\p{P}\p{S} ]/gu, '?'));
  document.commentBefore = comment([`Imported from ${names.join(', ')}.`, ...LOGIN_NOTE]);
  const hasEverywhere = (key: string): boolean => (key === 'image' || key === 'flavor') && spec.hosts !== undefined;
  const lacking = Object.entries(NEEDED_BY_APPLY).filter(([key]) => !(Object(spec)[key] ?? hasEverywhere(key)));
  if (lacking.length > 0) {
    document.comment = comment([
      'Still to be set for `apply`, for example:',
      ...lacking.map((pair) => pair.join(': ')),
    ]);
  }
  const warnings = removed.map((path) => ({
    message: `${path.join('.')} holds a secret, which is left out. ${
      path[2] === 'Global'
        ? 'Keep it in clouds.yaml or the OS_* variables.'
        : 'Write { fromEnv: NAME } or { fromFile: PATH } in its place, or keep it in a second -f file, outside version control.'
    }`,
    path,
  }));
  return { text: documentText(document), warnings };
}
