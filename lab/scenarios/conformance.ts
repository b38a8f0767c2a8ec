// Upstream's conformance and NetworkPolicy tests, on a cluster as `init` describes it. Needs `lab/lab build conformance`.
// Arguments: [--focus PATTERN] [--skip PATTERN] [--processes N] [--minutes N] [--kept DIRECTORY]
// With the directory of a run under LAB_KEEP=1, it uses that cluster and runs only what has not passed there.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import { listTests, type Outcome, runTests, testsVersion } from './conformance/e2e.js';
import { Cluster, check, log, scenario, untilPodsSettle } from './support/index.js';

const { values } = parseArgs({
  options: {
    focus: { type: 'string', default: '' },
    skip: { type: 'string' },
    processes: { type: 'string', default: '8' },
    minutes: { type: 'string', default: '180' },
    kept: { type: 'string' },
  },
});
const count = z.coerce.number().int().positive();
const [processes, minutes] = [count.parse(values.processes), count.parse(values.minutes)];
const [focus, skip] = [new RegExp(values.focus), values.skip ? new RegExp(values.skip) : undefined];

const SUITES = [
  { title: 'conformance', labels: 'Conformance', atLeast: 300 },
  { title: 'NetworkPolicy', labels: 'Feature:NetworkPolicy', atLeast: 40 },
];

/** Tests that cannot pass in the lab, each with its cause. docs/versions.md lists them too. */
const LAB_LIMITS: [RegExp, string][] = [
  [/SCTPConnectivity/, "the nodes share the host's kernel, which may lack SCTP"],
  [
    /(ConfigMap|Secrets) should be consumable (via the environment|as environment variable names)/,
    "the shell of Debian 12's busybox drops a variable with a name such as data-1",
  ],
  [
    /ImageVolume should succeed with pod/,
    "it looks for Alpine's os-release in an image that the lab makes from Debian",
  ],
];

async function buildCluster(kubernetes: string): Promise<string> {
  const settings = { kubernetes, podSecurity: 'baseline', roles: { Compute: { count: 2 } } };
  const cluster = await Cluster.prepare('conformance', settings);
  await check(`apply builds one controller and two workers at ${kubernetes}`, async () => {
    await cluster.apply();
    await untilPodsSettle(cluster);
  });
  return cluster.directory;
}

await scenario('conformance', async () => {
  const kubernetes = await testsVersion();
  const directory = values.kept ?? (await buildCluster(kubernetes));
  const history = join(directory, 'outcomes.json');
  const outcomes: Outcome[] = existsSync(history) ? JSON.parse(readFileSync(history, 'utf8')) : [];
  const tries = (name: string): Outcome[] => outcomes.filter((outcome) => outcome.name === name);
  const hasPassed = (name: string): boolean => tries(name).some(({ state }) => state === 'passed');
  const limitOf = (name: string): string | undefined => LAB_LIMITS.find(([pattern]) => pattern.test(name))?.[1];
  const isDue = (name: string): boolean => focus.test(name) && !skip?.test(name) && !limitOf(name) && !hasPassed(name);

  const suites = await check('e2e.test lists its tests', async () => {
    const listed = [];
    for (const suite of SUITES) listed.push({ ...suite, names: await listTests(directory, suite.labels) });
    for (const { title, names, atLeast } of listed) {
      assert.ok(names.filter((name) => !limitOf(name)).length >= atLeast, `only ${names.length} ${title} tests`);
    }
    return listed;
  });
  const due = suites.flatMap(({ names }) => names).filter(isDue);

  await check(`${due.length} tests pass`, async () => {
    assert.ok(due.length > 0, 'no test is left to run');
    outcomes.push(...(await runTests(directory, due, processes, minutes)));
    writeFileSync(history, JSON.stringify(outcomes));
    for (const { title, names } of suites) {
      const passed = names.filter(hasPassed);
      const again = passed.filter((name) => tries(name).length > 1);
      log(`${title}: ${passed.length} of ${names.length} have passed, ${again.length} of them not at the first try`);
      for (const name of names.filter(limitOf)) log(`  left out, since ${limitOf(name)}: ${name}`);
    }
    const failures = due.filter(isDue).map((name) => {
      const { state = 'not run', message = '' } = tries(name).at(-1) ?? {};
      return `${state}: ${name}\n    ${message.slice(0, 300).replace(/\s+/g, ' ')}`;
    });
    assert.ok(failures.length === 0, `${failures.length} did not:\n${failures.join('\n')}`);
  });
});
