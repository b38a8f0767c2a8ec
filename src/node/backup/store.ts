// A controller's side of the store that its backups are sent to.
import { quote } from '../../core/quote.js';
import type { Host } from '../access/host.js';
import { script, scriptText } from '../access/script.js';

const UPLOAD = { seconds: 7200 };

/** All that a controller holds of the store. */
export interface StoreAccess {
  /** The URL of the cluster's folder. */
  url: string;
  trust: { ca?: string | undefined; verify: boolean };
  /** The queries of two temporary URLs, which reach only that folder and read nothing. */
  swift?: { put: string; delete: string };
  s3?: { region: string; accessKeyId: string; secretAccessKey: string };
}

export interface StoreSetup {
  access: StoreAccess;
  recipients: string[];
  /** The names in the cluster's folder, oldest first. */
  stored: string[];
  /** Whether a trial upload that fails leaves the controller as it was. */
  strict: boolean;
  /** Whether it makes a backup shortly, without being waited for. */
  firstBackup: boolean;
}

/** Times are as in an archive's name. */
export interface BackupState {
  newestHere: string | undefined;
  newestSent: string | undefined;
  failure: string | undefined;
}

export const sendProgram = (): string => scriptText('backup/send-program');

function renderSettings(node: string, { access: { url, trust, swift, s3 }, recipients }: StoreSetup): string {
  const settings = {
    store_url: url,
    store_node: node,
    store_recipients: recipients.join('\n'),
    store_authority: trust.ca,
    store_insecure: trust.verify ? '' : 'yes',
    swift_put: swift?.put,
    swift_delete: swift?.delete,
    s3_region: s3?.region,
    s3_key_id: s3?.accessKeyId,
    s3_secret: s3?.secretAccessKey,
  };
  return Object.entries(settings)
    .map(([name, value = '']) => `${name}=${quote(value)}\n`)
    .join('');
}

async function install(
  host: Host,
  settings: string,
  { stored, strict, firstBackup }: Omit<StoreSetup, 'access' | 'recipients'>,
): Promise<string | undefined> {
  const values = { settings, program: sendProgram(), stored, strict, first_backup: firstBackup };
  return (await host.change('set up the backup store', script('backup/connect-store', values))).trim() || undefined;
}

/** Gives what the trial upload ran into, if anything. */
export function connectStore(host: Host, setup: StoreSetup): Promise<string | undefined> {
  return install(host, renderSettings(host.name, setup), setup);
}

/** The same, with the settings of another controller. */
export async function copyStore(from: Host, to: Host): Promise<string | undefined> {
  const [encoded = '', ...names] = (await from.read('read the backup store', script('backup/read-store'))).split('\n');
  const settings = Buffer.from(encoded, 'base64')
    .toString()
    .replace(/^store_node=.*$/m, () => `store_node=${quote(to.name)}`);
  return install(to, settings, { stored: names.filter(Boolean), strict: false, firstBackup: false });
}

export async function disconnectStore(host: Host): Promise<void> {
  await host.change('stop sending backups', script('backup/disconnect-store'));
}

/** Gives its name in the cluster's folder, or nothing if the controller has no store. */
export async function sendCopy(host: Host, archive: string, keep: number): Promise<string | undefined> {
  return (
    (await host.change('send a copy to the store', script('backup/send-copy', { archive, keep }), UPLOAD)).trim() ||
    undefined
  );
}

export async function readBackupState(host: Host): Promise<BackupState> {
  const [here, sent, failure] = (await host.read('look at the backups', script('backup/read-state'))).split('\n');
  return { newestHere: here || undefined, newestSent: sent || undefined, failure: failure || undefined };
}
