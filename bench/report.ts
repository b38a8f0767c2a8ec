// Results as a table, and the pages under docs/ that hold them.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { CHECKOUT } from '../lab/scenarios/support/index.js';
import type { Results } from './benchmark.js';
import { chart } from './chart.js';
import { type Figure, type Row, rowsOf, type Unit } from './comparisons.js';

const DATA = new URL('../docs/performance.json', import.meta.url);
const CHART = new URL('../docs/performance.svg', import.meta.url);
const PAGE = new URL('../docs/performance.md', import.meta.url);
const GENERATED = /(<!-- npm run bench writes from here -->\n).*(<!-- to here -->)/s;

function markdown(head: string[], rows: string[][]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function figure({ median, min, max }: Figure, unit: Unit): string {
  const [middle, low, high] = [median, min, max].map((value) => value.toFixed(unit !== 's' ? 0 : median < 10 ? 2 : 1));
  return low === high ? `${middle} ${unit}` : `${middle} ${unit} (${low}–${high})`;
}

function cells({ work, against, unit, atMost, orFloor, measured }: Row): string[] {
  const target = `≤ ${Number(atMost.toFixed(2))}${orFloor ? ', or at the floor' : ''}`;
  if (!measured) return [work, against, '', '', '', target, 'not measured'];
  const { ours, theirs, ratio, limit, met } = measured;
  const verdict = !met ? '**missed**' : ratio > atMost && limit > atMost ? 'at the floor' : 'met';
  return [work, against, figure(ours, unit), figure(theirs, unit), ratio.toFixed(2), target, verdict];
}

export function table(rows: Row[]): string {
  return markdown(['Work', 'Compared with', 'overkube', 'The other', 'Ratio', 'Target', 'Result'], rows.map(cells));
}

function conditions(results: Results): string {
  const rows = Object.entries(results).map(([name, { date, machine, load, series }]) => {
    const samples = Math.min(...Object.values(series).map(({ length }) => length));
    return [`\`${name}\``, date, String(samples), load.toFixed(1), machine];
  });
  if (rows.length === 0) return 'Nothing has been measured yet.';
  return markdown(['Benchmark', 'Date', 'Samples', 'Load before', 'Machine'], rows);
}

/** Replaces these benchmarks' stored results, keeps the others, and draws the table and the chart again. */
export function publish(fresh: Results): void {
  const results: Results = { ...(existsSync(DATA) && JSON.parse(readFileSync(DATA, 'utf8'))), ...fresh };
  const rows = rowsOf(results);
  writeFileSync(DATA, `${JSON.stringify(results, null, 2)}\n`);
  execFileSync('npx', ['biome', 'format', '--write', '--vcs-enabled=false', fileURLToPath(DATA)], { cwd: CHECKOUT });
  writeFileSync(CHART, chart(rows));
  const text = `\n${table(rows)}\n\n${conditions(results)}\n\n`;
  writeFileSync(
    PAGE,
    readFileSync(PAGE, 'utf8').replace(GENERATED, (_, start, end) => start + text + end),
  );
}
