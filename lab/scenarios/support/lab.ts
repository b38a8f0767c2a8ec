// The lab as a witness: the official client and the nodes themselves, never the product.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { type ProcessOptions, run, start } from './process.js';

export const CHECKOUT = fileURLToPath(new URL('../../..', import.meta.url));
const LAB = `${CHECKOUT}lab/lab`;

export function lab(args: string[], options?: ProcessOptions): Promise<string> {
  return run(LAB, args, options);
}

/** Runs a shell script as root on a server, without SSH. */
export function onNode(serverId: string, script: string, options?: ProcessOptions): Promise<string> {
  return lab(['node-exec', serverId, 'sh', '-ec', script], options);
}

export async function isPoweredOn(serverId: string): Promise<boolean> {
  return (await start(LAB, ['node-exec', serverId, 'true']).done).code === 0;
}

export interface CloudEntry {
  auth: { auth_url: string; username: string; password: string; project_name: string };
}

/** The entry of the lab's clouds.yaml that the scenario runs as. */
export function cloudEntry(): CloudEntry {
  const { OS_CLIENT_CONFIG_FILE, OS_CLOUD } = process.env;
  if (!OS_CLIENT_CONFIG_FILE || !OS_CLOUD) throw new Error('Run this through lab/lab.');
  return parse(readFileSync(OS_CLIENT_CONFIG_FILE, 'utf8')).clouds[OS_CLOUD];
}

/** Runs commands of the official client in turn, in one process since it is slow to start. All must succeed. */
export function openstack(...commands: string[]): Promise<string> {
  return runClient(commands);
}

/** The same, as the cloud's administrator. */
export function openstackAsAdmin(...commands: string[]): Promise<string> {
  return runClient(commands, { LAB_CLOUD: 'admin' });
}

async function runClient(commands: string[], env?: NodeJS.ProcessEnv): Promise<string> {
  if (commands.some((command) => /["']/.test(command))) {
    throw new Error("On standard input the client mangles quotes. Use lab(['openstack', ...words]) instead.");
  }
  const { code, stdout, stderr } = await start(LAB, ['openstack'], { env, input: `${commands.join('\n')}\n` }).done;
  // Fed on standard input, the client reports a failed command only in words.
  if (code !== 0 || stderr.trim()) throw new Error(`openstack ${commands.join('; ')}:\n${stderr}`);
  return stdout.replaceAll('(openstack) ', '');
}

/** The same for commands that list, show or create: one parsed answer for each. */
export async function openstackJson<T = Record<string, unknown>>(...commands: string[]): Promise<T[]> {
  const output = await openstack(...commands.map((command) => `${command} -f json --noindent`));
  const answers = output.split('\n').filter((line) => line.trim());
  if (answers.length !== commands.length) throw new Error(`openstack ${commands.join('; ')} answered:\n${output}`);
  return answers.map((line) => JSON.parse(line));
}

const LISTINGS = {
  servers: 'server list --no-name-lookup',
  serverGroups: 'server group list',
  keyPairs: 'keypair list',
  networks: 'network list',
  subnets: 'subnet list',
  routers: 'router list',
  ports: 'port list',
  floatingIps: 'floating ip list',
  securityGroups: 'security group list',
  securityRules: 'security group rule list',
  volumes: 'volume list',
  credentials: 'application credential list',
  balancers: 'loadbalancer list',
};

export interface Resource {
  id: string;
  /** Empty for kinds that have none. */
  name: string;
  /** Servers and volumes only: the others' states change by themselves. */
  status?: string;
}

export type Kind = keyof typeof LISTINGS;
export type Inventory = Record<Kind, Resource[]>;

interface CatalogEntry {
  Name: string;
  Type: string;
  Endpoints: { url: string }[];
}

let listedCatalog: Promise<CatalogEntry[][]> | undefined;

export async function catalog(): Promise<CatalogEntry[]> {
  listedCatalog ??= openstackJson('catalog list');
  return (await listedCatalog).flat();
}

async function hasOctavia(): Promise<boolean> {
  return (await catalog()).some((service) => service.Type === 'load-balancer');
}

/** What the project holds, of all kinds or of some (the others are left empty), in an order fit for comparing. */
export async function inventory(...only: Kind[]): Promise<Inventory> {
  const all = Object.keys(LISTINGS) as Kind[];
  const wanted = only.length > 0 ? only : all;
  const noBalancers = wanted.includes('balancers') && !(await hasOctavia());
  const kinds = wanted.filter((kind) => !(kind === 'balancers' && noBalancers));
  const answers = await openstackJson<Record<string, string | undefined>[]>(...kinds.map((kind) => LISTINGS[kind]));
  const listed = all.map((kind) => {
    const resources = (answers[kinds.indexOf(kind)] ?? []).map((row): Resource => {
      const name = row.Name ?? row.name ?? '';
      const status = kind === 'servers' || kind === 'volumes' ? { status: row.Status } : {};
      return { id: row.ID ?? row.id ?? name, name, ...status };
    });
    return [kind, resources.sort((a, b) => a.id.localeCompare(b.id))];
  });
  return Object.fromEntries(listed);
}

/** What `after` has and `before` lacks. */
export function added(before: Inventory, after: Inventory): Inventory {
  const kinds = (Object.keys(after) as Kind[]).map((kind) => [
    kind,
    after[kind].filter(({ id }) => !before[kind].some((old) => old.id === id)),
  ]);
  return Object.fromEntries(kinds);
}
