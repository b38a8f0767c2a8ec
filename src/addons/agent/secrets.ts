// What `apply` leaves for the agent in two Secrets: the file's settings, and its own login and key.
import { z } from 'zod';
import type { Kubernetes } from '../../clients/kubernetes/client.js';
import type { Address } from '../../clients/kubernetes/paths.js';
import type { CloudSettings } from '../../clients/openstack/settings-types.js';
import { isFields, parseJson } from '../../core/json.js';
import { AGENT_NAME } from '../../model/agent/rules.js';
import { referencedIn } from '../../spec/referenced.js';
import type { Spec } from '../../spec/schema.js';
import { loginSchema } from '../built-in/provider.js';
import { fill, secretAt } from '../built-in/shells.js';

export const SETTINGS_SECRET = secretAt(`${AGENT_NAME}-settings`);
export const ACCESS_SECRET = secretAt(`${AGENT_NAME}-access`);
const KEY = 'content.json';

/** The agent checks `spec` against the schema where it uses it. */
const settingsSchema = z.object({ spec: z.record(z.string(), z.unknown()), referenced: z.array(z.string()) });

const accessSchema = loginSchema.pick({ cluster: true, entry: true, id: true, owner: true }).extend({
  settings: z.custom<CloudSettings>((value) => isFields(value) && isFields(value.auth) && isFields(value.tls)),
  privateKey: z.string(),
  keyLine: z.string(),
});

export type AgentSettings = z.output<typeof settingsSchema>;
export type AgentAccess = z.output<typeof accessSchema>;

/** All that goes into a node. Nothing of the operator's login, machine or add-ons is in it. */
export function agentSettings(spec: Spec): AgentSettings {
  const { cloud: _, metricsServer: __, autoscaler: ___, ...kept } = spec;
  const { identityFile: _identity, knownHostsFile: _hosts, ...ssh } = spec.ssh;
  const bare = {
    ...kept,
    ssh,
    cloudProvider: { ...spec.cloudProvider, config: {} },
    // With `cni: none`, any of them may be the pod network.
    addons: spec.addons.map(({ name, namespace }) => ({ name, namespace, manifest: name, values: {} })),
  };
  const text = JSON.stringify(bare);
  const isUsed = (value: string): boolean => text.includes(JSON.stringify(value).slice(1, -1));
  return { spec: JSON.parse(text), referenced: referencedIn(spec).filter(isUsed).sort() };
}

async function read<T>(api: Kubernetes, address: Address, schema: z.ZodType<T>): Promise<T | undefined> {
  const secret = await api.get(address, z.object({ data: z.record(z.string(), z.string()).optional() }));
  return schema.safeParse(parseJson(Buffer.from(secret?.data?.[KEY] ?? '', 'base64').toString())).data;
}

export function readAgentSettings(api: Kubernetes): Promise<AgentSettings | undefined> {
  return read(api, SETTINGS_SECRET, settingsSchema);
}

export function readAgentAccess(api: Kubernetes): Promise<AgentAccess | undefined> {
  return read(api, ACCESS_SECRET, accessSchema);
}

export function writeAgentSettings(api: Kubernetes, settings: AgentSettings): Promise<void> {
  return fill(api, SETTINGS_SECRET, { [KEY]: JSON.stringify(settings) });
}

export function writeAgentAccess(api: Kubernetes, access: AgentAccess): Promise<void> {
  return fill(api, ACCESS_SECRET, { [KEY]: JSON.stringify(access) });
}
