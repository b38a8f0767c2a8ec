// The floor for machines: the requests that make and delete a cluster's resources, each sent as early as it can be.
// It takes no lock, checks no quota and keeps no record.
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_CIDR } from '../../src/spec/access.js';
import { logIn, POLL_SECONDS, poll, type Send } from './rest.js';
import { RULES } from './rules.js';

const MARK = 'bench-floor';
const GROUPS = ['controllers', 'workers'];

interface Row {
  id: string;
  name: string;
}

interface Port extends Row {
  fixed_ips: [{ ip_address: string }];
}

export interface Server {
  name: string;
  address: string;
}

export interface Site {
  virtualIp: string;
  /** The floating IPs of the API and of the controller. */
  apiAddress: string;
  sshAddress: string;
}

async function list<T = Row>(send: Send, service: string, path: string): Promise<T[]> {
  return Object.values(await send<Record<string, T[]>>('GET', service, path)).find(Array.isArray) ?? [];
}

async function idOf(send: Send, service: string, path: string, name: string): Promise<string> {
  const found = (await list(send, service, path)).find((row) => row.name === name);
  if (!found) throw new Error(`${path} lacks ${name}`);
  return found.id;
}

async function make<T = Row>(send: Send, kind: string, fields: object): Promise<T> {
  const body = { [kind]: { description: MARK, ...fields } };
  return (await send<Record<string, T>>('POST', 'network', `/v2.0/${kind.replace('_', '-')}s`, body))[kind] as T;
}

async function securityGroups(send: Send): Promise<{ ids: Record<string, string>; rules: Promise<unknown> }> {
  const made = await Promise.all(GROUPS.map((name) => make(send, 'security_group', { name })));
  const ids = Object.fromEntries(made.map(({ name, id }) => [name, id]));
  const batches = GROUPS.map((group) =>
    RULES.filter(({ to }) => to === group).map(({ from, protocol, ports }) => ({
      security_group_id: ids[group],
      direction: 'ingress',
      protocol,
      port_range_min: ports?.[0],
      port_range_max: ports?.[1],
      ...(ids[from] ? { remote_group_id: ids[from] } : { remote_ip_prefix: from }),
    })),
  );
  const sent = batches.map((batch) =>
    send('POST', 'network', '/v2.0/security-group-rules', { security_group_rules: batch }),
  );
  return { ids, rules: Promise.all(sent) };
}

export class Machines {
  /** What a worker's port is made from, once `create` has run. */
  private workerPort: object = {};
  private nextLook: Promise<Row[]> | undefined;

  constructor(
    private readonly image: string,
    private readonly userData: string,
    private readonly concurrency: number,
  ) {}

  /** Returns once the servers have been asked for. The first of them is the controller. */
  async create(workers: number): Promise<{ site: Promise<Site>; servers: Promise<Server>[] }> {
    const send = await logIn(this.concurrency);
    const source = this.source(send);
    const external = idOf(send, 'network', '/v2.0/networks?router:external=true', 'public');
    const router = external.then((network_id) => make(send, 'router', { external_gateway_info: { network_id } }));
    const spread = send<{ server_group: Row }>('POST', 'compute', '/os-server-groups', {
      server_group: { name: MARK, policy: 'soft-anti-affinity' },
    });
    const groups = securityGroups(send);
    const { id: network_id } = await make(send, 'network', { name: MARK });
    const { id: subnet_id } = await make(send, 'subnet', { network_id, ip_version: 4, cidr: DEFAULT_CIDR });
    const linked = router.then(({ id }) =>
      send('PUT', 'network', `/v2.0/routers/${id}/add_router_interface`, { subnet_id }),
    );

    const { ids, rules } = await groups;
    const inGroup = (group: string): object => ({ network_id, description: MARK, security_groups: [ids[group]] });
    this.workerPort = inGroup('workers');
    const api = make<Port>(send, 'port', inGroup('controllers'));
    const virtualIp = api.then(({ fixed_ips }) => fixed_ips[0].ip_address);
    const controller = virtualIp.then((ip_address) =>
      make<Port>(send, 'port', {
        ...inGroup('controllers'),
        name: 'controller',
        allowed_address_pairs: [{ ip_address }],
      }),
    );
    const first = Promise.all([controller, source, spread]).then(([port, from, { server_group }]) =>
      this.boot(send, port, from, { group: server_group.id }),
    );
    const floating = async (port: Promise<Port>): Promise<string> => {
      await linked;
      const fields = { floating_network_id: await external, port_id: (await port).id };
      return (await make<{ floating_ip_address: string }>(send, 'floatingip', fields)).floating_ip_address;
    };
    const site = Promise.all([virtualIp, floating(api), floating(controller), rules]).then(
      ([virtualIp, apiAddress, sshAddress]) => ({ virtualIp, apiAddress, sshAddress }),
    );

    const ports = Array.from({ length: workers }, (_, index) => ({ ...this.workerPort, name: `worker-${index}` }));
    const made = workers > 0 ? (await send<{ ports: Port[] }>('POST', 'network', '/v2.0/ports', { ports })).ports : [];
    return { site, servers: [first, ...made.map(async (port) => this.boot(send, port, await source))] };
  }

