import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exposedBy, GROUPS, securityRules } from '../../../src/model/network/security.js';
import { specSchema } from '../../../src/spec/schema.js';
import { FakeCloud } from '../../fake-cloud/index.js';
import { planOf, refusal, rows, up } from './support.js';

const SUBNET = '10.0.0.0/16';
const OFFICE = '198.51.100.0/24';
const limited = { ssh: { allowedCidrs: [OFFICE] }, api: { allowedCidrs: [OFFICE] } };
const silent = { ssh: { allowedCidrs: undefined }, api: { allowedCidrs: undefined } };

function rulesOf(settings, around) {
  const spec = specSchema.parse(settings);
  const access = { ssh: spec.ssh.allowedCidrs ?? [OFFICE], api: spec.api.allowedCidrs ?? [OFFICE] };
  return securityRules(spec, { access, cidr: SUBNET, endpoint: 'virtual-ip', ...around });
}

function sources(settings, surroundings, to, protocol, port?) {
  const rules = rulesOf(settings, surroundings);
  const open = rules.filter(
    (rule) =>
      rule.to === to &&
      [protocol, 'any'].includes(rule.protocol) &&
      (!rule.ports || (rule.ports[0] <= port && port <= rule.ports[1])),
  );
  return [...new Set(open.map(({ from }) => from))].sort();
}

const setting = fc.record({ cni: fc.constantFrom('flannel', 'none') });
const surroundings = fc.record({ endpoint: fc.constantFrom('virtual-ip', 'octavia'), direct: fc.boolean() });

test('etcd is open to controllers only, and the kubelet to nodes only', () => {
  fc.assert(
    fc.property(setting, surroundings, (settings, around) => {
      for (const port of [2379, 2380])
        expect(sources(settings, around, 'controllers', 'tcp', port)).toEqual(['controllers']);
      for (const group of GROUPS) expect(sources(settings, around, group, 'tcp', 10250)).toEqual(GROUPS);
    }),
    { numRuns: 30 },
  );
});

test('nothing but the API and SSH is open beyond the subnet', () => {
  fc.assert(
    fc.property(setting, surroundings, (settings, around) => {
      const rules = rulesOf(settings, around);
      expect(rules.flatMap(exposedBy)).toEqual([]);
      const outside = rules.filter(({ from }) => ![...GROUPS, SUBNET].includes(from));
      expect(new Set(outside.map(({ protocol, ports }) => `${protocol} ${ports}`))).toEqual(
        new Set(['tcp 22,22', 'tcp 6443,6443']),
      );
    }),
    { numRuns: 30 },
  );
});

test.each([
  [{}, {}, 'controllers', 'tcp', 6443, [OFFICE, ...GROUPS]],
  [{}, { endpoint: 'octavia' }, 'controllers', 'tcp', 6443, [SUBNET, OFFICE]],
  [{}, {}, 'controllers', '112', undefined, ['controllers']],
  [{}, { endpoint: 'octavia' }, 'controllers', '112', undefined, []],
  [{}, {}, 'workers', 'tcp', 22, ['controllers']],
  [{}, { direct: true }, 'workers', 'tcp', 22, [OFFICE, 'controllers']],
  [
    { ssh: { allowedCidrs: [], bastion: { address: '192.0.2.9' } } },
    { direct: true },
    'workers',
    'tcp',
    22,
    [SUBNET, '192.0.2.9/32', 'controllers'],
  ],
  [{}, {}, 'workers', 'udp', 8472, GROUPS],
  [{}, {}, 'workers', 'udp', 30_000, [SUBNET]],
  [{}, {}, 'workers', 'tcp', 10_256, [SUBNET]],
  [{}, {}, 'controllers', 'tcp', 179, []],
  [{ cni: 'none' }, {}, 'controllers', 'tcp', 179, GROUPS],
  [{ network: { securityRules: [{ ports: 9100, from: 'cluster' }] } }, {}, 'workers', 'tcp', 9100, GROUPS],
])('with %j and %j, %s take %s %s from %j', (settings, around, to, protocol, port, expected) => {
  expect(sources({ ...limited, ...settings }, around, to, protocol, port)).toEqual(expected);
});

test.each([
  ['controllers', '0.0.0.0/0', 'any', undefined, ['etcd', 'the kubelets']],
  ['controllers', '::/0', 'tcp', [2380, 2380], ['etcd']],
  ['controllers', 'workers', 'tcp', [1, 65535], ['etcd']],
  ['workers', SUBNET, 'tcp', [2000, 10250], ['the kubelets']],
  ['workers', OFFICE, 'tcp', [2379, 2380], []],
  ['workers', OFFICE, 'udp', undefined, []],
  ['controllers', OFFICE, 'tcp', [2381, 10249], []],
])('a rule to %s from %s for %s %j exposes %j', (to, from, protocol, ports, exposed) => {
  expect(exposedBy({ to, from, protocol, ports })).toEqual(exposed);
});

test('a new cluster with public addresses is refused, with the lines that it lacks', async () => {
  const fake = new FakeCloud();
  expect(await refusal(fake, silent)).toMatch(/ssh:\n +allowedCidrs: .*\n +api:\n +allowedCidrs: /);
  expect(await refusal(fake, { api: silent.api })).not.toMatch(/ssh:/);
  const bastion = { ...silent.ssh, bastion: { address: '198.51.100.7' } };
  expect(await refusal(fake, { ...silent, ssh: bastion })).toMatch(/who may reach the Kubernetes API\./);
  expect(fake.log.filter(({ write }) => write)).toEqual([]);
});

test('without floating IPs, the range of the subnet says whether addresses are public', async () => {
  const routed = (cidr) => ({ ...silent, network: { routed: true, cidr } });
  expect((await planOf(new FakeCloud(), routed('192.168.7.0/24'))).warnings.join()).not.toMatch(/allowedCidrs/);
  expect(await refusal(new FakeCloud(), routed('192.0.2.0/24'))).toMatch(/who may reach SSH and/);
});

test.each([
  ['octavia', [OFFICE, '192.0.2.7/32'], /stays open to .*198\.51\.100\.0\/24/],
  ['virtual-ip', [OFFICE], /stays open to 198\.51\.100\.0\/24/],
  ['octavia', ['0.0.0.0/0'], /stays open to every address/],
  ['virtual-ip', [], /no address outside/],
])('with %s and %j, a file that falls silent keeps the rules', async (endpoint, allowedCidrs, warning) => {
  const fake = new FakeCloud();
  const said = { ssh: { allowedCidrs }, api: { allowedCidrs, endpoint } };
  await up(fake, said);
  expect((await planOf(fake, said)).warnings.join()).not.toMatch(/allowedCidrs/);
  const plan = await planOf(fake, silent);
  expect(plan.changes).toEqual([]);
  expect(plan.warnings.join()).toMatch(warning);
});

test('a silent file does not widen the balancer to a range of network.securityRules', async () => {
  const fake = new FakeCloud();
  const network = { securityRules: [{ ports: 6443, from: '192.0.2.0/24', to: 'controllers' }] };
  await up(fake, { ...limited, network });
  await up(fake, { ...silent, network });
  expect(rows(fake, 'listeners')[0].allowed_cidrs).toEqual([OFFICE, SUBNET]);
});
