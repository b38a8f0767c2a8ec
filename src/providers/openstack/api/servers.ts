// Boots, starts, stops, annotates and deletes servers.
import pLimit, { type LimitFunction } from 'p-limit';
import { z } from 'zod';
import { CloudError, hasStatus, ignored } from '../../../clients/openstack/cloud.js';
import { OverkubeError } from '../../../core/errors.js';
import type { AnnotationEdits, Annotations } from '../../../model/state.js';
import { MARK_KEY, markInMetadata } from '../state/marks.js';
import { faultOf, stateOf, WAKE_ACTIONS } from '../state/server-metadata.js';
import { findServer, listServers, serverTag } from './lists.js';
import { createOnce, novaOptions, type Project, whileBusy } from './project.js';
import { identified, type Server, serverSchema, under } from './schemas.js';
import { explainZones } from './volumes.js';
import { Watcher } from './watcher.js';

const BOOT_SECONDS = 1800;
const DELETE_SECONDS = 900;
const POWER_SECONDS = 300;
const DELETE_LOOK_SECONDS = 60;
const USER_DATA_LIMIT = 65_535;

export interface Boot {
  name: string;
  mark: string;
  metadata: Annotations;
  userData: string;
  imageId: string;
  flavorId: string;
  zone: string | undefined;
  /** The first is on the nodes' network. */
  portIds: string[];
  groupId: string | undefined;
  rootVolumeId: string | undefined;
}

function startFrom({ imageId, rootVolumeId }: Boot): object {
  if (!rootVolumeId) return { imageRef: imageId };
  const device = { source_type: 'volume', destination_type: 'volume', boot_index: 0, delete_on_termination: true };
  return { block_device_mapping_v2: [{ uuid: rootVolumeId, ...device }] };
}

export class Servers {
  readonly #project: Project;
  readonly #building: Watcher;
  readonly #present: Watcher;
  /** By server id. */
  readonly #annotating = new Map<string, LimitFunction>();
  #activeIds: Promise<Set<string>> | undefined;

  constructor(project: Project) {
    this.#project = project;
    this.#building = new Watcher(project.run, () => this.#list('BUILD'));
    this.#present = new Watcher(project.run, () => this.#list(), DELETE_LOOK_SECONDS);
  }

