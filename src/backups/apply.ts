// Gives the controllers what they need to send backups, or takes it away.
import type { Signer, SigningKeys, SwiftContainer } from '../clients/object-store/swift.js';
import { hasCode, messageOf, OverkubeError } from '../core/errors.js';
import { settle } from '../core/graph.js';
import type { Run } from '../core/run.js';
import type { Handlers } from '../model/plan/action.js';
import type { AnnotationEdits, ClusterRecord, Machine } from '../model/state.js';
import type { Controllers } from '../node/access/controllers.js';
import type { Fleet } from '../node/access/fleet.js';
import { connectStore, copyStore, disconnectStore, type StoreAccess } from '../node/backup/store.js';
import type { BackupAction } from './diff.js';
import { recipientsAmong } from './keys.js';
import { authorizedKeys } from './observe.js';
import { listedKeys, NO_RECIPIENT, NO_TEMPORARY_URLS, requireLastingKey, senders, setupAnnotation } from './setup.js';
import { type BackupContext, isStoreFailure, openStore, type Store, siteOf, storedBackups } from './store.js';

/** The year 2100: a controller's URLs must not run out for want of a command. A new key ends them. */
const NEVER = 4_102_444_800;

interface BackupWork extends BackupContext {
  fleet: Fleet;
  controllers: Controllers;
  record: ClusterRecord;
  writer: {
    readonly machines: ReadonlyMap<string, Machine>;
    annotate(machine: Machine, edits: AnnotationEdits): Promise<void>;
  };
}

/** A new key takes a moment to reach all of Swift's proxies. */
async function awaitSigner(run: Run, container: SwiftContainer, keys: SigningKeys): Promise<Signer> {
  for (let tries = 1; ; tries++) {
    const signer = await container.signer(keys);
    if (signer) return signer;
    if (tries === 3) throw new OverkubeError('refused', NO_TEMPORARY_URLS);
    await run.sleep(1000 * tries);
  }
}

async function grant(
  { run, spec, record }: BackupWork,
  store: Store,
  folder: string,
): Promise<{ access: StoreAccess; annotation: string }> {
  const common = { url: new URL(`${store.client.url}/${store.prefix}${folder}`).href, trust: store.trust };
  if (store.kind === 's3') {
    requireLastingKey(spec, store);
    return { access: { ...common, s3: store.client.access }, annotation: setupAnnotation(spec, record.id, store) };
  }
  const keys = await store.client.ensure();
  const signer = await awaitSigner(run, store.client, keys);
  const allow = (method: string): string => store.client.sign(signer, method, `${store.prefix}${folder}/`, NEVER);
  return {
    access: { ...common, swift: { put: allow('PUT'), delete: allow('DELETE') } },
    annotation: setupAnnotation(spec, record.id, store, { url: store.client.url, keys }),
  };
}

async function connect(
  work: BackupWork,
  { place, strict, onlyNew }: Extract<BackupAction, { kind: 'backups.connect' }>['data'],
): Promise<void> {
  const { run, spec, fleet, record, writer } = work;
  const machines = senders(writer.machines.values()).filter(({ annotations }) => !(onlyNew && annotations.backups));
  if (machines.length === 0) return;
  const recipients = recipientsAmong(listedKeys(spec) ?? (await authorizedKeys(work)));
  if (recipients.length === 0) throw new OverkubeError('refused', NO_RECIPIENT);
  const store = await openStore(work, place);
  const folder = `${await siteOf(work)}-${record.id}`;
  const { access, annotation } = await grant(work, store, folder);
  const stored = (await storedBackups(store)).flatMap(({ name }) =>
    name.startsWith(`${folder}/`) ? name.slice(folder.length + 1) : [],
  );
  const first = machines.find(({ annotations }) => annotations.backups !== annotation);
  await settle(
    machines.map(async (machine) => {
      const trouble = await connectStore(fleet.host(machine), {
        access,
        recipients,
        stored,
        strict,
        firstBackup: machine === first,
      });
      await writer.annotate(machine, { backups: annotation });
      if (trouble) run.warn('backup-failed', `${machine.hostname}: ${trouble}`);
    }),
  );
}

async function copyToNewcomers({ run, fleet, writer }: BackupWork): Promise<void> {
  const controllers = senders(writer.machines.values());
  const model = controllers.find(({ annotations }) => annotations.backups);
  if (!model) return;
  for (const machine of controllers.filter(({ annotations }) => !annotations.backups)) {
    const trouble = await copyStore(fleet.host(model), fleet.host(machine));
    await writer.annotate(machine, { backups: model.annotations.backups });
    if (trouble) run.warn('backup-failed', `${machine.hostname}: ${trouble}`);
  }
}

export const backupHandlers: Handlers<BackupAction, BackupWork> = {
  'backups.copy': (work) => work.run.task('connect-backups', 'set up backups', undefined, () => copyToNewcomers(work)),
  'backups.connect': (work, { data }) =>
    work.run
      .task('connect-backups', 'set up backups', undefined, () => connect(work, data))
      .catch((error: unknown) => {
        if (data.strict || !(hasCode(error, 'host', 'timeout') || isStoreFailure(error))) throw error;
        work.run.warn(
          'backups-not-connected',
          `Backups could not be set up for ${data.place.url}. The next apply tries again, unless snapshots.store is none. ${messageOf(error)}`,
        );
      }),
  'backups.disconnect': ({ run, fleet, writer }) =>
    run.task('disconnect-backups', 'stop sending backups', undefined, () =>
      settle(
        senders(writer.machines.values()).map(async (machine) => {
          await disconnectStore(fleet.host(machine));
          await writer.annotate(machine, { backups: undefined });
        }),
      ),
    ),
};
