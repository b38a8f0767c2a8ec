// The commonest mistakes each give one clear error, before anything is created.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import {
  type CloudEntry,
  Cluster,
  check,
  cleanUp,
  cloudEntry,
  freePort,
  inventory,
  openstack,
  openstackJson,
  scenario,
  startProxy,
} from './support/index.js';

await scenario('errors', async () => {
  const cluster = await Cluster.prepare('errors');
  const before = await inventory();
  const proxy = await startProxy();

  async function applyFails(says: RegExp[], env = proxy.env): Promise<string> {
    const { stdout, stderr } = await cluster.refuses(['apply', '--yes'], says, { env });
    assert.equal(stdout, '');
    assert.equal(stderr.match(/^error\b/gim)?.length, 1, 'there must be one error');
    assert.deepEqual(
      proxy.requests.filter(({ write }) => write).map(({ method, url }) => `${method} ${url}`),
      [],
    );
    return stderr;
  }

  function loginWith(changes: Partial<CloudEntry['auth']>): NodeJS.ProcessEnv {
    const entry = cloudEntry();
    const path = join(cluster.directory, 'other-clouds.yaml');
    writeFileSync(path, stringify({ clouds: { other: { ...entry, auth: { ...entry.auth, ...changes } } } }));
    return { OS_CLOUD: 'other', OS_CLIENT_CONFIG_FILE: path };
  }

  await check('a wrong password', async () => {
    const password = 'n0t-the-secret';
    const message = await applyFails([/password/i, /other-clouds\.yaml/], { ...proxy.env, ...loginWith({ password }) });
    assert.ok(!message.includes(password), 'the error shows the password');
    // More tries could lock the account.
    assert.equal(proxy.requests.filter(({ status }) => status === 401).length, 1);
  });

  await check('an unreachable cloud', async () => {
    const address = `127.0.0.1:${await freePort()}`;
    await applyFails([new RegExp(address), /refused|reach/i], loginWith({ auth_url: `http://${address}/v3` }));
  });

  await check('an unknown image', async () => {
    cluster.edit({ image: 'debian-21' });
    await applyFails([/image/i, /debian-21/, /cluster\.yaml:\d+/]);
  });

  await check('an ambiguous image', async () => {
    const image = `twin-${process.pid}`;
    const create = `image create --private --disk-format raw --file ${cluster.file} ${image}`;
    const ids = (await openstackJson<{ id: string }>(create, create)).map(({ id }) => id);
    cleanUp(() => openstack(`image delete ${ids.join(' ')}`));
    cluster.edit({ image });
    await applyFails([image, ...ids].map((text) => new RegExp(text)));
  });

  await check('an unknown flavor', async () => {
    cluster.edit({ image: 'debian-12', flavor: 'm1.smal' });
    await applyFails([/flavor/i, /m1\.smal\b/, /cluster\.yaml:\d+/]);
  });

  await check('nothing was created', async () => assert.deepEqual(await inventory(), before));
});
