// Backups, as a controller makes and restores them. docs/formats.md describes the archive.
import { quote } from '../../core/quote.js';
import type { Host } from '../access/host.js';
import { script } from '../access/script.js';
import type { SshHost } from '../access/ssh-host.js';

export const BACKUP_FOLDER = '/var/backups/overkube';
export const UPLOADED_BACKUP = '/var/lib/overkube/restore.tar.gz';
const BACKUP_ON_TRIAL = '/var/lib/overkube/verify.tar.gz';
const TRANSFER_SECONDS = 3600;
export const SNAPSHOT = { seconds: 1900 };

/** Gives the archive's path on the controller. */
export async function takeBackup(host: Host, kind: 'manual' | 'upgrade', keep: number): Promise<string> {
  return (await host.change('take an etcd snapshot', script('backup/take', { kind, keep }), SNAPSHOT)).trim();
}

/** Works while etcd is down too. Gives the archive's path, or nothing if the controller holds no etcd data. */
export async function savePresentState(host: Host): Promise<string | undefined> {
  const output = await host.change('save the present state', script('backup/save-present-state'), SNAPSHOT);
  return output.trim() || undefined;
}

export async function downloadBackup(host: SshHost, path: string, sink: NodeJS.WritableStream): Promise<void> {
  const command = { step: 'backup/send', line: `cat ${quote(path)}`, stdin: '', stdout: sink };
  await host.asRoot({ ...command, title: 'send the backup' }, TRANSFER_SECONDS);
}

async function upload(host: SshHost, source: NodeJS.ReadableStream, path: string): Promise<void> {
  const command = { step: 'backup/receive', line: `install -D -m 600 /dev/stdin ${quote(path)}`, stdin: source };
  await host.asRoot({ ...command, title: 'receive the backup' }, TRANSFER_SECONDS);
}

/** For `initCluster`. */
export function uploadBackup(host: SshHost, source: NodeJS.ReadableStream): Promise<void> {
  return upload(host, source, UPLOADED_BACKUP);
}

/** Fails unless etcd's own tool restores the archive. The host must be installed, and keeps no copy. */
export async function verifyBackup(host: SshHost, source: NodeJS.ReadableStream): Promise<void> {
  await upload(host, source, BACKUP_ON_TRIAL);
  await host.change('prove that the backup loads', script('backup/verify', { backup: BACKUP_ON_TRIAL }), SNAPSHOT);
}
