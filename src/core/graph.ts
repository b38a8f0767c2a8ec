import { hasCode, messageOf, OverkubeError } from './errors.js';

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

/** Throws the failures as one error, if there are any. Many tasks that failed for one cause count once. */
export function throwAll(failures: unknown[]): void {
  const causes = failures.flatMap((failure) =>
    failure instanceof OverkubeError && failure.cause instanceof AggregateError ? failure.cause.errors : [failure],
  );
  const distinct: unknown[] = [...new Map(causes.map((cause) => [messageOf(cause), cause])).values()];
  if (distinct.length === 0) return;
  const decisive = distinct.find(
    (cause) => !(cause instanceof OverkubeError) || hasCode(cause, 'interrupted', 'locked'),
  );
  const [first] = distinct;
  if (decisive || distinct.length === 1 || !(first instanceof OverkubeError)) throw decisive ?? first;
  throw new OverkubeError(first.code, `${distinct.length} things failed.`, {
    problems: distinct.flatMap((cause) => [{ message: messageOf(cause) }, ...(cause as OverkubeError).problems]),
    hint: first.hint,
    cause: new AggregateError(distinct),
  });
}
