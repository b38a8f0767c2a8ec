// The agent on the fake hosts, in virtual time. Its jobs run in this process.
import { Agent } from '../../src/agent/agent.js';
import { providerOf } from '../../src/agent/scaling/provider.js';
import { Kubernetes } from '../../src/clients/kubernetes/client.js';
import { Run } from '../../src/core/run.js';
import { journalSchema } from '../../src/model/agent/journal.js';
import { doJob } from '../../src/operations/agent/job.js';
import type { FakeHosts } from '../fake-hosts/index.js';

export class FakeAgent {
  agent: Agent;
  /** The autoscaler's calls. */
  calls: ReturnType<typeof providerOf>;
  kills = 0;

  constructor(
    readonly hosts: FakeHosts,
    readonly node?: string,
  ) {
    this.restart();
  }

  /** A new process, which knows only what the cluster holds. */
  restart(): void {
    const { hosts } = this;
    const run = new Run({ clock: hosts.cloud.clock, env: {} });
    const work = async (job, onBegin) => {
      const report = await doJob(job, hosts.runOptions(job.access.keyLine), onBegin);
      if (![report.failure, report.survey].some((part) => part && 'code' in part && part.code === 'unexpected'))
        return report;
      // A fault has killed the client. Any other surprise is a bug.
      if (report.failure?.code === 'unexpected' && report.failure.message) throw new Error(report.failure.message);
      this.kills++;
      this.restart();
      throw new Dead();
    };
    this.agent = new Agent(run, {
      api: new Kubernetes(run, hosts.podApi(), 'pod'),
      doJob: work,
      pod: undefined,
      node: this.node,
    });
    this.calls = providerOf(this.agent);
  }

  get journal() {
    const { data } = this.hosts.state.cluster.objects.get('ConfigMap kube-system/overkube-agent-journal');
    return journalSchema.parse(JSON.parse(data?.journal ?? '{}'));
  }

  /** Such as `start w0 succeeded`. */
  get deeds(): string[] {
    return this.journal.actions.map(({ action, nodes, outcome }) => `${action} ${nodes.join(',')} ${outcome}`);
  }

  async turn(): Promise<void> {
    await this.agent.turn().catch((error) => {
      if (!(error instanceof Dead) && error.code !== 'host') throw error;
    });
  }

  /** Until that long has passed, or `isDone`. */
  async runFor(seconds: number, isDone = () => false): Promise<void> {
    const { clock } = this.hosts.cloud;
    for (const end = clock.now() + seconds * 1000; clock.now() < end; clock.advance(10_000)) {
      await this.turn();
      if (isDone()) return;
    }
  }

  /** The autoscaler's view of a group: each instance's id, state and failure. */
  async instances(id: string) {
    return (await this.calls.NodeGroupNodes({ id })).instances as { id: string; status }[];
  }

  deleteNodes(id: string, instances: { id: string }[]) {
    return this.calls.NodeGroupDeleteNodes({
      id,
      nodes: instances.map((one) => ({ providerId: one.id, name: one.id })),
    });
  }
}

class Dead extends Error {}
