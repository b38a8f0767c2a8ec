// A Kubespray inventory becomes `hosts`.
import { refuseFile } from '../../read-file.js';
import type { Source } from '../../source.js';
import {
  childAt,
  entriesOf,
  leaf,
  mapping,
  type Origin,
  originOf,
  type Tree,
  textOf,
  treeOf,
  unresolved,
} from '../../tree.js';
import { Layer } from '../layer.js';
import { Inventory } from './groups.js';
import { readIni } from './ini.js';

const BASTION = 'bastion';
const READ = /^(ansible_|(ip|access_ip|etcd_member_name)$)/;
const TEMPLATE = 'is a Jinja expression. Write its value into the inventory, or give `hosts` in a later file.';

type Variables = Map<string, Tree>;

function read({ file, text, tree }: Source, inventory: Inventory): void {
  if (entriesOf(tree).length === 0) readIni(file, text, inventory);
  for (const [group, content] of entriesOf(tree)) inventory.addTree(file, group, content);
  for (const [name, host] of entriesOf(childAt(tree, '_meta', 'hostvars'))) {
    inventory.addHosts(file, 'all', name, host, entriesOf(host));
  }
}

function variableOf(variables: Variables | undefined, ...names: string[]): Tree | undefined {
  const label = names.find((name) => variables?.has(name)) ?? '';
  const value = variables?.get(label);
  if (!value) return undefined;
  return /\{[{%]/.test(textOf(value) ?? '') ? unresolved(TEMPLATE, { ...value, label }) : { ...value, label };
}

const sshValue = (variables: Variables | undefined, name: string): Tree | undefined =>
  variableOf(variables, `ansible_ssh_${name}`, `ansible_${name}`);

function entry(fields: Record<string, Tree | undefined>, origin: Origin): Tree {
  return mapping(
    Object.entries(fields).flatMap(([key, value]) => (value ? [[key, value] as const] : [])),
    origin,
  );
}

function readUser(layer: Layer, all: (Variables | undefined)[]): void {
  const users = all.map((variables) => sshValue(variables, 'user'));
  const other = users.find((user) => textOf(user) !== textOf(users[0]));
  layer.set(['ssh', 'user'], users.find(Boolean));
  if (users.some((user) => textOf(user) !== textOf(users[0]))) {
    layer.warn(other ?? users[0], 'The hosts have different values of ansible_user, and ssh.user is one for all.');
  }
}

export function readInventory(sources: Source[]): Layer {
  const [layer, inventory] = [new Layer(), new Inventory()];
  for (const source of sources) read(source, inventory);
  const file = sources.at(-1)?.file ?? '';
  const variables = inventory.variables();
  const originAt = (name: string): Origin => {
    const { position, keyPosition } = originOf(inventory.hosts.get(name)?.origin);
    return { position: keyPosition ?? position };
  };
  const [controllers, nodes] = [
    inventory.hostsOf('kube_control_plane', 'kube-master'),
    inventory.hostsOf('kube_node', 'kube-node'),
  ];
  const [first] = controllers;
  if (first === undefined) refuseFile(file, 'The inventory has no host in the group kube_control_plane.');
  const roles = { Controller: [...controllers], Compute: [...nodes].filter((name) => !controllers.has(name)) };
  const placeOf = (name: string): Record<string, Tree | undefined> => ({
    address: sshValue(variables.get(name), 'host') ?? leaf(name, originAt(name)),
    port: sshValue(variables.get(name), 'port'),
  });
  const items = Object.entries(roles).flatMap(([role, names]) =>
    names.map((name, index) => {
      const origin = originAt(name);
      const identity = {
        role: leaf(role, origin),
        index: treeOf(index, origin),
        hostname: leaf(name.toLowerCase(), origin),
      };
      return entry(
        { ...identity, ...placeOf(name), internalAddress: variableOf(variables.get(name), 'ip', 'access_ip') },
        origin,
      );
    }),
  );
  layer.set(['hosts'], { ...originAt(first), kind: 'list', items });
  const listed = Object.values(roles)
    .flat()
    .map((name) => variables.get(name));
  readUser(layer, listed);
  if (inventory.hosts.has(BASTION)) {
    layer.set(
      ['ssh', 'bastion'],
      entry({ ...placeOf(BASTION), user: sshValue(variables.get(BASTION), 'user') }, originAt(BASTION)),
    );
  }
  // Kubespray leaves the taint off a controller that is a node too.
  if (roles.Controller.every((name) => nodes.has(name)))
    layer.set(['roles', 'Controller', 'taints'], treeOf([], originAt(first)));
  for (const name of inventory.hosts.keys()) {
    if (controllers.has(name) || nodes.has(name) || name === BASTION) continue;
    layer.warn(originAt(name), `${name} is in neither kube_control_plane nor kube_node, and is left out.`);
  }
  const names = new Set(listed.flatMap((one) => [...(one?.keys() ?? [])]));
  layer.reportUnread(
    file,
    [...names].filter((name) => !READ.test(name)),
  );
  return layer;
}
