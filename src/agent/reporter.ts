// Tells what the agent does: in its journal, as Kubernetes Events, and as metrics.
import { Counter, Gauge, Registry } from 'prom-client';
import { z } from 'zod';
import type { Kubernetes } from '../clients/kubernetes/client.js';
import { messageOf } from '../core/errors.js';
import type { Run } from '../core/run.js';
import { type AgentAction, type Journal, withAction } from '../model/agent/journal.js';
import { AGENT_NAME } from '../model/agent/rules.js';
import type { Failure } from '../operations/agent/job.js';
import type { Group } from './scaling/groups.js';
import type { Sight } from './sight.js';

export type Deed = Pick<AgentAction, 'action' | 'nodes' | 'reason'>;

const LONGEST_MESSAGE = 1000;
const EVENT_REASONS = {
  start: 'Start',
  reboot: 'Reboot',
  replace: 'Replace',
  'scale-up': 'ScaleUp',
  'scale-down': 'ScaleDown',
} satisfies Record<Deed['action'], string>;

export class Reporter {
  readonly registry = new Registry();
  readonly #actions = this.#metric(
    Counter,
    'actions_total',
    'Steps of repair and scaling that have ended.',
    'action',
    'outcome',
  );
  readonly #paused = this.#metric(Gauge, 'repair_paused', 'Whether repair has stopped.');
  readonly #down = this.#metric(Gauge, 'nodes_down', 'Nodes that repair is to mend.');
  readonly #target = this.#metric(Gauge, 'group_target_nodes', 'The size that a node group is to have.', 'group');
  readonly #failed = this.#metric(Gauge, 'group_failed_nodes', 'Its nodes that could not be made.', 'group');
  readonly #seen = this.#metric(Gauge, 'cloud_seen_timestamp_seconds', 'When the cloud last answered.');
  #events = 0;

  constructor(
    private readonly run: Run,
    private readonly api: Kubernetes,
    private readonly sight: Sight,
  ) {}

  #metric<M>(
    Kind: new (settings: { name: string; help: string; labelNames: string[]; registers: Registry[] }) => M,
    name: string,
    help: string,
    ...labelNames: string[]
  ): M {
    return new Kind({ name: `overkube_agent_${name}`, help, labelNames, registers: [this.registry] });
  }

  /** An Event that cannot be written is no reason to stop. */
  async #event(node: string | undefined, type: 'Normal' | 'Warning', reason: string, message: string): Promise<void> {
    const now = this.run.clock.now();
    // kubectl finds a Node's Events by its name in place of its uid.
    const involvedObject = node
      ? { apiVersion: 'v1', kind: 'Node', name: node, uid: node }
      : { apiVersion: 'apps/v1', kind: 'Deployment', name: AGENT_NAME, namespace: 'kube-system' };
    const metadata = {
      name: `${involvedObject.name}.${now.toString(16)}${++this.#events}`,
      namespace: involvedObject.namespace ?? 'default',
    };
    const time = new Date(now).toISOString();
    const event = {
      ...{ apiVersion: 'v1', kind: 'Event', metadata, involvedObject, type, reason, count: 1 },
      ...{
        message: message.slice(0, LONGEST_MESSAGE),
        source: { component: AGENT_NAME },
        firstTimestamp: time,
        lastTimestamp: time,
      },
    };
    this.run.emit({ type: type === 'Normal' ? 'note' : 'warning', code: reason, message, node });
    await this.api
      .apply({ apiVersion: 'v1', resource: 'events', ...metadata }, event, z.unknown(), { fieldManager: AGENT_NAME })
      .catch((error: unknown) => this.run.warn('event-not-written', messageOf(error)));
  }

  /** Without `ending`, it has just begun. */
  async tell(deed: Deed, ending?: { failure: Failure | undefined }): Promise<void> {
    const error = ending?.failure?.message.slice(0, LONGEST_MESSAGE);
    const outcome = !ending ? 'running' : error === undefined ? 'succeeded' : 'failed';
    const time = new Date(this.run.clock.now()).toISOString();
    const suffix = { running: 'Started', succeeded: 'Succeeded', failed: 'Failed' }[outcome];
    if (ending) this.#actions.inc({ action: deed.action, outcome });
    await this.sight
      .amend(({ actions }) => ({ actions: withAction(actions, { time, ...deed, outcome, error }) }))
      .catch((cause: unknown) => this.run.warn('journal-not-written', messageOf(cause)));
    for (const node of deed.nodes) {
      await this.#event(
        node,
        error === undefined ? 'Normal' : 'Warning',
        EVENT_REASONS[deed.action] + suffix,
        error ?? deed.reason,
      );
    }
  }

  /** Says so when repair stops, and when it goes on. */
  async pause(paused: Journal['paused']): Promise<void> {
    const before = this.sight.journal?.paused;
    this.#paused.set(Number(paused !== undefined));
    const resumes = before !== undefined && paused === undefined;
    // Nodes come back one by one, and the last must not be taken for broken.
    const restartsClocks = before?.code === 'many-down' && paused?.code !== before.code;
    await this.sight.amend(() => ({ paused, ...(restartsClocks && { resumedAt: this.run.clock.now() }) }));
    if (resumes) await this.#event(undefined, 'Normal', 'RepairResumed', 'Repair goes on.');
    else if (paused && paused.code !== before?.code)
      await this.#event(undefined, 'Warning', 'RepairPaused', paused.message);
  }

  measure(down: number, groups: Group[]): void {
    this.#down.set(down);
    this.#seen.set(this.sight.askedAt / 1000);
    for (const gauge of [this.#target, this.#failed]) gauge.reset();
    for (const { id: group, target, instances } of groups) {
      this.#target.set({ group }, target);
      this.#failed.set({ group }, instances.filter(({ order }) => order?.failure).length);
    }
  }
}
