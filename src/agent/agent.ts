// The agent's loop: look, decide, and run one job at a time. It may be killed at any moment.

import { z } from 'zod';
import type { Kubernetes } from '../clients/kubernetes/client.js';
import { messageOf, OverkubeError } from '../core/errors.js';
import type { Run } from '../core/run.js';
import type { Journal, Order } from '../model/agent/journal.js';
import { nodeKey } from '../model/state.js';
import type { AgentPart, Job, Report } from '../operations/agent/job.js';
import { afterStep, beforeStep } from './repair/cases.js';
import { decideRepair, type Remedy } from './repair/decide.js';
import { type Patient, patientsIn, settledCases } from './repair/patients.js';
import { type Deed, Reporter } from './reporter.js';
import { groupsOf } from './scaling/groups.js';
import { afterBatch, lacksRoom, nextBatch, settledOrders } from './scaling/orders.js';
import type { Desk } from './scaling/provider.js';
import { Sight } from './sight.js';
import { placeOf } from './view.js';

const LOOK_SECONDS = 10;
const RETRY_SECONDS = 30;
const LONGEST_RETRY_SECONDS = 600;
/** The autoscaler gives a call 5 s. */
const REFRESH_SECONDS = 2;

export interface Surroundings {
  api: Kubernetes;
  /** Does not fail. `onBegin` is called before the job's first change. */
  doJob(job: Job, onBegin: () => void): Promise<Report>;
  /** A job is likely to follow at once, so its process may start while the agent looks at the cluster. */
  expectJob?(): void;
  pod: string | undefined;
  node: string | undefined;
}

export class Agent implements Desk {
  readonly reporter: Reporter;
  readonly #sight: Sight;
  /** By node key. */
  #firstSeen = new Map<string, number>();
  /** No job of that kind is tried before then. */
  readonly #retryAt = { add: 0, delete: 0, repair: 0 };
  /** Why the last step of repair did not begin. */
  #refusal: Journal['paused'];
  #batchLimit = Number.POSITIVE_INFINITY;
  #isBusy = false;
  #wake = new AbortController();

