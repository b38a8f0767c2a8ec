import { OverkubeError } from '../core/errors.js';
import { MAX_COUNT } from '../spec/scalars.js';

export interface Group {
  indices: number[];
  retired: number[];
}

export interface GroupInput {
  count: number;
  removalPolicies?: { resource_list?: (string | number)[] }[];
  mode?: 'append' | 'update';
  /** The last result, if the group exists. */
  previous?: Group;
}

/** Heat compares names as text, so `1` and `'1'` are an index and `'01'` is not. */
export function asIndex(entry: string | number): number | undefined {
  return /^(0|[1-9]\d{0,14})$/.test(String(entry)) ? Number(entry) : undefined;
}

export function firstFree(count: number, retired: ReadonlySet<number>): number[] {
  const indices: number[] = [];
  for (let index = 0; indices.length < count; index++) {
    if (!retired.has(index)) indices.push(index);
  }
  return indices;
}

/** The members of a group, exactly as Heat's ResourceGroup chooses them. */
export function resourceGroup({ count, removalPolicies = [], mode = 'append', previous }: GroupInput): Group {
  if (!Number.isInteger(count) || count < 0 || count > MAX_COUNT) {
    throw new OverkubeError('input', `A count must be a whole number from 0 to ${MAX_COUNT}.`);
  }
  const known = previous && new Set([...previous.indices, ...previous.retired]);
  const listed = removalPolicies
    .flatMap((policy) => policy.resource_list ?? [])
    .flatMap((entry) => asIndex(entry) ?? [])
    .filter((index) => known?.has(index) ?? true);
  const retired = new Set([...(mode === 'append' ? (previous?.retired ?? []) : []), ...listed]);
  return { indices: firstFree(count, retired), retired: [...retired].sort((a, b) => a - b) };
}
