// Waits for many resources with one cheap list request, which tells only which of them are still busy.
import { OverkubeError } from '../../../core/errors.js';
import type { Run, Wait } from '../../../core/run.js';

const SHORTEST_PAUSE = 300;
const LONGEST_PAUSE = 4000;
const GROWTH = 1.03;
/** A cloud that answers slowly is loaded, and polling would take from the work that it waits for. */
const PAUSE_PER_ANSWER = 3;

/** `waiting` is the number of resources that are being waited for. */
type ListBusy = (waiting: number) => Promise<{ id: string }[]>;

export class Watcher {
  readonly #run: Run;
  readonly #listBusy: ListBusy;
  readonly #trustSeconds: number;
  #waiting = 0;
  #pause = SHORTEST_PAUSE;
  #poll: Promise<Set<string>> | undefined;

  /** `trustSeconds` is for a list that cannot tell busy from failed: a busy resource is looked at that often. */
  constructor(run: Run, listBusy: ListBusy, trustSeconds = Number.POSITIVE_INFINITY) {
    this.#run = run;
    this.#listBusy = listBusy;
    this.#trustSeconds = trustSeconds;
  }

  /** `look` has the last word, and runs when the resource is not among the busy ones. */
  until<T>(id: string, wait: Wait, look: () => Promise<T | undefined | false>): Promise<T> {
    return this.#run.waiting(wait, () => this.#watch(id, wait, look));
  }

  async #watch<T>(id: string, wait: Wait, look: () => Promise<T | undefined | false>): Promise<T> {
    const { clock } = this.#run;
    let looked = clock.now();
    const deadline = looked + wait.seconds * 1000;
    if (this.#waiting++ === 0) this.#pause = SHORTEST_PAUSE;
    try {
      for (;;) {
        this.#poll ??= this.#nextPoll();
        const busy = await this.#poll;
        const late = clock.now() >= deadline;
        if (busy.has(id) && !late && clock.now() - looked < this.#trustSeconds * 1000) continue;
        looked = clock.now();
        const found = await look();
        if (found !== undefined && found !== false) return found;
        if (late)
          throw new OverkubeError('timeout', `Timed out after ${wait.seconds} s waiting for ${wait.what}.`, wait);
      }
    } finally {
      this.#waiting--;
    }
  }

  async #nextPoll(): Promise<Set<string>> {
    const { clock } = this.#run;
    try {
      await this.#run.sleep(this.#pause);
      const started = clock.now();
      const busy = await this.#listBusy(this.#waiting);
      const answered = clock.now() - started;
      this.#pause = Math.min(LONGEST_PAUSE, Math.max(this.#pause * GROWTH, answered * PAUSE_PER_ANSWER));
      return new Set(busy.map(({ id }) => id));
    } finally {
      this.#poll = undefined;
    }
  }
}
