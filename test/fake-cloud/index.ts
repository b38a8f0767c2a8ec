import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { type Cloud, connect } from '../../src/clients/openstack/cloud.js';
import { type CloudSettings, loadCloudSettings } from '../../src/clients/openstack/settings.js';
import {
  type HttpReply,
  type HttpRequest,
  type Transport,
  TransportError,
} from '../../src/clients/openstack/transport.js';
import { Run, type RunOptions } from '../../src/core/run.js';
import { specSchema } from '../../src/spec/schema.js';
import { Refusal, Reply } from './api.js';
import { VirtualClock } from './clock.js';
import { addImage } from './glance.js';
import { DEFAULTS, type FakeOptions } from './options.js';
import { answer, catchUp, furnish, refusalReply } from './services.js';
import { emptyState, OWNED_KINDS, owned, PROJECT, REGION, USER } from './state.js';

export { VirtualClock } from './clock.js';
export { TRUST_ID } from './keystone.js';
export { type FakeOptions, PROFILES } from './options.js';
export { PROJECT, USER } from './state.js';

const ORIGIN = 'http://cloud.invalid';

export interface LoggedRequest {
  /** Its place in the log. */
  index: number;
  /** identity, compute, network, image, volume or load-balancer. */
  service: string;
  method: string;
  /** Below the versioned root, without the query: `servers/detail`. */
  path: string;
  url: string;
  headers: Record<string, string>;
  body: unknown;
  time: number;
  /** Whether it asks for a change. A login or a console log does not. */
  write: boolean;
  /** Unset when no reply was given. */
  status?: number;
}

export interface Fault {
  /** Waits this long before the rest. */
  delaySeconds?: number;
  /** The connection breaks before or after the cloud acts, or is refused. */
  drop?: 'before' | 'after' | 'refused';
  /** The client dies: this request, and every later one on the same transport, rejects with `Killed`. */
  kill?: 'before' | 'after';
  /** Answers this instead, in the service's error shape unless `body` is given. */
  status?: number;
  body?: unknown;
  headers?: Record<string, string>;
  /** With `status`: the cloud acts all the same. */
  acts?: boolean;
}

export class Killed extends Error {}

/** An OpenStack in this process, with one project. `options`, `state` and `hook` may be changed at any time. */
export class FakeCloud {
  readonly options: FakeOptions;
  readonly clock: VirtualClock;
  /** Maps from id to row, by the API's name for the collection: `state.servers`, `state.security_groups`… */
  readonly state;
  readonly log: LoggedRequest[] = [];
  hook: ((request: LoggedRequest) => Fault | undefined | Promise<Fault | undefined>) | undefined;
  readonly #rates = new Map<string, { second: number; count: number }>();

