import { existsSync } from 'node:fs';
import { OverkubeError } from '../core/errors.js';
import { loadSpec } from '../input/load.js';
import type { Spec } from '../spec/schema.js';
import type { Invocation } from './invocation.js';
import { problemText } from './view/error.js';

export const DEFAULT_FILE = 'cluster.yaml';

interface Reading {
  /** Whether the command can do with the flags alone. */
  optional?: boolean;
  /** Changes to make to the files' content, in memory. */
  edits?: { path: string[]; value: unknown }[];
}

export function filesOf(cli: Invocation, optional = false): string[] {
  if (cli.flags.files.length > 0) return cli.flags.files;
  if (existsSync(DEFAULT_FILE)) return [DEFAULT_FILE];
  if (optional) return [];
  throw new OverkubeError('input', `There is no ${DEFAULT_FILE} in this directory.`, {
    hint: 'Write one with `overkube init`, or name a file with -f.',
  });
}

/** Reads the files with the flags laid over them, and shows their warnings. */
export async function readSpec(cli: Invocation, { optional, edits }: Reading = {}): Promise<Spec> {
  const { name, kubernetes, cloud } = cli.flags;
  const loaded = await loadSpec(filesOf(cli, optional), { name, kubernetes, env: cli.terminal.env, edits });
  cli.locate = loaded.locate;
  for (const warning of loaded.warnings) {
    cli.options.onEvent?.({ type: 'warning', message: problemText(cli.placed(warning)), time: Date.now() });
  }
  return cloud === undefined ? loaded.spec : { ...loaded.spec, cloud };
}

/** For a command that only has to find the cluster, so that `--name` will do when the file is lost. */
export function readSpecOrName(cli: Invocation): Promise<Spec> {
  return readSpec(cli, { optional: cli.flags.name !== undefined });
}
