import { describe, expect, test } from 'vitest';
import { applyBuiltIn } from '../../src/addons/built-in/apply.js';
import { accessRules } from '../../src/addons/credential/rights.js';
import {
  credentialDeletions,
  credentialOf,
  observeAgentCredentials,
  observeCredentials,
  rotateClusterCredential,
} from '../../src/addons/index.js';
import { connect } from '../../src/clients/openstack/cloud.js';
import { createCredential } from '../../src/clients/openstack/credentials.js';
import { loadCloudSettings } from '../../src/clients/openstack/settings.js';
import { Run } from '../../src/core/run.js';
import { parseCloudConfig } from '../../src/export/cloud-config.js';
import { specSchema } from '../../src/spec/schema.js';
import { FakeCloud, PROJECT, TRUST_ID, USER } from '../fake-cloud/index.js';
import { scratchFile } from '../scratch.js';
import { CAPABILITIES, carryOut, controllersOf, diffOf, fakeCluster, linesOf, lossesOf } from './support.js';

const applyAll = async (work) => carryOut(work, await diffOf(work));
/** After a plan, only the wait for a rollout reads workloads. */
const isRolloutWait = (step) => /^GET (daemonsets|deployments)/.test(step);

const CHANGED = { cloudProvider: { config: { LoadBalancer: { 'monitor-delay': '9s' } } } };

/** The fake has one user. This shows it as another, who sees none of the credentials that exist so far. */
function asColleague(fake) {
  const { transport } = fake;
  const others = [...fake.state.application_credentials.keys()];
  const send = async (request) => {
    const reply = await transport.send({ ...request, url: request.url.replace('colleague-id', USER.id) });
    const body = reply.body && JSON.parse(reply.body);
    if (body.token && !others.includes(body.token.application_credential?.id)) {
      body.token.user = { id: 'colleague-id', name: 'colleague' };
    }
    if (body.application_credentials) {
      body.application_credentials = body.application_credentials.filter(({ id }) => !others.includes(id));
    }
    return { ...reply, body: body && JSON.stringify(body) };
  };
  return { transport: { send }, env: { OS_AUTH_URL: 'http://other-name.invalid/identity' } };
}

function setUp(fake = new FakeCloud(), cluster = fakeCluster()) {
  const warnings = [];
  const work = async (
    file = {},
    { transport = fake.transport, env = {}, capabilities = cluster.capabilities } = {},
  ) => {
    const onEvent = (event) => event.type === 'warning' && warnings.push(event.message);
    const run = new Run({ clock: fake.clock, env: { ...fake.env, ...env }, onEvent });
    const spec = specSchema.parse({ name: 'demo', kubernetes: '1.34.3', ...file });
    const settings = await loadCloudSettings(spec, run.env);
    return {
      ...cluster,
      capabilities,
      controllers: controllersOf(cluster.controller, run),
      run,
      spec,
      settings,
      transport,
      cloud: await connect(run, settings, transport),
    };
  };
  const global = () => parseCloudConfig(cluster.controller.secretEntry('cloud.conf')).Global;
  const review = async (...args) => diffOf(await work(...args));
  return {
    ...cluster,
    fake,
    warnings,
    work,
    global,
    review,
    deployed: () => global()['application-credential-id'],
    existing: () => [...fake.state.application_credentials.keys()],
    plan: async (...args) => linesOf(await review(...args)),
    apply: async (...args) => applyAll(await work(...args)),
    rotate: async (...args) => rotateClusterCredential(await work(...args)),
    destroy: async (...args) => {
      const context = await work(...args);
      const observed = [await observeCredentials(context), await observeAgentCredentials(context)];
      await carryOut(context, { actions: credentialDeletions(...observed) });
    },
  };
}

async function built(...args) {
  const world = setUp(...args);
  await world.apply();
  return world;
}

test("the cluster gets a restricted credential of its own, kept only in the Secret, and never the user's", async () => {
  const { fake, controller, record, global, plan } = await built();
  const [{ id, secret, unrestricted }] = fake.state.application_credentials.values();
  expect(global()).toMatchObject({ 'application-credential-id': id, 'application-credential-secret': secret });
  expect([unrestricted, credentialOf(record)]).toEqual([false, { id, owner: USER.name }]);
  expect(
    Object.keys(controller.secret.data)
      .map((key) => controller.secretEntry(key))
      .join(),
  ).not.toContain(fake.options.password);
  const elsewhere = [...controller.objects.values()].filter((object) => object !== controller.secret);
  expect(JSON.stringify([elsewhere, record])).not.toContain(secret);
  expect(await plan()).toEqual([]);
});

