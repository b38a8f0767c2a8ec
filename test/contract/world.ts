import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { type Cloud, CloudError, connect } from '../../src/clients/openstack/cloud.js';
import type { CloudSettings } from '../../src/clients/openstack/settings.js';
import type { Transport } from '../../src/clients/openstack/transport.js';
import type { Run } from '../../src/core/run.js';

/** The suite looks at bodies as they come. */
export const raw = z.any();

export async function refused(request: Promise<unknown>, status: number, expected?: string | RegExp): Promise<void> {
  await assert.rejects(request, (error) => {
    assert.ok(error instanceof CloudError, String(error));
    assert.equal(error.status, status, error.message);
    assert.match(error.requestId ?? '', /^req-/);
    if (typeof expected === 'string') assert.equal(error.faultType, expected, error.message);
    else assert.match(error.reason, expected ?? /\w/);
    return true;
  });
}

/** One check's cloud, with what it made there. The cloud needs `public`, the image `fake` and `m1.tiny`. */
export class World {
  readonly name = `contract-${randomBytes(4).toString('hex')}`;
  readonly run: Run;
  readonly settings: CloudSettings;
  readonly cloud: Cloud;
  readonly #transport: Transport | undefined;
  readonly #undo: (() => Promise<unknown>)[] = [];

  private constructor(run: Run, settings: CloudSettings, cloud: Cloud, transport?: Transport) {
    this.run = run;
    this.settings = settings;
    this.cloud = cloud;
    this.#transport = transport;
  }

  static async run(check: (world: World) => Promise<void>, run: Run, settings: CloudSettings, transport?: Transport) {
    const world = new World(run, settings, await connect(run, settings, transport), transport);
    try {
      await check(world);
    } finally {
      for (const undo of world.#undo.reverse()) await undo();
      await world.cloud.close();
    }
  }

  defer(undo: () => Promise<unknown>): void {
    this.#undo.push(undo);
  }

  async logIn(settings: CloudSettings): Promise<Cloud> {
    const cloud = await connect(this.run, settings, this.#transport);
    this.defer(() => cloud.close());
    return cloud;
  }

  /** Makes a Neutron resource, such as a `security_group`. */
  async make(kind: string, fields: object) {
    const path = `${kind.replaceAll('_', '-')}s`;
    const made = (await this.cloud.network.post([path], { [kind]: fields }, raw))[kind];
    this.defer(() => this.cloud.network.delete([path, made.id]));
    return made;
  }

  async subnet() {
    const network = await this.make('network', { name: this.name });
    return this.make('subnet', { network_id: network.id, cidr: '10.30.0.0/24', ip_version: 4 });
  }

  async sources() {
    const [image] = await this.cloud.image.list(['images'], 'images', raw, { query: { name: 'fake' } });
    const flavors = await this.cloud.compute.list(['flavors', 'detail'], 'flavors', raw);
    return { imageRef: image.id, flavorRef: flavors.find(({ name }) => name === 'm1.tiny').id };
  }

  async boot(fields: object, microversion = '2.79', hints = {}) {
    const body = { server: { name: this.name, ...(await this.sources()), ...fields }, 'os:scheduler_hints': hints };
    const { server } = await this.cloud.compute.post(['servers'], body, raw, { microversion });
    this.defer(() => this.remove('compute', ['servers', server.id]));
    return server.id;
  }

  /** Waits until the resource at this path has the status, and gives it. */
  reach(service: 'compute' | 'volume' | 'loadBalancer', path: string[], status: string, microversion?: string) {
    return this.run.until({ what: `${path.join('/')} to be ${status}`, seconds: 300 }, async () => {
      const [row] = Object.values(await this.cloud[service].get(path, raw, { microversion }));
      return (row.provisioning_status ?? row.status) === status && row;
    });
  }

  async remove(service: 'compute' | 'volume' | 'loadBalancer', path: string[], query = {}): Promise<void> {
    await this.cloud[service].delete(path, { query });
    const isGone = async () => !(await this.cloud[service].find(path, raw));
    await this.run.until({ what: `${path.join('/')} to go`, seconds: 300 }, isGone);
  }
}
