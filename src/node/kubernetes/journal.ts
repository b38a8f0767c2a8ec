// The agent's journal, as the cluster holds it.
import { z } from 'zod';
import type { Kubernetes } from '../../clients/kubernetes/client.js';
import { parseJson } from '../../core/json.js';
import { type Journal, journalSchema } from '../../model/agent/journal.js';
import { AGENT_NAME } from '../../model/agent/rules.js';

export const JOURNAL = {
  apiVersion: 'v1',
  resource: 'configmaps',
  namespace: 'kube-system',
  name: `${AGENT_NAME}-journal`,
};

const configMapSchema = z.object({ data: z.object({ journal: z.string().default('{}') }).prefault({}) });

/** Undefined in a cluster without an agent. One that was edited into nonsense is as good as empty. */
export async function readJournal(api: Kubernetes): Promise<Journal | undefined> {
  const found = await api.get(JOURNAL, configMapSchema);
  return found && (journalSchema.safeParse(parseJson(found.data.journal)).data ?? journalSchema.parse({}));
}

export function writeJournal(api: Kubernetes, journal: Journal): Promise<void> {
  return api.patch(JOURNAL, { data: { journal: JSON.stringify(journal) } });
}
