import { hasCode, type Problem } from '../../core/errors.js';
import type { Warning } from '../../core/events.js';
import { providerEnabled } from '../../model/provider.js';
import type { Login } from '../built-in/provider.js';
import type { LiveProvider } from '../built-in/services.js';
import type { AddonContext, CredentialContext } from '../context.js';
import { recordedCredential } from '../record.js';
import { type ObservedCredential, type ObservedCredentials, planCredential } from './diff.js';
import { madeFor } from './keystone.js';
import { checkNewLogin, logsIn } from './login.js';
import { BALANCER_ROLE, isAdministrator } from './rights.js';

export async function observeCredentials({ cloud, record }: CredentialContext): Promise<ObservedCredentials> {
  return { recorded: recordedCredential(record), own: cloud && record && (await madeFor(cloud, record)) };
}

/** The login in the cluster's Secret, unless a restore brought in another cluster's. */
export function ownLogin({ record }: CredentialContext, live: LiveProvider | undefined): Login | undefined {
  return live?.login?.cluster === record?.id ? live?.login : undefined;
}

function isUnlimited({ spec }: AddonContext, login: Login | undefined): login is Login {
  const isMade = providerEnabled(spec) && spec.cloudProvider.credential === undefined;
  return isMade && login !== undefined && login.entry === undefined && !login.limited;
}

async function whyNoNewLogin(context: AddonContext): Promise<string | undefined> {
  try {
    await checkNewLogin(context);
    return undefined;
  } catch (error) {
    if (!hasCode(error, 'input', 'auth', 'refused')) throw error;
    return [error.message, error.hint].join(' ').trim();
  }
}

/** One that works stops no plan, even if this operator could not replace it. */
async function judgeRights(
  context: AddonContext,
  login: Login | undefined,
): Promise<{ outdatedId?: string; warnings: Warning[] }> {
  if (!isUnlimited(context, login)) return { warnings: [] };
  const obstacle = await whyNoNewLogin(context);
  if (!obstacle) return { outdatedId: login.id, warnings: [] };
  const message = `The cluster's credential ${login.id} has all of its owner's rights, and stays. ${obstacle}`;
  return { warnings: [{ code: 'credential-unlimited', message }] };
}

/** Octavia's default policy long served only these two roles. */
function balancerWarnings({ spec, cloud, capabilities }: AddonContext): Warning[] {
  const roles = cloud?.roles ?? [];
  if (spec.cloudProvider.credential !== undefined || !capabilities?.octaviaProvider) return [];
  if (!isAdministrator(roles) || roles.some(({ name }) => name === BALANCER_ROLE)) return [];
  const message = `The cluster's credential does not get your role admin, and Octavia may refuse it. Grant yourself ${BALANCER_ROLE} in the project first.`;
  return [{ code: 'credential-lacks-role', message }];
}

export async function observeCredential(
  context: AddonContext,
  reading: Promise<LiveProvider | undefined>,
): Promise<ObservedCredential & { warnings: Warning[] }> {
  const { spec, cloud } = context;
  const [{ recorded, own }, live] = await Promise.all([observeCredentials(context), reading]);
  const wanted = providerEnabled(spec) ? { cluster: spec.name, entry: spec.cloudProvider.credential } : undefined;
  const login = ownLogin(context, live);
  // Keystone lists only the operator's own. Any other proves itself by logging in.
  const works = login !== undefined && (!wanted || own?.includes(login.id) || (await logsIn(context, login)));
  const isOperators = cloud !== undefined && recorded?.isFrom(undefined) === true && recorded.isOwnedBy(cloud.userId);
  const { outdatedId, warnings } = await judgeRights(context, works ? login : undefined);
  const observed: ObservedCredential = {
    recorded,
    own,
    outdatedId,
    wanted,
    deployed: login ? { id: login.id, entry: login.entry, works } : live ? 'none' : 'unknown',
    vanished: isOperators && own?.includes(recorded.id) === false,
    mayDelete: !cloud?.restricted,
    restoring: context.force === true,
  };
  return {
    ...observed,
    warnings: [...warnings, ...(planCredential(observed).renewal ? balancerWarnings(context) : [])],
  };
}

export async function loginProblems(
  context: AddonContext,
  observed: ObservedCredential,
  forAgent: boolean,
): Promise<Problem[]> {
  const { deployed, wanted } = observed;
  const action = planCredential(observed).renewal?.action;
  const reusable = typeof deployed === 'object' && deployed.works && deployed.entry === wanted?.entry;
  const message = forAgent || (action && action !== 'update' && !reusable) ? await whyNoNewLogin(context) : undefined;
  return message ? [{ message, path: ['cloudProvider', 'credential'] }] : [];
}
