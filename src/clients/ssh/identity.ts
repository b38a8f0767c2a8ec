// The operator's own SSH keys.
import { readdir, readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ParsedKey } from 'ssh2';
import { messageOf, OverkubeError } from '../../core/errors.js';
import type { Spec } from '../../spec/schema.js';
import { keyData, ssh2 } from './keys.js';

export interface Identity {
  agent: string | undefined;
  privateKeys: ParsedKey[];
  /** The first is the one that a new cluster lets in. */
  publicKeys: [string, ...string[]];
}

const HINT =
  'Add your key to the SSH agent, put it in ~/.ssh, or set ssh.identityFile. `ssh-keygen -t ed25519` makes one.';
const USUAL_NAMES = ['id_ed25519', 'id_ecdsa', 'id_rsa'];
const LARGEST_KEY_BYTES = 20_000;

export function publicKeyOf(key: ParsedKey): string {
  return `${key.type} ${key.getPublicSSH().toString('base64')}`;
}

function agentKeys(socket: string | undefined): Promise<string[]> {
  if (!socket) return Promise.resolve([]);
  return new Promise((resolve) => {
    ssh2()
      .createAgent(socket)
      .getIdentities((error, keys) => resolve(error ? [] : ((keys ?? []) as ParsedKey[]).map(publicKeyOf)));
  });
}

function parsePrivateKey(content: Buffer | string): ParsedKey | undefined {
  const key = ssh2().utils.parseKey(content);
  return !(key instanceof Error) && key?.isPrivateKey() ? key : undefined;
}

export function identityOf(privateKey: Buffer | string): Identity {
  const key = parsePrivateKey(privateKey);
  if (!key) throw new OverkubeError('input', 'The SSH key cannot be read.');
  return { agent: undefined, privateKeys: [key], publicKeys: [publicKeyOf(key)] };
}

async function namedIdentity(path: string, agent: string | undefined): Promise<Identity> {
  const content = await readFile(path).catch((error: unknown) => {
    throw new OverkubeError('input', `Cannot read ssh.identityFile: ${messageOf(error)}`, { hint: HINT });
  });
  if (parsePrivateKey(content)) return identityOf(content);
  // A key with a passphrase, or on a token, works through the agent.
  const wanted = keyData(await readFile(path.replace(/(\.pub)?$/, '.pub'), 'utf8').catch(() => ''));
  const held = (await agentKeys(agent)).find((candidate) => keyData(candidate) === wanted);
  if (held) return { agent, privateKeys: [], publicKeys: [held] };
  throw new OverkubeError('input', `${path} is not a private key that can be used without a passphrase.`, {
    hint: 'If it has a passphrase, add it to the SSH agent with `ssh-add`, and keep its .pub file beside it.',
  });
}

/** None for anything else that lies among keys, such as a socket. */
async function readKeySized(path: string): Promise<Buffer | undefined> {
  const found = await stat(path).catch(() => undefined);
  return found?.isFile() && found.size <= LARGEST_KEY_BYTES ? readFile(path).catch(() => undefined) : undefined;
}

/** None for a key with a passphrase. */
export async function readPrivateKey(path: string): Promise<ParsedKey | undefined> {
  const content = await readKeySized(path);
  return content && parsePrivateKey(content);
}

/** The keys in ~/.ssh that the file lets in, whatever their names, so that it need name nobody's path. Then the usual ones. */
export async function ownKeyPaths(spec: Spec, env: Record<string, string | undefined>): Promise<string[]> {
  const folder = join(env.HOME ?? homedir(), '.ssh');
  const wanted = (spec.ssh.authorizedKeys ?? []).map(keyData);
  const ifListed = async (name: string): Promise<string[]> => {
    const key = await readPrivateKey(join(folder, name));
    const half = key ? publicKeyOf(key) : await readKeySized(join(folder, `${name}.pub`));
    return half && wanted.includes(keyData(half.toString())) ? [name] : [];
  };
  const names = wanted.length > 0 ? await readdir(folder).catch(() => []) : [];
  const listed = (await Promise.all(names.sort().map(ifListed))).flat();
  return [...new Set([...listed, ...USUAL_NAMES])].map((name) => join(folder, name));
}

export async function loadIdentity(spec: Spec, env: Record<string, string | undefined>): Promise<Identity> {
  const socket = env.SSH_AUTH_SOCK;
  if (spec.ssh.identityFile) return namedIdentity(spec.ssh.identityFile, socket);
  const found = (await Promise.all((await ownKeyPaths(spec, env)).map(readPrivateKey))).filter(
    (key) => key !== undefined,
  );
  const privateKeys = [...new Map(found.map((key) => [publicKeyOf(key), key])).values()];
  const held = await agentKeys(socket);
  const [first, ...others] = [...held, ...privateKeys.map(publicKeyOf)];
  if (!first) throw new OverkubeError('input', 'No SSH key was found.', { hint: HINT });
  return { agent: held.length > 0 ? socket : undefined, privateKeys, publicKeys: [first, ...others] };
}