  async addWorker(name: string): Promise<Server> {
    const send = await logIn(this.concurrency);
    const [port, source] = await Promise.all([
      make<Port>(send, 'port', { ...this.workerPort, name }),
      this.source(send),
    ]);
    return this.boot(send, port, source);
  }

  async removeWorker(name: string): Promise<void> {
    const send = await logIn(this.concurrency);
    const servers = `/servers?tags=${MARK}`;
    await send('DELETE', 'compute', `/servers/${await idOf(send, 'compute', servers, name)}`);
    await poll(`${name} to go`, async () => (await list(send, 'compute', servers)).every((row) => row.name !== name));
    await send(
      'DELETE',
      'network',
      `/v2.0/ports/${await idOf(send, 'network', `/v2.0/ports?description=${MARK}`, name)}`,
    );
  }

  /** Finds the resources by their mark, so it also removes those of a run that failed. */
  async destroy(): Promise<void> {
    const send = await logIn(this.concurrency);
    const marked = (kind: string): Promise<Row[]> =>
      list(send, 'network', `/v2.0/${kind}?description=${MARK}&fields=id`);
    const remove = async (service: string, path: string, rows: Promise<Row[]>): Promise<unknown> =>
      Promise.all((await rows).map(({ id }) => send('DELETE', service, `${path}/${id}`)));
    const drop = (kind: string, rows = marked(kind)): Promise<unknown> => remove('network', `/v2.0/${kind}`, rows);
    const servers = (): Promise<Row[]> => list(send, 'compute', `/servers?tags=${MARK}`);
    const spreads = list(send, 'compute', '/os-server-groups').then((rows) => rows.filter(({ name }) => name === MARK));
    const [ports, routers, subnets, networks, groups] = [
      'ports',
      'routers',
      'subnets',
      'networks',
      'security-groups',
    ].map(marked);

    const emptied = remove('compute', '/servers', servers())
      .then(() => poll('the servers to go', async () => (await servers()).length === 0))
      .then(() => Promise.all([drop('ports', ports), remove('compute', '/os-server-groups', spreads)]));
    const unlinked = drop('floatingips').then(async () => {
      const [[router] = [], [subnet] = []] = await Promise.all([routers, subnets]);
      if (router && subnet)
        await send('PUT', 'network', `/v2.0/routers/${router.id}/remove_router_interface`, { subnet_id: subnet.id });
    });
    await Promise.all([
      unlinked.then(() => drop('routers', routers)),
      emptied.then(() => drop('security-groups', groups)),
      Promise.all([emptied, unlinked]).then(() => drop('networks', networks)),
    ]);
  }

  private async source(send: Send): Promise<object> {
    const [imageRef, flavorRef] = await Promise.all([
      idOf(send, 'image', `/v2/images?name=${this.image}`, this.image),
      idOf(send, 'compute', '/flavors', 'm1.small'),
    ]);
    return { imageRef, flavorRef };
  }

  private async boot(send: Send, port: Port, source: object, hints?: object): Promise<Server> {
    const user_data = Buffer.from(this.userData).toString('base64');
    const fields = { name: port.name, networks: [{ port: port.id }], config_drive: true, user_data, tags: [MARK] };
    const body = { server: { ...source, ...fields }, 'os:scheduler_hints': hints };
    const { id } = (await send<{ server: Row }>('POST', 'compute', '/servers', body)).server;
    await poll(port.name, async () => (await this.activeServers(send)).some((row) => row.id === id), 0);
    return { name: port.name, address: port.fixed_ips[0].ip_address };
  }

  /** One brief listing serves all who wait. */
  private activeServers(send: Send): Promise<Row[]> {
    this.nextLook ??= sleep(POLL_SECONDS * 1000)
      .then(() => list(send, 'compute', `/servers?tags=${MARK}&status=ACTIVE`))
      .finally(() => {
        this.nextLook = undefined;
      });
    return this.nextLook;
  }
}
