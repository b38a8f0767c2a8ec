import { expect, test } from 'vitest';
import { FakeCloud } from '../../fake-cloud/index.js';
import { any, down, expectSettled, named, observe, refusal, rows, up } from './support.js';

const WORKER = 'demo-novacompute-0';
const compute = (Compute) => ({ roles: { Compute } });

async function withGroups(...names: string[]) {
  const fake = new FakeCloud();
  const cloud = await fake.connect();
  for (const name of names) await cloud.network.post(['security-groups'], { security_group: { name } }, any);
  return { fake, cloud };
}

test("a role's security groups follow the file, and one that somebody else added stays", async () => {
  const { fake, cloud } = await withGroups('a', 'b', 'theirs');
  const idOf = (name) => named(fake, 'security_groups', name).id;
  const port = () => named(fake, 'ports', WORKER);
  await up(fake, compute({ securityGroups: ['a'] }));
  await expectSettled(fake, compute({ securityGroups: [idOf('a')] }));
  const security_groups = [...port().security_groups, idOf('theirs')];
  await cloud.network.put(['ports', port().id], { port: { security_groups } }, any);
  for (const securityGroups of [['b', 'a'], ['b', 'demo-workers'], []]) {
    await up(fake, compute({ securityGroups }));
    expect(new Set(port().security_groups)).toEqual(new Set(['demo-workers', 'theirs', ...securityGroups].map(idOf)));
    await expectSettled(fake, compute({ securityGroups }));
  }
  await down(fake);
  expect(rows(fake, 'security_groups').map(({ name }) => name)).toEqual(expect.arrayContaining(['a', 'b', 'theirs']));
});

test('a security group that is not there, or is there twice, is refused before any write', async () => {
  const { fake } = await withGroups('twin', 'twin');
  expect(await refusal(fake, compute({ securityGroups: ['none', 'twin'] }))).toMatch(
    /no security group "none".*2 security groups are named "twin"/s,
  );
});

test("a role's metadata follows the file, and keys of others stay", async () => {
  const { fake, cloud } = await withGroups();
  await up(fake, compute({ metadata: { team: 'a', 'cost center': '1' } }));
  const { id } = named(fake, 'servers', WORKER);
  await cloud.compute.post(['servers', id, 'metadata'], { metadata: { owner: 'them' } }, any);
  for (const metadata of [{ team: 'b', tier: '' }, {}]) {
    const { plan } = await up(fake, compute({ metadata }));
    expect(plan.changes).toMatchObject([{ action: 'update', kind: 'server', name: WORKER }]);
    const own = Object.entries(fake.state.servers.get(id).metadata).filter(([key]) => !key.startsWith('overkube'));
    expect(Object.fromEntries(own)).toEqual({ ...metadata, owner: 'them' });
    await expectSettled(fake, compute({ metadata }));
  }
  await expect(async () => up(fake, compute({ metadata: { overkube: 'x' } }))).rejects.toMatchObject({ code: 'input' });
});

test('annotations that two actions give one server at once are all kept', async () => {
  const fake = new FakeCloud({ latencyMs: 50 });
  await up(fake);
  const { machines, writer } = await observe(fake);
  const { annotate } = writer();
  await Promise.all([annotate(machines[0], { backups: 'a' }), annotate(machines[0], { agentKey: 'b' })]);
  expect((await observe(fake)).machines[0].annotations).toMatchObject({ backups: 'a', agentKey: 'b' });
});
