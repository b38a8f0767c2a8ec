import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadSpec } from '../../../src/config/load.js';
import { importSpec } from '../../../src/config/write/import.js';
import { enterDirectory, overkube } from '../../cli/terminal.js';
import { write } from '../files.js';

const LOGIN = { auth_url: 'https://k/v3', username: 'u', password: 'hunter2', region: '0', tenant_id: '007' };
const KINDS = {
  kubespray: {
    ...Object.fromEntries(Object.entries(LOGIN).map(([name, value]) => [`openstack_${name}`, value])),
    cloud_provider: 'openstack',
    kube_version: '1.20',
    kubelet_max_pods: 50,
    openstack_lbaas_enabled: true,
    openstack_lbaas_subnet_id: '',
  },
  salt: { kubernetes: { common: { cloudprovider: { enabled: true, params: LOGIN } } } },
  tripleo:
    'parameter_defaults: {ComputeCount: 2, UpdateIdentifier: 1.30, ComputeHostnameFormat: "", ComputeRemovalPolicies: [resource_list: [0]]}',
  roles: [{ name: 'Master', CountDefault: 3 }, { name: 'Compute' }],
  'cloud.conf':
    '[Global]\nauth-url=a\nusername=u\npassword=hunter2\nnew-key=no\n[Networking]\npublic-network-name=a\n[LoadBalancerClass "x"]\nsubnet-id=s',
  openrc: 'export OS_AUTH_URL=a OS_APPLICATION_CREDENTIAL_ID=i OS_APPLICATION_CREDENTIAL_SECRET=hunter2',
  cluster: 'roles:\n  Gpu: {}\nssh: {identityFile: key}\nkubelet: {a: no, b: "no", c: null}\nnetwork: {routed: yes}',
};

test.each(Object.entries(KINDS))('%s: the imported file means the same, secrets aside', async (_, content) => {
  const files = write([content]);
  const { text } = await importSpec(files, { env: {} });
  enterDirectory();
  writeFileSync('cluster.yaml', (await importSpec(files, { env: {} })).text);
  const [original, imported] = await Promise.all(
    [files, ['cluster.yaml']].map((names) => loadSpec(names, { env: {}, needs: 'import' })),
  );
  expect(imported.spec).toEqual(
    JSON.parse(JSON.stringify(original.spec, (_key, value) => (value === 'hunter2' ? undefined : value))),
  );
  expect(text).not.toContain('hunter2');
  expect(text).toContain('clouds.yaml');
});

test('other secrets are left out too, each with a warning', async () => {
  const files = write([
    {
      proxy: { http: 'http://me:hunter2@proxy:3128' },
      mirrors: { github: 'https://hunter2@mirror.test' },
      cloudProvider: { config: { Global: { 'vault-token': 'hunter2' } } },
      addons: [{ name: 'a', chart: 'oci://c', values: { adminPassword: 'hunter2', existingSecret: 'name' } }],
    },
  ]);
  const { text, warnings } = await importSpec(files, { env: {} });
  expect(text).not.toContain('hunter2');
  expect(text).toMatch(/existingSecret: name.*http: http:\/\/proxy:3128/s);
  expect(warnings.filter(({ message }) => message.includes('holds a secret'))).toHaveLength(4);
});

test.each(['kubespray', 'salt', 'tripleo'])('the examples of migrate-%s.md print what the page shows', async (tool) => {
  const page = readFileSync(`docs/migrate-${tool}.md`, 'utf8');
  enterDirectory();
  const normal = (text) => (/^(\{|\[\s*\{)/.test(text) ? JSON.parse(text) : text);
  let commands = 0;
  for (const [, language, body] of page.matchAll(/^```(\w+)\n(.*?)^```/gms)) {
    if (language === 'yaml') writeFileSync(/^# (\S+)/.exec(body)[1], body);
    for (const example of body.split(/^\$ overkube /m).slice(1)) {
      const [, line, target, shown] = /^(.*?)(?: > (\S+))?\n(.*)/s.exec(example);
      const { code, stdout, stderr } = await overkube(line);
      expect(code, stderr).toBe(0);
      if (target) writeFileSync(target, stdout);
      else expect(normal(stdout)).toEqual(normal(shown));
      commands += 1;
    }
  }
  expect(commands).toBeGreaterThanOrEqual(3);
});
