// Makes the most limited credential that this cloud will serve. No cloud says what that is, so each is tried.
import { type Cloud, CloudError, connect, hasStatus, ignored } from '../../clients/openstack/cloud.js';
import {
  type CredentialRequest,
  createCredential,
  deleteCredential,
  type NewCredential,
  settingsWith,
} from '../../clients/openstack/credentials.js';
import { SERVICES } from '../../clients/openstack/endpoints.js';
import type { CloudSettings } from '../../clients/openstack/settings.js';
import { settle } from '../../core/graph.js';
import type { CredentialContext } from '../context.js';
import type { Holder } from '../record.js';
import { accessRules, agentRules, BALANCER_ROLE, roleChoices } from './rights.js';

type Operator = CredentialContext & { cloud: Cloud; settings: CloudSettings };
type Used = keyof typeof LISTS;

const LISTS = {
  compute: ['servers'],
  network: ['ports'],
  volume: ['volumes'],
  loadBalancer: ['lbaas', 'loadbalancers'],
};

/** Any other failure says nothing about the credential. */
function refusalOf(cloud: Cloud, type: Used): Promise<number | undefined> {
  return cloud[type].get(LISTS[type], ignored, { query: { limit: 1 } }).then(
    () => undefined,
    (error: unknown) => {
      if (!(error instanceof CloudError)) throw error;
      return hasStatus(error, 401, 403) ? error.status : undefined;
    },
  );
}

/** The services that serve the operator and refuse the credential: with 401 for its rules, and 403 for its roles. */
async function refusals(operator: Operator, made: NewCredential): Promise<{ title: string; status: number }[]> {
  const { run, cloud, settings, transport } = operator;
  const limited = await connect(run, { ...settingsWith(settings, made), region: cloud.region }, transport);
  const ask = async (type: Used): Promise<{ title: string; status: number }[]> => {
    const status = cloud.has(type) ? await refusalOf(limited, type) : undefined;
    return status && !(await refusalOf(cloud, type)) ? [{ title: SERVICES[type].title, status }] : [];
  };
  return (await settle((Object.keys(LISTS) as Used[]).map(ask)).finally(() => limited.close())).flat();
}

export async function createLimited(
  operator: Operator,
  mark: CredentialRequest,
  holder: Holder,
): Promise<NewCredential> {
  const { run, cloud } = operator;
  const [least, ...wider] = roleChoices(cloud.roles);
  const request: CredentialRequest = {
    ...mark,
    roles: least,
    accessRules: (holder === 'agent' ? agentRules : accessRules)(cloud.catalogTypes),
  };
  const dropRules = (who: string): void => {
    request.accessRules = undefined;
    run.warn(
      'credential-without-rules',
      `${who} takes no access rules here, so only its roles limit the cluster's credential. The cloud's operator can set service_type in each service's [keystone_authtoken].`,
    );
  };
  for (;;) {
    const made = await createCredential(cloud, request).catch((error: unknown) => {
      if (!request.accessRules || !hasStatus(error, 400) || !/access.rule/i.test(error.reason)) throw error;
      dropRules('Keystone');
    });
    if (!made) continue;
    const refused = await refusals(operator, made);
    const titles = (status: number): string =>
      refused.flatMap((one) => (one.status === status ? one.title : [])).join(' and ');
    if (request.accessRules && titles(401)) dropRules(titles(401));
    else if (titles(403) && wider.length > 0) request.roles = wider.shift();
    else {
      const message = `${titles(403)} refuses the cluster's credential, which never gets an administrator's role. Have yourself granted an ordinary one for it, such as ${BALANCER_ROLE} for Octavia, and run \`overkube credential rotate\`.`;
      if (titles(403)) run.warn('credential-lacks-role', message);
      return made;
    }
    await deleteCredential(cloud, made.id);
  }
}
