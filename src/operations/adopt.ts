// Takes over a running cluster that kubeadm made. Until the plan is approved, it only reads.
import { OverkubeError, type Problem } from '../core/errors.js';
import { settle } from '../core/graph.js';
import { startExecution } from '../executor/context.js';
import { execute } from '../executor/execute.js';
import { membersOf } from '../model/members.js';
import { type Machine, type Member, nodeKey } from '../model/state.js';
import { apiOf } from '../node/access/api-tunnel.js';
import { surveyCluster } from '../node/adoption/cluster.js';
import { renderStaticPods, surveyHost } from '../node/adoption/survey.js';
import {
  apiAddressOf,
  asFound,
  basicsOf,
  controllersOf,
  describeFound,
  type Found,
  nameOf,
  type Verdict,
} from '../planner/adoption/found.js';
import { judge, requirementLines, requirementProblem } from '../planner/adoption/judge.js';
import { layoutProblems } from '../planner/adoption/layout.js';
import { isEntered, planAdoption } from '../planner/adoption/plan.js';
import { emptyState } from '../planner/plan.js';
import { buildProblems, liveProblems } from '../planner/refusals.js';
import type { Infrastructure } from '../providers/provider.js';
import type { Spec } from '../spec/schema.js';
import { approveAndExecute, type Proposal, requireFeasible } from './shared/approve.js';
import { type Connections, withConnections } from './shared/connections.js';
import { checkKeys, clusterSpec } from './shared/propose.js';
import type { Confirmable, Options, Outcome } from './types.js';

const NOT_ADOPTED = 'The cluster cannot be adopted as it is. Nothing was changed.';

async function survey(
  connections: Connections,
  { machines, foundation }: Infrastructure,
  members: Member[],
): Promise<Found> {
  const { run, spec, fleet } = connections;
  const placed = new Map(machines.map((machine) => [nodeKey(machine), machine]));
  const machineOf = (member: Member): Machine => placed.get(nodeKey(member)) as Machine;
  const hosts = await settle(
    members.map(async (member, place) => {
      const machine = machineOf(member);
      return { member, place, address: machine.address ?? '', survey: await surveyHost(fleet.host(machine)) };
    }),
  );
  const first = hosts.find((host) => host.survey?.controlPlane['kube-apiserver']);
  if (!first || !foundation) {
    throw new OverkubeError(
      'refused',
      'None of `hosts` is a running controller that kubeadm made. Nothing was changed.',
      {
        hint: '`overkube apply` builds a new cluster on them.',
      },
    );
  }
  const cluster = await surveyCluster(apiOf(run, fleet.host(machineOf(first.member))));
  const found: Found = { spec, endpoint: foundation.endpoint, hosts, cluster };
  if (!cluster.configuration || layoutProblems(found).length > 0) return found;
  const common = {
    spec: asFound(found, basicsOf(cluster.configuration)),
    endpoint: { ...found.endpoint, address: apiAddressOf(found) },
    clusterId: 'trial',
  };
  await settle(
    controllersOf(found).map(async (host) => {
      const node = { ...common, member: { ...host.member, hostname: nameOf(found, host) }, address: host.address };
      host.rendered = await renderStaticPods(fleet.host(machineOf(host.member)), node);
    }),
  );
  return found;
}

function requireAdoptable({ requirements, obstacles }: Verdict, others: Problem[]): void {
  // Where both ask for a setting, only the survey knows its value.
  const known = [...requirements, ...obstacles.filter(({ path }) => path?.[0] === 'api')];
  const unasked = others.filter(({ path }) => !known.some((one) => one.path?.join() === path?.join()));
  const problems = [...obstacles, ...unasked, ...requirements.map(requirementProblem)];
  if (problems.length === 0) return;
  const lines = requirementLines(requirements);
  const hint = lines && `To match the cluster, add these lines to the file:\n${lines.trimEnd().replace(/^/gm, '  ')}`;
  throw new OverkubeError('refused', NOT_ADOPTED, { problems, hint });
}

async function proposeAdoption(connections: Connections, report: (lines: string[]) => void): Promise<Proposal> {
  const infrastructure = await connections.provider.observe();
  const { record, machines } = infrastructure;
  const members = membersOf(connections.spec);
  const enrollment = await infrastructure.diff({ ...emptyState(false), cluster: true, adopts: true, members });
  let found: Found | undefined;
  if (!isEntered(record)) {
    // A host that cannot be reached cannot be looked at.
    if (enrollment.problems.some(({ path }) => path?.[0] === 'hosts'))
      throw new OverkubeError('refused', NOT_ADOPTED, { problems: enrollment.problems });
    found = await survey(connections, infrastructure, members);
    report(describeFound(found));
    requireAdoptable(judge(found), enrollment.problems);
  }
  const spec = await clusterSpec(connections);
  const planned = planAdoption({ spec, members, machines, record, enrollment, found });
  const problems =
    planned.actions.length === 0
      ? []
      : [
          ...planned.problems,
          ...buildProblems(spec, members),
          ...liveProblems({ spec, machines, record }),
          ...(await checkKeys(connections)).problems,
        ];
  const start = (): Promise<void> =>
    execute(startExecution({ ...connections, spec }, infrastructure), undefined, planned.actions);
  return requireFeasible({ ...planned, problems, infrastructure, execute: start });
}

/**
 * Takes over the kubeadm cluster that runs on `hosts`, and keeps its authorities, its API's address, its pod network
 * and its workloads. Where the file does not match it, or it cannot be taken over safely, the error lists all causes.
 */
export async function adopt(file: Spec, options: Options & Confirmable = {}): Promise<Outcome> {
  if (file?.hosts === undefined) {
    throw new OverkubeError('input', "`adopt` needs the cluster's machines in `hosts`.", {
      hint: 'List them there. `overkube import -f INVENTORY` does so from an Ansible inventory.',
    });
  }
  return withConnections(file, options, async (connections) => {
    let isReported = false;
    const report = (lines: string[]): void => {
      for (const message of isReported ? [] : lines)
        connections.run.emit({ type: 'note', code: 'cluster-found', message });
      isReported = true;
    };
    const { plan, changed } = await approveAndExecute(connections, options, () => proposeAdoption(connections, report));
    return { plan, changed };
  });
}
