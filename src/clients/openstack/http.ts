import { lookup } from 'node:dns/promises';
import { createSecureContext, type SecureContext } from 'node:tls';
import ipaddr from 'ipaddr.js';
import { EnvHttpProxyAgent, request } from 'undici';
import { timeLimit } from '../../core/abort.js';
import { messageOf, OverkubeError } from '../../core/errors.js';
import type { Env, TlsSettings } from './settings-types.js';
import { type HttpReply, type HttpRequest, type Transport, TransportError } from './transport.js';

const CONNECT_TIMEOUT_MS = 6000;
const MAX_REPLY_BYTES = 256 * 1024 * 1024;

const NOT_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_\w+|UND_ERR_CONNECT_TIMEOUT)$/;
const TLS_REFUSED = /CERT|^ERR_(TLS|SSL)_|^UNABLE_TO_|^(EPROTO|INVALID_CA|INVALID_PURPOSE|UND_ERR_PRX_TLS)$/;

function classify(error: unknown): TransportError {
  // A name with several addresses fails once for each of them.
  const cause = (error instanceof AggregateError ? error.errors[0] : error) as NodeJS.ErrnoException;
  const code = String(cause.code);
  if (TLS_REFUSED.test(code)) {
    return new TransportError(
      'tls',
      'reason' in cause && code.startsWith('ERR_SSL') ? `${cause.reason}` : cause.message,
    );
  }
  const unsent = NOT_CONNECTED.test(code) || cause.syscall === 'connect' || cause.message.startsWith('Proxy response');
  return new TransportError(unsent ? 'unreachable' : 'lost', cause.message);
}

function secureContextOf({ ca, cert, key }: TlsSettings): SecureContext {
  try {
    return createSecureContext({ ca, cert, key: key ?? cert });
  } catch (error) {
    throw new OverkubeError('input', `The cloud's client certificate cannot be used: ${messageOf(error)}`, {
      hint: '`cert` and `key` must name a matching pair of PEM files, and the key must have no passphrase.',
    });
  }
}

/** The empty string keeps undici from looking in `process.env`. */
function proxyFor(scheme: 'http' | 'https', env: Env): string {
  const name = [`${scheme}_proxy`, `${scheme.toUpperCase()}_PROXY`].find((candidate) => env[candidate]);
  if (!name) return '';
  const url = env[name]?.includes('://') ? env[name] : `http://${env[name]}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return url;
  // The value may hold a password, so it is not shown.
  throw new OverkubeError('input', `${name} is not the URL of an HTTP proxy.`, {
    hint: 'Write it as http://proxy.example.com:3128, or unset it.',
  });
}

/** The official client takes address ranges in NO_PROXY. undici knows only names. */
function isInRanges(hostname: string, noProxy: string): boolean {
  if (!ipaddr.IPv4.isValidFourPartDecimal(hostname)) return false;
  const ranges = noProxy.split(/[,\s]/).filter((entry) => ipaddr.IPv4.isValidCIDR(entry));
  return ranges.some((range) => ipaddr.IPv4.parse(hostname).match(ipaddr.IPv4.parseCIDR(range)));
}

/** Kept-alive connections to one cloud. Its trust settings apply to these alone, never to the process. */
export class HttpTransport implements Transport {
  readonly #agents: Record<'http' | 'https' | 'direct', EnvHttpProxyAgent>;
  readonly #noProxy: string;

  constructor(tls: TlsSettings, env: Env) {
    this.#noProxy = env.no_proxy || env.NO_PROXY || '';
    const connect = {
      secureContext: secureContextOf(tls),
      rejectUnauthorized: tls.verify,
      timeout: CONNECT_TIMEOUT_MS,
    };
    // One agent for each scheme, since undici would send HTTPS through the proxy that is meant for HTTP.
    const agentFor = (proxy: string): EnvHttpProxyAgent =>
      new EnvHttpProxyAgent({
        httpProxy: proxy,
        httpsProxy: proxy,
        noProxy: this.#noProxy,
        // Proxies commonly allow CONNECT to port 443 only.
        proxyTunnel: false,
        connect,
        requestTls: connect,
        proxyTls: { timeout: CONNECT_TIMEOUT_MS },
        maxResponseSize: MAX_REPLY_BYTES,
      });
    this.#agents = {
      http: agentFor(proxyFor('http', env)),
      https: agentFor(proxyFor('https', env)),
      direct: agentFor(''),
    };
  }

  async send({ url, method, headers, body, binary, timeoutSeconds, signal }: HttpRequest): Promise<HttpReply> {
    const { hostname, protocol } = new URL(url);
    const scheme = protocol === 'https:' ? 'https' : 'http';
    const cut = timeLimit(timeoutSeconds, signal);
    try {
      const reply = await request(url, {
        method,
        headers,
        body,
        dispatcher: this.#agents[isInRanges(hostname, this.#noProxy) ? 'direct' : scheme],
        signal: cut.signal,
      });
      return {
        status: reply.statusCode,
        headers: Object.fromEntries(Object.entries(reply.headers).map(([name, value]) => [name, [value].flat()[0]])),
        ...(binary && reply.statusCode < 300
          ? { body: '', bytes: Buffer.from(await reply.body.arrayBuffer()) }
          : { body: await reply.body.text() }),
      };
    } catch (error) {
      if (signal?.aborted) throw new TransportError('lost', 'interrupted');
      throw cut.signal.aborted ? new TransportError('lost', `no answer in ${timeoutSeconds} s`) : classify(error);
    } finally {
      cut.release();
    }
  }

  async resolve(hostname: string): Promise<string[]> {
    const found = await lookup(hostname, { family: 4, all: true }).catch(() => []);
    return found.map(({ address }) => address);
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.#agents).map((agent) => agent.destroy()));
  }
}
