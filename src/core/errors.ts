/** What kind of thing went wrong. Codes are stable; the wording of messages is not. */
export type ErrorCode =
  /** The files, flags or cloud settings are wrong. Nothing was changed. */
  | 'input'
  /** The cloud refused the login. */
  | 'auth'
  /** A request to the cloud failed, or a resource ended in an error state. */
  | 'cloud'
  /** The change cannot work or would not be safe. Nothing was changed. */
  | 'refused'
  /** Another run holds the cluster's lock, or this run lost it. */
  | 'locked'
  /** A step on a node failed, or the node could not be reached. */
  | 'host'
  /** A node answered with a host key other than the pinned one. */
  | 'host-key'
  | 'not-found'
  | 'timeout'
  | 'interrupted';

export interface Position {
  file: string;
  line: number;
  column: number;
}

/** One of several things that are reported together. */
export interface Problem {
  message: string;
  /** The setting concerned, as keys from the top of cluster.yaml. */
  path?: (string | number)[];
  position?: Position;
}

export interface ErrorDetails {
  /** What to do next. */
  hint?: string;
  problems?: Problem[];
  cause?: unknown;
}

export class OverkubeError extends Error {
  override readonly name: string = 'OverkubeError';
  readonly code: ErrorCode;
  readonly hint: string | undefined;
  readonly problems: Problem[];

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, { cause: details.cause });
    this.code = code;
    this.hint = details.hint;
    this.problems = details.problems ?? [];
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is OverkubeError {
  return error instanceof OverkubeError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
