// One piece of the agent's work: a run that is limited to some nodes, if any, and then a look at the cloud.
import type { AgentAccess, AgentSettings } from '../../addons/agent/secrets.js';
import { proxyVariables } from '../../addons/built-in/proxy.js';
import type { Session } from '../../clients/openstack/login.js';
import { type ErrorCode, messageOf, OverkubeError } from '../../core/errors.js';
import { AGENT_USER } from '../../model/agent/rules.js';
import type { Machine } from '../../model/state.js';
import { apiOf } from '../../node/access/api-tunnel.js';
import type { Part } from '../../planner/scope/scope.js';
import { withReferenced } from '../../spec/referenced.js';
import { specSchema } from '../../spec/schema.js';
import { requireFeasible } from '../shared/approve.js';
import { type Connections, withConnections, withLock } from '../shared/connections.js';
import { propose } from '../shared/propose.js';
import type { Options } from '../types.js';
import { hindranceIn, type Survey, survey } from './survey.js';

export type AgentPart = Extract<Part, { does: 'scale' | 'repair' }>;

export interface Job {
  settings: AgentSettings;
  access: AgentAccess;
  part?: AgentPart | undefined;
  /** As the last survey found them. */
  controllers?: Machine[] | undefined;
  withShapes: boolean;
  /** As the last job left it. */
  session: Session;
}

export interface Failure {
  code: ErrorCode | 'unexpected';
  message: string;
}

export interface Report {
  /** Whether the run got as far as changing anything. */
  began: boolean;
  failure?: Failure | undefined;
  /** The cloud afterwards, or why it could not be seen. */
  survey: Survey | Failure;
  /** For the next job. After a failed survey there is none, since its catalog may be out of date. */
  session?: Session | undefined;
}

function failureOf(error: unknown): Failure {
  if (!(error instanceof OverkubeError)) return { code: 'unexpected', message: messageOf(error) };
  const causes = error.problems.length > 0 ? error.problems : [error];
  return { code: error.code, message: causes.map(({ message }) => message).join(' ') };
}

/** Nobody approves, so the only plan is the one under the lock. */
function runPart(connections: Connections, job: Job, part: AgentPart, onBegin: () => void): Promise<void> {
  const { run, fleet } = connections;
  const { access, controllers = [] } = job;
  // Only to have the connections when the plan needs them. That asks for itself, and judges the answer.
  void Promise.allSettled(controllers.map(async (machine) => apiOf(run, fleet.host(machine)).ready()));
  return withLock(connections, async () => {
    const infrastructure = await connections.provider.observe();
    const hindrance = hindranceIn(infrastructure.record, access.id);
    if (hindrance) throw new OverkubeError('locked', hindrance.message);
    const proposal = requireFeasible(await propose(connections, infrastructure, { part }, { foresee: false }));
    if (proposal.actions.length === 0) return;
    onBegin();
    await proposal.execute();
  });
}

/** It does not fail: what went wrong is in the report. */
export async function doJob(job: Job, given: Options, onBegin: () => void): Promise<Report> {
  const { settings, access, part, withShapes, session } = job;
  const connected = async <T>(work: (connections: Connections) => Promise<T>): Promise<T> => {
    const spec = withReferenced(specSchema.parse(settings.spec), settings.referenced);
    const env = { ...proxyVariables(spec, undefined), USER: AGENT_USER };
    return withConnections(spec, { ...given, env, inside: { ...access, session }, runName: part?.does }, work);
  };
  let began = false;
  const begin = (): void => {
    began = true;
    onBegin();
  };
  const failure = part && (await connected((one) => runPart(one, job, part, begin)).then(() => undefined, failureOf));
  const seen = await connected((one) => survey(one, access.id, withShapes)).catch(failureOf);
  return { began, failure, survey: seen, session: 'code' in seen ? undefined : session };
}
