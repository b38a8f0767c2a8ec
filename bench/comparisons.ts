// The rows of the table: which two series each compares, and what is aimed at.
import type { Results } from './benchmark.js';

export type Unit = 's' | 'ms' | 'requests' | 'MB';

interface Comparison {
  benchmark: string;
  work: string;
  against: string;
  unit: Unit;
  ours: string;
  /** A series, or a fixed limit. */
  theirs: string | number;
  /** The most that ours divided by theirs may be. */
  atMost: number;
  /** A series which, where it is itself above the target, is to be matched instead. */
  floor?: string;
}

export interface Figure {
  median: number;
  min: number;
  max: number;
  runs: number;
}

export interface Row extends Pick<Comparison, 'benchmark' | 'work' | 'against' | 'unit' | 'atMost'> {
  orFloor: boolean;
  /** Absent until both sides have been measured. */
  measured?: { ours: Figure; theirs: Figure; ratio: number; limit: number; met: boolean };
}

const NEAR_FLOOR = 1.2;

function machines(nodes: number, verb: 'create' | 'destroy'): Comparison[] {
  const work = `${verb === 'create' ? 'Create' : 'Destroy'} ${nodes} machines`;
  const common = { benchmark: `machines-${nodes}`, work, unit: 's', ours: `${verb} overkube` } as const;
  const floor = `${verb} floor`;
  return [
    { ...common, against: 'the floor', theirs: floor, atMost: NEAR_FLOOR },
    { ...common, against: 'Heat', theirs: `${verb} heat`, atMost: 1 / 2, floor },
    { ...common, against: 'OpenTofu', theirs: `${verb} tofu`, atMost: 1 / 2, floor },
  ];
}

function scale(verb: 'plan' | 'apply'): Comparison[] {
  const cpu = { work: `CPU time of ${verb}, 1,000 nodes`, ours: `${verb} cpu large`, theirs: `${verb} cpu small` };
  const memory = { work: `Memory of ${verb}, 1,000 nodes`, ours: `${verb} memory large`, theirs: 300 };
  return [
    { benchmark: 'scale', ...cpu, against: '100 nodes', unit: 's', atMost: 12 },
    { benchmark: 'scale', ...memory, against: 'the limit', unit: 'MB', atMost: 1 },
  ];
}

function roll(verb: 'patch' | 'upgrade', title: string): Comparison {
  const series = { ours: `${verb} overkube`, theirs: `${verb} floor` };
  return { benchmark: 'rolls', work: `${title} 1 + 3 nodes`, against: 'the floor', unit: 's', ...series, atMost: 1.15 };
}

const READY = { benchmark: 'ready', work: 'File to Ready, 1 + 6 nodes', unit: 's', ours: 'ready overkube' } as const;
const SCALE_UP = { benchmark: 'scale-up', against: 'the floor', unit: 's', theirs: 'floor' } as const;
const IDLE_MEMORY = { against: 'the limit', unit: 'MB', theirs: 100, atMost: 1 } as const;
const STARTUP = { benchmark: 'startup', against: 'node -e 0', unit: 'ms', theirs: 'node' } as const;

const COMPARISONS: Comparison[] = [
  ...[5, 50].flatMap((nodes) => [...machines(nodes, 'create'), ...machines(nodes, 'destroy')]),
  {
    benchmark: 'machines-50',
    work: 'Plan with no change, 50 nodes',
    against: 'tofu plan',
    unit: 's',
    ours: 'plan overkube',
    theirs: 'plan tofu',
    atMost: 1 / 5,
  },
  {
    benchmark: 'requests',
    work: 'Requests of that plan, 500 nodes',
    against: '5 nodes',
    unit: 'requests',
    ours: 'large',
    theirs: 'small',
    atMost: 1,
  },
  { ...READY, against: 'the floor', theirs: 'ready floor', atMost: 1.1 },
  { ...READY, against: 'one host at a time', theirs: 'ready serial', atMost: 1 / 1.5 },
  {
    ...READY,
    work: 'Add one worker',
    against: 'the floor',
    ours: 'add overkube',
    theirs: 'add floor',
    atMost: NEAR_FLOOR,
  },
  roll('patch', 'Patch'),
  roll('upgrade', 'Upgrade'),
  { ...SCALE_UP, work: 'Scale up by one, stock image', ours: 'stock overkube', atMost: 1.1 },
  { ...SCALE_UP, work: 'Scale up by one, baked image', ours: 'baked overkube', atMost: 0.8 },
  { ...IDLE_MEMORY, benchmark: 'scale-up', work: 'Memory of the idle agent, in its pod', ours: 'memory' },
  { ...IDLE_MEMORY, benchmark: 'agent-idle', work: 'Memory of the idle agent, 500 nodes', ours: 'memory large' },
  {
    benchmark: 'agent-idle',
    work: 'Its cloud requests in an hour, 500 nodes',
    against: '5 nodes',
    unit: 'requests',
    ours: 'requests large',
    theirs: 'requests small',
    atMost: 1,
  },
  ...scale('plan'),
  ...scale('apply'),
  { ...STARTUP, work: 'overkube --help', ours: 'help', atMost: 3 },
  { ...STARTUP, work: 'overkube render nodes', ours: 'render nodes', atMost: 5 },
];

function figureOf(samples: number[] = []): Figure | undefined {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  const [min, low, high, max] = [0, Math.floor(middle), Math.ceil(middle), -1].map((index) => sorted.at(index));
  if (min === undefined || low === undefined || high === undefined || max === undefined) return undefined;
  return { median: (low + high) / 2, min, max, runs: sorted.length };
}

function rowOf(comparison: Comparison, series: Record<string, number[]>): Row {
  const { benchmark, work, against, unit, atMost } = comparison;
  const row = { benchmark, work, against, unit, atMost, orFloor: comparison.floor !== undefined };
  const ours = figureOf(series[comparison.ours]);
  const theirs = figureOf(typeof comparison.theirs === 'number' ? [comparison.theirs] : series[comparison.theirs]);
  if (!ours || !theirs) return row;
  const floor = (figureOf(series[comparison.floor ?? ''])?.median ?? 0) / theirs.median;
  const limit = floor > atMost ? floor * NEAR_FLOOR : atMost;
  const ratio = ours.median / theirs.median;
  return { ...row, measured: { ours, theirs, ratio, limit, met: ratio <= limit } };
}

export function rowsOf(results: Results): Row[] {
  return COMPARISONS.map((comparison) => rowOf(comparison, results[comparison.benchmark]?.series ?? {}));
}
