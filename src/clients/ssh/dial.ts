// Connections made with ssh2.
import type { Duplex } from 'node:stream';
import type { AnyAuthMethod, Client, ClientChannel, ServerHostKeyAlgorithm } from 'ssh2';
import { onAbort } from '../../core/abort.js';
import { OverkubeError } from '../../core/errors.js';
import {
  type Command,
  type CommandResult,
  type Connection,
  type Dial,
  type Target,
  Unreachable,
} from './connection.js';
import type { Identity } from './identity.js';
import { fingerprint, keyData, ssh2 } from './keys.js';

const CONNECT_MILLISECONDS = 10_000;

function collect(source: NodeJS.ReadableStream, sink: NodeJS.WritableStream | undefined): () => string {
  const chunks: Buffer[] = [];
  if (sink) source.pipe(sink, { end: false });
  else source.on('data', (chunk: Buffer) => chunks.push(chunk));
  return () => Buffer.concat(chunks).toString();
}

class SshConnection implements Connection {
  closed = false;

  constructor(private readonly client: Client) {
    const note = (): void => {
      this.closed = true;
    };
    client.on('end', note).on('close', note);
  }

  #open(start: (opened: (error: Error | undefined, channel: ClientChannel) => void) => void): Promise<ClientChannel> {
    return new Promise<ClientChannel>((resolve, reject) => {
      start((error, channel) => (error ? reject(error) : resolve(channel)));
    }).catch((error: Error) => {
      throw new Unreachable(error.message);
    });
  }

  exec({ line, stdin, stdout, stderr, terminal }: Command): Promise<CommandResult> {
    const pty = terminal && { term: terminal.name, cols: terminal.columns, rows: terminal.rows };
    return new Promise((resolve, reject) => {
      // The listeners go on inside ssh2's callback: a short command's exit can arrive in the same packet.
      const attach = (channel: ClientChannel): void => {
        const output = collect(channel, stdout);
        const errors = collect(channel.stderr, stderr);
        terminal?.onResize((columns, rows) => channel.setWindow(rows, columns, 0, 0));
        channel.on('error', (error: Error) => reject(new Unreachable(error.message)));
        channel.on('close', (status: number | null | undefined) => {
          if (typeof stdin !== 'string') stdin.unpipe(channel);
          if (status === undefined) reject(new Unreachable('the connection dropped'));
          else resolve({ status: status ?? 255, stdout: output(), stderr: errors() });
        });
        if (typeof stdin === 'string') channel.end(stdin);
        else stdin.pipe(channel);
      };
      this.#open((opened) => {
        const ready = (error: Error | undefined, channel: ClientChannel): void => {
          if (!error) attach(channel);
          opened(error, channel);
        };
        if (line === undefined) this.client.shell(pty ?? false, ready);
        else this.client.exec(line, { pty }, ready);
      }).catch(reject);
    });
  }

  forward(address: string, port: number): Promise<Duplex> {
    // sshd would wait two minutes for an address that does not answer.
    return new Promise((resolve, reject) => {
      let late = false;
      const timer = setTimeout(() => {
        late = true;
        reject(new Unreachable('no answer'));
      }, CONNECT_MILLISECONDS).unref();
      this.#open((opened) => this.client.forwardOut('127.0.0.1', 0, address, port, opened))
        .then((channel) => (late ? void channel.destroy() : resolve(channel)), reject)
        .finally(() => clearTimeout(timer));
    });
  }

  close(): void {
    this.closed = true;
    this.client.destroy();
  }
}

function algorithmsFor(hostKeys: string[]): ServerHostKeyAlgorithm[] {
  const types = new Set(hostKeys.map((key) => key.split(' ')[0]));
  const all: ServerHostKeyAlgorithm[] = [
    'ssh-ed25519',
    'ecdsa-sha2-nistp256',
    'ecdsa-sha2-nistp384',
    'ecdsa-sha2-nistp521',
    'rsa-sha2-512',
    'rsa-sha2-256',
  ];
  const isPinned = (name: string): boolean => types.has(name.startsWith('rsa-') ? 'ssh-rsa' : name);
  // The others follow, so that a host without the pinned kind of key is reported as changed.
  return [...all.filter(isPinned), ...all.filter((name) => !isPinned(name))];
}

function changedKey(target: Target, seen: string): OverkubeError {
  const pinned =
    target
      .hostKeys()
      .map((key) => fingerprint(keyData(key)))
      .join(' or ') || 'none';
  return new OverkubeError(
    'host-key',
    `The host key of ${target.name} (${target.address}) has changed: it is ${fingerprint(seen)}, and the pinned one is ${pinned}. Nothing was sent to it.`,
    {
      hint: `Something else may be answering at that address. If the machine was rebuilt, run \`overkube node replace ${target.name}\`.`,
    },
  );
}

export function sshDial(identity: () => Promise<Identity>): Dial {
  return async (target, via, signal) => {
    const { agent, privateKeys } = await identity();
    const sock = await via?.forward(target.address, target.port);
    const username = target.user;
    const authHandler: AnyAuthMethod[] = [
      ...(agent ? [{ type: 'agent', username, agent } as const] : []),
      ...privateKeys.map((key) => ({ type: 'publickey', username, key }) as const),
    ];
    const client = new (ssh2().Client)();
    return new Promise((resolve, reject) => {
      let refusedKey: string | undefined;
      const fail = (error: Error & { level?: string }): void => {
        if (error.level === 'agent') return;
        client.destroy();
        reject(
          refusedKey
            ? changedKey(target, refusedKey)
            : new Unreachable(error.message, error.level === 'client-authentication'),
        );
      };
      if (signal.aborted) return reject(new Unreachable('the run has ended'));
      const end = (): void => fail(new Error('the connection was closed'));
      const callOff = onAbort(signal, end);
      // Through a hop, a server's hanging up only half closes the channel, and ssh2 then stops its own timers.
      client.on('end', end);
      client.on('error', fail).on('close', () => {
        callOff();
        end();
      });
      client.on('ready', () => resolve(new SshConnection(client)));
      client.connect({
        host: target.address,
        port: target.port,
        sock,
        username,
        authHandler,
        algorithms: { serverHostKey: algorithmsFor(target.hostKeys()) },
        hostVerifier: (key: Buffer): boolean => {
          const seen = key.toString('base64');
          if (!target.hostKeys().some((pinned) => keyData(pinned) === seen)) refusedKey = seen;
          return refusedKey === undefined;
        },
        readyTimeout: CONNECT_MILLISECONDS,
        keepaliveInterval: 5000,
        keepaliveCountMax: 5,
      });
      // The handshake's small packets would otherwise wait for delayed acknowledgements.
      client.setNoDelay(true);
    });
  };
}
