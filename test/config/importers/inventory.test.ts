import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { renderInventory } from '../../../src/index.js';
import { problemsOf, specOf, warningsOf } from '../files.js';

const INI = `# A comment
[all]
Node1 ansible_host=192.0.2.11 ip=10.3.0.1 etcd_member_name=etcd1  # another
node2 ansible_host="192.0.2.12" access_ip='10.3.0.2' ansible_port=2222
; and another
bastion ansible_host=192.0.2.9 ansible_user=jump

[kube_control_plane]
Node1

[gpu]
node2

[kube_node:children]
gpu

[all:vars]
ansible_user = debian
`;

const YAML = {
  all: {
    vars: { ansible_user: 'debian' },
    hosts: {
      Node1: { ansible_host: '192.0.2.11', ip: '10.3.0.1' },
      node2: { ansible_host: '192.0.2.12', access_ip: '10.3.0.2', ansible_port: 2222 },
      bastion: { ansible_host: '192.0.2.9', ansible_user: 'jump' },
    },
    children: {
      kube_control_plane: { hosts: { Node1: null } },
      kube_node: { children: { gpu: { hosts: { node2: null } } } },
    },
  },
};

const LISTED = {
  _meta: { hostvars: YAML.all.hosts },
  all: { children: ['kube_control_plane', 'kube_node'], vars: YAML.all.vars },
  gpu: { hosts: ['node2'] },
  kube_control_plane: { hosts: ['Node1'] },
  kube_node: { children: ['gpu'] },
};

test.each([
  ['INI', INI],
  ['INI as Windows saves it', `\uFEFF${INI.replaceAll('\n', '\r\n')}`],
  [
    'INI with the older names',
    INI.replace('kube_control_plane', 'kube-master').replaceAll('ansible_host', 'ansible_ssh_host'),
  ],
  ['YAML', stringify(YAML)],
  ['the JSON of ansible-inventory', LISTED],
])('an inventory in %s gives hosts, the login and the bastion', async (_, content) => {
  expect(await specOf([content])).toMatchObject({
    hosts: [
      { role: 'Controller', index: 0, hostname: 'node1', address: '192.0.2.11', port: 22, internalAddress: '10.3.0.1' },
      { role: 'Compute', index: 0, hostname: 'node2', address: '192.0.2.12', port: 2222, internalAddress: '10.3.0.2' },
    ],
    ssh: { user: 'debian', bastion: { address: '192.0.2.9', user: 'jump' } },
  });
  expect(await warningsOf([content])).toEqual([]);
});

test("a host's variable wins over its group's, and that over its parent's, whatever the order", async () => {
  const text = `[kube_control_plane]\na ansible_port=1\nb\n[kube_node]\nc\n[other]\n[kube_control_plane:vars]\nansible_port=2
[zone:children]\nkube_control_plane\nkube_node\n[zone:vars]\nansible_port=3\n[all:vars]\nansible_port=4`;
  expect((await specOf([text])).hosts.map(({ port }) => port)).toEqual([1, 2, 3]);
});

test('ranges and ports in names are spelt out', async () => {
  const { hosts } = await specOf(['[kube_control_plane]\nm[a:b]:2200\n[kube_node]\nw[08:12:2]']);
  expect(hosts.map(({ hostname, port }) => `${hostname}:${port}`)).toEqual([
    'ma:2200',
    'mb:2200',
    'w08:22',
    'w10:22',
    'w12:22',
  ]);
});

test('controllers that are nodes too lose their taint, and groups that hold each other end', async () => {
  const text = '[kube_control_plane]\na\n[kube_node:children]\nkube_control_plane\nloop\n[loop:children]\nkube_node';
  expect(await specOf([text])).toMatchObject({ hosts: [{ hostname: 'a' }], roles: { Controller: { taints: [] } } });
});

test('what is left out is named', async () => {
  expect((await warningsOf(['[kube_control_plane]\na kube_version=1\n[etcd]\ne'])).join('\n')).toMatch(
    /4:1 e is in neither[\s\S]*kube_version/,
  );
});

test.each([
  ['[kube_node]\na', /no host in the group kube_control_plane/],
  ['[kube_control_plane]\na hunter2', /2:1 A variable needs the form/],
  ['[kube_control_plane]\na ip="1', /2:1 A quote is not closed/],
  ['[kube_control_plane]\na[3:1]', /holds no host/],
  ['[kube_control_plane]\na[0:999][0:999][0:999]', /more than 20000 hosts/],
  ['[kube_control_plane]\na ansible_host="{{ x }}"', /Jinja/],
  ['[kube_control_plane]\na ip=nowhere', /2:1 .*IPv4/],
])('%j is refused', async (text, cause) => {
  expect((await problemsOf([text])).join('\n')).toMatch(cause);
});

test.each(['debian  # the image has it', 'debian ; the image has it', '"debian" # the image has it'])(
  "a comment after a group's variable is no part of its value: %s",
  async (value) => {
    const inventory = `[kube_control_plane]\nnode1 ansible_host=192.0.2.11\n[all:vars]\nansible_user=${value}\n`;
    expect((await specOf([{ name: 'demo' }, inventory])).ssh.user).toBe('debian');
  },
);

test('the inventory that render prints reads back as the same hosts', async () => {
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 3 }), fc.nat(4), async (controllers, workers) => {
      const hosts = Array.from({ length: controllers + workers }, (_, at) => ({
        ...{ role: at < controllers ? 'Controller' : 'Compute', hostname: `n${at}` },
        ...{ address: `192.0.2.${at + 1}`, internalAddress: `10.0.0.${at + 1}` },
      }));
      expect((await specOf([await renderInventory(await specOf([{ name: 'demo', hosts }]))])).hosts).toMatchObject(
        hosts,
      );
    }),
    { numRuns: 10 },
  );
});
