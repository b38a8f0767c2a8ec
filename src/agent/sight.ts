// What the agent has last seen of the cluster and the cloud, and its journal.
import pLimit from 'p-limit';
import { type AgentAccess, type AgentSettings, readAgentAccess, readAgentSettings } from '../addons/agent/secrets.js';
import type { Kubernetes } from '../clients/kubernetes/client.js';
import { digest } from '../core/digest.js';
import { OverkubeError } from '../core/errors.js';
import type { Run } from '../core/run.js';
import { type Journal, journalSchema } from '../model/agent/journal.js';
import { readJournal, writeJournal } from '../node/kubernetes/journal.js';
import { type ClusterNode, listNodesSparingly } from '../node/kubernetes/nodes.js';
import type { Failure, Job, Report } from '../operations/agent/job.js';
import type { Survey } from '../operations/agent/survey.js';
import type { Shape } from '../providers/provider.js';
import { requireKeys, specSchema } from '../spec/schema.js';
import type { View } from './view.js';

/** While all is well. A server that stops or goes shows in its Node long before that. */
const CALM_SURVEY_SECONDS = 600;
const BUSY_SURVEY_SECONDS = 20;

export class Sight {
  /** When the cloud was last asked, and why that failed, if it did. */
  askedAt = Number.NEGATIVE_INFINITY;
  failure: Failure | undefined;
  shapes: Record<string, Shape> | undefined;
  nodesReadAt = Number.NEGATIVE_INFINITY;
  #given: { settings: AgentSettings; access: AgentAccess; spec: View['spec']; digest: string } | undefined;
  #nodes: View['nodes'] = new Map();
  #survey: Survey | undefined;
  #journal: Journal | undefined;
  #session: Report['session'];
  /** Of the settings and the Nodes, as they were when the cloud was last asked. */
  #askedFor = '';
  /** Until then the old ones serve, since the autoscaler takes a group without one for broken. */
  #areShapesDue = true;
  readonly #inTurn = pLimit(1);

  constructor(
    private readonly run: Run,
    private readonly api: Kubernetes,
  ) {}

  get journal(): Journal | undefined {
    return this.#journal;
  }

  view(): View {
    const [spec, survey, journal] = [this.#given?.spec, this.#survey, this.#journal];
    if (!spec || !survey || !journal) throw new OverkubeError('timeout', 'The agent has not seen the cloud yet.');
    return { spec, survey, nodes: this.#nodes, journal, now: this.run.clock.now() };
  }

  async readNodes(): Promise<void> {
    const began = this.run.clock.now();
    const nodes = await listNodesSparingly(this.api);
    if (began < this.nodesReadAt) return;
    this.#nodes = new Map(nodes.map((node) => [node.name, node]));
    this.nodesReadAt = began;
  }

  /** False until `apply` has left the agent all that it needs. */
  async readCluster(): Promise<boolean> {
    const [settings, access] = await Promise.all([
      readAgentSettings(this.api),
      readAgentAccess(this.api),
      this.readNodes(),
    ]);
    this.#journal ??= await readJournal(this.api);
    if (!settings || !access || !this.#journal) return false;
    const latest = digest([settings, access.id]);
    const isSame = latest === this.#given?.digest;
    if (!isSame) this.#areShapesDue = true;
    if (access.id !== this.#given?.access.id) this.#session = undefined;
    const spec = (isSame && this.#given?.spec) || requireKeys(specSchema.parse(settings.spec), 'name', 'kubernetes');
    this.#given = { settings, access, spec, digest: latest };
    return true;
  }

  #circumstances(): string {
    const brief = ({ name, machineId, notReady }: ClusterNode): unknown[] => [name, machineId, notReady === undefined];
    return digest([this.#given?.digest, [...this.#nodes.values()].map(brief)]);
  }

  /** `isBusy`: something is down or on order. */
  needsSurvey(isBusy: boolean): boolean {
    const age = (this.run.clock.now() - this.askedAt) / 1000;
    const isUnsure = isBusy || this.failure !== undefined || this.#survey?.hindrance !== undefined;
    return age >= (isUnsure ? BUSY_SURVEY_SECONDS : CALM_SURVEY_SECONDS) || this.#askedFor !== this.#circumstances();
  }

  job(part: Job['part']): Job {
    if (!this.#given) throw new Error('A job was made before the settings were read.');
    const { settings, access } = this.#given;
    const [controllers, session] = [this.#survey?.controllers, { ...this.#session }];
    return { settings, access, session, part, controllers, withShapes: this.#areShapesDue };
  }

  take({ survey, session }: Report): void {
    this.#session = session;
    this.askedAt = this.run.clock.now();
    this.#askedFor = this.#circumstances();
    this.failure = 'code' in survey ? survey : undefined;
    if ('code' in survey) return;
    this.#survey = survey;
    this.shapes = survey.shapes ?? this.shapes;
    if (survey.shapes) this.#areShapesDue = false;
  }

  /** Stores a change to the journal, one at a time. Nothing acts on it until it is stored. */
  amend(change: (journal: Journal) => Partial<Journal>): Promise<void> {
    return this.#inTurn(async () => {
      const before = this.#journal ?? journalSchema.parse({});
      const after = { ...before, ...change(before) };
      if (JSON.stringify(after) === JSON.stringify(before)) return;
      await writeJournal(this.api, after);
      this.#journal = after;
    });
  }
}
