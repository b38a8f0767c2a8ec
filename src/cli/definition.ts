import { type Argument, type Command, Option } from 'commander';
import type { Invocation } from './invocation.js';

/** Carries out a command. It may give an exit status other than 0. */
// biome-ignore lint/suspicious/noConfusingVoidType: most commands have nothing to return
export type Work = (cli: Invocation, ...words: string[]) => Promise<number | void>;

/** A command, from which help, completions and the reference are all made. */
export interface Definition {
  name: string;
  summary: string;
  details?: string;
  /** Its heading in the list of commands. */
  group?: string;
  arguments?: Argument[];
  options?: Option[];
  examples: string[];
  commands?: Definition[];
  /** Imports its code, which happens only when it is chosen. */
  load?: () => Promise<Work>;
}

export const JSON_RESULT = new Option('--json', 'Print the result as JSON');

/** Every command from this one down, each with the words that name it. */
export function commandTree(command: Command, words: string[] = []): { command: Command; words: string[] }[] {
  return [{ command, words }, ...command.commands.flatMap((child) => commandTree(child, [...words, child.name()]))];
}