  /** Returns when the server is active. */
  async boot(boot: Boot): Promise<Server> {
    const { cloud } = this.#project;
    const [tag, options] = [await serverTag(this.#project), await novaOptions(cloud)];
    const userData = Buffer.from(boot.userData).toString('base64');
    if (userData.length > USER_DATA_LIMIT) {
      const size = `${userData.length} bytes in base64, and Nova takes ${USER_DATA_LIMIT}`;
      throw new OverkubeError('input', `The user-data of ${boot.name} is ${size}.`, {
        hint: 'List fewer keys in ssh.authorizedKeys.',
      });
    }
    const body = {
      server: {
        name: boot.name,
        flavorRef: boot.flavorId,
        ...startFrom(boot),
        networks: boot.portIds.map((port) => ({ port })),
        availability_zone: boot.zone,
        config_drive: true,
        user_data: userData,
        metadata: { [MARK_KEY]: boot.mark, ...boot.metadata },
        tags: tag && [tag],
      },
      'os:scheduler_hints': boot.groupId && { group: boot.groupId },
    };
    const look = async (): Promise<{ id: string } | undefined> => {
      const named = await listServers(cloud, { tags: tag, name: `^${boot.name}$` });
      const twins = named.filter((server) => markInMetadata(server) === boot.mark);
      return twins.find(({ status }) => status !== 'ERROR') ?? twins[0];
    };
    const send = (): Promise<{ id: string }> =>
      cloud.compute.post(['servers'], body, under('server', identified), options);
    const { id } = await createOnce(this.#project, send, look).catch(explainZones);
    // A server that was found by its mark may have been made from another body.
    const asked = this.#project.inDoubt ? undefined : serverSchema.parse({ ...body.server, id, status: 'ACTIVE' });
    return this.#active(id, boot.name, asked).catch(async (error: unknown) => {
      // A duplicate that landed late may have taken the port first.
      const twin = this.#project.inDoubt ? await look() : undefined;
      if (!twin || twin.id === id) throw error;
      return this.#active(twin.id, boot.name);
    });
  }

  async start(server: Server): Promise<Server> {
    const { id, name, status } = server;
    const action = WAKE_ACTIONS[status];
    if (!action) return stateOf(server) === 'active' ? server : this.#active(id, name);
    await this.#act(id, { [action]: null });
    const now = await this.#atRest(server, BOOT_SECONDS);
    if (stateOf(now) === 'active') return now;
    throw new OverkubeError('cloud', `Server ${name} (${id}) did not start, and is ${now.status}: ${faultOf(now)}`, {
      hint: `\`openstack server event list ${id}\` tells more, and \`overkube node replace\` makes a new node.`,
    });
  }

  /** A hard reboot is the only way out of ERROR that a project's member has. Gives the server as it ends up. */
  async restart(server: Server): Promise<Server> {
    await this.#act(server.id, { reboot: { type: 'HARD' } });
    return this.#atRest(server, POWER_SECONDS);
  }

  /** Returns only when Nova has seen it off. Deleting it would not do: without its host, Nova just forgets it. */
  async stop({ id, name }: Server): Promise<void> {
    const { run, cloud } = this.#project;
    const wait = {
      what: `server ${name} (${id}) to be powered off`,
      seconds: POWER_SECONDS,
      hint: 'Its pods and volumes were not released, since it may still run. Once you know that it does not, delete the server and run the same command again.',
    };
    await run.until(wait, async () => {
      const now = await findServer(cloud, id);
      if (!now || /^(SHUTOFF|SOFT_DELETED|SHELVED|SHELVED_OFFLOADED|SUSPENDED|PAUSED)$/.test(now.status)) return true;
      if (!now['OS-EXT-STS:task_state']) await this.#act(id, { 'os-stop': null });
      return false;
    });
  }

  async delete({ id, name, status }: Server): Promise<void> {
    const { run, cloud } = this.#project;
    if (status !== 'SOFT_DELETED' && !(await whileBusy(run, 60, () => cloud.compute.delete(['servers', id])))) return;
    const hint = "Run the same command again. If the server stays, tell the cloud's operator.";
    const wait = { what: `server ${name} (${id}) to be deleted`, seconds: DELETE_SECONDS, hint };
    await this.#present.until(id, wait, async () => {
      const server = await findServer(cloud, id);
      if (server?.status === 'SOFT_DELETED' && !server['OS-EXT-STS:task_state']) await this.#force(server);
      // Nova has given up when it clears the task, and does not try again by itself.
      if (server?.status !== 'ERROR' || server['OS-EXT-STS:task_state']) return !server;
      throw new OverkubeError('cloud', `Nova could not delete server ${name} (${id}): ${faultOf(server)}`, { hint });
    });
  }

  /** Sets and removes keys of its metadata. Nova writes all keys back as it read them, so of two edits at once one is lost. */
  annotate(id: string, edits: AnnotationEdits): Promise<void> {
    const inTurn = this.#annotating.get(id) ?? pLimit(1);
    this.#annotating.set(id, inTurn);
    return inTurn(() => this.#annotate(id, edits));
  }

  async #annotate(id: string, edits: AnnotationEdits): Promise<void> {
    const { run, cloud } = this.#project;
    const set = Object.entries(edits).filter(([, value]) => value !== undefined);
    const path = ['servers', id, 'metadata'];
    const body = { metadata: Object.fromEntries(set) };
    if (set.length > 0) await whileBusy(run, 60, () => cloud.compute.post(path, body, ignored, { repeatable: true }));
    for (const key of Object.keys(edits).filter((key) => edits[key] === undefined)) {
      await whileBusy(run, 60, () => cloud.compute.delete([...path, key]));
    }
  }

  /** Where Nova only soft-deletes, a server keeps its ports and volumes until it is reclaimed, perhaps days later. */
  async #force({ id, name }: Server): Promise<void> {
    await this.#act(id, { forceDelete: null }).catch((error: unknown) => {
      if (hasStatus(error, 404)) return;
      if (!hasStatus(error, 403)) throw error;
      throw new OverkubeError(
        'cloud',
        `Nova has only soft-deleted server ${name} (${id}), and your login may not force that.`,
        {
          hint: "It keeps its port and volumes until Nova reclaims it. Ask the cloud's operator, and run the same command again.",
          cause: error,
        },
      );
    });
  }

  /** A conflict means that it is busy or has got there already, which the next look tells apart. */
  async #act(id: string, action: object): Promise<void> {
    await this.#project.cloud.compute
      .post(['servers', id, 'action'], action, ignored, { repeatable: true })
      .catch((error: unknown) => (hasStatus(error, 409) ? undefined : Promise.reject(error)));
  }

  #atRest({ id, name }: Server, seconds: number): Promise<Server> {
    const { run, cloud } = this.#project;
    return run.until({ what: `Nova to finish with server ${name} (${id})`, seconds }, async () => {
      const now = await findServer(cloud, id);
      if (!now) throw new OverkubeError('cloud', `Server ${name} (${id}) was deleted.`);
      return !now['OS-EXT-STS:task_state'] && stateOf(now) !== 'building' && now;
    });
  }

  /** Only ids: for a server's details, Nova has to ask Neutron twice. */
  async #list(status?: string): Promise<{ id: string }[]> {
    const { cloud } = this.#project;
    const query = { status, tags: await serverTag(this.#project) };
    return cloud.compute.list(['servers'], 'servers', identified, { ...(await novaOptions(cloud)), query });
  }

  /** Servers that finish together share one request. */
  async #isActive(id: string): Promise<boolean> {
    this.#activeIds ??= this.#list('ACTIVE')
      .then((servers) => new Set(servers.map((server) => server.id)))
      .finally(() => {
        this.#activeIds = undefined;
      });
    return (await this.#activeIds).has(id);
  }

  /** `asked` is the server as it was just asked for, which spares reading it back. */
  #active(id: string, name: string, asked?: Server): Promise<Server> {
    const wait = {
      what: `server ${name} (${id}) to be built`,
      seconds: BOOT_SECONDS,
      hint: "Run the same command again, or tell the cloud's operator.",
    };
    return this.#building.until(id, wait, async () => {
      if (asked && (await this.#isActive(id))) return asked;
      const server = await findServer(this.#project.cloud, id);
      wait.what = `server ${name} (${id}), which is still ${server?.status}`;
      if (server && server.status !== 'ERROR') return stateOf(server) === 'active' && server;
      const fate = server ? `is in ERROR: ${faultOf(server)}` : 'was deleted';
      const remedy = /No valid host/.test(fate)
        ? 'Try another flavor or zone, or fewer nodes: `antiAffinity: hard` takes a hypervisor for each. Then'
        : 'Remove the cause if you can, and';
      throw new OverkubeError('cloud', `Server ${name} (${id}) ${fate}`, {
        hint: `${remedy} run the same command again: it replaces a server that never joined.`,
      });
    });
  }
}

export async function readConsole({ cloud }: Project, id: string, length: number): Promise<string> {
  const reply = under('output', z.string().nullable());
  const output = await cloud.compute
    .post(['servers', id, 'action'], { 'os-getConsoleOutput': { length } }, reply)
    .catch((error: unknown) => (error instanceof CloudError ? '' : Promise.reject(error)));
  return output ?? '';
}
