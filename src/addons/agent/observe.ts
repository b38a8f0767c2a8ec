// What the record, Keystone, the machines and the cluster say of the agent's credential and key.
import type { Kubernetes } from '../../clients/kubernetes/client.js';
import { wantsAgent } from '../../model/agent/rules.js';
import { stageOf } from '../../model/annotations.js';
import type { ClusterRecord, Machine } from '../../model/state.js';
import { agentKeyDigest } from '../../node/access/agent-key.js';
import type { AddonContext, CredentialContext } from '../context.js';
import type { ObservedCredentials } from '../credential/diff.js';
import { madeFor } from '../credential/keystone.js';
import { logsInWith } from '../credential/login.js';
import { recordedBuiltIns, recordedCredential } from '../record.js';
import type { ObservedAgent } from './diff.js';
import { type AgentAccess, readAgentAccess } from './secrets.js';
import { agent } from './workload.js';

/** The machines whose authorized keys can be written now. */
export function keyHolders(machines: Iterable<Machine>): Machine[] {
  return [...machines].filter((machine) => stageOf(machine) === 'joined' && machine.state === 'active');
}

export async function observeAgentCredentials({ cloud, record }: CredentialContext): Promise<ObservedCredentials> {
  return {
    recorded: recordedCredential(record, 'agent'),
    own: cloud && record && (await madeFor(cloud, record, 'agent')),
  };
}

/** Unless a restore brought in another cluster's. */
export async function ownAccess({ record }: CredentialContext, api: Kubernetes): Promise<AgentAccess | undefined> {
  const access = await readAgentAccess(api);
  return access?.cluster === record?.id ? access : undefined;
}

/** The record's entry goes first when the agent is turned off, so a run that was cut off leaves only the others. */
export function hasTraceOfAgent(record: ClusterRecord | undefined, machines: Machine[]): boolean {
  const hasKey = keyHolders(machines).some(({ annotations }) => annotations.agentKey);
  return hasKey || Boolean(record?.annotations.agent ?? recordedBuiltIns(record)[agent.name]);
}

/** A cluster with no trace of an agent costs no request. */
export async function observeAgent(context: AddonContext, api: Kubernetes | undefined): Promise<ObservedAgent> {
  const { spec, record, cloud, machines = [] } = context;
  const keys = keyHolders(machines).map(({ hostname, annotations }) => ({ hostname, digest: annotations.agentKey }));
  const wanted = wantsAgent(spec) ? { entry: spec.cloudProvider.credential } : undefined;
  const common = { wanted, keys, mayDelete: !cloud?.restricted, restoring: context.force === true };
  if (!wanted && !hasTraceOfAgent(record, machines))
    return { ...common, recorded: undefined, own: [], deployed: 'none' };
  const [credentials, access] = await Promise.all([
    observeAgentCredentials(context),
    api && wanted && ownAccess(context, api),
  ]);
  if (!access) return { ...common, ...credentials, deployed: api ? 'none' : 'unknown' };
  const { id, entry, settings, keyLine } = access;
  const works = credentials.own?.includes(id) || (await logsInWith(context, settings.auth));
  return { ...common, ...credentials, deployed: { id, entry, works, keyDigest: agentKeyDigest(keyLine) } };
}
