import { expect, test } from 'vitest';
import { buildImage } from '../../src/operations/image.js';
import { cluster, emptyCloud, expectSound, expireLock, failure, file, writes } from './support.js';

const images = (hosts) => [...hosts.cloud.state.images.values()].filter(({ instance_uuid }) => instance_uuid);
const baked = (hosts) => hosts.log.find(({ step }) => step === 'image/bake').values;

test('a build needs no cluster, and leaves only the image, which is of a machine that was sealed and off', async () => {
  const hosts = emptyCloud();
  const before = hosts.cloud.resourceIds();
  let state = [];
  hosts.cloud.hook = ({ body }) => {
    const [server] = hosts.cloud.state.servers.values();
    if (body?.createImage) state = [server.status, hosts.state.machines.get(server.id).authorizedKeys];
  };
  const { id } = await buildImage(file(1, 1), hosts.runOptions());
  expect(images(hosts)).toMatchObject([{ id, overkube_kubernetes: '1.34.3' }]);
  expect(state).toEqual(['SHUTOFF', []]);
  expect(hosts.cloud.resourceIds()).toEqual(before);
});

test("it leaves a running cluster as it is, and a worker's image gets nothing that only controllers run", async () => {
  const hosts = await cluster(1, 1);
  await buildImage(file(1, 1, { Compute: { node: { packages: ['nfs-common'] } } }), {
    ...hosts.runOptions(),
    role: 'compute',
  });
  expect(baked(hosts)).toMatchObject({ control_plane: 'false', wished: ['nfs-common'] });
  expect(baked(hosts).extra_images.join()).toMatch(/^(?!.*metrics-server).*flannel/);
  await expectSound(hosts, file(1, 1), 'c0 w0');
});

test('of the secrets, only those for downloading reach the machine, and in folders that stay in memory', async () => {
  const hosts = emptyCloud();
  const node = {
    registryLogins: { 'r.test': { username: 'u', password: 'hidden' } },
    files: { '/etc/x': { content: 'hidden' } },
  };
  await buildImage(file(1, 1, { node, proxy: { http: 'http://u:p@proxy.test' } }), hosts.runOptions());
  const paths = baked(hosts).files.filter((_, at) => at % 4 === 0);
  expect(paths).toContain('/etc/overkube/proxy.env');
  expect(paths.filter((path) => !path.startsWith('/etc/overkube/'))).toEqual([]);
  expect(hosts.log.filter(({ step }) => step.startsWith('custom/'))).toEqual([]);
});

test.each([{ stderr: 'no space' }, { kill: 'after' }])(
  'after %j, the next build leaves nothing of the first',
  async (fault) => {
    const hosts = emptyCloud();
    const before = hosts.cloud.resourceIds();
    hosts.hook = ({ step }) => (step === 'image/bake' ? fault : undefined);
    await failure(buildImage(file(1, 1), hosts.runOptions()));
    expect(hosts.cloud.inventory().servers).toHaveLength(fault.kill ? 1 : 0);
    hosts.hook = undefined;
    expireLock(hosts);
    await buildImage(file(1, 1), hosts.runOptions());
    expect([hosts.cloud.resourceIds(), images(hosts).length]).toEqual([before, 1]);
  },
);

test.each([
  [{ volumeBootOnly: true }, {}, 'has no disk'],
  [{}, { role: 'Nobody' }, 'no role named "Nobody"'],
])('%j with %j is refused before any write', async (cloud, options, words) => {
  const hosts = emptyCloud(cloud);
  expect((await failure(buildImage(file(1, 1), { ...hosts.runOptions(), ...options }))).text).toContain(words);
  expect(writes(hosts)).toEqual([]);
});
