import { OverkubeError } from '../../core/errors.js';
import type { Run } from '../../core/run.js';
import { regionOf, SERVICES, urlsOf, versionedRoot } from './endpoints.js';
import { Exchange } from './exchange.js';
import { Authenticator, type Session } from './login.js';
import { type Connection, Service } from './service.js';
import type { CloudSettings, ServiceType } from './settings-types.js';
import type { Transport } from './transport.js';

export { CloudError, hasStatus } from './errors.js';
export { ignored, type RequestOptions, type Service } from './service.js';
export { compareVersions } from './versions.js';

/** A login to one project in one region. Once its run has stopped, it sends no new request. */
export interface Cloud extends Record<ServiceType, Service> {
  projectId: string;
  projectName: string;
  userId: string;
  userName: string;
  /** Undefined only when the catalog names none. */
  region: string | undefined;
  /** The application credential behind this login, if any. */
  credentialId: string | undefined;
  /** A restricted application credential, or a trust: Keystone lets neither create or delete credentials. */
  restricted: boolean;
  /** Whether the user came in by single sign-on. */
  federated: boolean;
  /** The login's roles in the project. */
  roles: { id: string; name: string }[];
  /** Of every service in the catalog, also those that have no client here. */
  catalogTypes: string[];
  has(type: ServiceType): boolean;
  /** Where a client finds the service that knows only Keystone's URL, the region and the interface. */
  catalogUrl(type: ServiceType): string | undefined;
  /** The IPv4 addresses of one of the cloud's host names. Empty if this machine cannot tell. */
  resolve(hostname: string): Promise<string[]>;
  /** The time by the cloud's clock, in milliseconds since 1970, good to about a second. */
  now(): number;
  /** The same login and connections for another run, such as `run.detached()`. */
  withRun(run: Run): Cloud;
  /** Closes the connections, for every view. A transport that was handed in is left open. */
  close(): Promise<void>;
}

async function logIn(
  run: Run,
  settings: CloudSettings,
  transport: Transport,
  session: Session,
  close: Cloud['close'],
): Promise<Cloud> {
  const exchange = new Exchange(transport);
  const tokens = new Authenticator(settings, exchange, session);
  const { user, federated, project, roles, credential, catalog } = await tokens.login(run);
  const region = regionOf(catalog, settings);
  if (settings.ignoredRegion !== undefined && settings.ignoredRegion !== region) {
    run.warn(
      'region-variable-ignored',
      `OS_REGION_NAME is ${settings.ignoredRegion}, but this run uses ${region ?? 'the only region'}, from ${settings.source}. Set \`region\` in cluster.yaml to choose.`,
    );
  }
  const urls = (type: ServiceType): string[] =>
    urlsOf(type, catalog, settings, region).map((url) =>
      url.replaceAll('%(project_id)s', project.id).replaceAll('%(user_id)s', user.id),
    );

  const endpointOf = (type: ServiceType): string => {
    const [url, ...others] = urls(type);
    const root = (candidate: string): string => versionedRoot(type, candidate, project.id);
    if (url && others.every((other) => root(other) === root(url))) return url;
    const { title, catalogTypes } = SERVICES[type];
    const own = settings.services?.[type];
    const place = own?.region ?? region;
    const what = `${own?.interface ?? settings.interface} endpoint for ${title}${place ? ` in region ${place}` : ''}`;
    const found = url ? `more than one ${what}: ${urls(type).join(', ')}` : `no ${what}`;
    const override = `${catalogTypes[0]?.replace('-', '_')}_endpoint_override`;
    throw new OverkubeError('cloud', `The cloud's catalog has ${found}.`, {
      hint: `Check region_name and interface in ${settings.source}, or set ${override} there.`,
    });
  };
  const connection: Connection = { exchange, tokens, projectId: project.id, endpointOf, known: new Map() };
  const { auth } = settings;

  const withRun = (viewer: Run): Cloud => ({
    identity: new Service(viewer, 'identity', connection),
    compute: new Service(viewer, 'compute', connection),
    network: new Service(viewer, 'network', connection),
    image: new Service(viewer, 'image', connection),
    volume: new Service(viewer, 'volume', connection),
    loadBalancer: new Service(viewer, 'loadBalancer', connection),
    objectStore: new Service(viewer, 'objectStore', connection),
    projectId: project.id,
    projectName: project.name,
    userId: user.id,
    userName: user.name,
    region,
    credentialId: credential?.id,
    restricted: credential?.restricted ?? ('scope' in auth && auth.scope !== undefined && 'trustId' in auth.scope),
    federated,
    roles,
    catalogTypes: [...new Set(catalog.map(({ type }) => type))],
    has: (type) => urls(type).length > 0,
    catalogUrl: (type) => urlsOf(type, catalog, { ...settings, endpointOverrides: {}, services: {} }, region)[0],
    resolve: async (hostname) => (await transport.resolve?.(hostname)) ?? [],
    now: () => viewer.clock.now() + exchange.clockOffset,
    withRun,
    close,
  });
  return withRun(run);
}

/** Logs in, with one request, unless the session's login still holds. */
export async function connect(
  run: Run,
  settings: CloudSettings,
  transport?: Transport,
  session: Session = {},
): Promise<Cloud> {
  if (!settings.tls.verify && settings.authUrl.startsWith('https:')) {
    run.warn(
      'cloud-certificate-not-verified',
      `The cloud's certificate is not verified, as set in ${settings.source}. Prefer \`cacert\`.`,
    );
  }
  if (transport) return logIn(run, settings, transport, session, async () => {});
  // undici is slow to load, and many commands never reach a cloud.
  const { HttpTransport } = await import('./http.js');
  const http = new HttpTransport(settings.tls, run.env);
  return logIn(run, settings, http, session, () => http.close()).catch(async (error: unknown) => {
    await http.close();
    throw error;
  });
}
