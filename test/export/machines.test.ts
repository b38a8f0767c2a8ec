import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { renderHeat } from '../../src/export/heat/index.js';
import { renderInventory } from '../../src/export/inventory.js';
import { renderTopology } from '../../src/export/topology.js';
import { membersOf } from '../../src/model/members.js';
import { securityRules } from '../../src/model/network/security.js';
import { specSchema } from '../../src/spec/schema.js';

const ssh = { authorizedKeys: ['ssh-ed25519 AAAA me'] };
const specOf = (settings = {}) => specSchema.parse({ name: 'demo', image: 'i', flavor: 'f', ssh, ...settings });
const read = (text) => parse(text, { version: '1.1' });

function heat(settings) {
  const { template, environment, warnings } = renderHeat(specOf(settings));
  return { ...read(template), values: read(environment).parameter_defaults, warnings };
}

function* calls(value, name) {
  if (typeof value !== 'object' || value === null) return;
  if (name in value) yield* name === 'get_attr' ? value[name].slice(0, 1) : [value[name]].flat();
  for (const child of Object.values(value)) yield* calls(child, name);
}

describe('render heat', () => {
  test("keeps TripleO's defaults in the template, and the file's values in the environment", () => {
    const Compute = { count: 3, hostnameFormat: 'w%index%', removalPolicies: [{ resource_list: [0, 'W2', 'an-id'] }] };
    const { parameters, values, warnings } = heat({ roles: { Compute, Db: {} }, updateIdentifier: '2026-12-01' });
    expect(
      Object.fromEntries(Object.entries(parameters).map(([name, { default: value }]) => [name, value])),
    ).toMatchObject({
      ControllerCount: 1,
      ComputeCount: 1,
      CephStorageCount: 0,
      DbCount: 0,
      ComputeHostnameFormat: '%stackname%-novacompute-%index%',
      DbHostnameFormat: '%stackname%-db-%index%',
      ComputeRemovalPolicies: [],
      ComputeRemovalPoliciesMode: 'append',
      HostnameMap: {},
      UpdateIdentifier: '',
    });
    expect(values).toMatchObject({
      ComputeCount: 3,
      DbCount: 1,
      ComputeHostnameFormat: 'w%index%',
      ComputeRemovalPolicies: [{ resource_list: ['0', '2', 'an-id'] }],
      UpdateIdentifier: '2026-12-01',
    });
    expect(warnings).toEqual([expect.stringMatching(/ssh.allowedCidrs/), expect.stringMatching(/api.allowedCidrs/)]);
  });

  test('opens no public address by itself: where the file is silent, Heat must be given a range', () => {
    const { parameters, resources } = heat({});
    expect(JSON.stringify(resources)).not.toContain('0.0.0.0/0');
    for (const name of ['SshAllowedCidr', 'ApiAllowedCidr']) {
      expect(Object.keys(parameters[name])).toEqual(['type', 'description']);
      expect([...calls(resources, 'get_param')]).toContain(name);
    }
    const open = { allowedCidrs: ['0.0.0.0/0'] };
    const said = heat({ ssh: { ...ssh, ...open }, api: open });
    expect(said.parameters).not.toHaveProperty('SshAllowedCidr');
    expect(Object.keys(resources)).toEqual(Object.keys(said.resources));
  });

  test.each([
    [{ network: { existing: 'net', routed: true, cidr: '10.1.0.0/24' } }, []],
    [{ network: { existing: 'net', routed: true } }, ['SshAllowedCidr', 'ApiAllowedCidr']],
    [{ ssh: { bastion: { address: 'gate' } } }, ['ApiAllowedCidr']],
  ])('asks only for what may be public: %j', (settings, asked) => {
    expect(Object.keys(heat(settings).parameters).filter((name) => name.endsWith('AllowedCidr'))).toEqual(asked);
  });

  test('refers only to what it defines, and needs no other file, for any file', () => {
    const some = (choices) =>
      fc.record(Object.fromEntries(Object.entries(choices).map(([key, value]) => [key, fc.constant(value)])), {
        requiredKeys: [],
      });
    const role = some({
      controlPlane: true,
      antiAffinity: 'hard',
      dataVolumes: [{ size: 1 }],
      rootVolume: { size: 9 },
      availabilityZones: ['a', 'b'],
    });
    const settings = fc.record({
      network: some({ existing: 'net', subnet: 'sub', routed: true, cidr: '10.1.0.0/24' }),
      api: some({ floatingIp: '192.0.2.1' }),
      ssh: some({ bastion: { address: 'gate' } }),
      roles: fc.record({ Db: role }),
    });
    fc.assert(
      fc.property(settings, (file) => {
        const { values, ...template } = heat(file);
        const resources = ['get_resource', 'get_attr', 'depends_on'].flatMap((name) => [...calls(template, name)]);
        expect(resources.filter((name) => !(name in template.resources))).toEqual([]);
        const parameters = [...calls(template, 'get_param'), ...Object.keys(values)];
        expect(parameters.filter((name) => name !== 'OS::stack_name' && !(name in template.parameters))).toEqual([]);
        expect([...calls(template.resources, 'type')].filter((type) => !type.startsWith('OS::'))).toEqual([]);
      }),
      { numRuns: 12 },
    );
  });

  test('has the rules that apply makes, each once', () => {
    const network = { securityRules: [{ ports: '10256', from: '10.0.0.0/16' }] };
    const rules = Object.values(heat({ network }).resources).filter(({ type }) => type.endsWith('GroupRule'));
    const expected = securityRules(specOf(), {
      access: { ssh: ['0.0.0.0/0'], api: ['0.0.0.0/0'] },
      cidr: '10.0.0.0/16',
      endpoint: 'virtual-ip',
      direct: false,
    });
    expect(rules).toHaveLength(expected.length);
  });

  test('reaches workers through a controller, unless there is another way', () => {
    const hostsOf = (settings) =>
      heat(settings).outputs.hosts.value.hosts.list_concat.map(({ repeat }) => repeat.template);
    expect(hostsOf({}).slice(0, 2)).toMatchObject([
      { address: '<floating>' },
      { address: '<fixed>', viaController: true },
    ]);
    expect(JSON.stringify(hostsOf({ network: { routed: true } }))).not.toMatch(/floating|viaController/);
  });

  test('says what the stack lacks', () => {
    expect(heat({ ssh: {}, image: undefined, network: { existing: 'net' } }).warnings.join('\n')).toMatch(
      /ControllerImage.*ComputeImage.*SshAuthorizedKeys.*NodeCidr/s,
    );
  });

  test('refuses a role that would take the place of a resource', () => {
    expect(() => heat({ roles: { network: {} } })).toThrow(/already has a resource named network/);
  });
});

