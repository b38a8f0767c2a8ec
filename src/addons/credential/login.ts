// Where the cluster's login comes from: made for it, or supplied in clouds.yaml.
import { randomBytes } from 'node:crypto';
import { type Cloud, connect, hasStatus } from '../../clients/openstack/cloud.js';
import { hasLastingRoles, settingsWith } from '../../clients/openstack/credentials.js';
import {
  type CloudAuth,
  type CloudSettings,
  type InDomain,
  loadCloudSettings,
} from '../../clients/openstack/settings.js';
import { hasCode, OverkubeError } from '../../core/errors.js';
import { loginKeys } from '../../export/cloud-config-login.js';
import { type Login, loginSchema } from '../built-in/provider.js';
import type { AddonWork, CredentialContext } from '../context.js';
import type { Holder } from '../record.js';
import { createLimited } from './limit.js';
import { isAdministrator, roleChoices } from './rights.js';

const HOW_TO_SUPPLY =
  "Make an application credential for the cluster in the cloud's dashboard, or a trust, add it to clouds.yaml as an " +
  'entry of its own, and name that entry in cloudProvider.credential.';

function operatorOf({ cloud, settings }: CredentialContext): { cloud: Cloud; settings: CloudSettings } {
  if (!cloud || !settings) throw new OverkubeError('input', 'The cloud provider needs a login to the cloud.');
  return { cloud, settings };
}

/** What makes a credential this cluster's. */
export function credentialMark(clusterId: string, holder: Holder): { prefix: string; description: string } {
  const title = holder === 'agent' ? 'Agent' : 'Cloud provider';
  return { prefix: `overkube-${clusterId}-`, description: `${title} of the overkube cluster ${clusterId}` };
}

function userOf(global: Login['global']): InDomain {
  const { 'user-id': id, username: name = '', 'user-domain-id': domainId, 'user-domain-name': domain = '' } = global;
  return id ? { id } : { name, domain: domainId ? { id: domainId } : { name: domain } };
}

function authOf({ id, global }: Login): CloudAuth {
  const secret = global['application-credential-secret'];
  if (secret !== undefined) return { method: 'applicationCredential', credential: { id }, secret };
  return { method: 'password', user: userOf(global), password: global.password ?? '', scope: { trustId: id } };
}

function trustOf(auth: CloudAuth): string | undefined {
  return auth.method === 'password' && auth.scope && 'trustId' in auth.scope ? auth.scope.trustId : undefined;
}

async function tryLogin({ run, transport }: CredentialContext, settings: CloudSettings): Promise<Cloud> {
  const cloud = await connect(run, settings, transport);
  await cloud.close();
  return cloud;
}

/** One login, in the provider's words and in overkube's own. */
interface Verified {
  login: Login;
  settings: CloudSettings;
}

async function verifiedLogin(context: CredentialContext, settings: CloudSettings, entry?: string): Promise<Verified> {
  const operator = operatorOf(context).cloud;
  const { auth, tls } = settings;
  const cloud = await tryLogin(context, { ...settings, region: operator.region });
  if (cloud.projectId !== operator.projectId) {
    throw new OverkubeError('input', `The login of ${settings.source} is for the project ${cloud.projectName}.`, {
      hint: `The cluster needs one for its own project, ${operator.projectName}.`,
    });
  }
  if (entry !== undefined && isAdministrator(cloud.roles)) {
    throw new OverkubeError(
      'input',
      `The login of ${settings.source} has the role admin, which must never reach a node.`,
      {
        hint: 'Make one with ordinary roles only, such as member and load-balancer_member.',
      },
    );
  }
  const id = cloud.credentialId ?? trustOf(auth) ?? '';
  const byId = auth.method === 'applicationCredential' ? { ...auth, credential: { id } } : auth;
  const settled = { ...settings, auth: byId, region: operator.region, ignoredRegion: undefined };
  const login = {
    revision: randomBytes(16).toString('hex'),
    cluster: context.record?.id ?? '',
    entry,
    id,
    owner: { id: cloud.userId, name: cloud.userName },
    global: loginSchema.shape.global.parse(loginKeys(settled)),
    tls: { ca: tls.ca, cert: tls.cert, key: tls.key },
  };
  return { login, settings: { ...settled, source: `the cluster's credential ${id}` } };
}

