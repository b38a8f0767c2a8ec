// What the simulated machines and their cluster remember, and what follows from it.
import { parse } from 'yaml';
import type { FakeCloud } from '../fake-cloud/index.js';

export const YEAR = 365 * 86_400_000;
export const MIB = 2 ** 20;
export const NO_SPACE = 'etcdserver: mvcc: database space exceeded';

/** Plain data only, so that a copy is one `structuredClone`. */
export function emptyState() {
  return {
    /** By server id, from the first contact on. */
    machines: new Map(),
    /** What etcd holds, once a controller has been initialised. */
    cluster: undefined,
    snapshots: [],
    /** What a controller can download, by URL. */
    urls: new Map(),
    inits: 0,
    serial: 0,
  };
}

export interface World {
  cloud: FakeCloud;
  state: ReturnType<typeof emptyState>;
}

/** A script that ends with a status other than 0. */
export class Failure extends Error {}

export function fail(message: string): never {
  throw new Failure(message);
}

export function newCluster(authority: string, version: string) {
  return {
    authority,
    version,
    /** `{ id, name, address }` */
    etcd: [],
    /** In bytes. A member's file is as large as `peak`, until it has a `size` of its own from a defragmentation. */
    database: { live: 4 * MIB, history: 0, peak: 4 * MIB, alarms: [], version: '3.6.17' },
    /** By name: `{ machine, providerId, labels, annotations, taints, unschedulable, resourceVersion }`. */
    nodes: new Map(),
    /** Each join token, and when it expires. */
    tokens: new Map(),
    /** `{ namespace, name, labels, node, unmanaged? }` */
    pods: [],
    /** `{ namespace, name, matchLabels, disruptionsAllowed }` */
    budgets: [],
    /** `{ node, volume }` */
    attachments: [],
    /** By `Kind.group namespace/name`. */
    objects: new Map(),
    releases: new Map(),
  };
}

export function firstBoot(server, address: string, readyAt: number) {
  const { users, ssh_keys } = parse(Buffer.from(server.user_data, 'base64').toString());
  return {
    id: server.id,
    name: server.name,
    address,
    user: users[0].name,
    authorizedKeys: users[0].ssh_authorized_keys,
    hostKey: ssh_keys.ed25519_public,
    system: { distribution: 'debian', release: '12', codename: 'bookworm', architecture: 'x86_64' },
    boots: 1,
    downUntil: readyAt,
    marker: '',
    /** Of `kubelet`, `api`, `etcd` and `keepalived`. */
    running: new Set(),
    /** The digest of each update identifier for which apt really ran. */
    updates: [],
  };
}

export const bootIdOf = (machine) => `boot-${machine.id}-${machine.boots}`;

export function isUp({ cloud }: World, machine): boolean {
  const server = cloud.state.servers.get(machine?.id);
  // With `guestRuns`, its status says nothing of the machine, as after a failed migration.
  return (
    (server?.status === 'ACTIVE' || server?.guestRuns === true) &&
    server.task !== 'deleting' &&
    cloud.clock.now() >= machine.downUntil
  );
}

function runs(world: World, machine, service: string): boolean {
  return isUp(world, machine) && machine.running.has(service) && machine.authority === world.state.cluster?.authority;
}

export function votes(world: World, member): boolean {
  return runs(world, world.state.machines.get(member.machine), 'etcd');
}

function hasQuorum(world: World): boolean {
  const members = world.state.cluster?.etcd ?? [];
  return members.filter((member) => votes(world, member)).length > members.length / 2;
}

export function etcdAnswers(world: World, machine): boolean {
  const isMember = world.state.cluster?.etcd.some((member) => member.machine === machine.id);
  return isMember && runs(world, machine, 'etcd') && hasQuorum(world);
}

export function apiAnswers(world: World, machine): boolean {
  const valid = world.cloud.clock.now() < machine.certificatesExpire;
  return valid && runs(world, machine, 'api') && etcdAnswers(world, machine);
}

/** The cluster, as `kubectl` on this machine reaches it. */
export function api(world: World, machine) {
  return apiAnswers(world, machine) ? world.state.cluster : fail('The connection to 127.0.0.1:6443 was refused');
}

/** Whether a working API server stands behind the balancer or can hold the virtual IP. */
export function endpointAnswers(world: World): boolean {
  const balanced = new Set([...world.cloud.state.members.values()].map(({ address }) => address));
  return (world.state.cluster?.etcd ?? [])
    .map((member) => world.state.machines.get(member.machine))
    .some((one) => apiAnswers(world, one) && (one.running.has('keepalived') || balanced.has(one.address)));
}

/** A kubelet makes its Node when it starts, and takes over one of its name that is there. */
export function register({ state }: World, machine): void {
  const { nodes } = state.cluster;
  const fresh = { providerId: machine.providerId, labels: {}, annotations: {}, taints: [], resourceVersion: 1 };
  nodes.set(machine.name, { ...fresh, ...nodes.get(machine.name), machine: machine.id });
}

export function showNode(world: World, name: string) {
  const { cluster, machines } = world.state;
  const node = cluster.nodes.get(name);
  const machine = machines.get(node.machine);
  const networked =
    !node.awaitsNetwork && [...cluster.objects.keys()].some((key) => /^DaemonSet(?!.*metrics-server)/.test(key));
  const [status, message] = runs(world, machine, 'kubelet')
    ? [networked ? 'True' : 'False', networked ? undefined : 'cni plugin not initialized']
    : ['Unknown', 'Kubelet stopped posting node status.'];
  if (node.ready?.status !== status) node.ready = { status, since: world.cloud.clock.now() };
  const lastTransitionTime = new Date(node.ready.since).toISOString();
  return {
    metadata: {
      name,
      resourceVersion: String(node.resourceVersion),
      labels: node.labels,
      annotations: node.annotations,
    },
    spec: { providerID: node.providerId, unschedulable: node.unschedulable, taints: node.taints },
    status: {
      conditions: [{ type: 'Ready', status, message, lastTransitionTime }, ...(node.conditions ?? [])],
      nodeInfo: { kubeletVersion: `v${machine.kubelet}`, bootID: bootIdOf(machine) },
    },
  };
}

/** Answers a step. `values` are those that came ahead of its script. */
export type Handler = (call: {
  world: World;
  machine;
  step: string;
  values;
  line: string;
  script: string;
}) => unknown | Promise<unknown>;
