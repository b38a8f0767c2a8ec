// npm run bench. docs/performance.md gives the method.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpus, loadavg, totalmem } from 'node:os';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { CHECKOUT, log, scenario } from '../lab/scenarios/support/index.js';
import { agentIdle } from './agent-idle.js';
import type { Context, Measurement, Results } from './benchmark.js';
import { rowsOf } from './comparisons.js';
import { machines } from './machines.js';
import { ready } from './ready.js';
import { publish, table } from './report.js';
import { requests } from './requests.js';
import { TOFU_DIRECTORY } from './rivals/tofu.js';
import { rolls } from './rolls.js';
import { scale } from './scale.js';
import { scaleUp } from './scale-up.js';
import { startup } from './startup.js';

const ENOUGH_RUNS = 3;
const LOCAL = { startup, requests, scale };
const ON_LAB = {
  'machines-5': machines(5),
  'machines-50': machines(50),
  ready,
  rolls,
  'agent-idle': agentIdle,
  'scale-up': scaleUp,
};
const BENCHMARKS: Record<string, (context: Context) => Promise<void>> = { ...LOCAL, ...ON_LAB };

interface Flags {
  runs: number;
  concurrency: number;
  nodes?: number;
  without?: string[];
  json?: boolean;
  publish: boolean;
  inLab?: boolean;
}

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

const program = new Command('npm run bench --')
  .description(
    `Measures overkube and its rivals in turn. With ${ENOUGH_RUNS} runs or more, it rewrites docs/performance.*.`,
  )
  .addArgument(new Argument('[name...]', 'the benchmarks; the default is all').choices(Object.keys(BENCHMARKS)))
  .option('--runs <count>', 'runs of each contender', count, ENOUGH_RUNS)
  .option('--nodes <count>', 'a trial with this many nodes, which leaves docs/ alone', count)
  .option('--concurrency <count>', 'requests that the floor keeps in flight to each service', count, 12)
  .addOption(
    new Option('--without <contender...>', 'leave these out').choices(['overkube', 'floor', 'serial', 'heat', 'tofu']),
  )
  .option('--json', 'print the samples and rows as JSON')
  .option('--no-publish', 'leave docs/ alone')
  .addOption(new Option('--in-lab').hideHelp())
  .parse();
const flags = program.opts<Flags>();
const chosen = Object.entries(BENCHMARKS).filter(([name]) => program.args.length === 0 || program.args.includes(name));
const includes = (contender: string): boolean => !flags.without?.includes(contender);

/** Downloads come first, since the lab has no route out. */
function runAgainInLab(): never {
  if (includes('tofu') && chosen.some(([name]) => name.startsWith('machines'))) {
    execFileSync(`${CHECKOUT}bench/install-tofu.sh`, [TOFU_DIRECTORY], { stdio: 'inherit' });
  }
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1), '--in-lab'];
  process.exit(spawnSync(`${CHECKOUT}lab/lab`, ['exec', ...again], { stdio: 'inherit' }).status ?? 1);
}

async function measure(name: string, benchmark: (context: Context) => Promise<void>): Promise<Measurement> {
  const machine = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}`;
  const [load = 0] = loadavg();
  const series: Measurement['series'] = {};
  const record = (title: string, value: number): void => {
    const rounded = Number(value.toFixed(3));
    series[title] = [...(series[title] ?? []), rounded];
    log(`== ${name}: ${title}: ${rounded}`);
  };
  await benchmark({ runs: flags.runs, nodes: flags.nodes, concurrency: flags.concurrency, includes, record });
  return { date: new Date().toISOString().slice(0, 10), machine, load, series };
}

if (!flags.inLab && chosen.some(([name]) => name in ON_LAB)) runAgainInLab();

await scenario('bench', async () => {
  const results: Results = {};
  for (const [name, benchmark] of chosen) {
    results[name] = await measure(name, benchmark);
    if (flags.publish && flags.runs >= ENOUGH_RUNS && flags.nodes === undefined) publish(results);
  }
  const rows = rowsOf(results).filter(({ benchmark }) => benchmark in results);
  if (flags.nodes !== undefined) log(`This was a trial with --nodes ${flags.nodes}, whatever sizes the rows name.`);
  console.log(flags.json ? JSON.stringify({ results, rows }, null, 2) : table(rows));
});