test("a colleague's plan is empty, and their change keeps the credential and touches only what reads it", async () => {
  const { fake, controller, global, plan, apply } = await built();
  const before = global();
  expect(await plan({}, asColleague(fake))).toEqual([]);
  expect(await plan(CHANGED)).toEqual(['update cloud-config', 'update cloud-controller']);
  controller.steps = [];
  await apply(CHANGED, asColleague(fake));
  expect(global()).toEqual(before);
  expect([
    ...new Set(controller.steps.flatMap((step) => /^APPLY .*overkube-built-in-(.*)/.exec(step)?.[1] ?? [])),
  ]).toEqual(['cloud-config', 'cloud-controller']);
});

test('a changed StorageClass is made anew, and a part that is turned off is removed', async () => {
  const { controller, record, existing, apply, work } = await built();
  await apply({ cloudProvider: { storage: { volumeType: 'ssd' } } });
  expect(controller.objects.get('StorageClass.storage.k8s.io /cinder').parameters).toEqual({ type: 'ssd' });
  await apply({ cloudProvider: { storage: { enabled: false } } });
  expect(controller.keys.filter((key) => key.includes('cinder'))).toEqual([]);
  const off = await work({ cni: 'none', metricsServer: false, cloudProvider: { enabled: false } });
  await applyAll({ ...off, cloud: undefined, settings: undefined });
  expect([controller.objects.size, existing(), record.annotations]).toEqual([0, [], {}]);
});

test('a credential that was deleted shows in the plan and is replaced', async () => {
  const { fake, deployed, existing, plan, apply } = await built();
  fake.state.application_credentials.clear();
  expect(await plan()).toEqual(['replace credential']);
  await apply();
  expect([existing(), await plan()]).toEqual([[deployed()], []]);
});

test('after a restore, a dead credential is replaced without waiting for any node', async () => {
  const { controller, deployed, existing, rotate, work } = await built();
  const backup = structuredClone(controller.objects);
  await rotate();
  const [rotated] = existing();
  controller.state.cluster.objects = backup;
  controller.steps = [];
  await applyAll({ ...(await work()), force: true });
  expect([existing(), controller.steps.filter(isRolloutWait)]).toEqual([[rotated, deployed()], []]);
  // The plan of the restore could not know that this one would be of no use.
  expect(lossesOf(await diffOf(await work()))).toEqual([rotated]);
});

test("a cluster restored from another's backup gets its own credential, and each destroy deletes only its own", async () => {
  const first = await built();
  const second = setUp(first.fake, fakeCluster('ba9876543210'));
  second.controller.state.cluster.objects = structuredClone(first.controller.objects);
  await applyAll({ ...(await second.work()), force: true });
  const name = `overkube-${first.record.id}-decoy`;
  const decoy = await createCredential(await first.fake.connect(), { name, description: 'not ours' });
  await first.destroy();
  expect(first.existing()).toEqual([second.deployed(), decoy.id]);
});

describe('rotation', () => {
  test('deletes the old credential only after the pods that log in have restarted', async () => {
    const { controller, deployed, existing, rotate } = await built();
    const old = deployed();
    const waits = [];
    controller.before = (step) => isRolloutWait(step) && waits.push([deployed() !== old, existing().includes(old)]);
    await rotate();
    expect(waits).toEqual([
      [true, true],
      [true, true],
    ]);
    expect(existing()).toEqual([deployed()]);
  });

  test('keeps the old credential while the rollout is stuck, and apply finishes later', async () => {
    const { controller, deployed, existing, warnings, rotate, apply } = await built();
    const csi = () => controller.objects.get('Deployment.apps kube-system/csi-cinder-controllerplugin');
    csi().status = { replicas: 2, updatedReplicas: 1, availableReplicas: 1 };
    await expect(rotate()).rejects.toThrow(/rollout of deployment/);
    await apply();
    expect([existing().length, warnings]).toEqual([2, [expect.stringMatching(/is kept/)]]);
    delete csi().status;
    await apply();
    expect(existing()).toEqual([deployed()]);
  });

  test('changes nothing else that is pending', async () => {
    const { existing, rotate } = await built();
    await expect(rotate({ kubernetes: '1.35.1' })).rejects.toMatchObject({ code: 'refused' });
    expect(existing()).toHaveLength(1);
  });

  test.each(['rotate', 'destroy'])(
    "a colleague's %s says what it could not delete, and carries on",
    async (command) => {
      const world = await built();
      const old = world.deployed();
      await world[command]({}, asColleague(world.fake));
      expect(world.warnings).toEqual([expect.stringMatching(new RegExp(`${old} was not deleted.*${USER.name}`))]);
      expect(credentialOf(world.record).owner).toBe(command === 'rotate' ? 'colleague' : USER.name);
    },
  );
});

