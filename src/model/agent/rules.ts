// When a cluster has an agent, and how the agent is told from a person.
import type { Problem } from '../../core/errors.js';
import type { Spec } from '../../spec/schema.js';
import { providerEnabled } from '../provider.js';
import { rolesOf } from '../roles.js';

export const AGENT_NAME = 'overkube-agent';
/** The user in its claims on the lock, which have room for twelve characters. */
export const AGENT_USER = 'kube-agent';
/** With the value `false`, repair leaves the Node alone. */
export const REPAIR_ANNOTATION = 'overkube/repair';

export function isAgent(holder: string | undefined): boolean {
  return holder?.startsWith(`${AGENT_USER}@`) === true;
}

export function autoscales(spec: Spec): boolean {
  return Object.values(spec.roles).some(({ autoscale }) => autoscale !== undefined);
}

export function wantsAgent(spec: Spec): boolean {
  return spec.repair?.enabled === true || autoscales(spec);
}

export function agentProblems(spec: Spec): Problem[] {
  const needsServers = 'needs servers that overkube makes, so it cannot go with `hosts`.';
  const faultOf = (controlPlane: boolean): string | false =>
    (spec.hosts && `Autoscaling ${needsServers}`) ||
    (controlPlane && 'Only workers can be autoscaled.') ||
    (!providerEnabled(spec) && 'Autoscaling needs the cloud provider, by whose ids the autoscaler knows the nodes.');
  return [
    ...(spec.hosts && spec.repair?.enabled ? [{ message: `Repair ${needsServers}`, path: ['repair', 'enabled'] }] : []),
    ...rolesOf(spec).flatMap(({ name, autoscale, controlPlane }) => {
      const message = autoscale && faultOf(controlPlane);
      return message ? [{ message, path: ['roles', name, 'autoscale'] }] : [];
    }),
  ];
}
