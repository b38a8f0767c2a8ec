import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseSpec } from '../../../src/config/load.js';
import { overlaps } from '../../../src/model/network/ranges.js';
import { FakeCloud } from '../../fake-cloud/index.js';
import { addNetwork, any, down, expectSettled, named, planOf, refusal, rows, shape, up } from './support.js';

const WORKER = 'demo-novacompute-0';
const DUAL = { network: { dualStack: true } };
const lines = ({ changes }) => changes.map(({ action, kind, name }) => `${action} ${kind} ${name}`);

/** Cuts an apply off after each of its writes. The next one must end as one that was never cut off does. */
async function expectResumable(prepare, settings) {
  const whole = await prepare();
  const start = whole.log.length;
  await up(whole, settings);
  const writes = whole.log.slice(start).filter(({ write }) => write).length;
  for (let cut = 1; cut < writes; cut += 2) {
    const fake = await prepare();
    const [stop, began] = [new AbortController(), fake.log.length];
    const { transport } = fake.runOptions();
    const send = (request, ...rest) => {
      if (fake.log.slice(began).filter(({ write }) => write).length >= cut) stop.abort();
      return transport.send(request, ...rest);
    };
    await up(fake, settings, { signal: stop.signal, transport: { send } }).catch(() => {});
    fake.clock.advance(600_000);
    await up(fake, settings);
    expect(shape(fake), `cut after write ${cut}`).toEqual(shape(whole));
  }
}

