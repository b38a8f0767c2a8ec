// Waiting on one signal by the thousand. A listener for each waiter takes quadratic time, and a combined signal for each
// takes kilobytes, which Node is slow to give back.
const waiters = new WeakMap<AbortSignal, Set<() => void>>();

function wakeAll(this: AbortSignal): void {
  for (const wake of waiters.get(this) ?? []) wake();
}

/** Calls `wake` when the signal is aborted, or at once if it is. Gives the function that calls that off. */
export function onAbort(signal: AbortSignal, wake: () => void): () => void {
  const all = waiters.get(signal) ?? new Set();
  waiters.set(signal, all.add(wake));
  if (all.size === 1) signal.addEventListener('abort', wakeAll);
  if (signal.aborted) wake();
  return () => {
    all.delete(wake);
    if (all.size === 0) signal.removeEventListener('abort', wakeAll);
  };
}

/** Aborts after that long, or with `outer`. `AbortSignal.timeout` would stay in memory for all its time, after `release`. */
export function timeLimit(seconds: number, outer: AbortSignal | undefined): { signal: AbortSignal; release(): void } {
  const cut = new AbortController();
  const timer = setTimeout(() => cut.abort(), seconds * 1000);
  const callOff = outer && onAbort(outer, () => cut.abort());
  const release = (): void => {
    clearTimeout(timer);
    callOff?.();
  };
  return { signal: cut.signal, release };
}

/** Rejects when the signal is aborted. */
export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  let callOff: (() => void) | undefined;
  await new Promise<void>((wake) => {
    timer = setTimeout(wake, milliseconds);
    callOff = signal && onAbort(signal, wake);
  });
  clearTimeout(timer);
  callOff?.();
  signal?.throwIfAborted();
}
