// What a benchmark is, and what it leaves behind.

export interface Context {
  runs: number;
  /** Replaces the usual number of nodes, for a quick trial. */
  nodes: number | undefined;
  /** Requests that the floor keeps in flight to each service. */
  concurrency: number;
  /** Whether this contender takes part. */
  includes(contender: string): boolean;
  /** Adds one sample to a series, which is named like `create overkube`. */
  record(series: string, value: number): void;
}

export interface Measurement {
  date: string;
  machine: string;
  /** The load average over the minute before it began. */
  load: number;
  series: Record<string, number[]>;
}

/** By benchmark. Ratios are only ever taken within one. */
export type Results = Record<string, Measurement>;

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** Every contender once in each run. Another goes first each time, so that none always finds the cloud cold. */
export function turns<T>(context: Context, contenders: Record<string, T>): [string, T][] {
  const entries = Object.entries(contenders).filter(([name]) => context.includes(name));
  return Array.from({ length: context.runs }, (_, run) => {
    const first = run % entries.length;
    return [...entries.slice(first), ...entries.slice(0, first)];
  }).flat();
}