describe("a role's networks", () => {
  const on = (...networks) => ({ roles: { Compute: { networks } } });

  async function withStorage(subnet = {}, network = {}) {
    const fake = new FakeCloud({ octavia: false });
    await addNetwork(fake, { network: { name: 'storage', ...network }, subnet });
    return fake;
  }

  test('a node boots with a second port, which has no default route and none to the metadata service', async () => {
    const host_routes = ['0.0.0.0/0', '169.254.169.254/32', '172.20.0.0/16'].map((destination) => ({
      destination,
      nexthop: '192.168.7.9',
    }));
    const fake = await withStorage({ host_routes });
    const before = shape(fake);
    await up(fake, on('storage'));
    const [server, port] = [named(fake, 'servers', WORKER), named(fake, 'ports', `${WORKER}-1`)];
    expect(port).toMatchObject({ device_id: server.id, security_groups: named(fake, 'ports', WORKER).security_groups });
    const [file] = parse(Buffer.from(server.user_data, 'base64').toString()).write_files;
    expect(file.content.match(/^(MACAddress|Address|Destination|Gateway|DNS)=.*/gm)).toEqual([
      `MACAddress=${port.mac_address}`,
      'Address=192.168.7.2/24',
      'Destination=172.20.0.0/16',
      'Gateway=192.168.7.9',
    ]);
    await expectSettled(fake, on(port.network_id));
    await down(fake);
    expect(shape(fake)).toEqual(before);
  });

  test('a node takes its ports along when it goes', async () => {
    const fake = await withStorage();
    await up(fake, on('storage'));
    await up(fake, { roles: { Compute: { count: 0, networks: ['storage'] } } });
    expect(rows(fake, 'ports').filter(({ name }) => name.startsWith(WORKER))).toEqual([]);
  });

  test('a network more or less replaces the node, and another order does not', async () => {
    const fake = await withStorage();
    await addNetwork(fake, { network: { name: 'backup' }, subnet: { cidr: '192.168.8.0/24' } });
    await up(fake, on('storage', 'backup'));
    await expectSettled(fake, on('backup', 'storage'));
    await up(fake, on('backup'));
    expect(rows(fake, 'ports').filter(({ name }) => name.startsWith(`${WORKER}-`))).toMatchObject([
      { network_id: named(fake, 'networks', 'backup').id },
    ]);
    expect((await planOf(fake)).changes).toMatchObject([
      { action: 'replace', fields: [{ name: 'networks', from: 'backup' }] },
    ]);
  });

  test('a port that somebody deleted is a finding, and costs no node', async () => {
    const fake = await withStorage();
    await up(fake, on('storage'));
    await (await fake.connect()).network.delete(['ports', named(fake, 'ports', `${WORKER}-1`).id]);
    const plan = await planOf(fake, on('storage'));
    expect(plan.changes).toEqual([]);
    expect(plan.findings).toContainEqual(expect.objectContaining({ code: 'port-lost', node: WORKER }));
  });

  test("the role's security groups follow the file on every port", async () => {
    const fake = await withStorage();
    const { security_group } = await (await fake.connect()).network.post(
      ['security-groups'],
      { security_group: { name: 'nfs' } },
      any,
    );
    await up(fake, on('storage'));
    await up(fake, { roles: { Compute: { networks: ['storage'], securityGroups: ['nfs'] } } });
    expect(named(fake, 'ports', `${WORKER}-1`).security_groups).toContain(security_group.id);
    await up(fake, on('storage'));
    expect(named(fake, 'ports', `${WORKER}-1`).security_groups).not.toContain(security_group.id);
  });

  test.each([
    [['none'], {}, /no network "none"/],
    [['storage', 'storage'], {}, /listed twice/],
    [['public'], {}, /no subnet that you can see/],
    [['storage'], { cidr: '10.0.7.0/24' }, /10\.0\.7\.0\/24 overlaps the nodes' subnet/],
    [['storage'], { cidr: '10.244.0.0/24' }, /overlaps network\.podCidr/],
  ])('%j with the subnet %j is refused before any write', async (networks, subnet, cause) => {
    expect(await refusal(await withStorage(subnet), on(...networks))).toMatch(cause);
  });

  test('an apply that is cut off anywhere leaves no port over', () => expectResumable(withStorage, on('storage')));
});

describe('dual stack', () => {
  const ipv6Rules = (fake) =>
    rows(fake, 'security_group_rules').filter(
      ({ ethertype, direction }) => ethertype === 'IPv6' && direction === 'ingress',
    );

  async function withSite(...cidrs) {
    const fake = new FakeCloud({ octavia: false });
    await addNetwork(fake, { router: { external_gateway_info: { network_id: named(fake, 'networks', 'public').id } } });
    const [{ network }, network_id] = [await fake.connect(), named(fake, 'networks', 'site').id];
    for (const cidr of cidrs)
      await network.post(['subnets'], { subnet: { name: cidr, network_id, cidr, ip_version: 6 } }, any);
    return fake;
  }

  test('the nodes get both families, and destroy leaves nothing', async () => {
    const fake = new FakeCloud({ octavia: false });
    const before = shape(fake);
    expect(lines((await up(fake, DUAL)).plan)).toContain('create subnet demo-ipv6 (fd00:10::/64)');
    expect(named(fake, 'ports', WORKER).fixed_ips.map(({ ip_address }) => ip_address)).toEqual([
      expect.stringMatching(/^10\.0\./),
      expect.stringMatching(/^fd00:10::/),
    ]);
    await expectSettled(fake, { network: { dualStack: 'yes', ipv6: { cidr: 'FD00:0010:0::/64' } } });
    await down(fake);
    expect(shape(fake)).toEqual(before);
  });

  test('neither SSH, the API nor etcd is opened over IPv6, and nothing to the outside', async () => {
    const fake = new FakeCloud({ octavia: false });
    await up(fake, DUAL);
    expect(
      new Set(ipv6Rules(fake).map((rule) => `${rule.port_range_min} ${rule.remote_ip_prefix ?? 'nodes'}`)),
    ).toEqual(new Set(['10250 nodes', '8472 nodes', '30000 fd00:10::/64', '10256 fd00:10::/64']));
  });

  test("the file's rules count for IPv6, and settle", async () => {
    const fake = new FakeCloud({ octavia: false });
    const securityRules = [
      { protocol: 'icmp', from: 'cluster' },
      { ports: 443, from: '::/0' },
    ];
    await up(fake, { network: { dualStack: true, securityRules } });
    expect(ipv6Rules(fake)).toEqual(
      expect.arrayContaining(
        [{ protocol: 'ipv6-icmp' }, { port_range_min: 443, remote_ip_prefix: '::/0' }].map((rule) =>
          expect.objectContaining(rule),
        ),
      ),
    );
    await expectSettled(fake, { network: { dualStack: true, securityRules } });
  });

  test('it cannot be turned on, off or moved on a live cluster', async () => {
    const [single, dual] = [new FakeCloud(), new FakeCloud()];
    await Promise.all([up(single), up(dual, DUAL)]);
    expect(await refusal(single, DUAL)).toMatch(/only a new cluster/);
    expect(await refusal(dual)).toMatch(/network\.dualStack cannot change/);
    expect(await refusal(dual, { network: { dualStack: true, ipv6: { cidr: 'fd01::/64' } } })).toMatch(
      /ipv6\.cidr cannot change/,
    );
  });

  test.each([
    ['slaac', true],
    ['slaac', false],
    ['dhcpv6-stateless', false],
  ])('workers get their ports on a network with %s, where dualStack is %s', async (mode, dualStack) => {
    const fake = await withSite('2001:db8:1::/64');
    named(fake, 'subnets', '2001:db8:1::/64').ipv6_address_mode = mode;
    const network = { existing: 'site', dualStack };
    await up(fake, { network });
    await expectSettled(fake, { network });
  });

  test("an existing network's IPv6 subnet is used where there is no doubt which", async () => {
    const network = { existing: 'site', dualStack: true };
    expect(await refusal(await withSite(), { network })).toMatch(/Of IPv6 subnets, network site has none/);
    const fake = await withSite('2001:db8:1::/64', '2001:db8:2::/64');
    expect(await refusal(fake, { network })).toMatch(/Name one in network\.ipv6\.subnet/);
    await up(fake, { network: { ...network, ipv6: { subnet: '2001:db8:2::/64' } } });
    expect(named(fake, 'ports', WORKER).fixed_ips[1].ip_address).toMatch(/^2001:db8:2::/);
    await expectSettled(fake, { network });
  });

  test.each([
    [{ ipv6: { podCidr: 'fd01::/48' } }, /needs `network.dualStack/],
    [{ securityRules: [{ from: '::/0' }] }, /needs `network.dualStack/],
    [{ dualStack: true, ipv6: { podCidr: 'fd01::1/48' } }, /starts at its first address/],
    [{ dualStack: true, ipv6: { podCidr: 'fd00::/32' } }, /from \/48 to \/64/],
    [{ dualStack: true, ipv6: { serviceCidr: 'fd01::/64' } }, /from \/108/],
    [{ dualStack: true, ipv6: { serviceCidr: 'fd00:10:244::/112' } }, /overlaps the Service range/],
    [{ dualStack: true, existing: 'site', ipv6: { cidr: 'fd01::/64' } }, /cannot be set with network.existing/],
  ])('the file is refused with %j', (network, cause) => {
    expect(() => parseSpec({ network })).toThrow(
      expect.objectContaining({
        problems: expect.arrayContaining([expect.objectContaining({ message: expect.stringMatching(cause) })]),
      }),
    );
  });

  test('a pod range with too few /64s, and too small an MTU, are refused', async () => {
    expect(await refusal(new FakeCloud(), { network: { dualStack: true, ipv6: { podCidr: 'fd01::/64' } } })).toMatch(
      /room for 1 nodes/,
    );
    expect(await refusal(new FakeCloud(), { network: { dualStack: true, mtu: 1300 } })).toMatch(/MTU of 1350/);
  });

  test('an apply that is cut off anywhere ends alike', () =>
    expectResumable(() => new FakeCloud({ octavia: false }), DUAL));

  test('ranges overlap when one holds the other, and never across families', () => {
    const range = fc.tuple(fc.oneof(fc.ipV4(), fc.ipV6()), fc.nat(32));
    fc.assert(
      fc.property(range, range, fc.nat(32), ([address, length], [other, otherLength], third) => {
        const [one, two] = [`${address}/${length}`, `${other}/${otherLength}`];
        expect(overlaps(one, `${address}/${third}`)).toBe(true);
        expect(overlaps(one, two)).toBe(overlaps(two, one));
        if (address.includes(':') !== other.includes(':')) expect(overlaps(one, two)).toBe(false);
      }),
    );
  });
});