describe('render inventory', () => {
  test("puts the nodes in Kubespray's groups, and in their role's", () => {
    const { children } = read(renderInventory(specOf({ roles: { etcd: {}, 'big-db': { hostnameFormat: 'no' } } }))).all;
    const groups = Object.entries(children).map(([name, group]) => [name, Object.keys(group.hosts ?? group.children)]);
    expect(Object.fromEntries(groups)).toEqual({
      kube_control_plane: ['demo-controller-0'],
      etcd: ['demo-controller-0'],
      kube_node: ['demo-novacompute-0', 'demo-etcd-0', 'no'],
      k8s_cluster: ['kube_control_plane', 'kube_node'],
      Controller: ['demo-controller-0'],
      Compute: ['demo-novacompute-0'],
      role_etcd: ['demo-etcd-0'],
      big_db: ['no'],
    });
  });

  test('gives the way to each listed host', () => {
    const hosts = [
      { role: 'Controller', address: '192.0.2.1', port: 2222, internalAddress: '10.0.0.1' },
      { role: 'Compute', address: '10.0.0.2', viaController: true },
    ];
    expect(read(renderInventory(specOf({ hosts, ssh: { user: 'me' } }))).all.hosts).toEqual({
      'demo-controller-0': { ansible_host: '192.0.2.1', ansible_port: 2222, ip: '10.0.0.1' },
      'demo-novacompute-0': {
        ansible_host: '10.0.0.2',
        ansible_ssh_common_args: "-o 'ProxyJump=me@192.0.2.1:2222'",
        ip: '10.0.0.2',
      },
    });
  });
});

describe('render topology', () => {
  test('is as small for 100 nodes as for 6, and accounts for all', () => {
    const drawn = (count) => renderTopology(specOf({ roles: { Compute: { count } } }));
    expect(drawn(100).split('\n')).toHaveLength(drawn(6).split('\n').length);
    expect(drawn(100)).toContain('demo-novacompute-2<br/>(96 more)<br/>demo-novacompute-99"');
    for (const { hostname } of membersOf(specOf({ roles: { Compute: { count: 5 } } })))
      expect(drawn(5)).toContain(hostname);
  });

  test('keeps text from ending a label', () => {
    expect(renderTopology(specOf({ image: 'a"]<b>`' }))).toContain('f, a#34;#93;#60;b#62;#96;<br/>');
  });
});

test("a stack's data volume keeps its resource when an earlier one leaves the list", () => {
  const volumes = (dataVolumes) =>
    Object.keys(heat({ roles: { Db: { dataVolumes } } }).resources).filter((name) => name.startsWith('Db.volumes'));
  expect(volumes([{ size: 10 }, { size: 50 }])).toEqual(['Db.volumes_0', 'Db.volumes_1']);
  expect(volumes([{ size: 50, slot: 1 }])).toEqual(['Db.volumes_1']);
  expect(() => volumes([1, 2].map((size) => ({ size, slot: 1 })))).toThrow(/same slot/);
});
