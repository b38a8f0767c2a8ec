// What is to be done about the agent's credential and key. It is pure.
import type { Action } from '../../model/plan/action.js';
import type { Change } from '../../model/plan/change.js';
import { NODES_DONE } from '../../model/plan/milestones.js';
import { credentialChange, credentialLoss, deletable, type ObservedCredentials } from '../credential/diff.js';
import type { RecordedCredential } from '../record.js';

export interface ObservedAgent extends ObservedCredentials {
  /** Absent where the file asks for no agent. `entry` is that of clouds.yaml, where the user supplies the login. */
  wanted: { entry: string | undefined } | undefined;
  /** What the cluster's Secret holds. `unknown`: the cluster was not seen. */
  deployed:
    | { id: string; entry: string | undefined; works: boolean; keyDigest: string | undefined }
    | 'none'
    | 'unknown';
  /** The digest of the agent's key on each node that runs. */
  keys: { hostname: string; digest: string | undefined }[];
  mayDelete: boolean;
  restoring: boolean;
}

interface Retirement {
  ids: string[];
  retired: RecordedCredential | undefined;
}

export type AgentStop = Action<'agent.stop', Retirement>;
export type AgentAction =
  | AgentStop
  | Action<'agent.renew', undefined>
  | Action<'agent.admit', Retirement>
  | Action<'agent.lock-out', undefined>;

export const AGENT_STOPPED = 'agent-stopped';
const NAME = 'of the agent';

/** Takes the agent's name out of the record, after which it does nothing, and deletes its credentials. */
export function agentStop(observed: ObservedCredentials, ids: string[], milestones: string[]): AgentStop[] {
  if (!observed.recorded && ids.length === 0) return [];
  const [change, data] = [credentialChange('delete', NAME), { ids, retired: observed.recorded }];
  return [
    { id: 'agent.stop', kind: 'agent.stop', change, loses: ids.map(credentialLoss), data, after: [], milestones },
  ];
}

function keyChange(action: Change['action'], hostnames: string[]): Change | undefined {
  const nodes = hostnames.length === 1 ? hostnames[0] : `${hostnames.length} nodes`;
  return hostnames.length > 0 ? { action, kind: 'ssh-key', name: NAME, reason: `on ${nodes}` } : undefined;
}

function renewalOf({ wanted, recorded, deployed, restoring }: ObservedAgent): Change | undefined {
  const replace = (reason: string): Change => credentialChange('replace', NAME, reason);
  if (typeof deployed === 'object') {
    if (deployed.entry !== wanted?.entry) return replace('cloudProvider.credential changed');
    return deployed.works ? undefined : replace('it no longer exists');
  }
  if (!recorded) return credentialChange('create', NAME, 'with an SSH key that every node lets in');
  if (deployed === 'none') return replace("the cluster's Secret no longer holds it");
  return restoring ? credentialChange('update', NAME, "a new one is made if the backup's does not log in") : undefined;
}

export function diffAgent(observed: ObservedAgent): AgentAction[] {
  const { wanted, recorded, deployed, keys, mayDelete } = observed;
  const all = mayDelete ? deletable(observed) : [];
  const differing = (digest: string | undefined): string[] =>
    keys.filter((key) => key.digest !== digest).map(({ hostname }) => hostname);
  if (!wanted) {
    const change = keyChange('delete', differing(undefined));
    const lockOut = { id: 'agent.lock-out', change, data: undefined, after: [AGENT_STOPPED, NODES_DONE] };
    return [
      ...agentStop(observed, all, [AGENT_STOPPED]),
      ...(change ? [{ ...lockOut, kind: 'agent.lock-out' as const }] : []),
    ];
  }
  const renewal = renewalOf(observed);
  const kept = typeof deployed === 'object' && !renewal ? deployed : undefined;
  if (!renewal && !kept) return [];
  // After a restore, the one that stays is known only once the backup's has been tried.
  const ids = deployed === 'unknown' ? [] : all.filter((id) => id !== kept?.id);
  const unfinished = kept && (recorded?.id !== kept.id || ids.length > 0);
  const change =
    kept &&
    (keyChange('update', differing(kept.keyDigest)) ??
      (unfinished ? credentialChange('update', NAME, 'an earlier run did not get to its end') : undefined));
  if (!renewal && !change) return [];
  const renew: AgentAction[] = renewal
    ? [{ id: 'agent.renew', kind: 'agent.renew', change: renewal, data: undefined, after: ['api'] }]
    : [];
  return [
    ...renew,
    {
      id: 'agent.admit',
      kind: 'agent.admit',
      change,
      loses: ids.map(credentialLoss),
      data: { ids, retired: recorded },
      after: ['agent.renew', 'api', NODES_DONE],
    },
  ];
}
