// The commands for a cluster that runs, in the order of its life.
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { FakeHosts, OPERATOR, removeOperatorHome } from '../fake-hosts/index.js';
import { project } from './project.js';

test('a cluster is built, used, backed up, restored and repaired from the command line', async () => {
  const { cloud, run, servers } = project();
  const hosts = new FakeHosts(cloud);
  writeFileSync('key', OPERATOR.privateKey);
  onTestFinished(removeOperatorHome);
  const attempt = (line) => run(line, { ...hosts.runOptions(), env: cloud.env });
  const output = async (line) => {
    const { code, stdout, stderr } = await attempt(line);
    expect(code, stderr).toBe(0);
    return stdout;
  };

  expect(await output('apply --yes')).toMatch(/demo is ready, after .*\n.*overkube kubeconfig --merge/);
  expect(await output('status --detailed-exitcode')).toContain('demo is healthy: 3 of 3 nodes Ready.');

  const printed = await attempt('kubeconfig');
  expect([parse(printed.stdout).kind, printed.stderr]).toEqual(['Config', '']);
  writeFileSync('old', '', { mode: 0o644 });
  expect(await output('kubeconfig --output old')).toBe('');
  expect([readFileSync('old', 'utf8'), statSync('old').mode & 0o777]).toEqual([printed.stdout, 0o600]);
  await output('kubeconfig --merge --lifetime 8h');
  expect(hosts.log.at(-1).values).toEqual({
    user: 'overkube-admin',
    groups: ['kubeadm:cluster-admins'],
    seconds: '28800',
  });
  expect(parse(readFileSync('.kube/config', 'utf8'))['current-context']).toBe('overkube-demo');

  cloud.options.consoleLog = '\x1b[2Jbooted\r\n';
  expect(await output('logs demo-controller-0')).toMatch(/^==> console <==\nbooted\n\n==> cloud-init <==\n/);
  expect(await output('certs renew')).toMatch(/^demo-controller-0 +\S+ +\d{4}-\d\d-\d\d +\d+ days$/m);
  expect(await output('render inventory --live')).toMatch(/ansible_host: \d/);
  expect(await output('credential rotate')).toContain('new credential');

  writeFileSync('patch.yaml', 'updateIdentifier: A');
  await output('plan -f cluster.yaml -f patch.yaml --out plan.json');
  hosts.hook = ({ step }) => (step === 'system/fetch-packages' ? { stderr: 'no luck' } : undefined);
  expect((await attempt('apply -f cluster.yaml -f patch.yaml --plan plan.json')).stderr).toMatch(
    /no luck[\s\S]*Go on from a new one: overkube -f cluster.yaml -f patch.yaml plan --out FILE\n$/,
  );
  hosts.hook = undefined;

  await output('backup');
  const archive = readdirSync('.').find((name) => /^demo-\d{8}T\d{6}Z\.tar\.gz$/.test(name));
  cloud.state.servers.delete(hosts.machine('demo-controller-0').id);
  expect(await attempt('status --detailed-exitcode -f cluster.yaml')).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('$ overkube -f cluster.yaml restore BACKUP'),
  });
  expect(await output(`restore ${archive} --yes`)).toContain('demo is restored');

  hosts.hook = ({ step }) => (step === 'join/worker' ? { stderr: 'no luck' } : undefined);
  expect(await attempt('node replace demo-novacompute-0 --yes')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(
      /no luck[\s\S]*cluster\.yaml has the change\. Go on with: overkube node replace demo-novacompute-0\n$/,
    ),
  });
  hosts.hook = undefined;
  await output('apply --yes');
  expect(servers()).toEqual(['demo-controller-0', 'demo-novacompute-1', 'demo-novacompute-2']);
  expect(await output('certs rotate --yes -f cluster.yaml')).toContain('overkube -f cluster.yaml kubeconfig --merge');
});
