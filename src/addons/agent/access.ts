// Gives the agent its credential and key, and takes them away. It acts only while the record names its credential.
import pLimit from 'p-limit';
import { generateKey } from '../../clients/ssh/keys.js';
import { hasCode, messageOf, OverkubeError } from '../../core/errors.js';
import { settle } from '../../core/graph.js';
import type { Handlers } from '../../model/plan/action.js';
import type { Machine } from '../../model/state.js';
import { agentKeyDigest, agentKeyLine, writeAgentKey } from '../../node/access/agent-key.js';
import type { AddonWork, CredentialContext } from '../context.js';
import { deletable } from '../credential/diff.js';
import { deleteCredentials } from '../credential/keystone.js';
import { logsInWith, newLogin } from '../credential/login.js';
import { credentialEntry } from '../record.js';
import type { AgentAction, AgentStop } from './diff.js';
import { keyHolders, observeAgentCredentials, ownAccess } from './observe.js';
import { type AgentAccess, writeAgentAccess } from './secrets.js';

const NODES_AT_ONCE = 50;

async function newAccess(work: AddonWork): Promise<void> {
  const { spec, foundation, controllers } = work;
  const { login, settings } = await newLogin(work, 'agent');
  const { privateKey, publicKey } = generateKey();
  const keyLine = agentKeyLine(publicKey, [foundation.cidr ?? [], spec.network.podCidr].flat());
  const { cluster, entry, id, owner } = login;
  const access: AgentAccess = { cluster, entry, id, owner, settings, privateKey, keyLine };
  await controllers.kubernetes((api) => writeAgentAccess(api, access));
}

async function renew(work: AddonWork): Promise<void> {
  const stored = await work.controllers.kubernetes((api) => ownAccess(work, api));
  const isGood =
    stored?.entry === work.spec.cloudProvider.credential && stored && (await logsInWith(work, stored.settings.auth));
  if (!isGood) await newAccess(work);
}

/** A node that does not answer is left for the next apply, since it may be the very one that needs mending. */
async function writeKeys({ run, spec, fleet, writer }: AddonWork, line: string | undefined): Promise<void> {
  const [agentKey, inTurn] = [agentKeyDigest(line), pLimit(NODES_AT_ONCE)];
  const write = async (machine: Machine): Promise<void> => {
    try {
      await writeAgentKey(fleet.host(machine), spec, line);
      await writer.annotate(machine, { agentKey });
    } catch (error) {
      if (!hasCode(error, 'host', 'timeout', 'host-key')) throw error;
      run.warn(
        'agent-key-deferred',
        `The agent's key on ${machine.hostname} is left for the next apply. ${messageOf(error)}`,
      );
    }
  };
  const due = keyHolders(writer.machines.values()).filter(({ annotations }) => annotations.agentKey !== agentKey);
  await settle(due.map((machine) => inTurn(write, machine)));
}

async function admit(work: AddonWork, { ids, retired }: AgentStop['data']): Promise<void> {
  const access = await work.controllers.kubernetes((api) => ownAccess(work, api));
  if (!access) {
    throw new OverkubeError('refused', "The Secret with the agent's credential went missing during the run.", {
      hint: 'Run `overkube apply` again.',
    });
  }
  await writeKeys(work, access.keyLine);
  const isOld = (id: string | undefined): boolean => id !== access.id;
  await deleteCredentials(work, ids.filter(isOld), isOld(retired?.id) ? retired : undefined, 'agent');
  await work.annotateCluster({ agent: credentialEntry(access) });
}

/** A new credential and a new key, in place of the old ones. */
export function rotateAgentAccess(work: AddonWork): Promise<void> {
  return work.run.task('agent-rotate', "replace the agent's credential and key", undefined, async () => {
    await newAccess(work);
    const observed = await observeAgentCredentials(work);
    await admit(work, { ids: deletable(observed), retired: observed.recorded });
  });
}

export const agentStopHandlers: Handlers<AgentStop, CredentialContext & Pick<AddonWork, 'annotateCluster'>> = {
  'agent.stop': (work, { data }) =>
    work.run.task('agent-stop', 'stop the agent', undefined, async () => {
      await work.annotateCluster({ agent: undefined });
      await deleteCredentials(work, data.ids, data.retired, 'agent');
    }),
};

export const agentHandlers: Handlers<AgentAction, AddonWork> = {
  ...agentStopHandlers,
  'agent.renew': (work) =>
    work.run.task('agent-renew', "get the agent's credential and key", undefined, () => renew(work)),
  'agent.admit': (work, { data }) =>
    work.run.task('agent-admit', 'let the agent in', undefined, () => admit(work, data)),
  'agent.lock-out': (work) =>
    work.run.task('agent-lock-out', "remove the agent's key", undefined, () => writeKeys(work, undefined)),
};
