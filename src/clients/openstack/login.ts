import { z } from 'zod';
import { OverkubeError } from '../../core/errors.js';
import type { Run } from '../../core/run.js';
import { buildUrl, type Endpoint } from './endpoints.js';
import { AUTH_RECEIPT, CloudError, hasStatus } from './errors.js';
import { type Call, type Exchange, type Patience, readReply, type Tokens } from './exchange.js';
import type { CloudAuth, CloudSettings, InDomain } from './settings-types.js';
import type { HttpReply } from './transport.js';

/** A cloud that fails the first request is more likely mistyped than briefly away. */
const FIRST_CONTACT: Patience = { tries: 5, seconds: 5, timeoutSeconds: 20 };
/** Services go on using the caller's token for work that they have accepted, so it must have time left. */
const RENEWAL_MARGIN_MS = 10 * 60_000;

const named = z.object({ id: z.string(), name: z.string().default('') });
const endpoint = z.object({
  interface: z.string(),
  url: z.string(),
  region: z.string().nullish(),
  region_id: z.string().nullish(),
});
const loginReply = z.object({
  token: z.object({
    issued_at: z.string().optional(),
    expires_at: z.string(),
    user: named.extend({ 'OS-FEDERATION': z.unknown().optional() }),
    project: named.optional(),
    roles: z.array(named).default([]),
    application_credential: named.extend({ restricted: z.boolean().default(true) }).optional(),
    catalog: z.array(z.object({ type: z.string(), endpoints: z.array(endpoint).default([]) })).default([]),
  }),
});

export interface Login {
  token: string;
  /** By the run's clock. */
  renewAt: number;
  user: { id: string; name: string };
  federated: boolean;
  project: { id: string; name: string };
  roles: { id: string; name: string }[];
  credential: { id: string; restricted: boolean } | undefined;
  catalog: Endpoint[];
}

/** Holds the latest login. Whoever keeps it can connect again without a new one, whose token each service would have to check. */
export interface Session {
  login?: Login | undefined;
}

function loginBody(auth: CloudAuth): unknown {
  if (auth.method === 'applicationCredential') {
    // Keystone refuses a scope here: the credential has its own.
    const credential = { ...auth.credential, secret: auth.secret };
    return { auth: { identity: { methods: ['application_credential'], application_credential: credential } } };
  }
  const proof = auth.method === 'token' ? { id: auth.token } : { user: { ...auth.user, password: auth.password } };
  const scope = auth.scope && 'trustId' in auth.scope ? { 'OS-TRUST:trust': { id: auth.scope.trustId } } : auth.scope;
  return { auth: { identity: { methods: [auth.method], [auth.method]: proof }, scope } };
}

function describe(who: InDomain): string {
  if ('id' in who) return who.id;
  return `"${who.name}" of domain "${'id' in who.domain ? who.domain.id : who.domain.name}"`;
}

function refusedLogin({ auth, authUrl, source }: CloudSettings, error: CloudError): CloudError {
  const project = 'scope' in auth && auth.scope && 'project' in auth.scope && describe(auth.scope.project);
  const [who, hint] =
    auth.method === 'password'
      ? [
          `the login of user ${describe(auth.user)}`,
          `Check the password, the user, the project and their domains in ${source}.`,
        ]
      : auth.method === 'token'
        ? ['the token', `It may have expired. Put a new one in ${source}.`]
        : ['the application credential', `It may be mistyped, expired or deleted. Check ${source}.`];
  const message = `Keystone at ${authUrl} refused ${who}${project ? ` for project ${project}` : ''}`;
  const remedy =
    error.faultType === AUTH_RECEIPT
      ? `Make an application credential in the cloud's dashboard, and put that in ${source}.`
      : hint;
  return new CloudError('auth', `${message}: ${error.reason}`, { ...error, hint: remedy, outcomeUnknown: false });
}

/** One login, shared by every request and renewed before it runs out. */
export class Authenticator implements Tokens {
  readonly #settings: CloudSettings;
  readonly #exchange: Exchange;
  /** Kept for each run, so that the end of one does not fail a login for which another waits. */
  readonly #pending = new WeakMap<Run, Promise<Login>>();
  readonly #session: Session;
  #refusal: CloudError | undefined;

  constructor(settings: CloudSettings, exchange: Exchange, session: Session) {
    this.#settings = settings;
    this.#exchange = exchange;
    this.#session = session;
  }

  async login(run: Run): Promise<Login> {
    const { login } = this.#session;
    if (login && run.clock.now() < login.renewAt) return login;
    const pending = this.#pending.get(run) ?? this.#logIn(run).finally(() => this.#pending.delete(run));
    this.#pending.set(run, pending);
    return pending;
  }

  async current(run: Run): Promise<string> {
    return (await this.login(run)).token;
  }

  isRefusal({ status, body }: HttpReply): boolean {
    // Keystone answers a token whose application credential is gone with 404, whatever was asked.
    const credentialId = this.#session.login?.credential?.id;
    return status === 401 || (status === 404 && credentialId !== undefined && body.includes(credentialId));
  }

  discard(token: string): void {
    const { login } = this.#session;
    if (login?.token === token) login.renewAt = 0;
  }

  async #logIn(run: Run): Promise<Login> {
    // Each further try with a wrong password brings the account closer to being locked.
    if (this.#refusal) throw this.#refusal;
    const { auth, authUrl, source } = this.#settings;
    const call: Call = {
      service: 'identity',
      method: 'POST',
      url: buildUrl(authUrl, ['auth', 'tokens']),
      body: loginBody(auth),
      repeatable: true,
      // Every place in the queue may be taken by a request that waits for this token.
      urgent: true,
      patience: this.#session.login ? undefined : FIRST_CONTACT,
    };
    const reply = await this.#exchange.send(run, call).catch((error: unknown) => {
      // An unknown token or application credential gives 404, in Keystone's own shape.
      const unknown = hasStatus(error, 404) && auth.method !== 'password' && error.faultType === 'error';
      if (unknown || hasStatus(error, 400, 401, 403)) {
        this.#refusal = refusedLogin(this.#settings, error as CloudError);
        throw this.#refusal;
      }
      if (!hasStatus(error, 404, 405)) throw error;
      const hint = `Check auth_url in ${source}: it must be the URL of the identity API, version 3.`;
      throw new CloudError('cloud', error.message, { ...error, hint });
    });
    const { token } = readReply(call, reply, loginReply);
    const secret = reply.headers['x-subject-token'];
    if (!secret) throw new OverkubeError('auth', `Keystone at ${authUrl} sent no X-Subject-Token header.`);
    if (!token.project) {
      throw new OverkubeError('auth', `The login of ${source} is for no project.`, {
        hint: 'Set project_name or project_id there (OS_PROJECT_NAME or OS_PROJECT_ID in an openrc).',
      });
    }
    // Both times are the cloud's, so a wrong clock on this machine does not matter.
    const issued = Date.parse(token.issued_at ?? '') || run.clock.now() + this.#exchange.clockOffset;
    const lifetime = Date.parse(token.expires_at) - issued;
    this.#session.login = {
      token: secret,
      renewAt: run.clock.now() + lifetime - Math.min(RENEWAL_MARGIN_MS, lifetime / 2),
      user: token.user,
      federated: token.user['OS-FEDERATION'] !== undefined,
      project: token.project,
      roles: token.roles,
      credential: token.application_credential,
      catalog: token.catalog.flatMap(({ type, endpoints }) =>
        endpoints.map((entry) => ({ ...entry, type, region: entry.region_id || entry.region || undefined })),
      ),
    };
    return this.#session.login;
  }
}
