import { expect, test } from 'vitest';
import { agentSettings } from '../../src/addons/agent/secrets.js';
import { rotateCredential } from '../../src/operations/credential.js';
import { destroy } from '../../src/operations/destroy.js';
import { plan } from '../../src/operations/plan.js';
import { withReferenced } from '../../src/spec/referenced.js';
import { specSchema } from '../../src/spec/schema.js';
import { OPERATOR } from '../fake-hosts/index.js';
import {
  cluster,
  deleteServer,
  expectSound,
  expireLock,
  failure,
  file,
  serverIds,
  up,
  writes,
} from '../operations/support.js';
import { REPAIR, stopServer, withAgent } from './support.js';

const credentials = (hosts) => [...hosts.cloud.state.application_credentials.values()];
const agentKeys = (hosts) =>
  ['c0', 'w0'].flatMap((name) => hosts.machine(name).authorizedKeys.filter((line) => line.includes('overkube-agent')));
const agentObjects = (hosts) => [...hosts.state.cluster.objects.keys()].filter((key) => key.includes('agent'));

test('repair comes to a running cluster with one credential and one key, and goes with both', async () => {
  const hosts = await cluster(1, 1);
  await up(hosts, file(1, 1, REPAIR));
  const [key] = agentKeys(hosts);
  expect([credentials(hosts).length, agentKeys(hosts)]).toEqual([1, [key, key]]);
  expect(key).toMatch(/^from="10\.0\.0\.0\/16,10\.244\.0\.0\/14" ssh-ed25519 /);
  await expectSound(hosts, file(1, 1, REPAIR), 'c0 w0');
  await up(hosts, file(1, 1));
  expect([credentials(hosts), agentKeys(hosts), agentObjects(hosts)]).toEqual([[], [], []]);
  await expectSound(hosts, file(1, 1), 'c0 w0');
});

test.each([
  ['turning it on', file(1, 1), file(1, 1, REPAIR), 1],
  ['turning it off', file(1, 1, REPAIR), file(1, 1), 0],
])('%s can be killed at any write, and run again', async (_, from, to, count) => {
  for (let point = 0, isKilled = true; isKilled; point++) {
    const { hosts } = await withAgent(from);
    let seen = 0;
    const hook = ({ write }) => (write && seen++ === point ? { kill: 'after' } : undefined);
    [hosts.hook, hosts.cloud.hook] = [hook, hook];
    await up(hosts, to).catch(() => undefined);
    [hosts.hook, hosts.cloud.hook, isKilled] = [undefined, undefined, seen > point];
    expireLock(hosts);
    await up(hosts, to);
    expect([credentials(hosts).length, agentKeys(hosts).length], `killed at ${point}`).toEqual([count, 2 * count]);
    expect((await plan(to, hosts.runOptions())).changes).toEqual([]);
  }
});

test("new operators' keys leave the agent's in place", async () => {
  const { hosts } = await withAgent(file(1, 1, REPAIR));
  const before = agentKeys(hosts);
  await up(hosts, file(1, 1, { ...REPAIR, ssh: { authorizedKeys: [OPERATOR.publicKey] } }));
  expect(agentKeys(hosts)).toEqual(before);
});

test('credential rotate gives the agent a new credential and key, with which it goes on', async () => {
  const { hosts, agent, spec } = await withAgent(file(1, 1, REPAIR));
  const [[credential], [key]] = [credentials(hosts), agentKeys(hosts)];
  await rotateCredential(spec, hosts.runOptions());
  expect(credentials(hosts).map(({ id }) => id === credential.id)).toEqual([false]);
  expect(agentKeys(hosts).map((line) => line === key)).toEqual([false, false]);
  await deleteServer(hosts, 'w0');
  await agent.runFor(300);
  await expectSound(hosts, spec, 'c0 w0');
});

/** How often it logs in while it starts a stopped server. */
async function loginsOfRepair(hosts, agent) {
  let logins = 0;
  hosts.cloud.hook = ({ path }) => void (path.endsWith('auth/tokens') && logins++);
  stopServer(hosts, 'w0');
  await agent.runFor(900);
  expect(agent.deeds).toEqual(['start w0 succeeded']);
  return logins;
}

test("the agent's jobs share one login", async () => {
  const { hosts, agent } = await withAgent(file(1, 2, REPAIR));
  expect(await loginsOfRepair(hosts, agent)).toBe(0);
});

test('a token that the cloud has revoked costs the agent one login, and no job', async () => {
  const { hosts, agent } = await withAgent(file(1, 2, REPAIR));
  hosts.cloud.state.tokens.clear();
  expect(await loginsOfRepair(hosts, agent)).toBe(1);
});

test('after a look at the cloud that failed, the agent logs in for a fresh catalog', async () => {
  const { hosts, agent } = await withAgent(file(1, 2, REPAIR));
  hosts.cloud.hook = ({ service }) => (service === 'network' ? { status: 403 } : undefined);
  await agent.runFor(700, () => agent.journal.paused);
  expect(agent.journal.paused.code).toBe('cloud-in-doubt');
  expect(await loginsOfRepair(hosts, agent)).toBe(1);
});

test('a destroy that is cut off has stopped the agent, even where its credential could not be deleted', async () => {
  const { hosts, agent, spec } = await withAgent(file(1, 2, REPAIR));
  hosts.cloud.hook = ({ method, service }) => {
    if (method !== 'DELETE') return undefined;
    return { identity: { status: 403 }, compute: { kill: 'after' } }[service];
  };
  await failure(destroy(spec, hosts.runOptions()));
  hosts.cloud.hook = undefined;
  expireLock(hosts);
  hosts.cloud.inventory();
  const [before, ids] = [writes(hosts).length, serverIds(hosts)];
  await agent.runFor(3600);
  expect([writes(hosts).length, serverIds(hosts), credentials(hosts).length]).toEqual([before, ids, 1]);
});

test('an upgrade that was cut off stops the agent', async () => {
  const { hosts, agent } = await withAgent(file(1, 2, REPAIR));
  hosts.hook = ({ step }) => (step === 'upgrade/kubelet' ? { stderr: 'broken' } : undefined);
  await failure(up(hosts, file(1, 2, { ...REPAIR, kubernetes: '1.35.0' })));
  stopServer(hosts, 'w1');
  await agent.runFor(3600);
  expect([agent.deeds, agent.journal.paused.message]).toEqual([[], 'An upgrade has not got to its end.']);
});

test("the agent's settings are a Spec without the operator's login, paths or add-on values", () => {
  const spec = file(1, 1, {
    cloud: 'private-entry',
    ssh: { identityFile: '/private-path' },
    cloudProvider: { config: { Global: { password: 'private-password' } } },
    addons: [{ name: 'db', chart: '/private-chart.tgz', values: { password: 'private-value' } }],
    node: { registryLogins: { 'r.test': { username: 'u', password: 'needed' } } },
  });
  const settings = agentSettings(withReferenced(spec, ['private-value', 'needed']));
  expect(JSON.stringify(settings)).not.toContain('private-');
  expect([specSchema.parse(settings.spec).node, settings.referenced]).toEqual([spec.node, ['needed']]);
});

test('no plan shows what its Secrets hold', async () => {
  const node = (password) => ({ ...REPAIR, node: { registryLogins: { 'r.test': { username: 'u', password } } } });
  const { hosts } = await withAgent(file(1, 1, node('first-secret')));
  const shown = JSON.stringify(await plan(file(1, 1, node('second-secret')), hosts.runOptions()));
  expect(shown).toContain('"name":"agent"');
  expect(shown).not.toMatch(/-secret|content\.json/);
});
