import type { Problem } from '../../core/errors.js';
import type { Warning } from '../../core/events.js';
import { someOf } from '../../core/lists.js';
import type { Action, Diff } from '../../model/plan/action.js';

export type Quota =
  | 'instances'
  | 'cores'
  | 'ram'
  | 'server-groups'
  | 'networks'
  | 'subnets'
  | 'routers'
  | 'ports'
  | 'floating-ips'
  | 'security-groups'
  | 'security-rules'
  | 'volumes'
  | 'gigabytes'
  | 'load-balancers';

interface Named {
  id: string;
  name?: string | null;
}

/** What the diff of each kind of resource adds to. */
export class DiffBuilder implements Diff {
  readonly actions: Action[] = [];
  readonly problems: Problem[] = [];
  readonly warnings: Warning[] = [];
  readonly obstacles: string[] = [];
  readonly needs = new Map<Quota, number>();
  /** The ids of what the diffs so far delete, and of what goes with it. */
  readonly deleted = new Set<string>();

  /** Each of `quotas` is used once more. */
  add(action: Action, ...quotas: Quota[]): void {
    this.actions.push(action);
    for (const quota of quotas) this.need(quota);
  }

  delete({ id }: Named, action: Action): void {
    this.deleted.add(id);
    this.actions.push(action);
  }

  need(quota: Quota, amount = 1): void {
    if (amount > 0) this.needs.set(quota, (this.needs.get(quota) ?? 0) + amount);
  }

  warn(code: string, message: string, node?: string): void {
    this.warnings.push({ code, message, node });
  }

  /** Something that is the cluster's cannot go, because something that is not depends on it. */
  obstruct(message: string): void {
    this.obstacles.push(message);
    this.warn('resource-in-use', message);
  }

  /** `path` is the setting at fault, such as `network.cidr`. */
  refuse(path: string | undefined, message: string): void {
    if (this.problems.some((problem) => problem.message === message)) return;
    this.problems.push(path ? { message, path: path.split('.') } : { message });
  }

  /** For a setting that only a new cluster can have. */
  fixed(path: string, from: string, to: string): void {
    this.refuse(path, `${path} cannot change on a live cluster: it is ${from}, and the file asks for ${to}.`);
  }

  /** The one thing that a reference names. An id wins over a name. */
  pick<T extends Named>(path: string, what: string, reference: string, all: T[]): T | undefined {
    const named = all.filter(({ name }) => name === reference);
    const found = all.find(({ id }) => id === reference) ?? (named.length === 1 ? named[0] : undefined);
    if (found) return found;
    const choices = all.length > 0 ? ` There is: ${listed(all)}.` : '';
    this.refuse(
      path,
      named.length > 0
        ? `${path}: ${named.length} ${what}s are named "${reference}". Give the id of one: ${named.map(({ id }) => id).join(', ')}.`
        : `${path}: the cloud has no ${what} "${reference}".${choices}`,
    );
    return undefined;
  }
}

export function listed(all: Named[]): string {
  const names = all.map(({ id, name }) => (name ? `${name} (${id})` : id));
  return someOf(names, 12);
}
