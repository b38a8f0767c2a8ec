// What the cloud's resources must show before any of them is deleted.
import { describe, expect, test } from 'vitest';
import { FakeCloud } from '../../fake-cloud/index.js';
import { any, down, expectSettled, named, planOf, refusal, rows, up, writesSince } from './support.js';

const WORKER = 'demo-novacompute-0';
const worker = (Compute) => ({ api: { endpoint: 'virtual-ip' }, roles: { Compute } });
const sizes = (...all) => worker({ dataVolumes: all.map((size) => (typeof size === 'number' ? { size } : size)) });
const booted = (more = {}) => worker({ rootVolume: { size: 20 }, ...more });
const ids = (fake, kind) => rows(fake, kind).map(({ id }) => id);

async function built(settings, options = {}) {
  const fake = new FakeCloud(options);
  await up(fake, settings);
  return { fake, cloud: await fake.connect() };
}

/** As restoring a backup does. */
async function copyOf(fake, cloud, { name, size, metadata }) {
  const { volume } = await cloud.volume.post(['volumes'], { volume: { name, size, metadata } }, any);
  fake.clock.advance(10_000);
  return volume.id;
}

describe('data volumes', () => {
  test('the one whose entry was dropped is given up, and the other is not grown', async () => {
    const { fake } = await built(sizes(1, 2));
    await up(fake, sizes(2), { deleteVolumes: true });
    expect(rows(fake, 'volumes')).toMatchObject([{ name: `${WORKER}-data-1`, size: 2, status: 'in-use' }]);
    await expectSettled(fake, sizes(2));
  });

  test('where the file could mean either of two, neither is grown or deleted until it names the slot', async () => {
    const { fake } = await built(sizes(5, 5));
    expect(await refusal(fake, sizes(9))).toMatch(/does not tell which disks[\s\S]*`slot`/);
    await expect(up(fake, sizes(5), { deleteVolumes: true })).rejects.toMatchObject({ code: 'refused' });
    await up(fake, sizes({ size: 9, slot: 1 }), { deleteVolumes: true });
    expect(rows(fake, 'volumes')).toMatchObject([{ name: `${WORKER}-data-1`, size: 9 }]);
  });

  test.each([1, 2, 3])(
    "a node that is made again gets its own disk, though Cinder's list number %i lacks it",
    async (number) => {
      const { fake, cloud } = await built(sizes(1));
      const before = ids(fake, 'volumes');
      await cloud.compute.delete(['servers', named(fake, 'servers', WORKER).id]);
      fake.clock.advance(10_000);
      let lists = 0;
      fake.hook = ({ path }) =>
        path === 'volumes/detail' && ++lists === number ? { status: 200, body: { volumes: [] } } : undefined;
      const renamed = worker({ dataVolumes: [{ size: 1 }], hostnameFormat: 'db-%index%' });
      await up(fake, renamed).catch(() => up(fake, renamed));
      expect(rows(fake, 'volumes')).toMatchObject([
        { id: before[0], attachments: [{ server_id: named(fake, 'servers', 'db-0').id }] },
      ]);
    },
  );

  test.each(['backing-up', 'detaching'])('one that is %s while its node has it needs nothing', async (status) => {
    const settings = booted({ dataVolumes: [{ size: 1 }] });
    const { fake } = await built(settings);
    for (const volume of fake.state.volumes.values()) volume.status = status;
    await expectSettled(fake, settings);
  });

  test('a plan that needs none is made while Cinder answers 503, and one that needs any is refused', async () => {
    const { fake } = await built(worker({}));
    fake.hook = ({ service }) => (service === 'volume' ? { status: 503 } : undefined);
    expect((await planOf(fake, worker({ count: 2 }))).findings).toContainEqual(
      expect.objectContaining({ code: 'volumes-unread' }),
    );
    expect(await refusal(fake, worker({ count: 2, dataVolumes: [{ size: 1 }] }))).toMatch(/Cinder gave no list/);
    for (const root of [{ rootVolume: { size: 20 } }, { flavor: 'm1.diskless' }])
      expect(await refusal(fake, worker(root))).toMatch(/Cinder gave no list/);
  });
});

test.each([
  ['this release', () => {}],
  ['format 1, which lack their ids', (volume) => delete volume.metadata['overkube:id']],
])('restored copies of the volumes of %s outlast a replacement and a destroy', async (_, age) => {
  const settings = booted({ dataVolumes: [{ size: 1 }] });
  const { fake, cloud } = await built(settings);
  for (const volume of fake.state.volumes.values()) age(volume);
  const copies = [];
  for (const volume of rows(fake, 'volumes')) copies.push(await copyOf(fake, cloud, volume));
  await up(fake, settings);
  await up(fake, booted({ dataVolumes: [{ size: 1 }], flavor: 'm1.medium' }));
  const { plan } = await down(fake, { deleteVolumes: true });
  expect(ids(fake, 'volumes')).toEqual(copies);
  for (const id of copies) expect(plan.warnings.join()).toContain(id);
});

test('a root volume with a snapshot stays and is named, and its node can leave, come back and be destroyed', async () => {
  const { fake, cloud } = await built(booted());
  const [volume_id] = ids(fake, 'volumes');
  await cloud.volume.post(['snapshots'], { snapshot: { volume_id, name: 'golden' } }, any);
  expect((await up(fake, booted({ count: 0 }))).plan.warnings.join()).toMatch(/stays, since it has snapshots: golden/);
  await up(fake, booted());
  await expectSettled(fake, booted());
  await down(fake, { deleteVolumes: true });
  expect([ids(fake, 'volumes'), ids(fake, 'servers'), ids(fake, 'snapshots').length]).toEqual([[volume_id], [], 1]);
});

