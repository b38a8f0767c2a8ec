// What stands in the way of a plan, as far as it can be told without the cloud.
import type { Problem } from '../core/errors.js';
import type { SpecWith } from '../spec/schema.js';
import { hostnameProblems } from './check.js';
import { hasJoined, stageOf } from './notes.js';
import { providerEnabled } from './provider.js';
import { quorumFault, type Risk, type Voter, votersAfter } from './quorum.js';
import type { Situation } from './schedule.js';
import { changedSettings, fixedSettings, sshUser } from './settings.js';
import type { ClusterRecord, Machine, Member } from './state.js';
import { batchesOf, isController, nodeOf, type Schedule, type Step } from './steps.js';
import { OLDEST_MINOR, parseVersion, upgradeFault } from './versions.js';

/** Why these nodes cannot make a cluster, whatever exists already. */
export function buildProblems(spec: SpecWith<'kubernetes'>, members: Member[]): Problem[] {
  const version = parseVersion(spec.kubernetes);
  const { provider, mode } = spec.cloudProvider;
  const room = 2 ** (24 - Number(spec.network.podCidr.split('/')[1]));
  const roles = spec.hosts ? [] : [...new Set(members.map((member) => member.role))];
  const lacking = (key: 'image' | 'flavor'): string[] => roles.filter((role) => !role[key]).map((role) => role.name);
  const rules: [boolean, string, string][] = [
    [version.patch === undefined, 'kubernetes', `Give the Kubernetes version in full, such as ${version.text}.3.`],
    [version.minor < OLDEST_MINOR, 'kubernetes', `Clusters can be built from Kubernetes 1.${OLDEST_MINOR} on.`],
    [!members.some(isController), 'roles', 'The cluster needs at least one controller.'],
    [lacking('image').length > 0, 'image', `Set image, for the roles ${lacking('image').join(', ')}.`],
    [lacking('flavor').length > 0, 'flavor', `Set flavor, for the roles ${lacking('flavor').join(', ')}.`],
    [
      spec.cni === 'flannel' && members.length > room,
      'network.podCidr',
      `The pod range ${spec.network.podCidr} has room for ${room} nodes, and the file asks for ${members.length}.`,
    ],
    [
      providerEnabled(spec) && provider !== 'openstack',
      'cloudProvider.provider',
      `Only the provider openstack can be built, not ${provider}. Set cloudProvider.enabled to false to go without.`,
    ],
    [
      providerEnabled(spec) && mode === 'in-tree',
      'cloudProvider.mode',
      'Only clusters with the external cloud provider can be built. Set cloudProvider.mode to external.',
    ],
  ];
  return [
    ...rules.filter(([broken]) => broken).map(([, key, message]) => ({ message, path: key.split('.') })),
    ...hostnameProblems(spec, members),
  ];
}

/** Settings that the live cluster cannot follow. */
export function liveProblems({ spec, machines }: Situation, record: ClusterRecord | undefined): Problem[] {
  const joined = machines.filter((machine) => stageOf(machine) === 'joined' && machine.state !== 'error');
  const fixed = [
    ...joined.slice(0, 1).flatMap((machine) => changedSettings(machine, fixedSettings(spec))),
    ...machines
      .flatMap((machine) => changedSettings(machine, { 'ssh.user': sshUser(spec) }))
      .filter(({ from }) => from)
      .slice(0, 1),
  ];
  const running = [
    record?.notes.upgrading,
    ...joined.flatMap(({ notes }) => [notes.kubernetes, notes.controlPlaneVersion]),
  ];
  const versions = [...new Set(running)].flatMap((text) => (text ? [parseVersion(text)] : []));
  const skew = upgradeFault(versions, parseVersion(spec.kubernetes));
  return [
    ...fixed.map(({ name, from, to }) => ({
      message: `${name} cannot change on a live cluster, from ${from} to ${to}. Put the old value back.`,
      path: name.split('.'),
    })),
    ...(skew ? [{ message: skew, path: ['kubernetes'] }] : []),
  ];
}

/** Whether a controller holds the cluster's data, and runs or can be started. */
export function holdsData(machine: Machine): boolean {
  return (
    machine.controlPlane && stageOf(machine) === 'joined' && ['active', 'stopped', 'building'].includes(machine.state)
  );
}

export function hasLostControllers(machines: Machine[], record: ClusterRecord | undefined): boolean {
  return (record?.notes.founded !== undefined || machines.some(hasJoined)) && !machines.some(holdsData);
}

export function riskOf(step: Step): Risk | undefined {
  const node = step.kind === 'remove' || step.kind === 'add' ? nodeOf(step) : step.machine;
  if (!isController(node) || step.kind === 'start' || step.kind === 'configure') return undefined;
  return { action: step.kind === 'add' || step.kind === 'remove' ? step.kind : 'restart', name: node.hostname };
}

/** etcd once stopped controllers have been started, and members without a machine have been pruned. */
function expectedVoters({ machines, voters }: Situation, steps: Step[]): Voter[] {
  const started = new Set(steps.flatMap((step) => (step.kind === 'start' ? [step.machine.hostname] : [])));
  const controllers = machines.filter((machine) => machine.controlPlane);
  const names = new Set(controllers.map((machine) => machine.hostname));
  // A missing server has taken its notes with it, so it is assumed to have had a vote.
  const assumed = controllers
    .filter((machine) => machines.some(holdsData) && (stageOf(machine) === 'joined' || machine.state === 'missing'))
    .map(({ hostname, state }) => ({ name: hostname, healthy: state === 'active' }));
  const known = voters?.filter(({ name, healthy }) => healthy || names.has(name)) ?? assumed;
  return known.map(({ name, healthy }) => ({ name, healthy: healthy || started.has(name) }));
}

/** Plays the schedule through, and gives the first step that is not safe for etcd. */
export function quorumProblems(situation: Situation, schedule: Schedule): Problem[] {
  const steps = batchesOf(schedule).flat();
  let voters = expectedVoters(situation, steps);
  if (voters.length === 0) return [];
  for (const risk of steps.flatMap((step) => riskOf(step) ?? [])) {
    const fault = quorumFault(voters, risk);
    if (fault) return [{ message: fault }];
    voters = votersAfter(voters, risk);
  }
  return [];
}
