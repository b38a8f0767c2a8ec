import { z } from 'zod';
import type { Run } from '../../core/run.js';
import { type Discovery, discover } from './discovery.js';
import { Exchange } from './exchange.js';
import { type Address, type Collection, pathOf } from './paths.js';
import { type ApiTransport, hasApiStatus } from './transport.js';

const PAGE_SIZE = 500;
const READY_SECONDS = 15;
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

export interface ListOptions {
  labelSelector?: string | undefined;
  fieldSelector?: string | undefined;
  /** Asks for nothing but each object's `metadata`. */
  metadataOnly?: boolean;
  /** Smaller pages take less memory. */
  pageSize?: number | undefined;
}

export interface ApplyOptions {
  fieldManager: string;
  /** Gives the object as it would be, and stores nothing. */
  dryRun?: boolean;
}

export interface DeleteOptions {
  /** Fails with the status 409 if the name now belongs to another object. */
  uid?: string | undefined;
  gracePeriodSeconds?: number;
}

function undefinedIfMissing(error: unknown): undefined {
  if (!hasApiStatus(error, 404)) throw error;
  return undefined;
}

/** One API server. Failures have the code `host` or `timeout`, and those that pass quickly are tried again. */
export class Kubernetes {
  readonly #exchange: Exchange;

  /** `server` names it in errors. */
  constructor(
    run: Run,
    transport: ApiTransport,
    readonly server: string,
  ) {
    this.#exchange = new Exchange(run, transport, server);
  }

  /** Fails unless the server can serve requests now. */
  async ready(): Promise<void> {
    await this.#exchange.send({ method: 'GET', path: '/readyz', seconds: READY_SECONDS, once: true });
  }

  discover(): Promise<Discovery> {
    return discover(this.#exchange);
  }

  async get<T>(address: Address, schema: z.ZodType<T>): Promise<T | undefined> {
    return this.#exchange.read({ method: 'GET', path: pathOf(address) }, schema).catch(undefinedIfMissing);
  }

  async list<T>(collection: Collection, schema: z.ZodType<T>, options: ListOptions = {}): Promise<T[]> {
    const { metadataOnly, pageSize = PAGE_SIZE, ...selectors } = options;
    const headers = metadataOnly ? { accept: METADATA_ONLY } : undefined;
    const pageSchema = z.object({
      metadata: z.object({ continue: z.string().optional() }),
      items: z.array(schema).nullable(),
    });
    const items: T[] = [];
    let next: string | undefined;
    do {
      const path = pathOf(collection, { ...selectors, limit: pageSize, continue: next });
      const page = await this.#exchange.read({ method: 'GET', path, headers }, pageSchema);
      for (const item of page.items ?? []) items.push(item);
      next = page.metadata.continue;
    } while (next);
    return items;
  }

  /** A JSON merge patch. */
  async patch(address: Address, patch: object): Promise<void> {
    const headers = { 'content-type': 'application/merge-patch+json' };
    await this.#exchange.send({ method: 'PATCH', path: pathOf(address), headers, body: JSON.stringify(patch) });
  }

  /** Server-side apply of an object, or of its YAML. It takes over the fields that it names. */
  async apply<T>(address: Address, object: object | string, schema: z.ZodType<T>, options: ApplyOptions): Promise<T> {
    const { fieldManager, dryRun } = options;
    const path = pathOf(address, { fieldManager, force: 'true', dryRun: dryRun ? 'All' : undefined });
    const body = typeof object === 'string' ? object : JSON.stringify(object);
    const headers = { 'content-type': 'application/apply-patch+yaml' };
    return this.#exchange.read({ method: 'PATCH', path, headers, body }, schema);
  }

  /** Does not wait for finalizers. An object that is gone already is no failure. */
  async delete(address: Address, { uid, gracePeriodSeconds }: DeleteOptions = {}): Promise<void> {
    const body = JSON.stringify({ propagationPolicy: 'Background', gracePeriodSeconds, preconditions: uid && { uid } });
    const headers = { 'content-type': 'application/json' };
    await this.#exchange.send({ method: 'DELETE', path: pathOf(address), headers, body }).catch(undefinedIfMissing);
  }
}
