import { InvalidArgumentError } from 'commander';
import parse from 'parse-duration';

/** Every flag of every command. A command sees the global ones and its own. */
export interface Flags {
  /** The values of `-f` and `-e`, in the order given. */
  files: string[];
  /** The words that name the command, such as `node remove`. */
  command?: string;
  name?: string;
  kubernetes?: string;
  cloud?: string;
  debug?: boolean;

  json?: boolean;
  list?: boolean;
  identity?: string;
  yes?: boolean;
  out?: string;
  plan?: string;
  trace?: string;
  until?: 'machines';
  deleteVolumes?: boolean;
  only?: string[];
  /** False with `--no-destroy`. */
  destroy?: boolean;
  strict?: boolean;
  detailedExitcode?: boolean;
  output?: string;
  outputDir?: string;
  merge?: boolean;
  /** In seconds. */
  lifetime?: number;
  user?: string;
  group?: string[];
  /** In seconds. */
  since?: number;
  follow?: boolean;
  mode?: 'external' | 'in-tree';
  showSecrets?: boolean;
  arch?: 'amd64' | 'arm64';
  live?: boolean;
  environment?: boolean;

  role?: string;
  image?: string;
  flavor?: string;
  network?: string;
  externalNetwork?: string;
  controllers?: string;
  workers?: string;
  sshKey?: string;
  allow?: string;
  force?: boolean;
}

/** Names with commas, in a flag that may be given again. */
export function parseNames(text: string, earlier: string[] = []): string[] {
  const names = text.split(',').map((name) => name.trim());
  if (names.includes('')) throw new InvalidArgumentError('Give the name of a role or a node.');
  return [...earlier, ...names];
}

/** `8h`, `90m` or `1h30m`, in seconds. */
export function parseDuration(text: string): number {
  // The library skips what it does not know, and takes a bare number for milliseconds.
  const seconds = /^(\d{1,8}(\.\d+)?[smhd])+$/.test(text) && Math.round(parse(text, 's') ?? 0);
  if (!seconds) throw new InvalidArgumentError('Give a time such as 30m, 8h or 7d.');
  return seconds;
}
