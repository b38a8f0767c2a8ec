// `image build` bakes an image without identity or secret, and a node that is made from it downloads nothing.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import {
  assertReady,
  Cluster,
  check,
  cleanUp,
  inventory,
  openstack,
  openstackJson,
  scenario,
  start,
  until,
} from './support/index.js';

const STATE = `${process.env.LAB_WORK}/state`;
const IDENTITY =
  'cat /etc/machine-id /etc/ssh/ssh_host_ed25519_key.pub /var/lib/containerd/*.introspection/uuid 2>&1 || true';

await scenario('image', async () => {
  const password = randomUUID();
  const cluster = await Cluster.prepare('baked', {
    roles: { Compute: { count: 2 } },
    mirrors: {
      kubernetes: `https://user:${password}@mirror.lab.test/dl.k8s.io`,
      registries: { 'registry.k8s.io': `https://user:${password}@registry.lab.test` },
    },
    node: { packages: ['jq'], registryLogins: { 'registry.lab.test': { username: 'user', password } } },
  });
  const before = await inventory();

  const id = await check(
    'a build that is killed leaves only what the next one clears away, and that prints an id',
    async () => {
      const killed = cluster.start(['image', 'build']);
      await killed.line(/Wait for SSH/);
      await killed.kill('SIGKILL');
      const { stdout } = await cluster.run(['image', 'build']);
      cleanUp(() => openstack(`image delete ${stdout.trim()}`));
      const [image] = await openstackJson<{ status: string }>(`image show ${stdout.trim()}`);
      assert.equal(image?.status, 'active');
      assert.deepEqual(await inventory(), before);
      return stdout.trim();
    },
  );

  await check("neither its files nor its disk's blocks hold the password, and no key lets anybody in", async () => {
    const root = `${STATE}/snapshots/snapshot-${id}`;
    const search = (text: string, ...paths: string[]): Promise<{ stdout: string }> =>
      start('grep', ['-rlF', '--devices=skip', '-e', text, ...paths]).done;
    assert.equal((await search(password, root)).stdout, '');
    assert.equal((await search(cluster.publicKey.split(' ')[1] ?? '', root)).stdout, '');
    assert.equal((await search('PRIVATE KEY', `${root}/etc`)).stdout, '');
    assert.equal(readFileSync(`${root}/etc/machine-id`, 'utf8'), '');
    // tar skips the holes of the sparse file.
    const inBlocks = (text: string): Promise<{ stdout: string }> =>
      start('sh', ['-c', 'tar -Scf - "$0" 2>/dev/null | grep -acF "$1"', `${root}.var`, text]).done;
    assert.equal((await inBlocks(password)).stdout, '0\n');
    assert.notEqual((await inBlocks('registry.k8s.io/kube-proxy')).stdout, '0\n');
  });

  await check('nodes from it have identities of their own, and download no program, package or layer', async () => {
    const log = `${STATE}/log/downloads.log`;
    const { size } = statSync(log);
    await cluster.apply({ image: id });
    await assertReady(cluster, 'controller-0', 'novacompute-0', 'novacompute-1');
    await until('a healthy cluster', async () => (await cluster.status()).healthy);
    const { all } = await cluster.nodes();
    const lines = (await Promise.all(all.map((node) => node.exec(IDENTITY)))).map((text) =>
      text.split('\n').slice(0, 2),
    );
    assert.equal(new Set(lines.flat()).size, 6);
    for (const node of all) await node.exec('jq --version');
    const [router] = await openstackJson<{ external_gateway_info: object }>('router show baked');
    const sources = [
      ...JSON.stringify(router?.external_gateway_info).matchAll(/203\.0\.113\.\d+/g),
      ...all.map((node) => [node.publicAddress]),
    ].map(([address]) => address);
    const asked = readFileSync(log).subarray(size).toString().split('\n');
    const ours = asked.filter((line) => sources.includes(line.split(' ')[1]));
    assert.ok(ours.length > 0, 'the log has no request of these nodes');
    assert.deepEqual(
      ours.filter((line) => /\/blobs\/|\.deb$|\/bin\/linux\/\w+\/\w+$|\/releases\//.test(line)),
      [],
    );
  });
});
