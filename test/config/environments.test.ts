import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadSpec, parseSpec } from '../../src/config/load.js';
import { importSpec } from '../../src/config/write/import.js';
import { holdsReferenced } from '../../src/spec/referenced.js';
import { enterDirectory, overkube } from '../cli/terminal.js';
import { load, problemsOf, specOf, warningsOf, write } from './files.js';

const db = { name: 'db', chart: 'postgres', repo: 'https://charts.test', version: '1', values: { size: 1 } };
const web = { name: 'web', manifest: 'https://files.test/web.yaml' };
const withPassword = (password) => ({ addons: [{ ...db, values: { password } }] });
const namesOf = ({ addons }) => addons.map(({ name }) => name);

test('a later file adds add-ons and changes them by name, and the others stay in their order', async () => {
  const overlay = {
    addons: [
      { ...web, name: 'extra' },
      { name: 'db', version: '2', values: { password: 'p' } },
    ],
  };
  const spec = await specOf([{ addons: [db, web] }, overlay]);
  expect(namesOf(spec)).toEqual(['db', 'web', 'extra']);
  expect(spec.addons[0]).toMatchObject({ ...db, version: '2', values: { size: 1, password: 'p' } });
});

test('an add-on is there exactly if the last word on it is not enabled: false', async () => {
  const entry = fc.record({ name: fc.constantFrom('a', 'b', 'c'), enabled: fc.constantFrom(undefined, true, false) });
  const layers = fc.array(fc.uniqueArray(entry, { selector: ({ name }) => name }), { minLength: 1, maxLength: 4 });
  const holds = async (lists) => {
    const spec = await specOf(lists.map((list) => ({ addons: list.map((one) => ({ ...web, ...one })) })));
    const isOn = (name) => lists.flat().findLast((one) => one.name === name && one.enabled !== undefined)?.enabled;
    const names = [...new Set(lists.flat().map(({ name }) => name))];
    // As if `enabled` had never been written, so that saying `true` upgrades nothing.
    const addons = names.filter((name) => isOn(name) !== false).map((name) => ({ ...web, name }));
    expect(spec.addons).toEqual(parseSpec({ addons }).addons);
  };
  await fc.assert(fc.asyncProperty(layers, holds), { numRuns: 40 });
});

test('a slip in the name of an add-on that is turned off is an error, as is a name twice in one file', async () => {
  expect(await problemsOf([{ addons: [db] }, 'addons:\n  - { name: bd, enabled: no }'])).toEqual([
    expect.stringMatching(/^2.yaml:2:5 .*same name in an earlier file/),
  ]);
  expect(await problemsOf([{ addons: [db] }, { addons: [db, db] }])).toEqual([expect.stringMatching(/twice/)]);
});

test('an empty list removes no add-on, and says so', async () => {
  const files = [{ addons: [db] }, { addons: [] }];
  expect(namesOf(await specOf(files))).toEqual(['db']);
  expect(await warningsOf(files)).toEqual([expect.stringContaining('enabled: false')]);
});

test.each([
  [{ manifest: web.manifest }, { manifest: web.manifest, values: {} }],
  [{ chart: 'oci://r.test/db' }, { chart: 'oci://r.test/db', version: '1', values: db.values }],
])('another source takes the place of the earlier one: %o', async (source, expected) => {
  const { addons } = await specOf([{ addons: [db] }, { addons: [{ name: 'db', ...source }] }]);
  expect(addons).toEqual([{ name: 'db', namespace: 'default', ...expected }]);
});

test.each(['007', '007\n', '\ufeff007\r\n', '007\n\n'])('a password saved as %j is the text 007', async (saved) => {
  const [file] = write({ 'cluster.yaml': withPassword({ fromFile: 'password' }), password: saved });
  expect((await loadSpec([file])).spec.addons[0].values.password).toBe('007');
});

test('a value from a variable stays as it is, and is known to be secret in copies of the spec too', async () => {
  const P = ' a"b: #{{ $x\n';
  const spec = await specOf([withPassword({ fromEnv: 'P' })], { env: { P } });
  expect(spec.addons[0].values.password).toBe(P);
  expect([P, JSON.stringify([P]), 'other'].map((text) => holdsReferenced({ ...spec }, text))).toEqual([
    true,
    true,
    false,
  ]);
});