test.each(['apply', 'rotate'])('%s, cut off at any request or change of the record, leaks nothing', async (command) => {
  let cut = 0;
  for (let finished = false; !finished; cut++) {
    const world = command === 'rotate' ? await built() : setUp();
    const work = await world.work();
    let left = cut;
    const tick = () => {
      if (left-- === 0) throw new Error('cut off');
    };
    world.controller.before = (step) => /^(GET|DRY)/.test(step) || tick();
    world.fake.hook = () => (left-- === 0 ? { kill: 'after' } : undefined);
    const annotateCluster = async (edits) => world.annotateCluster(edits, tick());
    finished = await (command === 'rotate' ? rotateClusterCredential : applyAll)({ ...work, annotateCluster }).then(
      () => true,
      () => false,
    );
    left = -1;
    if (command === 'rotate') expect(world.existing()).toContain(world.deployed());
    await world.apply();
    expect([world.existing(), credentialOf(world.record).id, await world.plan()]).toEqual([
      [world.deployed()],
      world.deployed(),
      [],
    ]);
  }
  expect(cut).toBeGreaterThan(15);
});

test('a credential whose reply was lost is not left behind', async () => {
  const fake = new FakeCloud();
  let lost = 0;
  fake.hook = ({ write }) => (write && lost++ === 0 ? { drop: 'after' } : undefined);
  const { deployed, existing } = await built(fake);
  expect(existing()).toEqual([deployed()]);
});

describe('an operator who may not create a credential', () => {
  const SUPPLIED = { cloudProvider: { credential: 'cluster' } };
  const person = (fake) => ({ user_id: USER.id, password: fake.options.password });

  function entry(fake, auth) {
    const type = auth.password ? 'password' : 'v3applicationcredential';
    const path = scratchFile(
      JSON.stringify({ clouds: { cluster: { auth_type: type, auth: { auth_url: fake.env.OS_AUTH_URL, ...auth } } } }),
    );
    return { env: { OS_CLIENT_CONFIG_FILE: path } };
  }
  const holding = (fake, { id, secret }) =>
    entry(fake, { application_credential_id: id, application_credential_secret: secret });

  test('is told how to supply one', async () => {
    const { problems } = await setUp(new FakeCloud({ federated: true })).review();
    expect(problems).toEqual([
      { message: expect.stringContaining('cloudProvider.credential'), path: ['cloudProvider', 'credential'] },
    ]);
  });

  test('may not supply a personal password, or their own login', async () => {
    const { fake, review } = setUp(new FakeCloud({ federated: true }));
    const [own] = fake.state.application_credentials.values();
    const problem = async (operator) => (await review(SUPPLIED, operator)).problems[0].message;
    expect(await problem(entry(fake, { ...person(fake), project_id: PROJECT.id }))).toMatch(/personal login/);
    expect(await problem(holding(fake, own))).toMatch(/that you use yourself/);
    expect(await problem(holding(fake, { id: own.id, secret: 'wrong' }))).toMatch(/refused the application credential/);
  });

  test('can supply a trust, whose password arrives byte for byte and which colleagues need not have', async () => {
    const { fake, global, apply } = setUp(new FakeCloud({ federated: true, password: ` a"b\\c#d;'$=\` ` }));
    await apply(SUPPLIED, entry(fake, { ...person(fake), trust_id: TRUST_ID }));
    await apply({ cloudProvider: { ...SUPPLIED.cloudProvider, ...CHANGED.cloudProvider } });
    expect(global()).toMatchObject({ 'user-id': USER.id, password: fake.options.password, 'trust-id': TRUST_ID });
  });

  test('can supply a credential, which replaces the one that was made and is itself never deleted', async () => {
    const { fake, deployed, existing, warnings, plan, apply, destroy } = await built();
    const given = await createCredential(await fake.connect(), { name: 'mine', description: '' });
    expect(await plan(SUPPLIED, holding(fake, given))).toEqual(['replace credential']);
    await apply(SUPPLIED, holding(fake, given));
    await destroy(SUPPLIED);
    expect([deployed(), existing(), warnings]).toEqual([given.id, [given.id], []]);
  });
});

