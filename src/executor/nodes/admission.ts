// What a machine needs from the cluster in order to join it.
import type { Run } from '../../core/run.js';
import { updatesOf } from '../../model/annotations.js';
import type { Machine } from '../../model/state.js';
import type { Controllers } from '../../node/access/controllers.js';
import type { Invitation } from '../../node/kubeadm/join.js';
import { readAuthority } from '../../node/kubeadm/shared-keys.js';
import { createToken, TOKEN_MINUTES } from '../../node/kubernetes/tokens.js';
import { readAuthorizedKeys } from '../../node/system/configure.js';
import type { Situation } from '../../planner/situation.js';

/** Keeps an answer, and not a failure. */
function remembered<T>(ask: () => Promise<T>): () => Promise<T> {
  let answer: Promise<T> | undefined;
  return () => {
    answer ??= ask().catch((error: unknown) => {
      answer = undefined;
      throw error;
    });
    return answer;
  };
}

/** Made afresh for each batch of nodes, so that joining works at any age of the cluster. */
export class Admission {
  readonly authority = remembered(() => this.controllers.use(readAuthority));
  /** Where the file lists no keys, new nodes get those of the controllers. */
  readonly authorizedKeys = remembered(() => this.controllers.use((host) => readAuthorizedKeys(host, this.spec)));
  /** The update identifiers that the cluster has used, which a new node must not take for new. */
  readonly updates: string[];
  #token: { value: Promise<string>; made: number } | undefined;

  constructor(
    private readonly run: Run,
    private readonly spec: Situation['spec'],
    private readonly controllers: Controllers,
    machines: Machine[],
  ) {
    this.updates = [...new Set(machines.flatMap(updatesOf))];
  }

  /** While a machine boots. What fails here is asked for again at the join. */
  fetchAhead(): void {
    if (this.controllers.running().length === 0) return;
    void Promise.allSettled([this.authority(), this.authorizedKeys()]);
  }

  async invitation(): Promise<Invitation> {
    const now = this.run.clock.now();
    // Renewed early, so that even a slow join ends before its token does.
    if (!this.#token || now - this.#token.made > (TOKEN_MINUTES / 3) * 60_000) {
      this.#token = { value: this.controllers.kubernetes((api) => createToken(api, now)), made: now };
    }
    const [token, authority] = await Promise.all([this.#token.value, this.authority()]);
    return { token, authority };
  }
}
