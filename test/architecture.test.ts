import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const LAYERS = [
  'cli',
  'agent',
  'operations',
  'executor',
  'planner',
  'providers',
  'addons',
  'backups',
  'node',
  'export',
  'config',
  'clients',
  'model',
  'spec',
  'core',
];
const PURE = ['planner', 'export', 'model', 'spec'];

const sources = readdirSync('src', { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.ts') && path !== 'index.ts')
  .map((path) => ({ path, layer: path.split('/')[0], text: readFileSync(join('src', path), 'utf8') }));

const importsOf = (text) => [...text.matchAll(/(?:from|import)\s*\(?'([^']+)'/g)].map((match) => match[1]);

function upwardImports({ path, layer, text }) {
  return importsOf(text)
    .filter((target) => target.startsWith('.'))
    .map((target) => join(dirname(path), target))
    .filter((target) => LAYERS.indexOf(target.split('/')[0]) < LAYERS.indexOf(layer))
    .map((target) => `${path} imports ${target}`);
}

test('every source file is in a known layer', () => {
  expect(sources.filter(({ layer }) => !LAYERS.includes(layer)).map(({ path }) => path)).toEqual([]);
});

test('every folder can be taken in at a glance', () => {
  const folders = sources.map(({ path }) => dirname(path));
  const crowded = folders.filter((folder) => folders.filter((other) => other === folder).length > 16);
  expect([...new Set(crowded)]).toEqual([]);
});

test('no import leads back to its file, not even one of types', () => {
  const left = new Map(
    sources.map(({ path, text }) => [path, importsOf(text).map((to) => join(dirname(path), to).replace(/js$/, 'ts'))]),
  );
  const leaves = () => [...left].filter(([, targets]) => !targets.some((target) => left.has(target)));
  while (leaves().length > 0) for (const [path] of leaves()) left.delete(path);
  expect([...left.keys()]).toEqual([]);
});

test('imports point down the layers', () => {
  expect(sources.flatMap(upwardImports)).toEqual([]);
});

test('an upward import is noticed', () => {
  const text = "import { a } from '../spec/a.js';\nconst b = await import('../cli/b.js');";
  expect(upwardImports({ path: 'model/x.ts', layer: 'model', text })).toEqual(['model/x.ts imports cli/b.js']);
});

test('the pure layers import nothing that does I/O', () => {
  const doesIo = (name) => /^(node:(fs|child_process|https?|os|process)|undici|ssh2)/.test(name);
  const offenders = sources.filter(({ layer, text }) => PURE.includes(layer) && importsOf(text).some(doesIo));
  expect(offenders.map(({ path }) => path)).toEqual([]);
});

test('only the command line prints or exits', () => {
  const offenders = sources.filter(({ layer, text }) => layer !== 'cli' && /process\.(std(out|err)|exit)/.test(text));
  expect(offenders.map(({ path }) => path)).toEqual([]);
});
