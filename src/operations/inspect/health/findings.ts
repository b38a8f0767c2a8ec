// Says what is wrong with a cluster, each thing with the command that puts it right.

import type { Warning } from '../../../core/events.js';
import { AGENT_NAME } from '../../../model/agent/rules.js';
import { hasJoined } from '../../../model/annotations.js';
import type { Change } from '../../../model/plan/change.js';
import { type Machine, mayBeRunning } from '../../../model/state.js';
import type { ClusterNode } from '../../../node/kubernetes/nodes.js';
import type { Finding, NodeStatus, Status } from '../../types.js';
import { addonFindings } from './addons.js';
import type { BackupHealth } from './backups.js';
import { etcdFindings } from './etcd.js';
import { APPLY, problem, warning } from './finding.js';
import type { Health } from './observe.js';

const WARNING_DAYS = 30;
const DAY = 86_400_000;
/** The findings of a plan that are about the cluster rather than the file, and that no other finding here covers. */
const ODD_READINGS =
  /^(server-renamed|balancer-in-error|volume-detached|floating-ip-moved|copied-mark|foreign-(node|etcd-member))$/;
const UNSEEN = 'cluster-unseen';
/** Remedies that change nothing. */
const LOOKS = /^(overkube (logs|plan|certs$)|kubectl (--namespace \S+ )?(get|describe|logs) |ssh-add)/;

export interface Evidence {
  machines: Machine[];
  nodes: NodeStatus[];
  health: Health;
  pending: Change[];
  /** The plan's findings. */
  odd: Warning[];
  backups: BackupHealth;
  obstacles: string[];
  lost: boolean;
  /** The run that holds the lock, and what the record says it is doing. */
  run?: { holder: string; upgrading?: string | undefined; restoring?: boolean } | undefined;
  now: number;
}

/** A node that answers is alive, whatever Nova says of its server. */
function errorFinding(machine: Machine, node: ClusterNode | undefined): Finding {
  const { hostname, fault = 'no reason given', serverId, silent } = machine;
  const message = `Its server is in ERROR: ${fault}`;
  const remedy = silent || !hasJoined(machine) ? APPLY : `openstack server reboot --hard ${serverId}`;
  const isReady = node !== undefined && node.notReady === undefined;
  return (isReady ? warning : problem)(
    'server-in-error',
    isReady ? `It is Ready. ${message}` : message,
    remedy,
    hostname,
  );
}

function conditionFindings({ name, alive, notReady, troubles, cordoned }: ClusterNode): Finding[] {
  const held = (alive ? troubles : []).map(({ type, message }) =>
    problem('node-condition', `It has ${type}${message ? `: ${message}` : '.'}`, `kubectl describe node ${name}`, name),
  );
  if (notReady)
    return [problem('node-not-ready', `It is not Ready: ${notReady}`, `overkube logs ${name}`, name), ...held];
  return cordoned ? [...held, warning('node-cordoned', 'It is cordoned.', `kubectl uncordon ${name}`, name)] : held;
}

function nodeFindings({ machines, nodes, health }: Evidence): Finding[] {
  const machineOf = new Map(machines.map((machine) => [machine.hostname, machine]));
  const nodeOf = new Map(health.nodes?.map((node) => [node.name, node]));
  return nodes.flatMap(({ hostname, state }) => {
    const [machine, node] = [machineOf.get(hostname), nodeOf.get(hostname)];
    if (!machine || state === 'missing') return [problem('server-missing', 'It has no server.', APPLY, hostname)];
    if (state === 'error') return [errorFinding(machine, node)];
    if (state !== 'active') return [problem('server-not-active', `Its server is ${state}.`, APPLY, hostname)];
    if (!hasJoined(machine)) return [problem('node-not-joined', 'It has not joined the cluster.', APPLY, hostname)];
    if (!health.nodes) return [];
    if (!node)
      return [problem('node-missing', 'Kubernetes has no Node for it.', `overkube node replace ${hostname}`, hostname)];
    return conditionFindings(node);
  });
}

function certificateFindings({ health, now }: Evidence): Finding[] {
  const due = (health.certificates ?? []).filter(({ expires }) => Date.parse(expires) - now < WARNING_DAYS * DAY);
  return [due.find(({ authority }) => !authority), due.find(({ authority }) => authority)].flatMap((certificate) => {
    if (!certificate) return [];
    const { name, node, expires, authority } = certificate;
    const remedy = authority ? 'overkube certs' : 'overkube certs renew';
    const what = `The ${authority ? 'authority' : 'certificate'} ${name}`;
    return [
      Date.parse(expires) <= now
        ? problem('certificate-expired', `${what} expired on ${expires}.`, remedy, node)
        : warning('certificate-expiring', `${what} expires on ${expires}.`, remedy, node),
    ];
  });
}

