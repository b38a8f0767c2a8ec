// What is released must keep working. A line that is added to these snapshots is fine (`npx vitest run test/surface -u`);
// a line that changes or goes is a break.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { fieldsOf, strictSchema } from '../../scripts/json-schema.js';
import { commandTree } from '../../src/cli/definition.js';
import { buildProgram } from '../../src/cli/program.js';

const matches = (lines, name) => expect(`${lines.join('\n')}\n`).toMatchFileSnapshot(`snapshots/${name}.txt`);

test('commands and flags', async () => {
  const choices = ({ argChoices }) => (argChoices ? ` ${argChoices.join('|')}` : '');
  const lines = commandTree(buildProgram(process), ['overkube']).flatMap(({ command, words }) =>
    [
      command.registeredArguments.map((word) => ` ${word.name()}${word.required ? '' : '?'}${choices(word)}`).join(''),
      ...command.options.map((option) => ` ${option.flags}${choices(option)}`),
    ].map((rest) => words.join(' ') + rest),
  );
  await matches(lines, 'commands');
});

test('the keys of cluster.yaml, with their types and defaults', async () => {
  const lines = fieldsOf(strictSchema()).map(({ path, schema, required }) => {
    const byDefault = schema.default === undefined ? '' : ` = ${JSON.stringify(schema.default)}`;
    return `${path}${required ? '' : '?'}: ${schema.enum?.join('|') ?? schema.type ?? 'several types'}${byDefault}`;
  });
  await matches(lines, 'file');
});

/** The statements of a built declaration file, and where each name that it imports or passes on comes from. */
function declarationsIn(file) {
  const text = readFileSync(file, 'utf8').replace(/^ *\/\*\*[\s\S]*?\*\/\n/gm, '');
  const own = new Map();
  const foreign = new Map();
  for (const statement of text.trimEnd().split(/\n(?=[a-z])/)) {
    const [, names, source] = /^(?:import|export) (?:type )?\{(.*)\} from '(\..*)\.js';$/s.exec(statement) ?? [];
    for (const name of names?.match(/\w+/g) ?? [])
      if (name !== 'type') foreign.set(name, join(dirname(file), `${source}.d.ts`));
    const [, name] = /^(?:export )?(?:declare )?(?:function|class|interface|type|const) (\w+)/.exec(statement) ?? [];
    if (name) own.set(name, statement.replace(/^export (declare )?/, ''));
  }
  return { own, foreign };
}

/** The declaration of a name, and those of all the types that it mentions. */
function reach(file, name, found) {
  const { own, foreign } = declarationsIn(file);
  if (foreign.has(name)) return reach(foreign.get(name), name, found);
  const declaration = own.get(name);
  if (!declaration || found.has(declaration)) return;
  found.add(declaration);
  for (const mentioned of new Set(declaration.match(/\b[A-Z]\w+/g))) reach(file, mentioned, found);
}

test("the library's exports and their types, as built", async () => {
  const names = [...declarationsIn('dist/index.d.ts').foreign.keys()].sort();
  expect(names).toEqual(expect.arrayContaining(Object.keys(await import('../../src/index.js'))));
  const found = new Set();
  for (const name of names) reach('dist/index.d.ts', name, found);
  await matches([...names.map((name) => `export ${name}`), '', ...[...found].sort()], 'library');
});

test("the library's types need no package whose types are not installed with it", () => {
  const reached = new Set(['dist/index.d.ts']);
  const packages = new Set();
  for (const file of reached) {
    for (const [, source] of readFileSync(file, 'utf8').matchAll(/(?:from |import\()['"]([^'"]+)/g)) {
      if (source.startsWith('.')) reached.add(join(dirname(file), source.replace(/js$/, 'd.ts')));
      else if (!source.startsWith('node:')) packages.add(source);
    }
  }
  expect([...packages]).toEqual(['zod']);
});