describe('the built-in add-ons', () => {
  const CLASS = 'StorageClass.storage.k8s.io /cinder';
  const fieldsOf = ({ actions }) => actions.flatMap(({ change }) => change?.fields ?? []);

  test('are planned alike before and after the cluster has its record', async () => {
    const { work } = setUp();
    const shown = async (more) =>
      (await diffOf({ ...(await work()), ...more }, { unseen: true })).actions.map(({ data, ...action }) => action);
    expect(await shown({ record: undefined, foundation: undefined })).toEqual(await shown({}));
  });

  test('get back what was deleted, by name', async () => {
    const { controller, review, apply, plan } = await built();
    controller.objects.delete(CLASS);
    controller.objects.delete('Deployment.apps kube-system/csi-cinder-controllerplugin');
    const names = fieldsOf(await review()).map(({ name }) => name);
    expect(names).toEqual(['Deployment kube-system/csi-cinder-controllerplugin', 'StorageClass cinder']);
    await apply();
    expect([controller.objects.has(CLASS), await plan()]).toEqual([true, []]);
  });

  test('get a new credential when their Secret was deleted', async () => {
    const { controller, deployed, existing, review, apply, plan } = await built();
    const old = deployed();
    controller.objects.delete('Secret kube-system/cloud-config');
    expect(lossesOf(await review())).toEqual([old]);
    await apply();
    expect([existing(), await plan()]).toEqual([[deployed()], []]);
  });

  test('show changed settings, the loss of a StorageClass that must be made anew, and no secret', async () => {
    const { review, global } = await built();
    const diff = await review({ cloudProvider: { ...CHANGED.cloudProvider, storage: { volumeType: 'ssd' } } });
    expect(fieldsOf(diff)).toContainEqual({ name: 'cloud.conf.LoadBalancer.monitor-delay', from: undefined, to: '9s' });
    expect(fieldsOf(diff)).toContainEqual({ name: 'StorageClass cinder parameters.type', from: undefined, to: 'ssd' });
    expect(lossesOf(diff)).toEqual(['StorageClass cinder']);
    expect(JSON.stringify(diff.actions.map(({ change }) => change))).not.toContain(
      global()['application-credential-secret'],
    );
  });

  const ZONED = {
    octaviaProvider: 'ovn',
    cinder: { zones: ['disks'], microversion: '3.10' },
    computeZones: ['a', 'b'],
  };
  test.each([CAPABILITIES, ZONED])(
    'keep their balancers and CSI for an operator who sees neither: %j',
    async (capabilities) => {
      const { controller, review, plan, apply, rotate, work } = await built(undefined, {
        ...fakeCluster(),
        capabilities,
      });
      const blind = { capabilities: { computeZones: capabilities.computeZones } };
      const settings = () => {
        const { Global, ...rest } = parseCloudConfig(controller.secretEntry('cloud.conf'));
        return [rest, controller.objects.get(CLASS).parameters, controller.keys];
      };
      const before = settings();
      expect(await review({}, blind)).toMatchObject({
        actions: [],
        warnings: [{ code: 'service-not-seen' }, { code: 'service-not-seen' }],
      });
      await rotate({}, blind);
      await applyAll({ ...(await work({}, blind)), force: true });
      expect([settings(), await plan()]).toEqual([before, []]);
      await apply({ cloudProvider: { storage: { enabled: false } } }, blind);
      expect([controller.objects.has(CLASS), controller.secretEntry('cloud.conf')]).toEqual([
        false,
        expect.stringContaining('lb-provider'),
      ]);
    },
  );

  test('get no StorageClass with a guessed zone from an operator who sees no Cinder', async () => {
    const { controller, review } = await built(undefined, { ...fakeCluster(), capabilities: ZONED });
    controller.objects.delete(CLASS);
    const { problems } = await review({}, { capabilities: { ...ZONED, cinder: undefined } });
    expect(problems).toMatchObject([{ path: ['cloudProvider', 'storage', 'availabilityZone'] }]);
  });
});