test.each([
  [{ fromEnv: 'UNSET' }, /variable UNSET, which is not set/],
  [{ fromEnv: 'EMPTY' }, /which is empty/],
  [{ fromEnv: 'toString' }, /not set/],
  [{ fromEnv: '$hunter2' }, /^(?!.*hunter2).*without a \$/],
  [{ fromEnv: null }, /names nothing/],
  [{ fromFile: 'nowhere' }, /nowhere.*no such file/],
  [{ fromFile: '.' }, /directory/],
])('the reference %o is refused at its place', async (reference, cause) => {
  const [problem, ...others] = await problemsOf([withPassword(reference)], { env: { EMPTY: '' } });
  expect(problem).toMatch(/^1.yaml:1:\d+ addons\[0\].values.password /);
  expect([problem, others]).toEqual([expect.stringMatching(cause), []]);
});

test('a secret is not asked for if it is replaced, turned off, or of no use to the command', async () => {
  const base = withPassword({ fromFile: 'nowhere' });
  const replaced = await specOf([base, withPassword({ fromEnv: 'P' })], { env: { P: 'p' } });
  expect(replaced.addons[0].values.password).toBe('p');
  expect((await specOf([base, { addons: [{ name: 'db', enabled: false }] }])).addons).toEqual([]);
  const byUrl = { addons: [{ name: 'a', manifest: { fromEnv: 'URL' }, namespace: { fromEnv: 'N' } }, web] };
  for (const needs of ['access', 'nodes']) {
    const { spec, warnings } = await load([base, byUrl], { needs });
    expect([namesOf(spec), warnings]).toEqual([['db', 'web'], []]);
  }
});

test('parseSpec hands no reference on as a value', () => {
  expect(() => parseSpec(withPassword({ fromEnv: 'HOME' }))).toThrow(expect.objectContaining({ code: 'input' }));
});

test("import keeps references, and its advice on a second file gives the add-on's password back", async () => {
  const values = { password: 'hunter2', token: { fromEnv: 'T' } };
  const env = { T: 'swordfish' };
  const { text } = await importSpec(write([{ addons: [{ ...db, values }, web] }]), { env });
  expect(text).not.toMatch(/hunter2|swordfish/);
  const spec = await specOf([text, { addons: [{ name: 'db', values: { password: 'hunter2' } }] }], { env });
  expect(spec.addons).toMatchObject([{ values: { password: 'hunter2', token: 'swordfish' } }, web]);
});

test('render config hides a token that is all of a login', async () => {
  enterDirectory();
  writeFileSync('cluster.yaml', 'addons: [{ name: a, manifest: "https://token@git.test/a.yaml" }]');
  expect(parse((await overkube('render config')).stdout).addons[0].manifest).toBe('https://********@git.test/a.yaml');
});

test('render config prints the merged settings, and secrets only when asked', async () => {
  enterDirectory();
  const values = { plain: { fromEnv: 'P' }, auth: { pass: 'hunter2' }, size: 1 };
  const base = { roles: { Compute: { count: '3' } }, proxy: { http: 'http://me:hunter2@proxy.test' } };
  writeFileSync('base.yaml', JSON.stringify({ ...base, addons: [{ ...db, values }, web] }));
  writeFileSync('prod.yaml', 'name: prod\naddons: [{ name: web, enabled: off }]');
  const render = async (flags) =>
    (await overkube(`render config -f base.yaml -f prod.yaml${flags}`, { env: { P: 'swordfish' } })).stdout;
  const shown = {
    name: 'prod',
    roles: { Compute: { count: 3 } },
    addons: [{ ...db, values: { ...values, auth: { pass: '********' } } }],
    proxy: { http: 'http://********@proxy.test' },
  };
  expect([parse(await render('')), JSON.parse(await render(' --json'))]).toEqual([shown, shown]);
  writeFileSync('whole.yaml', await render(' --show-secrets'));
  const [whole, parts] = [['whole.yaml'], ['base.yaml', 'prod.yaml']];
  expect(JSON.stringify((await loadSpec(whole, { env: {} })).spec)).toBe(
    JSON.stringify((await loadSpec(parts, { env: { P: 'swordfish' } })).spec),
  );
});
