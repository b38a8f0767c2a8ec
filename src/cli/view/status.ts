import { usageText } from '../../model/kubernetes/etcd.js';
import type { Finding, LastRun, NodeStatus, Status, Unknown } from '../../operations/types.js';
import { duration, hang, plural, printableData, type Style, table } from './text.js';

const MOST_PENDING = 5;
const MOST_ACTIONS = 5;

function nodeRow(style: Style, node: NodeStatus): string[] {
  const seen = node.readiness === 'unknown' ? 'unknown' : node.ready ? 'Ready' : 'NotReady';
  const condition = node.state !== 'active' ? node.state : seen;
  const colour = condition === 'Ready' ? style.green : condition === 'unknown' ? style.yellow : style.red;
  return [node.hostname, node.role, colour(condition), node.version ?? '-', node.publicAddress ?? node.address ?? '-'];
}

function pendingText(pending: Status['pending']): string {
  const lines = pending.slice(0, MOST_PENDING).map(({ action, kind, name, reason, fields = [] }) => {
    const why = action === 'update' && fields.length > 0 ? fields.map((field) => field.name).join(', ') : reason;
    return `${action} ${kind} ${name}${why ? `: ${why}` : ''}`;
  });
  if (pending.length > MOST_PENDING) lines.push(`and ${pending.length - MOST_PENDING} more`);
  return lines.join('\n') || 'nothing';
}

function etcdText(etcd: Status['etcd']): string | undefined {
  if (etcd.length === 0) return undefined;
  const [largest] = etcd.toSorted((a, b) => (b.sizeBytes ?? 0) - (a.sizeBytes ?? 0));
  const { sizeBytes: size, quotaBytes: quota = Number.POSITIVE_INFINITY } = largest ?? {};
  return [
    `${etcd.filter(({ healthy }) => healthy).length} of ${plural(etcd.length, 'member')} healthy`,
    ...(size === undefined ? [] : [usageText({ size, quota })]),
    ...new Set(etcd.flatMap(({ alarms = [] }) => alarms.map((alarm) => `alarm ${alarm}`))),
  ].join(', ');
}

const ENDINGS = {
  running: 'still running',
  succeeded: 'succeeded',
  failed: 'FAILED',
  refused: 'was refused',
  interrupted: 'was interrupted',
  'cut-off': 'was cut off before its end',
} satisfies Record<LastRun['outcome'], string>;

const minuteOf = (time: string): string => `${time.slice(0, 16).replace('T', ' ')} UTC`;

function lastRunText({ by, command, began, ended, outcome }: LastRun): string {
  const length = ended === undefined ? '' : ` after ${duration(Date.parse(ended) - Date.parse(began))}`;
  return `${command ? `${command} ` : ''}by ${by} at ${minuteOf(began)}: ${ENDINGS[outcome]}${length}`;
}

function backupsText({ store, ageSeconds }: NonNullable<Status['backups']>): string {
  const age = ageSeconds === undefined ? 'none yet' : `the last good one is ${duration(ageSeconds * 1000)} old`;
  return `${age}, ${store ? `in ${store}` : 'on the controllers only'}`;
}

function agentText({ paused, actions }: NonNullable<Status['agent']>): string {
  const lines = actions.slice(-MOST_ACTIONS).map(({ time, action, nodes, reason, outcome, error }) => {
    const names = nodes.length > 3 ? plural(nodes.length, 'node') : nodes.join(', ');
    return `${minuteOf(time)}: ${action} ${names} (${reason}): ${ENDINGS[outcome]}${error ? `: ${error.split('\n')[0]}` : ''}`;
  });
  return [...(paused ? ['stopped'] : []), ...lines].join('\n') || 'has had nothing to do';
}

function facts(status: Status): [string, string | undefined][] {
  const { etcd, addons, certificate, credential, pending, lockedBy } = status;
  const unknown = (part: Unknown['part']): string | undefined =>
    status.unknown.some((one) => one.part === part) ? 'unknown' : undefined;
  const expiry = certificate && `the first expires on ${certificate.expires.slice(0, 10)} (${certificate.name})`;
  return [
    ['API', status.endpoint],
    ['In progress', lockedBy && `a run by ${lockedBy}`],
    ['Last run', status.lastRun && lastRunText(status.lastRun)],
    ['Agent', status.agent && agentText(status.agent)],
    ['etcd', unknown('etcd') ?? etcdText(etcd)],
    ['Add-ons', unknown('addons') ?? addons.map(({ name, ready, wanted }) => `${name} ${ready}/${wanted}`).join('\n')],
    ['Certificates', unknown('certificates') ?? expiry],
    ['Backups', status.backups && backupsText(status.backups)],
    ['Credential', credential && `${credential.id}, owned by ${credential.owner}`],
    ['Pending', pending.length === 0 && unknown('nodes') ? 'nothing that could be seen' : pendingText(pending)],
  ];
}

function verdictText(style: Style, { cluster, verdict, nodes }: Status): string {
  const count = (readiness: NodeStatus['readiness']): number =>
    nodes.filter((node) => node.readiness === readiness).length;
  const all = plural(nodes.length, 'node');
  const unseen = count('unknown');
  const tally = unseen > 0 ? `${unseen} of ${all} could not be seen` : `${count('ready')} of ${all} Ready`;
  if (verdict === 'unknown') return `The health of ${cluster} is ${style.yellow('unknown')}: ${tally}.`;
  return `${cluster} is ${verdict === 'healthy' ? style.green('healthy') : style.red('NOT healthy')}: ${tally}.`;
}

function findingView(style: Style, { severity, node, message, remedy }: Finding): string {
  const lead = severity === 'problem' ? style.red('Problem:') : style.yellow('Warning:');
  const text = node && !message.includes(node) ? `${node}: ${message}` : message;
  return `${hang(style, `${lead} `, text)}\n         ${style.cyan(`$ ${remedy}`)}`;
}

export function statusView(style: Style, given: Status): string {
  const status = printableData(given);
  const rows = status.nodes.map((node) => nodeRow(style, node));
  return [
    rows.length > 0 && table(style, ['NODE', 'ROLE', 'STATE', 'VERSION', 'ADDRESS'], rows),
    facts(status)
      .flatMap(([name, value]) => (value ? [hang(style, style.dim(name.padEnd(14)), value)] : []))
      .join('\n'),
    status.findings.map((finding) => findingView(style, finding)).join('\n'),
    style.bold(verdictText(style, status)),
  ]
    .filter(Boolean)
    .join('\n\n');
}
