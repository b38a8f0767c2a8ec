// Plans the move to new authorities and keys. Each machine says how far it has come, so a run goes on where one stopped.
import type { Problem } from '../../core/errors.js';
import type { Warning } from '../../core/events.js';
import { hasJoined } from '../../model/annotations.js';
import type { Action } from '../../model/plan/action.js';
import type { Change, Target } from '../../model/plan/change.js';
import { type ClusterRecord, type Machine, nodeKey } from '../../model/state.js';
import type { Phase } from '../../node/kubeadm/rotation.js';
import { whileAdopting } from '../adoption/unfinished.js';
import { draw, type Planned } from '../plan.js';
import { inTurn } from '../roll.js';
import type { Situation } from '../situation.js';

const STAGES = ['trust', 'issue', 'kubelet', 'drop'] as const;
export type Stage = (typeof STAGES)[number];

export type RotationAction =
  | Action<'keys.make' | 'keys.rewrite-secrets' | 'keys.await-tokens' | 'keys.finish', undefined>
  | Action<'keys.switch', { node: string; phase: Phase }>
  | Action<'keys.renew-kubelet', { node: string }>;

export interface Rotation extends Pick<Situation, 'spec' | 'machines'> {
  record: ClusterRecord;
  target: Target | undefined;
  /** The Nodes that are none of the machines'. */
  foreignNodes: string[];
}

const KEYS = [
  ['authority', 'ca', 'every kubeconfig made so far stops working'],
  ['authority', 'etcd-ca', undefined],
  ['authority', 'front-proxy-ca', undefined],
  ['key', 'service-accounts', 'pods get new tokens, and copies of tokens outside the cluster stop working'],
  ['key', 'secrets', 'every Secret is encrypted anew'],
] as const;

/** The value of a machine's annotation `rotation`, once it is through that stage. */
export function progressOf({ annotations }: ClusterRecord, stage: Stage): string {
  return `${annotations.rotating} ${stage}`;
}

function hasPassed(record: ClusterRecord, { annotations }: Machine, stage: Stage): boolean {
  return STAGES.slice(STAGES.indexOf(stage)).some((one) => annotations.rotation === progressOf(record, one));
}

function obstacles({ record: { annotations }, foreignNodes }: Rotation, nodes: Machine[]): Problem[] {
  const isBusy = annotations.restoring ?? (annotations.rotating ? undefined : annotations.unfinished);
  return [
    ...(isBusy ? ['An earlier apply or restore did not get to its end. Run it again first.'] : []),
    ...nodes
      .filter(({ state }) => state !== 'active')
      .map(
        ({ hostname, state }) =>
          `The server of ${hostname} is ${state}, so it would miss the new keys. Bring it back, or run \`overkube node remove ${hostname}\`.`,
      ),
    ...(annotations.rotating ? [] : foreignNodes).map(
      (name) =>
        `overkube did not make the node ${name}, which would lose its access. Take it out of the cluster first.`,
    ),
  ].map((message) => ({ message }));
}

function warningsOf({ spec }: Rotation, controllers: number): Warning[] {
  const pause = 'With fewer than three controllers, the API pauses while one restarts. Pods keep running.';
  const own = 'The file names its own encryption-provider-config, whose keys stay as they are.';
  return [
    ...(controllers < 3 ? [{ code: 'api-pause', message: pause }] : []),
    ...(spec.controlPlane.apiServer.extraArgs['encryption-provider-config']
      ? [{ code: 'own-encryption', message: own }]
      : []),
  ];
}

/** Each phase starts when the one before it has succeeded. */
function phasesOf(rotation: Rotation, controllers: Machine[], workers: Machine[]): RotationAction[][] {
  const { record, spec } = rotation;
  const all = [...controllers, ...workers];
  const before = (stage: Stage, nodes: Machine[]): Machine[] => nodes.filter((one) => !hasPassed(record, one, stage));
  const once = (kind: Extract<RotationAction, { data: undefined }>['kind'], isDue = true): RotationAction[] =>
    isDue ? [{ id: `${kind}:${spec.name}`, kind, data: undefined, after: [] }] : [];
  const switching = (phase: Phase, nodes: Machine[]): RotationAction[] =>
    before(phase, nodes)
      .map(nodeKey)
      .map((node) => ({ id: `keys.switch:${phase} ${node}`, kind: 'keys.switch', data: { node, phase }, after: [] }));
  const oneByOne = (phase: Phase): RotationAction[][] => switching(phase, controllers).map((one) => [one]);
  const renewing = (machine: Machine): RotationAction => {
    const node = nodeKey(machine);
    return { id: `keys.renew-kubelet:${node}`, kind: 'keys.renew-kubelet', data: { node }, after: [] };
  };
  return [
    once('keys.make', !record.annotations.rotating),
    ...oneByOne('trust'),
    switching('trust', workers),
    ...oneByOne('issue'),
    once('keys.rewrite-secrets', before('kubelet', all).length === all.length),
    ...inTurn(spec, before('kubelet', all), (one) => one).map((batch) => batch.map(renewing)),
    once('keys.await-tokens', before('drop', all).length === all.length),
    ...oneByOne('drop'),
    switching('drop', workers),
    once('keys.finish'),
  ].filter((phase) => phase.length > 0);
}

export function planRotation(rotation: Rotation): Planned {
  const { spec, record, target } = rotation;
  const nodes = rotation.machines
    .filter(hasJoined)
    .toSorted((a, b) => a.role.localeCompare(b.role) || a.index - b.index);
  const [controllers, workers] = [nodes.filter((one) => one.controlPlane), nodes.filter((one) => !one.controlPlane)];
  const actions = phasesOf(rotation, controllers, workers).flatMap((phase, at) =>
    phase.map((one) => ({ ...one, after: [`phase:${at - 1}`], milestones: [`phase:${at}`] })),
  );
  const changes: Change[] = [
    ...nodes
      .filter((machine) => !hasPassed(record, machine, 'drop'))
      .map(({ hostname, role, controlPlane }): Change => {
        const reason = controlPlane ? 'its control plane restarts, up to three times' : 'its kubelet restarts once';
        return { action: 'update', kind: 'node', name: hostname, node: hostname, role, reason };
      }),
    ...KEYS.map(([kind, name, reason]): Change => ({ action: 'replace', kind, name, reason })),
  ];
  const plan = draw({ cluster: spec.name, target }, actions, warningsOf(rotation, controllers.length), {
    usage: [],
    totals: { nodes: nodes.length },
  });
  // A key is replaced by all the phases together, so no one action carries its line.
  const losses = KEYS.map(([kind, name]) => ({ kind, name }));
  return {
    plan: { ...plan, changes, losses },
    actions,
    problems: [...whileAdopting(record), ...obstacles(rotation, nodes)],
  };
}