function agentFindings({ journal }: Health): Finding[] {
  const logs = `kubectl --namespace kube-system logs deployment/${AGENT_NAME}`;
  const { paused, orders = [] } = journal ?? {};
  const needsApply = /^(replacements-fail|switched-off|refused)$/.test(paused?.code ?? '');
  return [
    ...(paused
      ? [problem('repair-paused', `The agent has stopped. ${paused.message}`, needsApply ? APPLY : logs)]
      : []),
    ...orders.flatMap(({ hostname, failure }) =>
      failure ? warning('scale-up-failed', `It could not be made: ${failure.message}`, logs, hostname) : [],
    ),
  ];
}

/** Silence is a fault of the cluster only where a controller was reached, and no run may be restarting it. */
function silenceFindings({ health, machines, run }: Evidence): Finding[] {
  const { noAccess, unknown } = health;
  const controller = machines.find((one) => one.controlPlane && hasJoined(one) && mayBeRunning(one));
  // Each controller then has a finding of its own.
  if (!controller) return [];
  const logs = `overkube logs ${controller.hostname}`;
  if (noAccess) {
    const message = ['The cluster could not be looked into.', noAccess.message.replace(/\.?$/, '.'), noAccess.hint]
      .filter(Boolean)
      .join(' ');
    return [problem(UNSEEN, message, noAccess.code === 'input' ? 'ssh-add' : logs)];
  }
  const codes = { nodes: 'api-not-answering', addons: UNSEEN, etcd: 'etcd-not-answering', certificates: UNSEEN };
  return unknown
    .filter(({ reason }, place) => unknown.findIndex((other) => other.reason === reason) === place)
    .map(({ part, reason }) => problem(run ? UNSEEN : codes[part], reason, logs));
}

function observedFindings(evidence: Evidence): Finding[] {
  const { health, pending, odd, obstacles, lost, nodes, now } = evidence;
  return [
    ...(lost
      ? [
          problem(
            'controllers-lost',
            'No controller is left.',
            `overkube restore ${evidence.backups.status?.lastGood ? 'latest' : 'BACKUP'}`,
          ),
        ]
      : []),
    ...silenceFindings(evidence),
    ...nodeFindings(evidence),
    ...etcdFindings(health.etcd ?? [], nodes),
    ...(health.addons ? addonFindings(health.addons, health.nodes ?? [], now) : []),
    ...agentFindings(health),
    ...certificateFindings(evidence),
    ...evidence.backups.findings,
    ...odd
      .filter(({ code }) => ODD_READINGS.test(code))
      .map(({ code, message, node }) => warning(code, message, 'overkube plan', node)),
    ...odd
      .filter(({ code }) => code === 'exposing-rule')
      .map(({ code, message }) => problem(code, message, message.match(/`(.+)`/)?.[1] ?? 'overkube plan')),
    ...obstacles.map((message) => warning('plan-refused', message, 'overkube plan')),
    ...(pending.length > 0 && !lost
      ? [
          warning(
            'changes-pending',
            `The cluster differs from the file in ${pending.length} ${pending.length === 1 ? 'way' : 'ways'}.`,
            APPLY,
          ),
        ]
      : []),
  ];
}

/** While a run is under way, what looks wrong may be its doing, so nothing is advised but to look. */
export function findingsOf(evidence: Evidence): Finding[] {
  const [{ run }, findings] = [evidence, observedFindings(evidence)];
  if (!run) return findings;
  const upgrade = run.upgrading && `upgrading the cluster to ${run.upgrading}`;
  const work = run.restoring ? 'restoring the cluster' : (upgrade ?? 'changing the cluster');
  const message = `A run by ${run.holder} is ${work}. What is down or pending may be its doing.`;
  const again = 'overkube status';
  return [
    warning('run-in-progress', message, again),
    ...findings.map((finding) => (LOOKS.test(finding.remedy) ? finding : { ...finding, remedy: again })),
  ];
}

export function verdictOf(findings: Finding[], unknown: Status['unknown']): Status['verdict'] {
  if (findings.some(({ severity, code }) => severity === 'problem' && code !== UNSEEN)) return 'unhealthy';
  return unknown.length > 0 ? 'unknown' : 'healthy';
}
