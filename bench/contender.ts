// What the benchmarks on the lab share.
import assert from 'node:assert/strict';
import { type Cluster, cleanUp, type Inventory, inventory } from '../lab/scenarios/support/index.js';
import { type Context, secondsOf } from './benchmark.js';

export interface Contender {
  /** Timed in this order, each as a series. */
  steps: Record<string, () => Promise<unknown>>;
  /** Can be repeated. */
  destroy(): Promise<unknown>;
}

export function overkube(cluster: Cluster, steps: Record<string, string[]>): Contender {
  const quietly = (args: string[]) => (): Promise<unknown> => cluster.run(args, { show: undefined });
  const entries = Object.entries(steps).map(([name, args]) => [name, quietly(args)]);
  return { steps: Object.fromEntries(entries), destroy: quietly(['destroy', '--yes']) };
}

/** What overkube alone makes: the security group that holds its record, with the two rules that Neutron adds. */
const RECORD: Record<string, number> = { securityGroups: 1, securityRules: 2 };

function counts(all: Inventory, contender: string): Record<string, number> {
  const own = contender === 'overkube' ? RECORD : {};
  return Object.fromEntries(Object.entries(all).map(([kind, { length }]) => [kind, length - (own[kind] ?? 0)]));
}

/** Gives a function that times one turn. Off the clock, it checks that each makes as much as the first, and leaks nothing. */
export async function referee(context: Context): Promise<(name: string, contender: Contender) => Promise<void>> {
  const empty = await inventory();
  let expected: Record<string, number> | undefined;
  let current: Contender | undefined;
  cleanUp(() => current?.destroy());
  return async (name, contender) => {
    current = contender;
    for (const [index, [step, work]] of Object.entries(contender.steps).entries()) {
      context.record(`${step} ${name}`, await secondsOf(work));
      if (index > 0) continue;
      const made = counts(await inventory(), name);
      expected ??= made;
      assert.deepEqual(made, expected, `${name} made other resources than the first contender`);
    }
    context.record(`destroy ${name}`, await secondsOf(contender.destroy));
    current = undefined;
    assert.deepEqual(await inventory(), empty, `${name} left something behind`);
  };
}
