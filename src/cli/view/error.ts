import { inspect } from 'node:util';
import { messageOf, OverkubeError, type Problem } from '../../core/errors.js';
import { hang, printable, type Style } from './text.js';

/** `file:line:column: message`, which editors and terminals know how to follow. */
export function problemText({ message, position }: Problem): string {
  return printable(position ? `${position.file}:${position.line}:${position.column}: ${message}` : message);
}

function hintOf(error: unknown): string | undefined {
  if (error instanceof OverkubeError) return error.hint;
  // The system's own errors already name the call and the path.
  if (error instanceof Error && 'syscall' in error) return undefined;
  return 'This is probably a fault in overkube. Run it again with --debug, and report what that shows.';
}

export function errorView(style: Style, error: unknown, problems: Problem[], debug = false): string {
  const hint = hintOf(error);
  return [
    hang(style, `${style.bold(style.red('Error:'))} `, printable(messageOf(error))),
    ...problems.map((problem) => hang(style, '  - ', problemText(problem))),
    ...(hint ? [hang(style, '', printable(hint))] : []),
    ...(debug ? [printable(stacksOf(error))] : []),
  ].join('\n');
}

// Stacks alone: the other properties of a library's error may hold a request with its token.
function stacksOf(error: unknown): string {
  if (!(error instanceof Error)) return inspect(error, { depth: 0 });
  const causes = error instanceof AggregateError ? error.errors : error.cause === undefined ? [] : [error.cause];
  return [error.stack, ...causes.map((cause) => `Caused by ${stacksOf(cause)}`)].join('\n');
}
