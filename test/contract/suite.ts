// What the product relies on in OpenStack's APIs. The same checks run against the fake cloud and the lab.
import assert from 'node:assert/strict';
import {
  createCredential,
  deleteCredential,
  listCredentials,
  settingsWith,
} from '../../src/clients/openstack/credentials.js';
import { raw, refused, type World } from './world.js';

const NO_ID = '11111111-2222-4333-8444-555555555555';
const idsOf = (rows) => rows.map(({ id }) => id).sort();

export const CONTRACT: Record<string, (world: World) => Promise<void>> = {
  'each service tells its versions, and Nova refuses a newer one': async ({ cloud, run }) => {
    assert.deepEqual(await cloud.compute.versions(), { min: '2.1', max: '2.93' });
    assert.deepEqual(await cloud.volume.versions(), { min: '3.0', max: '3.70' });
    assert.deepEqual(await cloud.loadBalancer.versions(), { min: '2.0', max: '2.26' });
    assert.ok(await cloud.image.supports('2.9'));
    assert.ok(await cloud.identity.supports('3.10'));
    const extensions = await cloud.network.extensions();
    for (const alias of ['router', 'port-security', 'standard-attr-tag', 'quota_details'])
      assert.ok(extensions.has(alias), alias);
    await refused(cloud.compute.get(['servers'], raw, { microversion: '2.200' }), 406, /maximum is 2.93/);
    assert.ok(Math.abs(cloud.now() - run.clock.now()) < 10_000);
  },

  'each service says in its own words that an id is unknown': async ({ cloud }) => {
    await refused(cloud.compute.get(['servers', NO_ID], raw), 404, 'itemNotFound');
    await refused(cloud.network.get(['ports', NO_ID], raw), 404, 'PortNotFound');
    await refused(cloud.image.get(['images', NO_ID], raw), 404, /^No image found with ID [\w-]+$/);
    await refused(cloud.volume.get(['volumes', NO_ID], raw), 404, /could not be found/);
    await refused(cloud.loadBalancer.get(['lbaas', 'loadbalancers', NO_ID], raw), 404, /not found/);
    await refused(cloud.identity.get(['users', NO_ID, 'application_credentials'], raw), 403, /not authorized/);
    assert.equal(await cloud.network.delete(['ports', NO_ID]), false);
  },

  'pages of one item give the whole list, filters kept': async (world) => {
    const { cloud, name } = world;
    const made = [
      await world.make('network', { description: name }),
      await world.make('network', { description: name }),
    ];
    const query = { limit: 1, description: name, fields: ['id', 'name'] };
    assert.deepEqual(idsOf(await cloud.network.list(['networks'], 'networks', raw, { query })), idsOf(made));
    for (const [service, kind] of [
      [cloud.compute, 'flavors'],
      [cloud.image, 'images'],
    ] as const) {
      const whole = idsOf(await service.list([kind], kind, raw));
      assert.ok(whole.length > 1);
      assert.deepEqual(idsOf(await service.list([kind], kind, raw, { query: { limit: 1 } })), whole);
    }
  },

  'Glance reads what stands before a colon as an operator': async ({ cloud }) => {
    const named = (name) => cloud.image.list(['images'], 'images', raw, { query: { name } });
    await refused(named('debian:12'), 400, /unknown operator 'debian'/);
    assert.equal((await named('eq:fake')).length, 1);
  },

  'Neutron takes a description at create, and tags only afterwards': async (world) => {
    const { network } = world.cloud;
    await refused(world.make('network', { tags: ['a'] }), 400, /'tags' not allowed in POST/);
    await refused(world.make('network', { description: 'x'.repeat(256) }), 400, /maximum length of 255/);
    await refused(network.get(['networks'], raw, { query: { colour: 'red' } }), 400, /invalid attribute/);
    const { id } = await world.make('security_group', { name: world.name });
    const tag = 'lock=a b@c:d+e';
    for (const _ of [1, 2]) await network.put(['security-groups', id, 'tags', tag], undefined, raw);
    assert.deepEqual(await network.get(['security-groups', id, 'tags'], raw), { tags: [tag] });
    await refused(network.put(['security-groups', id, 'tags', 'x'.repeat(256)], undefined, raw), 400);
    assert.equal(await network.delete(['security-groups', id, 'tags', tag]), true);
    assert.equal(await network.delete(['security-groups', id, 'tags', tag]), false);
    const { network_id } = await world.subnet();
    assert.deepEqual((await world.make('port', { network_id, tags: ['a'] })).tags, []);
  },

  'ports and rules conflict, and a bulk request makes all or none': async (world) => {
    const { network } = world.cloud;
    const { id: subnet_id, network_id } = await world.subnet();
    const group = await world.make('security_group', { name: world.name });
    assert.deepEqual(
      group.security_group_rules.map(({ direction }) => direction),
      ['egress', 'egress'],
    );
    const rule = {
      security_group_id: group.id,
      direction: 'ingress',
      protocol: 'tcp',
      port_range_min: 22,
      port_range_max: 22,
    };
    await world.make('security_group_rule', rule);
    await refused(
      world.make('security_group_rule', { ...rule, remote_ip_prefix: '0.0.0.0/0' }),
      409,
      'SecurityGroupRuleExists',
    );

    const fixed = { network_id, security_groups: [group.id], fixed_ips: [{ subnet_id, ip_address: '10.30.0.85' }] };
    await world.make('port', fixed);
    await refused(network.post(['ports'], { ports: [{ network_id }, fixed] }, raw), 409, 'IpAddressAlreadyAllocated');
    assert.equal((await network.list(['ports'], 'ports', raw, { query: { network_id } })).length, 1);
    await refused(world.make('port', { network_id, port_security_enabled: false, security_groups: [group.id] }), 400);
    await refused(network.delete(['security-groups', group.id]), 409, 'SecurityGroupInUse');
    await refused(network.delete(['subnets', subnet_id]), 409, 'SubnetInUse');
    await refused(network.delete(['networks', network_id]), 409, 'NetworkInUse');
  },

  'a floating IP needs a router, holds it in place, and outlives its port': async (world) => {
    const { network } = world.cloud;
    const [outside] = await network.list(['networks'], 'networks', raw, { query: { 'router:external': true } });
    assert.deepEqual(await network.list(['subnets'], 'subnets', raw, { query: { network_id: outside.id } }), []);
    const { id: subnet_id, network_id } = await world.subnet();
    const port = await world.make('port', { network_id });
    const wanted = { floating_network_id: outside.id, port_id: port.id };
    await refused(world.make('floatingip', wanted), 404, 'ExternalGatewayForFloatingIPNotFound');

    const router = await world.make('router', { external_gateway_info: { network_id: outside.id } });
    const link = (action) => network.put(['routers', router.id, `${action}_router_interface`], { subnet_id }, raw);
    await link('add');
    world.defer(() => link('remove'));
    await refused(link('add'), 400, /already has a port on subnet/);
    const { id } = await world.make('floatingip', wanted);
    await refused(world.make('floatingip', wanted), 409, 'FloatingIPPortAlreadyAssociated');
    await refused(link('remove'), 409, 'RouterInterfaceInUseByFloatingIP');
    await refused(network.delete(['routers', router.id]), 409, 'RouterInUse');
    await network.delete(['ports', port.id]);
    assert.equal((await network.get(['floatingips', id], raw)).floatingip.port_id, null);
  },

  'Nova checks each field against the microversion': async (world) => {
    const { compute } = world.cloud;
    const networks = [{ port: NO_ID }];
    await refused(world.boot({ networks, tags: ['a'] }, '2.51'), 400, /'tags' was unexpected/);
    await refused(world.boot({ networks, tags: ['a/b'] }), 400, /does not match/);
    await refused(world.boot({ networks, hostname: 'ab' }, '2.89'), 400, /'hostname' was unexpected/);
    await refused(world.boot({ networks, user_data: 'A'.repeat(65_536) }), 400, /'\*\*\*' is too long/);
    await refused(world.boot({}, '2.37'), 400, /'networks' is a required property/);
    await compute.get(['servers'], raw, { query: { colour: 'red' }, microversion: '2.74' });
    await refused(compute.get(['servers'], raw, { query: { colour: 'red' }, microversion: '2.75' }), 400);
    const body = { server_group: { name: world.name, policies: ['soft-anti-affinity'] } };
    await refused(compute.post(['os-server-groups'], body, raw, { microversion: '2.64' }), 400);
    const { server_group } = await compute.post(['os-server-groups'], body, raw, { microversion: '2.15' });
    world.defer(() => compute.delete(['os-server-groups', server_group.id]));
    assert.deepEqual(server_group.policies, ['soft-anti-affinity']);
  },

  'a server that finds no host has its fault when it is shown, and not in the list': async (world) => {
    const { compute } = world.cloud;
    const body = { server_group: { name: world.name, policies: ['anti-affinity'] } };
    const { server_group } = await compute.post(['os-server-groups'], body, raw, { microversion: '2.15' });
    world.defer(() => compute.delete(['os-server-groups', server_group.id]));
    const networks = [{ uuid: (await world.subnet()).network_id }];
    const boot = () => world.boot({ networks }, '2.79', { group: server_group.id });
    await world.reach('compute', ['servers', await boot()], 'ACTIVE');
    const { id, fault } = await world.reach('compute', ['servers', await boot()], 'ERROR');
    assert.match(fault.message, /^No valid host/);
    const listed = await compute.list(['servers', 'detail'], 'servers', raw, { microversion: '2.79' });
    assert.equal(listed.find((server) => server.id === id).fault, undefined);
  },

  'a server is listed by its tag at once, and leaves its port and volume behind': async (world) => {
    const { compute, network, volume } = world.cloud;
    const port = await world.make('port', { network_id: (await world.subnet()).network_id });
    const { id: volumeId } = (await volume.post(['volumes'], { volume: { size: 1, metadata: { k: 'v' } } }, raw))
      .volume;
    world.defer(() => world.remove('volume', ['volumes', volumeId]));
    const networks = [{ port: port.id }];
    const id = await world.boot({ networks, tags: [world.name], metadata: { a: '1' } });
    const byTag = { query: { tags: world.name }, microversion: '2.79' };
    assert.deepEqual(idsOf(await compute.list(['servers', 'detail'], 'servers', raw, byTag)), [id]);
    assert.equal((await world.reach('compute', ['servers', id], 'ACTIVE', '2.47')).flavor.original_name, 'm1.tiny');
    assert.deepEqual(idsOf(await compute.list(['servers'], 'servers', raw, { query: { name: world.name.slice(3) } })), [
      id,
    ]);
    await refused(world.boot({ networks }), 409, /still in use/);
    await refused(compute.post(['servers', id, 'action'], { 'os-start': null }, raw), 409, /vm_state active/);
    const merged = await compute.post(['servers', id, 'metadata'], { metadata: { b: '2' } }, raw);
    assert.deepEqual(merged, { metadata: { a: '1', b: '2' } });

    assert.deepEqual((await world.reach('volume', ['volumes', volumeId], 'available')).metadata, { k: 'v' });
    await compute.post(['servers', id, 'os-volume_attachments'], { volumeAttachment: { volumeId } }, raw);
    assert.equal((await world.reach('volume', ['volumes', volumeId], 'in-use')).attachments[0].server_id, id);
    await refused(volume.delete(['volumes', volumeId]), 400, /must be available/);
    await world.remove('compute', ['servers', id]);
    await world.reach('volume', ['volumes', volumeId], 'available');
    assert.equal((await network.get(['ports', port.id], raw)).port.device_id, '');
  },

  'each service reports limits and usage': async ({ cloud }) => {
    const { quota } = await cloud.network.get(['quotas', cloud.projectId, 'details'], raw);
    const nova = (await cloud.compute.get(['limits'], raw)).limits.absolute;
    const cinder = (await cloud.volume.get(['limits'], raw)).limits.absolute;
    const octavia = (await cloud.loadBalancer.get(['lbaas', 'quotas', cloud.projectId], raw)).quota;
    const figures = [quota.floatingip.limit, quota.security_group_rule.used, nova.maxTotalCores, nova.totalRAMUsed];
    figures.push(
      nova.maxServerGroupMembers,
      cinder.maxTotalVolumeGigabytes,
      cinder.totalVolumesUsed,
      octavia.load_balancer,
    );
    assert.ok(figures.every(Number.isInteger), String(figures));
  },

  'a balancer takes one change at a time, and goes only with its children': async (world) => {
    const { loadBalancer, network } = world.cloud;
    const subnet = await world.subnet();
    const add = async (kind, fields) => (await loadBalancer.post(['lbaas', `${kind}s`], { [kind]: fields }, raw))[kind];
    const balancer = await add('loadbalancer', { vip_subnet_id: subnet.id, tags: [world.name] });
    const path = ['lbaas', 'loadbalancers', balancer.id];
    const settled = () => world.reach('loadBalancer', path, 'ACTIVE');
    world.defer(() => world.remove('loadBalancer', path, { cascade: true }));
    assert.equal(balancer.provisioning_status, 'PENDING_CREATE');
    await settled();
    const listener = await add('listener', { loadbalancer_id: balancer.id, protocol: 'TCP', protocol_port: 6443 });
    await settled();
    const pool = await add('pool', { listener_id: listener.id, protocol: 'TCP', lb_algorithm: 'ROUND_ROBIN' });
    const members = ['lbaas', 'pools', pool.id, 'members'];
    for (const addresses of [['10.30.0.7', '10.30.0.8'], ['10.30.0.8']]) {
      await settled();
      await loadBalancer.put(members, { members: addresses.map((address) => ({ address, protocol_port: 6443 })) }, raw);
    }
    await settled();
    assert.deepEqual(
      (await loadBalancer.list(members, 'members', raw)).map(({ address }) => address),
      ['10.30.0.8'],
    );
    await refused(loadBalancer.delete(path), 400, /it has children/);
    await world.remove('loadBalancer', path, { cascade: true });
    assert.equal(await network.find(['ports', balancer.vip_port_id], raw), undefined);
  },

  'an application credential logs in to its project, makes no other, and ends when deleted': async (world) => {
    const { cloud, name } = world;
    const made = await createCredential(cloud, { name, description: 'mark' });
    world.defer(() => deleteCredential(cloud, made.id));
    await refused(createCredential(cloud, { name, description: 'mark' }), 409, /Duplicate entry/);
    assert.deepEqual(
      (await listCredentials(cloud)).find(({ id }) => id === made.id),
      { id: made.id, name, description: 'mark' },
    );
    const limited = await world.logIn(settingsWith(world.settings, made));
    assert.deepEqual([limited.projectId, limited.restricted, limited.credentialId], [cloud.projectId, true, made.id]);
    await refused(createCredential(limited, { name: `${name}-2`, description: '' }), 403);
    await refused(deleteCredential(limited, made.id), 403);
    await assert.rejects(world.logIn(settingsWith(world.settings, { ...made, secret: 'wrong' })), { code: 'auth' });
    await deleteCredential(cloud, made.id);
    await assert.rejects(world.logIn(settingsWith(world.settings, made)), { code: 'auth' });
    // A Keystone worker checks a token against what its last request cached, so each may honour it once more.
    const refusal = await world.run.until({ what: 'the token to be refused', seconds: 5 }, () =>
      listCredentials(limited).then(
        () => undefined,
        (error) => error,
      ),
    );
    assert.equal(refusal.code, 'auth');
  },
};