function secretOf(auth: CloudAuth): string {
  if (auth.method === 'token') return auth.token;
  return auth.method === 'password' ? auth.password : auth.secret;
}

async function suppliedLogin(context: CredentialContext, entry: string): Promise<Verified> {
  const own = operatorOf(context).settings;
  const given = await loadCloudSettings(context.spec, context.run.env, entry);
  const refuse = (fault: string): never => {
    throw new OverkubeError('input', `${given.source} ${fault}, which must never reach a node.`, {
      hint: HOW_TO_SUPPLY,
    });
  };
  if (given.auth.method !== 'applicationCredential' && !trustOf(given.auth)) refuse('holds a personal login');
  if (secretOf(given.auth) === secretOf(own.auth)) refuse('holds the login that you use yourself');
  // An entry from a dashboard names no CA, though the cloud is the same.
  const { ca = own.tls.ca, cert = own.tls.cert, key = own.tls.key, verify } = given.tls;
  return verifiedLogin(context, { ...given, tls: { ca, cert, key, verify: verify && own.tls.verify } }, entry);
}

function assertMayCreate(context: CredentialContext): void {
  const { restricted, roles, projectName } = operatorOf(context).cloud;
  if (!restricted && roleChoices(roles).length > 0) return;
  const message = restricted
    ? "Your login is a restricted application credential or a trust, so it cannot create the cluster's own."
    : `You have no ordinary role in project ${projectName}, such as member, and the cluster never gets an administrator's.`;
  throw new OverkubeError('refused', message, { hint: HOW_TO_SUPPLY });
}

/** Fails as `newLogin` would, as far as that can be told without a write. */
export async function checkNewLogin(context: CredentialContext): Promise<void> {
  const entry = context.spec.cloudProvider.credential;
  if (entry !== undefined) return void (await suppliedLogin(context, entry));
  assertMayCreate(context);
  const { cloud, settings } = operatorOf(context);
  if (!cloud.catalogUrl('compute') && !context.spec.cloudProvider.config.Global?.['os-endpoint-type']) {
    const message = `The cloud's catalog has no ${settings.interface} endpoint for Nova, and the cloud controller takes no override.`;
    throw new OverkubeError('refused', message, { hint: 'Set cloudProvider.enabled to false.' });
  }
  if (await hasLastingRoles(cloud)) return;
  const message = `Your roles in project ${cloud.projectName} come from single sign-on and end with your token, so Keystone would make no credential for the cluster.`;
  throw new OverkubeError('refused', message, {
    hint: `Ask the cloud's operator for a role of your own. Or: ${HOW_TO_SUPPLY}`,
  });
}

export async function newLogin(work: AddonWork, holder: Holder): Promise<Verified> {
  const entry = work.spec.cloudProvider.credential;
  if (entry !== undefined) return suppliedLogin(work, entry);
  assertMayCreate(work);
  const { cloud, settings } = operatorOf(work);
  const { prefix, description } = credentialMark(work.record.id, holder);
  const name = `${prefix}${work.spec.name}-${randomBytes(4).toString('hex')}`;
  const made = await createLimited({ ...work, cloud, settings }, { name, description }, holder).catch(
    (error: unknown) => {
      if (!hasStatus(error, 400, 403, 404)) throw error;
      throw new OverkubeError('refused', `The cloud made no credential for the cluster: ${error.message}`, {
        hint: HOW_TO_SUPPLY,
        cause: error,
      });
    },
  );
  const verified = await verifiedLogin(work, settingsWith(settings, made));
  return { ...verified, login: { ...verified.login, limited: true } };
}

export function logsIn(context: CredentialContext, login: Login): Promise<boolean> {
  return logsInWith(context, authOf(login));
}

export async function logsInWith(context: CredentialContext, auth: CloudAuth): Promise<boolean> {
  const { cloud, settings } = operatorOf(context);
  try {
    return (await tryLogin(context, { ...settings, auth })).projectId === cloud.projectId;
  } catch (error) {
    // A cloud that cannot be reached says nothing about the credential.
    if (hasCode(error, 'auth')) return false;
    throw error;
  }
}