  constructor(
    private readonly run: Run,
    private readonly surroundings: Surroundings,
  ) {
    this.#sight = new Sight(run, surroundings.api);
    this.reporter = new Reporter(run, surroundings.api, this.#sight);
  }

  view: Desk['view'] = () => this.#sight.view();
  shapeOf: Desk['shapeOf'] = (role) => this.#sight.shapes?.[role];

  async refresh(): Promise<void> {
    const { failure } = this.#sight;
    if (failure) throw new OverkubeError('cloud', `The cloud could not be read: ${failure.message}`);
    this.view();
    if (this.run.clock.now() - this.#sight.nodesReadAt < LOOK_SECONDS * 500) return;
    await this.run.within(
      REFRESH_SECONDS,
      this.#sight.readNodes().catch(() => undefined),
    );
  }

  order: Desk['order'] = async (change) => {
    await this.#sight.amend(() => ({ orders: change(this.view()) }));
    this.#wake.abort();
  };

  /** Until the run is stopped. */
  async live(): Promise<void> {
    const { run } = this;
    while (!run.signal.aborted) {
      if (this.#wake.signal.aborted) this.surroundings.expectJob?.();
      this.#wake = new AbortController();
      const hasWorked = await this.turn().catch((error: unknown) => run.warn('turn-failed', messageOf(error)));
      // Between two jobs too, so that a person who waits gets the lock.
      const seconds = hasWorked ? 4 : LOOK_SECONDS;
      const wake = (): void => this.#wake.abort();
      run.signal.addEventListener('abort', wake);
      if (!run.signal.aborted) await run.clock.sleep(seconds * 1000, this.#wake.signal).catch(() => undefined);
      run.signal.removeEventListener('abort', wake);
    }
  }

  /** On a node whose kubelet has died, the pod runs on while its successor starts elsewhere. */
  async #isReplaced(): Promise<boolean> {
    const { api, pod: name } = this.surroundings;
    if (name === undefined) return false;
    const schema = z.object({ metadata: z.object({ deletionTimestamp: z.string().optional() }) });
    const pod = await api.get({ apiVersion: 'v1', resource: 'pods', namespace: 'kube-system', name }, schema);
    return !pod || pod.metadata.deletionTimestamp !== undefined;
  }

  /** One look, and at most one change. Gives whether it ran one. */
  async turn(): Promise<boolean> {
    const sight = this.#sight;
    const [isReplaced, isEquipped] = await Promise.all([this.#isReplaced(), sight.readCluster()]);
    if (isReplaced || !isEquipped) return false;
    if (sight.needsSurvey(this.#isBusy)) sight.take(await this.surroundings.doJob(sight.job(undefined), () => {}));
    if (sight.failure) {
      await this.reporter.pause({
        code: 'cloud-in-doubt',
        message: `The cloud could not be read: ${sight.failure.message}`,
      });
      return false;
    }
    const { hindrance } = this.view().survey;
    if (hindrance?.code === 'run-in-progress') return false;
    if (hindrance) return this.reporter.pause(hindrance).then(() => false);
    await sight.amend(() => ({ orders: settledOrders(this.view()) }));
    await sight.amend(() => ({ cases: settledCases(this.view()) }));

    const view = this.view();
    const patients = view.spec.repair?.enabled ? patientsIn(view) : [];
    this.#isBusy = patients.length + view.journal.orders.length > 0;
    this.reporter.measure(patients.length, groupsOf(view));
    const remedy = await this.#decide(patients);
    return (
      (await this.#scale('add')) || (remedy !== undefined && (await this.#repair(remedy))) || this.#scale('delete')
    );
  }

  async #decide(patients: Patient[]): Promise<Remedy | undefined> {
    const surveyedAt = this.#sight.askedAt;
    this.#firstSeen = new Map(patients.map((one) => [nodeKey(one), this.#firstSeen.get(nodeKey(one)) ?? surveyedAt]));
    const circumstances = { firstSeen: this.#firstSeen, surveyedAt, ownNode: this.surroundings.node };
    const { pause, remedy } = decideRepair(this.view(), patients, circumstances);
    if (!remedy) this.#refusal = undefined;
    await this.reporter.pause(pause ?? this.#refusal);
    // The end of a pause may have restarted the clocks.
    return remedy && decideRepair(this.view(), patients, circumstances).remedy;
  }

  /** `note` puts the outcome in the journal. A job that was interrupted has none, and is taken up again. */
  async #carryOut(part: AgentPart, deed: Deed, note: (report: Report) => Partial<Journal>): Promise<Report> {
    let told: Promise<void> | undefined;
    const report = await this.surroundings.doJob(this.#sight.job(part), () => {
      told = this.reporter.tell(deed);
    });
    await told;
    this.run.throwIfStopped();
    await this.#sight.readNodes().catch(() => undefined);
    this.#sight.take(report);
    await this.#sight.amend(() => note(report));
    if (report.began) await this.reporter.tell(deed, { failure: report.failure });
    return report;
  }

  async #repair(remedy: Remedy): Promise<boolean> {
    const { clock } = this.run;
    const { patient, step, machineId, reason } = remedy;
    if (clock.now() < this.#retryAt.repair) return false;
    await this.#sight.amend(({ cases }) => ({ cases: beforeStep(cases, remedy, clock.now()) }));
    const { began, failure } = await this.#carryOut(
      { does: 'repair', node: placeOf(patient), step, machineId },
      { action: step, nodes: [patient.hostname], reason },
      (report) => ({ cases: afterStep(this.view().journal.cases, remedy, report, clock.now()) }),
    );
    const isRefused = !began && failure !== undefined && failure.code !== 'locked';
    this.#refusal = isRefused
      ? { code: 'refused', message: `${patient.hostname} is not mended. ${failure.message}` }
      : undefined;
    if (!began) this.#retryAt.repair = clock.now() + RETRY_SECONDS * 1000;
    return true;
  }

  async #scale(wants: Order['wants']): Promise<boolean> {
    const { clock } = this.run;
    const batch = nextBatch(
      this.view().journal.orders,
      wants,
      wants === 'add' ? this.#batchLimit : Number.POSITIVE_INFINITY,
    );
    const [first] = batch;
    if (!first && wants === 'add') this.#batchLimit = Number.POSITIVE_INFINITY;
    if (!first || clock.now() < this.#retryAt[wants]) return false;
    const indices = batch.map(({ index }) => index);
    const deed: Deed = {
      action: wants === 'add' ? 'scale-up' : 'scale-down',
      nodes: batch.map(({ hostname }) => hostname),
      reason: wants === 'add' ? 'the autoscaler asked for it' : 'the autoscaler has no use for it',
    };
    const report = await this.#carryOut(
      { does: 'scale', role: first.role, add: wants === 'add' ? indices : [], drop: wants === 'add' ? [] : indices },
      deed,
      (outcome) => ({ orders: afterBatch(this.view(), batch, outcome) }),
    );
    const { began, failure } = report;
    if (lacksRoom(report) && batch.length > 1) this.#batchLimit = Math.floor(batch.length / 2);
    else if (failure?.code === 'locked') this.#retryAt[wants] = clock.now() + LOOK_SECONDS * 1000;
    else if (failure) {
      if (!began) await this.reporter.tell(deed, { failure });
      const seconds = wants === 'add' ? 0 : Math.min(RETRY_SECONDS * 2 ** first.tries, LONGEST_RETRY_SECONDS);
      this.#retryAt[wants] = clock.now() + seconds * 1000;
    }
    return true;
  }
}