  constructor(options: Partial<FakeOptions> = {}, original?: FakeCloud) {
    this.options = { ...DEFAULTS, ...options, quotas: { ...options.quotas } };
    this.clock = new VirtualClock(original?.clock.now());
    this.state = original ? structuredClone(original.state) : emptyState();
    if (!original) furnish(this.#context());
  }

  /** The same resources at the same time, with an empty log and no hook. */
  clone(options: Partial<FakeOptions> = {}): FakeCloud {
    return new FakeCloud({ ...this.options, ...options }, this);
  }

  /** `OS_*` variables that log in. */
  get env(): Record<string, string> {
    return this.#envFor(ORIGIN);
  }

  /** A new one each time, standing for one client process. */
  get transport(): Transport {
    const client = { killed: false };
    return { send: (request) => this.#send(request, client) };
  }

  /** What an operation of the library needs to run against this cloud. */
  runOptions(): Required<Pick<RunOptions, 'env' | 'clock'>> & { transport: Transport } {
    return { env: this.env, clock: this.clock, transport: this.transport };
  }

  settings(): Promise<CloudSettings> {
    return loadCloudSettings(specSchema.parse({}), this.env);
  }

  async connect(run = new Run(this.runOptions())): Promise<Cloud> {
    return connect(run, await this.settings(), this.transport);
  }

  addImage(fields: { name: string } & Record<string, unknown>): { id: string } {
    return addImage(this.#context(), fields);
  }

  /** A copy of every row that the project owns now, by collection. */
  inventory() {
    const context = this.#context();
    catchUp(context);
    return structuredClone(Object.fromEntries(OWNED_KINDS.map((kind) => [kind, owned(context, kind)])));
  }

  /** The ids of all that the project holds, by kind. */
  resourceIds() {
    return Object.entries(this.inventory()).map(([kind, resources]) => [kind, resources.map(({ id }) => id)]);
  }

  /** Serves on loopback, where time passes as it really does: set `buildSeconds` and `pendingSeconds` to 0. */
  async listen(tls?: ServerOptions) {
    const server = tls ? createTlsServer(tls) : createServer();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const origin = `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`;
    let last = Date.now();
    server.on('request', async (incoming, outgoing) => {
      this.clock.advance(Date.now() - last);
      last = Date.now();
      const { method, headers } = incoming;
      try {
        const reply = await this.transport.send({
          method,
          headers,
          url: origin + incoming.url,
          body: await text(incoming),
        });
        outgoing.writeHead(reply.status, reply.headers).end(reply.body);
      } catch {
        outgoing.destroy();
      }
    });
    const close = async () => {
      server.close().closeAllConnections();
      await once(server, 'close');
    };
    return { origin, env: this.#envFor(origin), server, close };
  }

  #envFor(origin: string): Record<string, string> {
    const common = { OS_AUTH_URL: `${origin}/identity/v3`, OS_REGION_NAME: REGION };
    if (!this.options.federated) {
      return { ...common, OS_USERNAME: USER.name, OS_PASSWORD: this.options.password, OS_PROJECT_NAME: PROJECT.name };
    }
    const [{ id, secret }] = this.state.application_credentials.values();
    const credential = { OS_APPLICATION_CREDENTIAL_ID: id, OS_APPLICATION_CREDENTIAL_SECRET: secret };
    return { ...common, OS_AUTH_TYPE: 'v3applicationcredential', ...credential };
  }

  #context() {
    return { state: this.state, options: this.options, now: this.clock.now() + this.options.clockSkewSeconds * 1000 };
  }

  #overRate(service: string): Fault | undefined {
    const second = Math.floor(this.clock.now() / 1000);
    const last = this.#rates.get(service);
    const count = last?.second === second ? last.count + 1 : 1;
    this.#rates.set(service, { second, count });
    return count > this.options.rateLimit ? { status: 429, headers: { 'retry-after': '1' } } : undefined;
  }

  async #send({ method, url, headers, body, signal }: HttpRequest, client: { killed: boolean }): Promise<HttpReply> {
    if (client.killed) throw new Killed();
    const { origin, pathname, searchParams } = new URL(url);
    // The site of Kubernetes's downloads is no part of the cloud, and a test that wants one wraps the transport.
    if (url.includes('/release/v1.')) throw new TransportError('unreachable', 'getaddrinfo ENOTFOUND');
    const [, service, rest] = /^\/([^/]*)\/?(.*)$/.exec(pathname);
    const path = rest.replace(new RegExp(`^v[\\d.]+/(${PROJECT.id}/)?`), '');
    const parse = () => (body ? JSON.parse(body) : undefined);
    const write = method !== 'GET' && path !== 'auth/tokens' && !body?.includes('"os-getConsoleOutput"');
    const request = {
      index: this.log.length,
      service,
      method,
      path,
      url,
      headers,
      body: parse(),
      time: this.clock.now(),
      write,
    };
    this.log.push(request);

    const fault = (await this.hook?.(request)) ?? this.#overRate(service) ?? {};
    // Nova reads a server's metadata as a request begins, and writes all of it back at the end.
    const [, edited] = (fault.delaySeconds ? null : /^servers\/(.+)\/metadata$/.exec(path)) ?? [];
    const metadataRead = this.state.servers.get(edited)?.metadata;
    const delay = this.options.latencyMs + (fault.delaySeconds ?? 0) * 1000;
    if (delay > 0)
      await this.clock
        .sleep(delay, signal && AbortSignal.any([signal]))
        .catch(() => Promise.reject(new TransportError('lost', 'interrupted')));
    const interrupt = (moment: string) => {
      client.killed ||= fault.kill === moment;
      if (client.killed) throw new Killed();
      if (fault.drop === moment) throw new TransportError('lost', 'other side closed');
    };
    if (fault.drop === 'refused') throw new TransportError('unreachable', 'connect ECONNREFUSED');
    interrupt('before');
    const context = { ...this.#context(), url, origin, headers, query: searchParams, body: parse(), metadataRead };
    catchUp(context);
    let reply = fault.status && !fault.acts ? undefined : answer(context, service, method, rest);
    interrupt('after');
    if (fault.status) {
      const refusal = new Refusal(fault.status, 'An injected fault.', undefined, fault.headers);
      reply = 'body' in fault ? new Reply(fault.status, fault.body, fault.headers) : refusalReply(service, refusal);
    }

    Object.assign(request, { status: reply.status });
    const own = !('body' in fault) && { 'x-openstack-request-id': `req-${request.index}` };
    return {
      status: reply.status,
      headers: {
        date: new Date(context.now).toUTCString(),
        'content-type': 'application/json',
        ...own,
        ...reply.headers,
      },
      body: typeof reply.body === 'string' ? reply.body : (JSON.stringify(reply.body) ?? ''),
    };
  }
}
