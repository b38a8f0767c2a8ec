// Observes the cluster, and has the planner work out what would make it as the file says.

import {
  type AddonContext,
  addonInputs,
  diffAddons,
  hasTraceOfAgent,
  type ObservedAddons,
  observeAddons,
} from '../../addons/index.js';
import { diffBackups } from '../../backups/diff.js';
import { type ObservedBackups, observeBackups } from '../../backups/observe.js';
import { keyData } from '../../clients/ssh/keys.js';
import { hasCode, messageOf, OverkubeError } from '../../core/errors.js';
import { settle } from '../../core/graph.js';
import { readTextFile } from '../../core/read-file.js';
import { startExecution } from '../../executor/context.js';
import { execute } from '../../executor/execute.js';
import { wantsAgent } from '../../model/agent/rules.js';
import { decideMembership } from '../../model/members.js';
import type { Diff } from '../../model/plan/action.js';
import { providerEnabled } from '../../model/provider.js';
import type { Member } from '../../model/state.js';
import { Controllers } from '../../node/access/controllers.js';
import { withStandingWarnings } from '../../planner/checks/standing-warnings.js';
import { trialsOf, withTrials } from '../../planner/checks/trials.js';
import { planApply } from '../../planner/plan.js';
import { type Goal, type NodePlan, planNodes } from '../../planner/plan-nodes.js';
import { buildProblems } from '../../planner/refusals.js';
import { narrowResources, narrowSituation } from '../../planner/scope/narrow.js';
import { resizeOf, scopeOf } from '../../planner/scope/scope.js';
import { type ObservedCluster, type Situation, UNSEEN, type Workloads } from '../../planner/situation.js';
import type { Infrastructure } from '../../providers/provider.js';
import { requireKeys } from '../../spec/schema.js';
import type { Proposal } from './approve.js';
import type { Connections } from './connections.js';
import { fitSurge } from './fit-surge.js';
import { foreseeMistakes } from './foresee.js';
import { ClusterObserver } from './observe-cluster.js';

export interface ApplyProposal extends Proposal {
  members: Member[];
  /** The file's settings, with the content of the local files that it names in place of their paths. */
  inputs: Record<string, unknown>;
  /** Whether running it takes the operator's SSH key. */
  needsKey: boolean;
  /** The hostnames of the nodes whose machines it deletes, whether they hold anything or not. */
  doomed: string[];
}

const NOTHING: Diff = { actions: [], problems: [], warnings: [] };

export async function clusterSpec({ spec }: Connections): Promise<Situation['spec']> {
  const files = await Promise.all(
    spec.controlPlane.files.map(async ({ name, content, source }) => ({
      name,
      content: source ? await readTextFile(source, `${source}, of controlPlane.files`) : content,
    })),
  );
  return requireKeys({ ...spec, controlPlane: { ...spec.controlPlane, files } }, 'name', 'kubernetes');
}

export async function addonContext(
  connections: Connections,
  spec: Situation['spec'],
  infrastructure: Infrastructure,
): Promise<AddonContext> {
  const { run, options } = connections;
  const { record, foundation, machines } = infrastructure;
  const needsLogin = providerEnabled(spec) || wantsAgent(spec) || hasTraceOfAgent(record, machines);
  const login = needsLogin ? await connections.login() : undefined;
  const capabilities = await infrastructure.capabilities();
  return {
    run,
    spec,
    cloud: login?.cloud,
    settings: login?.settings,
    transport: options.transport,
    capabilities,
    record,
    foundation,
    machines,
  };
}

/** A plan can be made without a key, so its absence stops only a run that is about to use it. */
export async function checkKeys({ spec, fleet }: Connections): Promise<Diff> {
  const { authorizedKeys } = spec.ssh;
  try {
    const own = (await fleet.identity()).publicKeys.map(keyData);
    const lockedOut = authorizedKeys && !authorizedKeys.some((key) => own.includes(keyData(key)));
    const message =
      'ssh.authorizedKeys lacks the key that you are using, so you would be locked out. Add it, or use one that is listed.';
    return { ...NOTHING, problems: lockedOut ? [{ message, path: ['ssh', 'authorizedKeys'] }] : [] };
  } catch (error) {
    if (!hasCode(error, 'input')) throw error;
    return { ...NOTHING, warnings: [{ code: 'no-ssh-key', message: `${messageOf(error)} \`apply\` will need one.` }] };
  }
}

async function lookIntoCluster(
  observer: ClusterObserver,
  { machines }: Infrastructure,
  { until, backup }: Goal,
): Promise<ObservedCluster> {
  if (until === undefined && !backup) return observer.observe();
  // What etcd holds now is about to go, and has no say.
  if (backup) await observer.probe(machines.filter(({ controlPlane }) => controlPlane));
  return UNSEEN;
}

async function lookAtAddons(
  observer: ClusterObserver,
  controllers: Controllers,
  context: AddonContext,
): Promise<ObservedAddons> {
  const inCluster = (): Promise<ObservedAddons> =>
    controllers.kubernetes((api) => observeAddons({ ...context, controllers }, api), 0);
  return (
    (context.force ? undefined : await observer.attempt('its add-ons', inCluster)) ?? observeAddons(context, undefined)
  );
}

