// The agent's line in a node's authorized keys. Changes to the operators' keys leave it as it is.
import { digest } from '../../core/digest.js';
import { AGENT_NAME } from '../../model/agent/rules.js';
import { sshUser } from '../../model/settings.js';
import type { Spec } from '../../spec/schema.js';
import type { Host } from './host.js';
import { script } from './script.js';

/** It lets the key in only from the cluster's own addresses. */
export function agentKeyLine(publicKey: string, ranges: string[]): string {
  return `from="${ranges.join(',')}" ${publicKey} ${AGENT_NAME}`;
}

export function agentLineIn(authorizedKeys: string): string | undefined {
  return authorizedKeys.split('\n').find((line) => line.endsWith(` ${AGENT_NAME}`));
}

/** For the machine's annotation `agentKey`. */
export function agentKeyDigest(line: string | undefined): string | undefined {
  return line && digest(line, 8);
}

/** Without a line, the agent's key is taken away. */
export async function writeAgentKey(host: Host, spec: Spec, line: string | undefined): Promise<void> {
  const values = { ssh_user: sshUser(spec), agent_key: line };
  await host.change("write the agent's key", script('ssh/write-agent-key', values));
}
