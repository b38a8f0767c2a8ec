// The floor for a whole cluster: bare machines, then node.sh over OpenSSH, with one connection to each host.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import {
  type Cluster,
  generateKey,
  KUBERNETES,
  run,
  start,
  temporaryDirectory,
} from '../../lab/scenarios/support/index.js';
import { quote } from '../../src/core/quote.js';
import { CNI_PLUGINS_VERSION, runtimeDownloads } from '../../src/model/software/downloads.js';
import { specSchema } from '../../src/spec/schema.js';
import type { Contender } from '../contender.js';
import { Machines, type Server } from './machines.js';
import { poll } from './rest.js';

const SCRIPT = readFileSync(new URL('node.sh', import.meta.url), 'utf8');
const POD_CIDR = specSchema.parse({}).network.podCidr;

class Hosts {
  private readonly directory = temporaryDirectory('floor');
  private readonly config = join(this.directory, 'config');

  /** All nodes get one host key, which is known beforehand. */
  async userData({ publicKey }: Cluster): Promise<string> {
    const path = join(this.directory, 'host_key');
    const hostKey = await generateKey(path);
    writeFileSync(join(this.directory, 'known_hosts'), `* ${hostKey}\n`);
    const ssh_keys = { ed25519_private: readFileSync(path, 'utf8'), ed25519_public: hostKey };
    return `#cloud-config\n${stringify({ ssh_authorized_keys: [publicKey], ssh_keys })}`;
  }

  reachThrough(address: string, { key }: Cluster): void {
    const lines = [
      'Host controller',
      `HostName ${address}`,
      'Host * !controller',
      'ProxyJump controller',
      'Host *',
      'User debian',
      `IdentityFile ${key}`,
      `UserKnownHostsFile ${this.directory}/known_hosts`,
      'BatchMode yes',
      'ConnectTimeout 3',
      'ControlMaster auto',
      `ControlPath ${this.directory}/%C`,
      'ControlPersist 60',
    ];
    writeFileSync(this.config, `${lines.join('\n')}\n`);
  }

  awaitSsh(host: string): Promise<void> {
    return poll(`SSH on ${host}`, async () => (await start('ssh', ['-F', this.config, host, 'true']).done).code === 0);
  }

  step(host: string, words: string[], input?: string): Promise<string> {
    const command = ['sudo', 'bash', '-c', SCRIPT, 'node.sh', ...words].map(quote).join(' ');
    return run('ssh', ['-F', this.config, host, command], { input, seconds: 1800 });
  }
}

export interface Manner {
  workers: number;
  concurrency: number;
  /** One host after another, as the kubeadm manual goes. The servers are still made all at once. */
  serial: boolean;
  version?: string;
}

export interface BareCluster extends Contender {
  build(): Promise<unknown>;
  /** One worker more. */
  add(): Promise<unknown>;
  /** Takes back the last `add`. */
  shrink(): Promise<unknown>;
  /** Each of these takes one node at a time, the controller first. */
  patch(): Promise<unknown>;
  upgrade(version: string): Promise<unknown>;
}

export async function bareCluster(cluster: Cluster, manner: Manner): Promise<BareCluster> {
  const { workers, concurrency, serial, version = KUBERNETES } = manner;
  const runtime = runtimeDownloads({ ...specSchema.parse({}), kubernetes: version }, 'amd64').map(({ url }) => url);
  /** Each node's name, by its host. */
  const names = new Map<string, string>();
  const network = (await cluster.run(['render', 'addons'], { show: undefined })).stdout;
  const images = [...network.matchAll(/^\s*(?:- )?image: "?([^"\s]+)/gm)].flatMap(([, image]) => image ?? []);
  const hosts = new Hosts();
  const machines = new Machines('debian-12', await hosts.userData(cluster), concurrency);
  const invite = (): Promise<string> => hosts.step('controller', ['invite']);

  async function prepare(host: string, kind: 'controller' | 'worker'): Promise<void> {
    await hosts.awaitSsh(host);
    const said = await hosts.step(host, ['prepare', version, CNI_PLUGINS_VERSION, kind, ...runtime]);
    names.set(host, said.trim().split('\n').at(-1) ?? '');
  }

  async function joinWorker({ address }: Server, invitation: Promise<string>, pullAhead: boolean): Promise<void> {
    await prepare(address, 'worker');
    if (pullAhead) await hosts.step(address, ['pull', version, ...images]);
    await hosts.step(address, ['join'], await invitation);
  }

  async function ready(): Promise<void> {
    const { site, servers } = await machines.create(workers);
    const [{ sshAddress, virtualIp, apiAddress }, controller] = await Promise.all([
      site,
      servers[0] as Promise<Server>,
    ]);
    hosts.reachThrough(sshAddress, cluster);
    await hosts.awaitSsh('controller');
    const invitation = prepare('controller', 'controller')
      .then(() =>
        hosts.step('controller', ['init', version, controller.address, virtualIp, apiAddress, POD_CIDR], network),
      )
      .then(invite);
    if (serial) {
      await invitation;
      for (const server of servers.slice(1)) await joinWorker(await server, invitation, false);
    } else {
      await Promise.all([
        invitation,
        ...servers.slice(1).map(async (server) => joinWorker(await server, invitation, true)),
      ]);
    }
    await hosts.step('controller', ['ready', String(workers + 1)]);
  }

  async function add(): Promise<void> {
    const invitation = invite();
    await joinWorker(await machines.addWorker(`worker-${names.size - 1}`), invitation, false);
    await hosts.step('controller', ['ready', String(names.size)]);
  }

  async function shrink(): Promise<void> {
    const [host = '', name = ''] = [...names].at(-1) ?? [];
    names.delete(host);
    await machines.removeWorker(`worker-${names.size - 1}`);
    await hosts.step('controller', ['forget', name]);
  }

  async function roll(target: string, change: string[], before?: (host: string) => Promise<unknown>): Promise<void> {
    for (const host of new Set(['controller', ...names.keys()])) {
      const name = names.get(host) ?? '';
      await before?.(host);
      await hosts.step('controller', ['drain', name]);
      await hosts.step(host, change);
      await hosts.step('controller', ['release', name, target]);
    }
    await hosts.step('controller', ['ready', String(names.size)]);
  }

  return {
    steps: serial ? { ready } : { ready, add },
    build: ready,
    add,
    shrink,
    patch: () => roll(version, ['patch']),
    upgrade: (target) => roll(target, ['upgrade_kubelet', target], (host) => hosts.step(host, ['upgrade', target])),
    destroy: () => machines.destroy(),
  };
}
