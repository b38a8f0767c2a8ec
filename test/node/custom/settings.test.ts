import { expect, test } from 'vitest';
import { importSpec } from '../../../src/config/write/import.js';
import { rolesOf } from '../../../src/model/roles.js';
import { customFiles } from '../../../src/node/custom/files.js';
import { plan } from '../../../src/operations/plan.js';
import { withReferenced } from '../../../src/spec/referenced.js';
import { load, problemsOf, specOf, write } from '../../config/files.js';
import { cluster, emptyCloud, expectSound, failure, file, serverIds, steps, up } from '../../operations/support.js';
import { CA } from './authority.js';

const logins = (password) => ({ registryLogins: { 'r.test': { username: 'u', password } } });

test("a role's settings add to those of all nodes", async () => {
  const all = { packages: ['b2'], sysctls: { 'vm.a': 1, 'vm.b': 1 }, timeServers: ['all'], beforeJoin: ['first'] };
  const own = { packages: ['a1', 'b2'], sysctls: { 'vm.b': 2 }, timeServers: ['own'], beforeJoin: ['then'] };
  const [controller, compute] = rolesOf(await specOf([{ node: all, roles: { Compute: { node: own } } }]));
  expect(controller.node).toMatchObject({ ...all, sysctls: { 'vm.b': '1' } });
  expect(compute.node).toMatchObject({ ...own, sysctls: { 'vm.a': '1', 'vm.b': '2' }, beforeJoin: ['first', 'then'] });
});

test.each([
  [{ packages: ['jq-'] }, /package's name/],
  [{ packages: ['--purge'] }, /package's name/],
  [{ sysctls: { 'vm.//.x': 1 } }, /such as vm.max_map_count/],
  [{ sysctls: { 'vm.swappiness': '1\nkernel.panic = 1' } }, /one line/],
  [{ sysctls: { 'net.ipv4.ip_forward': 0 } }, /must be 1/],
  [{ files: { 'etc/motd': { content: '' } } }, /absolute path/],
  [{ files: { '/etc/x/../kubernetes/pki/ca.crt': { content: '' } } }, /absolute path/],
  [{ files: { '/etc/containerd/config.toml': { content: '' } } }, /looks after/],
  [{ files: { '/etc/motd': { content: '', mode: 'rw' } } }, /mode such as/],
  [{ caCertificates: ['ca.pem'] }, /fromFile/],
  [{ caCertificates: [CA + CA.slice(0, 200)] }, /in PEM/],
  [{ caCertificates: [`${CA}-----BEGIN PRIVATE KEY-----`] }, /private key/],
  [{ registryLogins: { 'https://r.test': { username: 'u', password: 'p' } } }, /registry host/],
])('node: %o is refused', async (node, cause) => {
  expect(await problemsOf([{ node }])).toEqual([expect.stringMatching(cause)]);
});

test('a bundle as Windows saves it gives the same file as its one certificate', async () => {
  const filesOf = async (...caCertificates) =>
    customFiles(rolesOf(await specOf([{ node: { caCertificates } }]))[0].node);
  expect(await filesOf(`Subject: ours\n${CA}${CA}`.replaceAll('\n', '\r\n'))).toEqual(await filesOf(CA));
  expect(await filesOf(CA)).toMatchObject([{ content: CA }]);
});

test("Kubespray's sysctls, packages, time servers and logins are imported, without the passwords", async () => {
  const variables = {
    kube_version: '1.34.3',
    additional_sysctl: [{ name: 'vm.swappiness', value: 0 }],
    common_required_pkgs: ['nfs-common'],
    ...{ ntp_enabled: 'yes', ntp_manage_config: true, ntp_servers: ['time.test iburst'] },
    containerd_registry_auth: [
      { registry: 'r.test:5000', username: 'u', password: "{{ lookup('env', 'P') }}" },
      { registry: 'registry-1.docker.io', auth: btoa('me:hunter:2') },
    ],
  };
  const env = { P: 'hunter2' };
  expect((await specOf([variables], { env })).node).toEqual({
    ...{ packages: ['nfs-common'], sysctls: { 'vm.swappiness': '0' }, timeServers: ['time.test'] },
    registryLogins: {
      'r.test:5000': { username: 'u', password: 'hunter2' },
      'docker.io': { username: 'me', password: 'hunter:2' },
    },
  });
  expect((await importSpec(write([variables]), { env })).text).not.toContain('hunter');
  expect((await specOf([{ ...variables, ntp_manage_config: false }], { env })).node.timeServers).toBeUndefined();
  // Without the password, only what builds nodes is stopped.
  expect(await problemsOf([variables])).toEqual([expect.stringMatching(/r\.test:5000\.password/)]);
  for (const needs of ['import', 'flags'])
    expect(Object.keys((await load([variables], { needs })).spec.node.registryLogins)).toEqual(['docker.io']);
});

test('files come before the installation, and commands last before the join, only where they are set', async () => {
  const hosts = emptyCloud();
  const spec = file(1, 1, { Compute: { node: { packages: ['jq'], beforeJoin: ['true'] } } });
  await up(hosts, spec);
  expect(steps(hosts, /custom|system\/install|join\/worker/).filter((step) => step !== 'c0: system/install')).toEqual(
    ['custom/files', 'system/install', 'custom/settings', 'custom/command', 'join/worker'].map((step) => `w0: ${step}`),
  );
  await expectSound(hosts, spec, 'c0 w0');
  const otherCommand = file(1, 1, { Compute: { node: { packages: ['jq'], beforeJoin: ['false'] } } });
  expect((await plan(otherCommand, hosts.runOptions())).changes).toEqual([]);
});

test('settings change in place, and the plan shows them without their secrets', async () => {
  const hosts = await cluster(1, 1);
  const servers = serverIds(hosts);
  const withSecret = (secret) => {
    const sysctls = { 'vm.swappiness': 1, 'kernel.domainname': secret };
    const node = { ...logins(secret), sysctls, caCertificates: [CA], files: { '/etc/a': { content: secret } } };
    return withReferenced(file(1, 1, { Compute: { node } }), [secret]);
  };
  const plans = [];
  for (const spec of [withSecret('hunter2'), withSecret('hunter3'), file(1, 1)]) {
    plans.push((await up(hosts, spec)).plan);
    await expectSound(hosts, spec, 'c0 w0');
  }
  expect(plans.map(({ changes }) => changes.map(({ name }) => name))).toEqual([['w0'], ['w0'], ['w0']]);
  expect(plans[2].changes[0].fields).toContainEqual({ name: 'node.sysctls.vm.swappiness', from: '1' });
  expect(JSON.stringify(plans)).toContain('CN=Test CA');
  expect(JSON.stringify(plans)).not.toContain('hunter');
  expect([serverIds(hosts), steps(hosts, /drain/)]).toEqual([servers, []]);
});

test('what a failed change left is planned away when the file is put back', async () => {
  const hosts = await cluster(1, 1);
  const spec = file(1, 1, { Compute: { node: { packages: ['no-such-package'] } } });
  expect((await failure(up(hosts, spec))).text).toContain('no-such-package');
  expect((await up(hosts, file(1, 1))).plan.changes).toMatchObject([{ name: 'w0' }]);
  await expectSound(hosts, file(1, 1), 'c0 w0');
});
