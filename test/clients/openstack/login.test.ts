import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { connect } from '../../../src/clients/openstack/cloud.js';
import { createCredential, listCredentials } from '../../../src/clients/openstack/credentials.js';
import { Run } from '../../../src/core/run.js';
import { FakeCloud, PROJECT, TRUST_ID, USER } from '../../fake-cloud/index.js';
import { scratchFolder } from '../../scratch.js';
import { failureOf, inTurn, listNetworks, logins, settingsOf } from './support.js';

const logIn = async (fake, env, onEvent?) =>
  connect(new Run({ ...fake.runOptions(), onEvent }), await settingsOf(env), fake.transport);

describe('logging in', () => {
  test('a password full of punctuation reaches Keystone byte for byte, and no event', async () => {
    const password = ` #;"\\$'=\` é%41 `;
    const fake = new FakeCloud({ password });
    const auth = `auth_url: '${fake.env.OS_AUTH_URL}', username: alice, project_name: demo`;
    const file = `clouds: {a: {auth: {${auth}, password: '${password.replaceAll("'", "''")}'}}}`;
    const events = [];
    for (const env of [fake.env, { OS_CLIENT_CONFIG_FILE: join(scratchFolder({ file }), 'file') }]) {
      await listNetworks(await logIn(fake, env, (event) => events.push(event.message)));
    }
    expect(logins(fake).map(({ body }) => body.auth.identity.password.user.password)).toEqual([password, password]);
    expect(events.slice(0, 2)).toEqual([
      'POST http://cloud.invalid/identity/v3/auth/tokens 201 0 ms req-0',
      'GET http://cloud.invalid/network/v2.0/networks 200 0 ms req-1',
    ]);
  });

  test("the user's domain and the project's stay apart, each in one form", async () => {
    const forms = fc.subarray(['ID', 'NAME'], { minLength: 1 });
    const variables = (owner, given) =>
      Object.fromEntries(given.map((form) => [`OS_${owner}_DOMAIN_${form}`, `${owner} ${form}`]));
    const expected = (owner, [form]) => ({ [form.toLowerCase()]: `${owner} ${form}` });
    const property = fc.asyncProperty(forms, forms, async (user, project) => {
      const fake = new FakeCloud();
      await failureOf(logIn(fake, { ...fake.env, ...variables('USER', user), ...variables('PROJECT', project) }));
      const { identity, scope } = fake.log[0].body.auth;
      expect(identity.password.user.domain).toEqual(expected('USER', user));
      expect(scope.project.domain).toEqual(expected('PROJECT', project));
    });
    await fc.assert(property, { numRuns: 30 });
  });

  test('a wrong password is tried once, and the error says whose login it was', async () => {
    const fake = new FakeCloud();
    const error = await failureOf(logIn(fake, { ...fake.env, OS_PASSWORD: 'wrong-one' }));
    expect(error).toMatchObject({ code: 'auth', hint: expect.stringContaining('the OS_* variables') });
    expect(error.message).toMatch(/refused the login of user "alice" of domain "default" for project "demo"/);
    expect(error.message).not.toContain('wrong-one');
    expect(fake.log).toHaveLength(1);
  });

  test('an application credential asks for no scope, and learns its project from the token', async () => {
    const fake = new FakeCloud({ federated: true });
    const byName = {
      OS_APPLICATION_CREDENTIAL_ID: '',
      OS_APPLICATION_CREDENTIAL_NAME: 'operator',
      OS_USERNAME: USER.name,
    };
    for (const more of [{ OS_PROJECT_NAME: 'other' }, { OS_AUTH_TYPE: '' }, byName]) {
      expect(await logIn(fake, { ...fake.env, ...more })).toMatchObject({ projectId: PROJECT.id, restricted: true });
    }
  });

  test('a trust and a token log in', async () => {
    const fake = new FakeCloud();
    expect(await logIn(fake, { ...fake.env, OS_TRUST_ID: TRUST_ID })).toMatchObject({ restricted: true });
    const [OS_TOKEN] = fake.state.tokens.keys();
    const env = { ...fake.env, OS_AUTH_TYPE: 'token', OS_TOKEN };
    expect(await logIn(fake, env)).toMatchObject({ userName: USER.name });
    expect((await failureOf(logIn(fake, { ...env, OS_TOKEN: 'stale' }))).hint).toMatch(/expired/);
  });

  test('a login for no project, and a URL that is not Keystone, are explained', async () => {
    const fake = new FakeCloud();
    await expect(logIn(fake, { ...fake.env, OS_PROJECT_NAME: '' })).rejects.toThrow(/is for no project/);
    const error = await failureOf(logIn(fake, { ...fake.env, OS_AUTH_URL: 'http://cloud.invalid/dashboard' }));
    expect(error.hint).toMatch(/Check auth_url/);
  });

  test('an unreachable cloud fails within seconds', async () => {
    const fake = new FakeCloud();
    const start = fake.clock.now();
    fake.hook = () => ({ drop: 'refused' });
    await expect(fake.connect()).rejects.toThrow(
      'Cannot reach Keystone at http://cloud.invalid: connect ECONNREFUSED.',
    );
    expect(fake.clock.now() - start).toBeLessThanOrEqual(5000);
  });
});

describe('tokens', () => {
  test.each([0, 7200, -7200])(
    'are renewed before they run out, with the clocks %i s apart',
    async (clockSkewSeconds) => {
      const fake = new FakeCloud({ clockSkewSeconds });
      const cloud = await fake.connect();
      for (let minute = 0; minute < 180; minute++) {
        fake.clock.advance(60_000);
        await listNetworks(cloud);
      }
      expect(fake.log.filter(({ status }) => status === 401)).toEqual([]);
      expect(logins(fake)).toHaveLength(4);
      expect(Math.abs(cloud.now() - fake.clock.now() - clockSkewSeconds * 1000)).toBeLessThanOrEqual(500);
    },
  );

  test('twenty parallel refusals cause one new login', async () => {
    const fake = new FakeCloud({ latencyMs: 10 });
    const cloud = await fake.connect();
    fake.state.tokens.clear();
    await Promise.all(
      Array.from({ length: 20 }, (_, index) => (index % 2 ? listNetworks(cloud) : listCredentials(cloud))),
    );
    expect(logins(fake)).toHaveLength(2);
  });

  test('a refusal of the fresh token ends the run', async () => {
    const fake = new FakeCloud();
    const cloud = await fake.connect();
    fake.hook = ({ service }) => (service === 'network' ? { status: 401 } : undefined);
    await expect(listNetworks(cloud)).rejects.toMatchObject({ code: 'auth' });
    expect(logins(fake)).toHaveLength(2);
  });

  test('a password that was changed meanwhile is not tried over and over', async () => {
    const fake = new FakeCloud();
    const cloud = await fake.connect();
    fake.options.password = 'changed';
    fake.state.tokens.clear();
    for (const _ of [1, 2, 3]) await expect(listNetworks(cloud)).rejects.toMatchObject({ code: 'auth' });
    expect(logins(fake)).toHaveLength(2);
  });
});

test('a credential whose secret was lost with the reply is replaced, not doubled', async () => {
  const fake = new FakeCloud();
  const cloud = await fake.connect();
  fake.hook = inTurn({ drop: 'after' });
  const { id, secret } = await createCredential(cloud, { name: 'demo', description: 'mark' });
  expect(fake.inventory().application_credentials).toMatchObject([{ id, secret, unrestricted: false }]);
});
