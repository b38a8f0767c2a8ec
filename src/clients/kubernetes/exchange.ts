// One request, with its time limit and its retries.

import { z } from 'zod';
import { timeLimit } from '../../core/abort.js';
import { OverkubeError } from '../../core/errors.js';
import { parseJson } from '../../core/json.js';
import type { Run } from '../../core/run.js';
import { type ApiReply, type ApiRequest, type ApiTransport, KubernetesError, NoReply } from './transport.js';

// Just past the API server's own limit.
const REQUEST_SECONDS = 65;
const ATTEMPTS = 3;
// An add-on's webhook is often registered minutes before its pods can answer.
const WEBHOOK_SECONDS = 300;

export interface Call extends Omit<ApiRequest, 'headers'> {
  headers?: ApiRequest['headers'];
  seconds?: number;
  /** One attempt, for a question whose answer may be that nothing answers. */
  once?: boolean;
}

const statusSchema = z.object({
  message: z.string().default(''),
  reason: z.string().default(''),
  details: z.object({ causes: z.array(z.object({ field: z.string().optional() })).default([]) }).optional(),
});

/** The server's words, except where they may quote a value of a Secret that was sent. */
function reasonOf({ path, body: sent }: Call, { status, body }: ApiReply): string {
  const { message, reason, details } = statusSchema.safeParse(parseJson(body)).data ?? statusSchema.parse({});
  const mayQuote = sent && /\/secrets\b/.test(path) && [400, 422, 500].includes(status);
  if (!mayQuote || /^(Internal error occurred: failed calling webhook|etcdserver:)/.test(message)) {
    return message.slice(0, 2000) || `status ${status}`;
  }
  const fields = (details?.causes ?? []).flatMap(({ field }) => field ?? []);
  return `${reason || 'it was not accepted'} (${fields.join(', ') || 'every value must be a string'})`;
}

function isPassing({ status, message }: KubernetesError): boolean {
  return status === undefined || [429, 502, 503, 504].includes(status) || message.includes('etcdserver:');
}

export class Exchange {
  constructor(
    private readonly run: Run,
    private readonly transport: ApiTransport,
    private readonly server: string,
  ) {}

  #title({ method, path }: Call): string {
    return `${this.server}: the Kubernetes request ${method} ${decodeURIComponent(path.replace(/\?.*/, ''))}`;
  }

  async #attempt(call: Call): Promise<string> {
    const { run } = this;
    const { method, path, body, seconds = REQUEST_SECONDS } = call;
    run.throwIfStopped();
    const began = run.clock.now();
    const limit = timeLimit(seconds, run.signal);
    const request = { method, path, body, headers: { accept: 'application/json', ...call.headers } };
    const reply = await this.transport
      .send(request, limit.signal)
      .finally(limit.release)
      .catch((error: unknown) => {
        run.throwIfStopped();
        if (limit.signal.aborted)
          throw new OverkubeError('timeout', `${this.#title(call)} had no reply within ${seconds} s.`);
        if (!(error instanceof NoReply)) throw error;
        throw new KubernetesError(`${this.#title(call)} had no reply: ${error.message}.`);
      });
    run.emit({ type: 'debug', message: `${this.#title(call)}: ${reply.status} in ${run.clock.now() - began} ms` });
    if (reply.status < 300) return reply.body;
    // An unknown field or a value of the wrong type is reported as the server's own fault.
    const status = reply.body.includes('failed to create typed patch object') ? 400 : reply.status;
    throw new KubernetesError(`${this.#title(call)} failed: ${reasonOf(call, reply)}`, status);
  }

  /** Gives the body of a successful reply. */
  async send(call: Call): Promise<string> {
    const deadline = this.run.clock.now() + WEBHOOK_SECONDS * 1000;
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#attempt(call);
      } catch (error) {
        if (call.once || !(error instanceof KubernetesError)) throw error;
        const awaitsWebhook = error.message.includes('failed calling webhook') && !call.path.includes('dryRun=');
        if (awaitsWebhook ? this.run.clock.now() >= deadline : !isPassing(error) || attempt >= ATTEMPTS) throw error;
        await this.run.sleep(Math.min(250 * attempt, 3000));
      }
    }
  }

  /** The error leaves the reply out, since it may be secret. */
  async read<T>(call: Call, schema: z.ZodType<T>): Promise<T> {
    const result = schema.safeParse(parseJson(await this.send(call)));
    if (result.success) return result.data;
    const where = result.error.issues[0]?.path.join('.');
    throw new KubernetesError(
      `${this.#title(call)} had a reply that was not understood${where && ` at ${where}`}.`,
      200,
    );
  }
}
