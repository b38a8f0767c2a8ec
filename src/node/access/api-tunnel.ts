// The way to an API server from a controller, with that controller's admin.conf.
import { randomUUID } from 'node:crypto';
import { Duplex, PassThrough } from 'node:stream';
import { Kubernetes } from '../../clients/kubernetes/client.js';
import { credentialsOf } from '../../clients/kubernetes/credentials.js';
import { Http2Transport, SERVER_NAME, secure, type TlsCredentials } from '../../clients/kubernetes/http2.js';
import type { ApiTransport } from '../../clients/kubernetes/transport.js';
import { type Connection, Unreachable } from '../../clients/ssh/connection.js';
import { quote } from '../../core/quote.js';
import type { Run } from '../../core/run.js';
import { API_PORT } from '../../model/network/security.js';
import type { SshHost } from './ssh-host.js';

const ADMIN_CONF = '/etc/kubernetes/admin.conf';
const LOOPBACK = '127.0.0.1';
const STEP_SECONDS = 30;

/** A connection that is simulated brings its own API server. */
export type Route = Connection & { kubernetes?(address: string): ApiTransport };

/**
 * Where sshd forbids forwarding, openssl on the controller makes the TLS connection. It takes credentials only from a
 * file, which is root's alone, in memory, and removed as soon as the server has answered.
 */
async function throughOpenssl(host: SshHost, address: string, tls: Required<TlsCredentials>): Promise<Duplex> {
  const step = 'connect to the API server';
  const [authority, client] = [`/run/overkube-${randomUUID()}.pem`, `/run/overkube-${randomUUID()}.pem`];
  const store = (path: string, stdin: string): Promise<string> =>
    host.asRoot({ step, line: `install -m 600 /dev/stdin ${path}`, stdin }, STEP_SECONDS);
  const [stdin, stdout] = [new PassThrough(), new PassThrough()];
  const line = [
    `openssl s_client -quiet -no_ign_eof -nocommands -alpn h2 -connect ${quote(`${address}:${API_PORT}`)}`,
    `-cert ${client} -CAfile ${authority} -no-CApath -verify_return_error -verify_hostname ${SERVER_NAME}`,
  ].join(' ');
  try {
    await Promise.all([store(authority, tls.ca), store(client, `${tls.cert}\n${tls.key}`)]);
    const relay = host.asRoot({ step, line, stdin, stdout }, 0).finally(() => stdout.end());
    // The server speaks first in HTTP/2.
    await new Promise((resolve, reject) => {
      const late = setTimeout(() => reject(new Unreachable('no answer')), STEP_SECONDS * 1000).unref();
      stdout.once('readable', () => stdout.readableLength > 0 && resolve(clearTimeout(late)));
      relay.then(() => reject(new Unreachable('the connection was closed')), reject);
    });
    return Duplex.from({ readable: stdout, writable: stdin });
  } catch (error) {
    stdin.end();
    throw error;
  } finally {
    await host.asRoot({ step, line: `rm -f ${authority} ${client}`, stdin: '' }, STEP_SECONDS);
  }
}

async function openStream(host: SshHost, connection: Connection, address: string): Promise<Duplex> {
  const forwarded = connection.forward(address, API_PORT).catch((error: Error) => error);
  try {
    const command = { step: 'read admin.conf', line: `cat ${ADMIN_CONF}`, stdin: '' };
    const credentials = credentialsOf(await host.asRoot(command, STEP_SECONDS), `${ADMIN_CONF} of ${host.name}`);
    const stream = await forwarded;
    if (!(stream instanceof Error)) return await secure(stream, credentials);
    // These mean that sshd tried. Its words for a refusal to try differ between versions.
    if (/connection refused|no route|no answer|timed out/i.test(stream.message)) throw stream;
    return await throughOpenssl(host, address, credentials);
  } catch (error) {
    void forwarded.then((stream) => stream instanceof Error || stream.destroy());
    throw error;
  }
}

const transports = new WeakMap<Connection, Map<string, ApiTransport>>();

/** The controller's own API server, or that at another address. Its connection lives as long as the SSH connection. */
export function apiOf(run: Run, host: SshHost, address: string = LOOPBACK): Kubernetes {
  const send: ApiTransport['send'] = async (request, signal) => {
    const connection: Route = await host.connect();
    const known = transports.get(connection) ?? new Map<string, ApiTransport>();
    const transport =
      known.get(address) ??
      connection.kubernetes?.(address) ??
      new Http2Transport(() => openStream(host, connection, address));
    transports.set(connection, known.set(address, transport));
    return transport.send(request, signal);
  };
  return new Kubernetes(run, { send }, host.name);
}
