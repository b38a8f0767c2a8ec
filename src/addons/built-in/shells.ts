// Secrets and ConfigMaps whose content cannot be rendered from the file. An add-on lists them empty, and fills them as
// another field manager, so that no plan shows, compares or clears what is in them.
import type { ConfigMap, Secret } from 'kubernetes-types/core/v1.js';
import { z } from 'zod';
import type { Kubernetes } from '../../clients/kubernetes/client.js';
import type { Address } from '../../clients/kubernetes/paths.js';
import { SYSTEM } from './objects.js';

export const FILLER = { fieldManager: 'overkube-content' };

export function secretAt(name: string): Address {
  return { apiVersion: 'v1', resource: 'secrets', namespace: SYSTEM, name };
}

export function shellOf(
  { resource, name, namespace }: Address,
  annotations?: Record<string, string>,
): Secret | ConfigMap {
  return {
    apiVersion: 'v1',
    kind: resource === 'secrets' ? 'Secret' : 'ConfigMap',
    metadata: { name, namespace, annotations },
  };
}

/** For a Secret. */
export async function fill(api: Kubernetes, address: Address, texts: Record<string, string>): Promise<void> {
  const data = Object.entries(texts).map(([key, text]) => [key, Buffer.from(text).toString('base64')]);
  await api.apply(address, { ...shellOf(address), data: Object.fromEntries(data) }, z.unknown(), FILLER);
}
