// The one writer of local files. It is not `write-file-atomic` or `atomically`, which both ignore a short write.
import { randomBytes } from 'node:crypto';
import type { Stats } from 'node:fs';
import { access, appendFile, constants, link, open, readlink, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { messageOf, OverkubeError } from './errors.js';

export interface WriteOptions {
  /** The default is the mode that the file has, or for a new one what the umask allows. */
  mode?: number;
  /** Fail if the file is there already. */
  exclusive?: boolean;
}

/** A name for a stream that is open already, whatever kind of file lies behind it. */
const OPEN_STREAM = /^\/(dev\/(stdout|stderr|fd\/\d+)|proc\/self\/fd\/\d+)$/;

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}

/** Where links lead, even to a file that is yet to be made. */
async function targetOf(path: string): Promise<string> {
  const next = await readlink(path).catch(() => undefined);
  return next === undefined ? path : targetOf(resolve(await realpath(dirname(path)), next));
}

/** The regular file that a path leads to, or would. For a caller that renames a file of its own into place. */
export async function regularTarget(path: string): Promise<string> {
  try {
    const found = await stat(path).catch(unlessMissing);
    if (OPEN_STREAM.test(path) || (found && !found.isFile())) throw new Error('it is no regular file');
    return await targetOf(path);
  } catch (error) {
    throw cannotWrite(path, error);
  }
}

async function replace(path: string, text: string, before: Stats | undefined, options: WriteOptions): Promise<void> {
  const mode = options.mode ?? (before && before.mode & 0o777);
  const temporary = join(dirname(path), `.overkube-${randomBytes(6).toString('hex')}.tmp`);
  const file = await open(temporary, 'wx', mode);
  try {
    // Only root may give a file away, and only root needs to.
    if (before) await file.chown(before.uid, before.gid).catch(() => undefined);
    if (mode !== undefined) await file.chmod(mode);
    await file.writeFile(text);
    await file.sync();
    await file.close();
    if (options.exclusive) await claim(temporary, path);
    else await rename(temporary, path);
  } finally {
    await file.close();
    await rm(temporary, { force: true });
  }
}

async function claim(temporary: string, path: string): Promise<void> {
  try {
    await link(temporary, path);
  } catch {
    // Some file systems have no hard links. If the name is taken, this fails as well.
    await (await open(path, 'wx')).close();
    await rename(temporary, path);
  }
}

/** The system's words for a failure, such as "no space left on device", without the name of a temporary file. */
function reasonOf(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}

function cannotWrite(path: string, cause: unknown, outcome = ''): OverkubeError {
  return new OverkubeError('input', `Cannot write ${path}: ${reasonOf(cause)}.`, {
    hint: `${outcome}Check the path, its permissions and the free space, and try again.`,
    cause,
  });
}

/** Afterwards the file holds all of the text, or this has thrown and the file is as it was. Links are followed. */
export async function writeFileWhole(path: string, text: string, options: WriteOptions = {}): Promise<void> {
  let isStream = OPEN_STREAM.test(path);
  try {
    const before = await stat(path).catch(unlessMissing);
    isStream ||= before !== undefined && !before.isFile();
    if (isStream) await appendFile(path, text);
    else await replace(await targetOf(path), text, before, options);
  } catch (error) {
    throw cannotWrite(path, error, isStream ? '' : 'Nothing was written to it. ');
  }
}

/** Fails now for a path that cannot be written later, and leaves the file as it is. */
export async function checkWritable(path: string): Promise<void> {
  try {
    const found = await stat(path).catch(unlessMissing);
    if (found?.isDirectory()) throw new Error('it is a directory');
    const isStream = OPEN_STREAM.test(path) || (found !== undefined && !found.isFile());
    await access(isStream ? path : dirname(await targetOf(path)), constants.W_OK);
  } catch (error) {
    throw cannotWrite(path, error);
  }
}
