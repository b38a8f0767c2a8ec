import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { imageChoices } from '../../src/cli/commands/init/choices.js';
import { loadIdentity } from '../../src/clients/ssh/identity.js';
import { generateKey, keyData } from '../../src/clients/ssh/keys.js';
import { parseSpec } from '../../src/config/load.js';
import { PROFILES } from '../fake-cloud/index.js';
import { CLUSTER_FILE, project } from './project.js';

function emptyProject(options) {
  const made = project(options);
  rmSync('cluster.yaml');
  return made;
}
const written = () => parse(readFileSync('cluster.yaml', 'utf8'));

test.each(['no-octavia', 'provider-network', 'volume-boot-only'])(
  'the defaults pass plan on a cloud with %s',
  async (profile) => {
    const { run, writes } = emptyProject(PROFILES[profile]);
    expect(await run('init --allow 192.0.2.0/24')).toMatchObject({ code: 0 });
    expect(await run('plan')).toMatchObject({ code: 0 });
    expect(statSync('.ssh/overkube').mode & 0o777).toBe(0o600);
    const [, schema] = /^# yaml-language-server: \$schema=(\.\/\S+)\n/.exec(readFileSync('cluster.yaml', 'utf8'));
    expect(JSON.parse(readFileSync(schema, 'utf8')).title).toBe('cluster.yaml');
    expect(writes()).toEqual([]);
  },
);

test('without --allow nothing is opened, and the file shows where to say it', async () => {
  const { run } = emptyProject();
  expect((await run('init')).code).toBe(0);
  expect(await run('plan')).toMatchObject({ code: 1, stderr: expect.stringMatching(/who may reach SSH and the K/) });
  writeFileSync('cluster.yaml', readFileSync('cluster.yaml', 'utf8').replaceAll('# allowedCidrs', 'allowedCidrs'));
  expect(await run('plan')).toMatchObject({ code: 0 });
});

test('flags answer every question, and a key that is there is left alone', async () => {
  const { run } = emptyProject();
  const key = readFileSync('key', 'utf8');
  const flags =
    '--name 007 --kubernetes 1.35.1 --image debian-12 --flavor m1.small --network new --external-network public --controllers 3 --workers 0 --ssh-key key --allow 192.0.2.0/24,198.51.100.1/32';
  expect((await run(`init ${flags}`, { tty: true })).code).toBe(0);
  const allowedCidrs = ['192.0.2.0/24', '198.51.100.1/32'];
  expect(written()).toEqual({
    name: '007',
    podSecurity: 'baseline',
    repair: { enabled: true },
    kubernetes: '1.35.1',
    image: 'debian-12',
    flavor: 'm1.small',
    roles: { Controller: { count: 3 }, Compute: { count: 0 } },
    ssh: { authorizedKeys: [expect.stringMatching(/^ssh-ed25519 \S+$/)], allowedCidrs },
    api: { allowedCidrs },
  });
  expect(readFileSync('key', 'utf8')).toBe(key);
});

test.each(['', '--ssh-key key', '--ssh-key ~/.ssh/work'])(
  "init %s writes no path of this machine, and the file's key is found all the same",
  async (flag) => {
    const { run } = emptyProject();
    expect((await run(`init --allow 192.0.2.0/24 ${flag}`.trim())).code).toBe(0);
    expect(readFileSync('cluster.yaml', 'utf8')).not.toMatch(/~|file:|[\s=]\/\w/);
    const { publicKeys } = await loadIdentity(parseSpec(written()), { HOME: process.cwd() });
    expect(publicKeys.map(keyData)).toEqual(written().ssh.authorizedKeys.map(keyData));
    const others = parseSpec({ ssh: { authorizedKeys: [generateKey().publicKey.trim()] } });
    await expect(loadIdentity(others, { HOME: process.cwd() })).rejects.toThrow('No SSH key');
  },
);

test('a file that is no key is refused before anything is written', async () => {
  const { run } = emptyProject();
  writeFileSync('key', 'notes');
  expect(await run('init --ssh-key key')).toMatchObject({ code: 1, stderr: expect.stringContaining('not a private') });
  expect(readdirSync('.')).toEqual(['key']);
});

test('on a terminal it asks, and Ctrl-C leaves nothing behind', async () => {
  const { run } = emptyProject();
  const init =
    'init --kubernetes 1.35.1 --image debian-12 --flavor m1.small --controllers 1 --network new --allow 0.0.0.0/0';
  const first = [
    [/called\?/, 'mine\r'],
    [/workers\?/, '5\r'],
  ];
  expect((await run(init, { tty: true, replies: [...first, [/SSH key\?/, '\x03']] })).code).toBe(130);
  expect(readdirSync('.')).toEqual(['key']);
  await run(init, { tty: true, replies: [...first, [/SSH key\?/, '\r']] });
  expect(written()).toMatchObject({
    name: 'mine',
    roles: { Compute: { count: 5 } },
    ssh: { authorizedKeys: [readFileSync('.ssh/overkube.pub', 'utf8').trim()] },
  });
});

test.each([
  ['--image windows', /one of: .*debian-12/],
  ['--workers -1', /--workers -1: .*at least 0/],
  ['--kubernetes 1.34', /in full/],
  ['--allow anywhere', /IPv4 range/],
  ['--ssh-key key.pub', /private key/],
  [`--name ${'a'.repeat(50)}`, /63/],
])('init %s is refused, and writes nothing', async (flags, reason) => {
  const { run } = emptyProject();
  expect(await run(`init ${flags}`)).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) });
  expect([existsSync('cluster.yaml'), existsSync('.ssh')]).toEqual([false, false]);
});

test('a file that is there is replaced only with --force, and an image whose name is shared goes in by id', async () => {
  const { run, cloud } = project();
  const { id } = cloud.addImage({ name: 'debian-12' });
  expect((await run('init')).stderr).toContain('--force');
  expect((await run('init --force --image debian-12')).stderr).toContain(id);
  expect(readFileSync('cluster.yaml', 'utf8')).toBe(CLUSTER_FILE);
  await run(`init --force --image ${id}`);
  expect(written().image).toBe(id);
});

test('the entry of clouds.yaml is written to the file, and several need a choice', async () => {
  const { run, cloud } = emptyProject();
  const { OS_AUTH_URL, OS_USERNAME, OS_PASSWORD, OS_PROJECT_NAME } = cloud.env;
  const entry = {
    auth: { auth_url: OS_AUTH_URL, username: OS_USERNAME, password: OS_PASSWORD, project_name: OS_PROJECT_NAME },
  };
  writeFileSync('clouds.yaml', stringify({ clouds: { one: entry, two: entry } }));
  const env = { OS_CLIENT_CONFIG_FILE: 'clouds.yaml' };
  expect((await run('init', { env })).stderr).toContain('--cloud one of: one, two');
  await run('init --cloud two', { env });
  expect(written().cloud).toBe('two');
  expect(readFileSync('cluster.yaml', 'utf8')).not.toContain(OS_PASSWORD);
});

test('supported systems come first, however the cloud names them', () => {
  const images = [
    { name: 'CentOS 9' },
    { name: 'Debian 11 (2024-12)' },
    { name: 'jammy-server-cloudimg' },
    { name: 'stock', os_distro: 'debian', os_version: '13' },
    { name: 'Ubuntu 24.04 with drivers' },
    { name: 'Ubuntu 24.04' },
  ];
  expect(imageChoices(images).map(({ names }) => names[0])).toEqual(
    [5, 4, 3, 2, 0, 1].map((place) => images[place].name),
  );
});
