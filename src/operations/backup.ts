import { randomUUID } from 'node:crypto';
import { open, rename, rm } from 'node:fs/promises';
import { finished } from 'node:stream/promises';
import type { StoredBackup } from '../backups/names.js';
import { storeUrlOf } from '../backups/setup.js';
import { requireStore, storedBackups } from '../backups/store.js';
import { hasCode, messageOf, OverkubeError } from '../core/errors.js';
import { regularTarget } from '../core/write-file.js';
import type { Host } from '../node/access/host.js';
import { readBackup } from '../node/backup/archive.js';
import { downloadBackup, takeBackup } from '../node/backup/snapshots.js';
import { sendCopy } from '../node/backup/store.js';
import { requireKeys, type Spec } from '../spec/schema.js';
import { type Connections, withConnections, withLogin } from './shared/connections.js';
import { findCluster } from './shared/live-cluster.js';
import type { Options } from './types.js';

/** The caller has the archive already, so a store that fails costs only a warning. */
async function copyToStore({ run, spec }: Connections, controller: Host, archive: string, url: string): Promise<void> {
  const send = (): Promise<string | undefined> => sendCopy(controller, archive, Math.max(spec.snapshots.keep, 1));
  try {
    if (await run.task('send-backup', 'send a copy to the store', controller.name, send))
      run.emit({ type: 'note', code: 'backup-sent', message: `An encrypted copy is in ${url}.` });
  } catch (error) {
    if (!hasCode(error, 'host', 'timeout')) throw error;
    run.warn('backup-failed', error.message);
  }
}

/**
 * Writes one archive, mode 0600, with etcd and every key that a restore needs. It appears only once it is whole. An
 * encrypted copy goes to the cluster's store, if it has one.
 */
export async function backup(spec: Spec, path: string, options: Options = {}): Promise<void> {
  return withConnections(spec, options, async (connections) => {
    const target = await regularTarget(path);
    const { controllers, machines } = await findCluster(connections);
    const controller = await controllers.pick();
    let archive = '';
    const partial = `${target}.${randomUUID()}.partial`;
    try {
      const sink = (await open(partial, 'wx', 0o600)).createWriteStream({ flush: true });
      const copy = async (): Promise<void> => {
        try {
          archive = await takeBackup(controller, 'manual', 1);
          await downloadBackup(controller, archive, sink);
        } finally {
          sink.end();
        }
      };
      await connections.run.task('back-up', 'back up', controller.name, () => Promise.all([copy(), finished(sink)]));
      await readBackup(partial);
      await rename(partial, target);
    } catch (error) {
      if (error instanceof OverkubeError && !hasCode(error, 'input')) throw error;
      throw new OverkubeError('host', `The backup could not be written to ${path}: ${messageOf(error)}`, {
        cause: error,
      });
    } finally {
      await rm(partial, { force: true });
    }
    const url = machines.filter(({ hostname }) => hostname === controller.name).map(storeUrlOf)[0];
    if (url) await copyToStore(connections, controller, archive, url);
  });
}

/** The backups in the store, oldest first: those of every cluster of this name, whether it still exists or not. */
export async function listBackups(file: Spec, options: Options = {}): Promise<StoredBackup[]> {
  const spec = requireKeys(file, 'name');
  return withLogin(spec, options, async (run, login) =>
    storedBackups(await requireStore({ run, login, spec, options })),
  );
}
