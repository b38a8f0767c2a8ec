import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, temporaryDirectory } from '../../lab/scenarios/support/index.js';
import { DEFAULT_CIDR } from '../../src/spec/access.js';
import type { Contender } from '../contender.js';
import { RULES } from '../floor/rules.js';

export const TOFU_DIRECTORY = join(process.env.LAB_WORK ?? '/var/lib/overkube-lab', 'bench');

/** `tofu init` is off the clock, and the state is a local file. */
export async function tofu(workers: number, userData: string): Promise<Contender> {
  const cwd = temporaryDirectory('tofu');
  copyFileSync(new URL('main.tf', import.meta.url), join(cwd, 'main.tf'));
  const rules = RULES.map(({ ports, ...rule }) => ({ ...rule, min: ports?.[0], max: ports?.[1] }));
  writeFileSync(
    join(cwd, 'terraform.tfvars.json'),
    JSON.stringify({ workers, user_data: userData, cidr: DEFAULT_CIDR, rules }),
  );
  const options = { cwd, env: { TF_CLI_CONFIG_FILE: join(TOFU_DIRECTORY, 'tofurc') }, seconds: 1800 };
  const command = (...args: string[]): Promise<string> =>
    run(join(TOFU_DIRECTORY, 'conda/bin/tofu'), [...args, '-no-color', '-input=false'], options);
  await command('init');
  // A resource keeps its slot while the provider sleeps between polls, so the default of 10 would hold it back.
  const parallelism = `-parallelism=${workers + rules.length + 10}`;
  return {
    steps: {
      create: () => command('apply', '-auto-approve', parallelism),
      plan: () => command('plan', '-detailed-exitcode', parallelism),
    },
    destroy: () => command('destroy', '-auto-approve', '-refresh=false', parallelism),
  };
}
