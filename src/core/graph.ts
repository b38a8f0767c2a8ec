import { OverkubeError } from './errors.js';

/**
 * A vertex of the task graph: work that runs once, when first needed. Its edges are the vertices that it awaits,
 * so each piece starts the moment that its inputs exist, and the compiler checks them.
 */
export function once<T>(work: () => Promise<T>): () => Promise<T> {
  let started: Promise<T> | undefined;
  return () => {
    started ??= work();
    return started;
  };
}

/** Like `Promise.all`, but a failure lets the rest finish first, and all failures are reported. */
export async function settle<const T extends readonly unknown[]>(
  work: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  const outcomes = await Promise.allSettled(work);
  throwAll(outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason] : [])));
  return Promise.all(work);
}

class Failures extends OverkubeError {
  constructor(readonly causes: [OverkubeError, ...OverkubeError[]]) {
    super(causes[0].code, `${causes.length} things failed.`, {
      problems: causes.flatMap(({ message, problems }) => [{ message }, ...problems]),
      hint: causes[0].hint,
      cause: new AggregateError(causes),
    });
  }
}

/** Throws the failures as one error, if there are any. Many tasks that failed for one cause count once. */
export function throwAll(failures: unknown[]): void {
  const distinct = new Map<string, OverkubeError>();
  for (const cause of failures.flatMap((failure) => (failure instanceof Failures ? failure.causes : [failure]))) {
    // A bug or a stopped run explains all the others.
    if (!(cause instanceof OverkubeError) || cause.code === 'interrupted' || cause.code === 'locked') throw cause;
    distinct.set(cause.message, cause);
  }
  const [first, ...others] = distinct.values();
  if (first) throw others.length === 0 ? first : new Failures([first, ...others]);
}
