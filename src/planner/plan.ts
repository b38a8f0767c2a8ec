// Puts the actions for the nodes, the provider's resources and the add-ons together, and draws them as a plan.
import type { Problem } from '../core/errors.js';
import type { Warning } from '../core/events.js';
import type { Action, Diff } from '../model/plan/action.js';
import type { Plan, Target } from '../model/plan/change.js';
import { FOUNDATION, RECORD_SAVED, SWEPT } from '../model/plan/milestones.js';
import type { Desired, InfrastructureDiff } from '../providers/provider.js';
import { action, CREDENTIALS_DELETED } from './actions.js';
import { describeRecord } from './describe.js';
import type { NodePlan } from './plan-nodes.js';
import { holdsEtcd } from './refusals.js';
import type { Situation } from './situation.js';

/** All but the closing actions. */
const WORK = 'work';
/** The value of `unfinished` that a run with a scope sets, and the only one that it takes back. */
const PART = 'part';

export interface Planned {
  plan: Plan;
  actions: Action[];
  /** With any, the plan is refused. */
  problems: Problem[];
}

interface Heading {
  cluster: string;
  target: Target | undefined;
  only?: string[];
}

export function draw(
  heading: Heading,
  actions: Action[],
  found: Warning[],
  { usage, totals }: Pick<Plan, 'usage' | 'totals'>,
): Plan {
  const findings = [...new Map(found.map((finding) => [finding.message, finding])).values()];
  return {
    ...heading,
    changes: actions.flatMap(({ change = [] }) => change),
    losses: actions.flatMap(({ loses = [] }) => loses),
    actions: actions.map(({ id }) => id),
    warnings: findings.map(({ message }) => message),
    findings,
    usage,
    totals,
  };
}

function asWork(after: string[]): (one: Action) => Action {
  return (one) => ({ ...one, after: one.after.concat(after), milestones: (one.milestones ?? []).concat(WORK) });
}

export function planApply(
  situation: Situation,
  target: Target | undefined,
  nodes: NodePlan,
  infrastructure: InfrastructureDiff,
  addons: Diff,
  backups: Diff,
): Planned {
  const { spec, record, retired, scope, machines } = situation;
  const { full, desired } = nodes;
  const work = [
    ...infrastructure.actions,
    ...nodes.actions,
    ...addons.actions.map(asWork([FOUNDATION, ...nodes.repaired])),
  ];
  const recordChanges = describeRecord(situation);
  // Actions without a line only serve those that have one.
  const isIdle = [...[...work, ...backups.actions].flatMap(({ change = [] }) => change), ...recordChanges].length === 0;
  const { unfinished } = record?.annotations ?? {};
  // Without an API there is nothing to wait for, and only a whole run may call the cluster founded.
  const finishes = full && (!scope || machines.some(holdsEtcd)) && (scope?.repair?.step ?? 'replace') === 'replace';
  const ends = !scope || (unfinished ?? PART) === PART;
  const isUnfinished = finishes && ends && unfinished !== undefined;
  // Indices are retired before any machine goes, so that no crash can bring one back.
  const annotations = {
    protected: spec.deletionProtection ? '1' : undefined,
    ...(nodes.beginsAtOnce && finishes && ends && { unfinished: scope ? PART : '1' }),
  };
  const save = action(
    'record.update',
    'settings',
    { retired, annotations },
    { change: recordChanges, milestones: [RECORD_SAVED] },
  );
  const resumed = {
    action: 'update',
    kind: 'cluster',
    name: spec.name,
    reason: 'an earlier run did not get to its end',
  } as const;
  const finish = action(
    'cluster.finish',
    spec.name,
    {
      endpoint: isUnfinished || nodes.touchesControllers,
      spared: nodes.spared,
      started: nodes.started,
      spreadsDns: isUnfinished || nodes.movesPods,
      part: scope && { nodes: [...scope.hostnames], ends },
    },
    { change: isIdle ? resumed : undefined, after: [RECORD_SAVED, WORK] },
  );
  const settled: Desired = { ...desired, creating: [], deleting: [], changing: [], deleteVolumes: false };
  const closing = [
    // Beside the last wait, and not before it: the cluster is no less finished where a store fails.
    ...backups.actions,
    ...(finishes ? [finish] : []),
    action('duplicates.delete', spec.name, settled, { after: [RECORD_SAVED, WORK] }),
  ];
  const actions = isIdle && !isUnfinished ? [] : [...work.map(asWork([RECORD_SAVED])), save, ...closing];
  const parts = [nodes, infrastructure, addons, backups];
  return {
    plan: draw(
      { cluster: spec.name, target, ...(scope && { only: scope.names }) },
      actions,
      parts.flatMap(({ warnings }) => warnings),
      infrastructure,
    ),
    actions,
    problems: parts.flatMap(({ problems }) => problems),
  };
}

export function emptyState(deleteVolumes: boolean): Desired {
  return { cluster: false, members: [], creating: [], deleting: [], changing: [], retired: {}, deleteVolumes };
}

/** The credential goes first, so that the cloud controller cannot make new balancers meanwhile. */
export function planDestroy(
  heading: Heading,
  desired: Desired,
  infrastructure: InfrastructureDiff,
  credentials: Action[],
): Planned {
  const isLast = ({ after }: Action): boolean => after.includes(SWEPT);
  const last = infrastructure.actions.filter(isLast);
  const actions = [
    ...credentials.map(asWork([])),
    ...infrastructure.actions.filter((one) => !isLast(one)).map(asWork([CREDENTIALS_DELETED])),
    ...(last.length > 0
      ? [action('cluster.sweep', heading.cluster, desired, { after: [WORK], milestones: [SWEPT] })]
      : []),
    ...last,
  ];
  return {
    plan: draw(heading, actions, infrastructure.warnings, infrastructure),
    actions,
    problems: infrastructure.problems,
  };
}
