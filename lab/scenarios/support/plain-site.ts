// Machines that somebody else made: the official client's, on a network of their own.
import assert from 'node:assert/strict';
import { onNode, openstack, openstackJson } from './lab.js';
import { cleanUp, until } from './scenario.js';

/** A free address that the controllers may hold. */
export const API_ADDRESS = '192.168.70.10';
export const NO_LOGIN = { env: { OS_CLOUD: undefined, OS_CLIENT_CONFIG_FILE: undefined } };

export interface Machine {
  /** Without the cluster's name. */
  node: string;
  serverId: string;
  host: { role: string; index: number; address: string; internalAddress: string; viaController: boolean };
}

type Made = Record<string, string>;

/** Runs `create` commands of the official client, and has the results deleted at the end. */
export async function make(kind: string, ...commands: string[]): Promise<Made[]> {
  const made = await openstackJson<Made>(...commands.map((rest) => `${kind} create ${rest}`));
  cleanUp(() => openstack(`${kind} delete ${kind === 'server' ? '--wait ' : ''}${made.map(({ id }) => id).join(' ')}`));
  return made;
}

export async function hostKey({ serverId }: Pick<Machine, 'serverId'>): Promise<string> {
  const read = 'test -e /var/lib/cloud/instance/boot-finished; cut -d" " -f1,2 /etc/ssh/ssh_host_ed25519_key.pub';
  return (await until('the first boot to end', () => onNode(serverId, read), { seconds: 300, every: 5 })).trim();
}

export class PlainSite {
  /** The floating IP of `API_ADDRESS`. */
  publicAddress = '';

  private constructor(private readonly name: string) {}

  static async make(name: string, publicKeyFile: string): Promise<PlainSite> {
    for (const kind of ['network', 'router', 'security group']) await make(kind, name);
    await make('keypair', `--public-key ${publicKeyFile} ${name}`);
    await openstack(
      `subnet create --network ${name} --subnet-range 192.168.70.0/24 ${name}`,
      `router set --external-gateway public ${name}`,
      `router add subnet ${name} ${name}`,
      `security group rule create --remote-ip 192.168.70.0/24 --protocol any ${name}`,
      ...[22, 6443].map((port) => `security group rule create --protocol tcp --dst-port ${port} ${name}`),
    );
    cleanUp(() => openstack(`router remove subnet ${name} ${name}`));
    const site = new PlainSite(name);
    const [address] = await site.#expose(await make('port', site.#port(API_ADDRESS)));
    site.publicAddress = address ?? assert.fail('no floating IP');
    return site;
  }

  #port(address: string, more = ''): string {
    const { name } = this;
    return `--network ${name} --fixed-ip ip-address=${address} --security-group ${name} ${more} ${name}-${address}`;
  }

  async #expose(ports: Made[]): Promise<string[]> {
    const made = await make('floating ip', ...ports.map(({ id }) => `--port ${id} public`));
    return made.map((ip) => String(ip.floating_ip_address));
  }

  /** The controllers come first. Workers are reached through them. */
  async addMachines(controllers: number, workers: number): Promise<Machine[]> {
    const places = Array.from({ length: controllers + workers }, (_, at) =>
      at < controllers
        ? { role: 'Controller', index: at, node: `controller-${at}`, internalAddress: `192.168.70.${11 + at}` }
        : {
            role: 'Compute',
            index: at - controllers,
            node: `novacompute-${at - controllers}`,
            internalAddress: `192.168.70.${21 + at - controllers}`,
          },
    );
    const pair = `--allowed-address ip-address=${API_ADDRESS}`;
    const ports = await make(
      'port',
      ...places.map(({ internalAddress }, at) => this.#port(internalAddress, at < controllers ? pair : '')),
    );
    const boot = `--image debian-12 --flavor m1.small --use-config-drive --key-name ${this.name}`;
    const servers = await make(
      'server',
      ...places.map(({ node }, at) => `${boot} --port ${ports[at]?.id} ${this.name}-${node}`),
    );
    const exposed = await this.#expose(ports.slice(0, controllers));
    return places.map(({ node, ...host }, at) => ({
      node,
      serverId: String(servers[at]?.id),
      host: { ...host, address: exposed[at] ?? host.internalAddress, viaController: at >= controllers },
    }));
  }
}