/** Without `foresee`, no program and no download site is asked. */
export async function propose(
  connections: Connections,
  infrastructure: Infrastructure,
  goal: Goal,
  { foresee = true } = {},
): Promise<ApplyProposal> {
  const { run } = connections;
  const { inside } = connections.options;
  const spec = await clusterSpec(connections);
  const { record, machines, outdated, plannedFoundation: foundation } = infrastructure;
  const resize = resizeOf(goal.part, machines, record);
  const unbuildable = buildProblems(spec, decideMembership(spec, machines, record, resize).members);
  if (unbuildable.length > 0) {
    throw new OverkubeError('input', 'The file does not describe a cluster that can be built.', {
      problems: unbuildable,
    });
  }

  const controllers = new Controllers(connections, () => machines);
  const observer = new ClusterObserver(connections, infrastructure, controllers);
  const force = goal.backup !== undefined || record?.annotations.restoring !== undefined;
  const context =
    goal.until || goal.part
      ? undefined
      : addonContext(connections, spec, infrastructure).then((found) => ({ ...found, force }));
  const address = infrastructure.endpointInDoubt && !goal.until ? foundation?.endpoint.address : undefined;
  const lookAtBackups = async (): Promise<ObservedBackups> =>
    inside ? { state: 'as-others' } : observeBackups({ ...connections, controllers, machines, record });
  const [cluster, addons, endpointAnswers, backupsOfAll] = await settle([
    lookIntoCluster(observer, infrastructure, goal),
    context?.then((found) => lookAtAddons(observer, controllers, found)),
    address === undefined
      ? undefined
      : observer.attempt("the API's load balancer", () => controllers.answersAt(address)),
    goal.until || goal.part ? undefined : lookAtBackups(),
  ]);

  const membership = decideMembership(spec, machines, record, resize);
  const { members, retired } = membership;
  const whole: Situation = { spec, members, retired, record, machines, foundation, outdated, cluster };
  // What the nodes share stays as it is in a run with a scope, so their files are rendered for that.
  const { situation, ...narrowed } = goal.part
    ? narrowSituation({ ...whole, foundation: infrastructure.foundation }, scopeOf(whole, goal.part))
    : { situation: whole, warnings: [] };
  const draft = planNodes(situation, goal, run.clock.now());
  const replan = (surgeLimits: Situation['surgeLimits'], workloads?: Workloads): NodePlan =>
    planNodes({ ...situation, surgeLimits }, goal, run.clock.now(), workloads);
  const [workloads, { surgeLimits, resources }, keys, orphans, backups] = await settle([
    draft.drains && cluster.nodes ? observer.workloads() : undefined,
    fitSurge(draft, replan, ({ desired }) => infrastructure.diff({ ...desired, endpointAnswers })),
    draft.writesKeys && !inside ? checkKeys(connections) : NOTHING,
    goal.backup ? infrastructure.madeByKubernetesSince(Date.parse(goal.backup.manifest.createdAt)) : [],
    goal.part && draft.full && draft.touchesControllers ? lookAtBackups() : backupsOfAll,
  ]);
  const nodes = workloads || surgeLimits ? replan(surgeLimits, workloads) : draft;
  const warnings = [
    ...narrowed.warnings,
    ...nodes.warnings,
    ...membership.warnings.map((message) => ({ code: 'removal-unmatched', message })),
    ...observer.warnings.toSorted((a, b) => a.message.localeCompare(b.message)),
    ...keys.warnings,
    ...orphans.map((what) => ({
      code: 'orphaned-by-restore',
      message: `The ${what} was made after the backup. It stays in the cloud, and the restored cluster will not know of it.`,
    })),
  ];
  const trials = trialsOf(situation, nodes.actions);
  const mistakes = foresee ? await foreseeMistakes(connections, situation, controllers, { ...nodes, trials }) : [];
  const problems = [...nodes.problems, ...membership.problems, ...keys.problems, ...mistakes];
  const drawn = planApply(
    situation,
    infrastructure.target,
    { ...nodes, actions: withTrials(nodes.actions, trials), warnings, problems },
    narrowResources(situation, nodes.desired, resources),
    addons ? diffAddons(addons) : NOTHING,
    backups
      ? diffBackups(backups, {
          spec,
          machines,
          touchesControllers: nodes.touchesControllers,
          isPart: goal.part !== undefined,
          isRestore: force,
        })
      : NOTHING,
  );
  const planned = withStandingWarnings(drawn, record, { isWhole: context !== undefined });
  const { identityFile: _, knownHostsFile: __, ...ssh } = spec.ssh;
  return {
    ...planned,
    infrastructure,
    members,
    inputs: { ...spec, cloud: undefined, ssh, addons: addons && addonInputs(addons) },
    needsKey: goal.until ? nodes.desired.creating.length > 0 && !spec.ssh.authorizedKeys : planned.actions.length > 0,
    doomed: nodes.desired.deleting.flatMap(({ machine }) =>
      machine && machine.state !== 'missing' && machine.state !== 'deleting' ? machine.hostname : [],
    ),
    execute: async () =>
      execute(
        startExecution({ ...connections, spec: situation.spec }, infrastructure),
        await context,
        planned.actions,
        connections,
      ),
  };
}