describe('the least rights', () => {
  const only = ({ fake }) => {
    expect(fake.state.application_credentials.size).toBe(1);
    const [{ roles, access_rules }] = fake.state.application_credentials.values();
    return { roles: roles.map(({ name }) => name), hasRules: access_rules !== undefined };
  };
  const octavia = (...roles) => ({ 'load-balancer': roles });

  test.each([
    [{ roles: ['admin', 'manager', 'member', 'reader', 'heat_stack_owner'] }, ['member', 'reader']],
    [{ roles: ['_member_', 'load-balancer_member', 'load-balancer_admin'] }, ['_member_', 'load-balancer_member']],
    [{ roles: ['tenant', 'cloud_admin'] }, ['tenant']],
    [{ roles: ['admin', 'member', 'lb'], requiredRoles: octavia('admin', 'lb') }, ['member', 'lb']],
  ])('on a cloud with %j, it gets %j and access rules', async (options, roles) => {
    const world = await built(new FakeCloud(options));
    expect([only(world), world.warnings]).toEqual([{ roles, hasRules: true }, []]);
  });

  test('it does without access rules where a service refuses them, and says so', async () => {
    const world = await built(new FakeCloud({ withoutAccessRules: ['network'] }));
    expect([only(world).hasRules, world.warnings]).toEqual([
      false,
      [expect.stringMatching(/^Neutron takes no access/)],
    ]);
  });

  test('admin is withheld even where Octavia asks for it, which the plan foretells', async () => {
    const world = setUp(new FakeCloud({ roles: ['admin', 'member'], requiredRoles: octavia('admin') }));
    expect((await world.review()).warnings).toMatchObject([{ code: 'credential-lacks-role' }]);
    await world.apply();
    expect([only(world).roles, world.warnings]).toEqual([['member'], [expect.stringMatching(/^Octavia refuses/)]]);
  });

  test('somebody who is only an administrator is refused by the plan', async () => {
    const { review } = setUp(new FakeCloud({ roles: ['admin', 'reader'] }));
    expect((await review()).problems).toMatchObject([{ message: expect.stringMatching(/no ordinary role/) }]);
  });

  test.each([
    ['compute', 'GET', '/compute/v2.1/servers/s', true],
    ['compute', 'POST', '/v2.1/p/servers/s/os-volume_attachments', true],
    ['compute', 'DELETE', '/v2.1/servers/s/os-volume_attachments/v', true],
    ['compute', 'DELETE', '/v2.1/servers/s', false],
    ['compute', 'POST', '/v2.1/servers', false],
    ['compute', 'POST', '/v2.1/servers/s/action', false],
    ['compute', 'POST', '/v2.1/servers/s/metadata', false],
    ['network', 'POST', '/v2.0/security-group-rules', true],
    ['network', 'PUT', '/v2.0/floatingips/f', true],
    ['network', 'DELETE', '/v2.0/ports/p', false],
    ['network', 'DELETE', '/v2.0/networks/n', false],
    ['load-balancer', 'DELETE', '/v2.0/lbaas/loadbalancers/l', true],
    ['volumev3', 'POST', '/volume/v3/p/snapshots', true],
    ['volumev3', 'POST', '/v3/p/volumes/v/action', true],
    ['volumev3', 'POST', '/v3/p/os-volume-transfer', false],
    ['image', 'GET', '/v2/images', false],
    ['object-store', 'GET', '/v1/AUTH_p/backups/x', false],
  ])('%s: %s %s is allowed: %s', (service, method, path, allowed) => {
    // As keystonemiddleware reads a path.
    const pattern = (text) => new RegExp(`^${text.replace(/\*\*?/g, (stars) => (stars === '*' ? '[^/]+' : '.*'))}$`);
    const rules = accessRules([service]).filter((rule) => rule.method === method && pattern(rule.path).test(path));
    expect(rules.length > 0).toBe(allowed);
  });

  async function fromEarlierRelease() {
    const world = await built();
    const { limited: _, ...login } = JSON.parse(world.controller.secretEntry('login.json'));
    await applyBuiltIn(await world.work(), { name: 'cloud-config', login });
    return world;
  }

  test("an earlier release's credential is replaced by an ordinary plan, once no worker mounts the Secret", async () => {
    const world = await fromEarlierRelease();
    const { controller, deployed, existing } = world;
    const old = deployed();
    const pod = 'Pod kube-system/csi-cinder-nodeplugin-x';
    controller.addNode('w0');
    controller.add(pod, { spec: { nodeName: 'w0', volumes: [{ secret: { secretName: 'cloud-config' } }] } });
    expect(lossesOf(await world.review())).toEqual([old]);
    const seenByWorker = new Set();
    let looks = 0;
    controller.before = (step) => {
      if (controller.objects.has(pod)) seenByWorker.add(deployed());
      if (/^GET pods/.test(step) && ++looks === 3) controller.objects.delete(pod);
    };
    await world.apply();
    expect([looks, [...seenByWorker]]).toEqual([3, [old]]);
    expect(existing()).toEqual([deployed()]);
    expect(deployed()).not.toBe(old);
    expect(await world.plan()).toEqual([]);
  });

  test('an operator who cannot replace it is warned, and can still apply', async () => {
    const world = await fromEarlierRelease();
    world.fake.options.roles = ['admin'];
    expect(await world.review()).toMatchObject({
      actions: [],
      problems: [],
      warnings: [{ code: 'credential-unlimited' }],
    });
  });
});