describe('destroy', () => {
  const problemsOf = (operation) =>
    operation.then(
      () => expect.fail('It ended well.'),
      ({ problems }) => problems.map(({ message }) => message).join('\n'),
    );

  test("leaves and names the API's floating IP that now serves another", async () => {
    const { fake } = await built(worker({}));
    const ip = [...fake.state.floatingips.values()].find(({ description }) => description.endsWith(' api'));
    Object.assign(ip, { port_id: 'their-port', router_id: 'their-router' });
    const { plan } = await down(fake);
    expect([ids(fake, 'floatingips'), ids(fake, 'servers'), plan.warnings.join()]).toEqual([
      [ip.id],
      [],
      expect.stringContaining(ip.floating_ip_address),
    ]);
    expect((await down(fake)).changed).toBe(false);
  });

  test('names a server that lost its mark, leaves it all that it uses, and deletes the rest without waiting', async () => {
    const { fake, cloud } = await built(booted());
    const stays = named(fake, 'servers', WORKER);
    delete stays.metadata.overkube;
    expect(await refusal(fake, booted())).toContain(`openstack server set --property overkube=`);
    const began = fake.clock.now();
    expect(await problemsOf(down(fake))).toContain(stays.id);
    expect(fake.clock.now() - began).toBeLessThan(30_000);
    expect([
      ids(fake, 'servers'),
      ids(fake, 'floatingips'),
      ids(fake, 'routers').length,
      ids(fake, 'volumes').length,
    ]).toEqual([[stays.id], [], 1, 1]);
    expect(fake.state.ports.get(stays.askedPorts[0]).device_id).toBe(stays.id);
    await cloud.compute.delete(['servers', stays.id]);
    fake.clock.advance(10_000);
    await down(fake);
    expect(fake.resourceIds()).toEqual(new FakeCloud().resourceIds());
  });

  test("is not stopped by a route that somebody gave the cluster's router, and shows it", async () => {
    const { fake } = await built(worker({}));
    named(fake, 'routers', 'demo').routes = [{ destination: '198.51.100.0/24', nexthop: '10.0.0.9' }];
    expect((await down(fake)).plan.changes).toContainEqual(
      expect.objectContaining({ fields: [{ name: 'route', from: '198.51.100.0/24 via 10.0.0.9' }] }),
    );
    expect(ids(fake, 'routers')).toEqual([]);
  });

  test("names a foreign port that uses the cluster's security group, and deletes the network all the same", async () => {
    const { fake, cloud } = await built(worker({}));
    const { network } = await cloud.network.post(['networks'], { network: { name: 'theirs' } }, any);
    const port = {
      name: 'guest',
      network_id: network.id,
      security_groups: [named(fake, 'security_groups', 'demo-workers').id],
    };
    await cloud.network.post(['ports'], { port }, any);
    expect(await problemsOf(down(fake))).toMatch(/demo-workers .* used by port guest/);
    expect(rows(fake, 'networks').map(({ name }) => name)).toEqual(['theirs']);
  });

  test.each([
    [
      'its record was deleted',
      (fake) => fake.state.security_groups.delete(named(fake, 'security_groups', 'demo-record').id),
    ],
    ['its record lost its tags', (fake) => Object.assign(named(fake, 'security_groups', 'demo-record'), { tags: [] })],
    [
      'its record lost that one tag',
      (fake) => Object.assign(named(fake, 'security_groups', 'demo-record'), { tags: ['sealed'] }),
    ],
  ])('is refused for a protected cluster when %s', async (_, harm) => {
    const { fake } = await built(worker({}));
    await up(fake, { ...worker({}), deletionProtection: true });
    harm(fake);
    const start = fake.log.length;
    await expect(down(fake)).rejects.toThrow(/deletionProtection/);
    expect(writesSince(fake, start)).toEqual([]);
    await up(fake, worker({}));
    expect((await down(fake)).changed).toBe(true);
  });

  test('is refused for a cluster of format 1 whose lost record alone could say that it is not protected', async () => {
    const { fake } = await built(worker({}));
    for (const { metadata } of fake.state.servers.values()) {
      delete metadata['overkube:protected'];
      metadata['overkube:note:stage'] = 'joined';
    }
    named(fake, 'security_groups', 'demo-record').tags = [];
    await expect(down(fake)).rejects.toThrow(/has lost the record/);
  });

  test('forces the deletion where Nova only soft-deletes, and says so at once where it may not', async () => {
    const { fake } = await built(booted(), { softDelete: 'only' });
    const began = fake.clock.now();
    expect(await problemsOf(down(fake))).toMatch(/only soft-deleted/);
    expect(fake.clock.now() - began).toBeLessThan(30_000);
    fake.options.softDelete = true;
    await down(fake);
    expect(fake.resourceIds()).toEqual(new FakeCloud().resourceIds());
  });
});

test('a change to a locked server is refused before any write, with the command that unlocks it', async () => {
  const { fake } = await built(worker({}));
  const { id } = Object.assign(named(fake, 'servers', WORKER), { locked: true });
  await expectSettled(fake, worker({}));
  expect(await refusal(fake, worker({ count: 0 }))).toContain(`openstack server unlock ${id}`);
});
