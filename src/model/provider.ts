import type { Spec } from '../spec/schema.js';

/** Whether the cluster is connected to OpenStack. Existing machines need not be in a cloud at all. */
export function providerEnabled(spec: Spec): boolean {
  return spec.cloudProvider.enabled ?? spec.hosts === undefined;
}
