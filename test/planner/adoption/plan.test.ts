import { expect, test } from 'vitest';
import { parseSpec } from '../../../src/config/load.js';
import { membersOf } from '../../../src/model/members.js';
import { destroy } from '../../../src/operations/destroy.js';
import { rotateCertificates } from '../../../src/operations/rotate.js';
import { planAdoption } from '../../../src/planner/adoption/plan.js';
import { cluster, emptyCloud, failure, file, up } from '../../operations/support.js';
import { providerOf } from '../../providers/openstack/support.js';
import { controller, World } from '../../providers/static/world.js';
import { MATCHING } from './support.js';

const spec = parseSpec(MATCHING);
const members = membersOf(spec);
const enrollment = {
  actions: [{ id: 'hosts.enroll:all', after: [] }],
  warnings: [],
  problems: [],
  usage: [],
  totals: { nodes: 4 },
};

function planFor(annotations, ...ofMachines) {
  const machines = members.map(({ role, index }, at) => ({
    role: role.name,
    index,
    annotations: ofMachines[at] ?? {},
  }));
  return planAdoption({
    spec,
    members,
    machines,
    enrollment,
    record: annotations && { id: '1', retired: {}, annotations },
  });
}

test('the backup comes before any host is marked, workers before controllers, and all kubelets before a control plane', () => {
  const { plan, actions } = planFor(undefined);
  const each = (kind) => [0, 1, 2].map((index) => `${kind}:Controller/${index}`);
  expect(plan.actions).toEqual([
    ...['record.update:adopting', 'adoption.back-up:Controller/0', 'hosts.enroll:all'],
    ...[...each('adoption.enter'), 'adoption.enter:Compute/0', 'record.update:entered'],
    ...['adoption.align:old', 'nodes.avoid:all'],
    'adoption.ready-etcd:old',
    ...['adoption.convert:Compute/0', ...each('adoption.convert'), ...each('control-plane.reconfigure')],
    ...['cluster.finish:old', 'adoption.finish:old'],
  ]);
  const alone = actions.filter(({ kind }) => kind !== 'adoption.enter');
  expect(new Set(alone.map(({ after }) => after.join())).size).toBe(alone.length);
  expect(plan.losses).toEqual([]);
});

test('a run that was cut off neither makes a second key nor drains a node again', () => {
  const [converted, foreign] = [{ stage: 'joined' }, { stage: 'joined', foreign: '1' }];
  const { plan } = planFor({ adopting: '1', founded: '1' }, converted, converted, foreign, converted);
  expect(plan.actions.filter((id) => id.startsWith('adoption.'))).toEqual([
    'adoption.align:old',
    'adoption.ready-etcd:old',
    'adoption.convert:Controller/2',
    'adoption.finish:old',
  ]);
});

test('a host that is listed half way is refused', () => {
  const foreign = { stage: 'joined', foreign: '1' };
  expect(planFor({ adopting: '1', founded: '1' }, foreign, foreign, foreign).problems).toMatchObject([
    { path: ['hosts'] },
  ]);
});

test("a cluster that is overkube's has nothing to adopt", () => {
  expect(planFor({ founded: '1' })).toMatchObject({ actions: [], problems: [] });
});

test('until an adoption has ended, apply, destroy and a rotation refuse', async () => {
  const hosts = await cluster(1, 1);
  const { provider } = await providerOf(hosts.cloud);
  const lock = await provider.lock();
  await (await provider.observe()).writer().annotateCluster({ adopting: '1' });
  await lock.release();
  for (const run of [up.bind(null, hosts), destroy, rotateCertificates]) {
    expect((await failure(run(file(1, 1), hosts.runOptions()))).text).toMatch(/adoption has not ended/);
  }
});

test('a new cluster cannot have the pod network of an adopted one', async () => {
  expect((await failure(up(emptyCloud(), file(1, 0, { cni: 'existing' })))).text).toMatch(/Only an adopted cluster/);
});

test("a running node is refused by apply, which points to adopt, and another cluster's by both", async () => {
  const world = new World();
  Object.assign(world.host(1).system, { hasKubelet: true, hasForeignEtcd: true });
  const adopting = async (name, hosts) => {
    const { provider } = world.open(hosts, { name });
    return (await (await provider.observe()).diff({ cluster: true, adopts: true })).problems;
  };
  expect((await world.open([controller(1)]).problems()).join()).toMatch(/overkube adopt/);
  expect(await adopting('demo', [controller(1)])).toEqual([]);
  await world.apply([controller(2), controller(3, { role: 'Compute' })]);
  expect(await adopting('other', [controller(1), controller(3, { role: 'Compute' })])).toMatchObject([
    { message: expect.stringMatching(/belongs to the cluster demo/) },
  ]);
});
