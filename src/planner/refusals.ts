// What stands in the way of a plan, as far as it can be told without the cloud.
import type { Problem } from '../core/errors.js';
import { hasJoined, stageOf } from '../model/annotations.js';
import { hostnameProblems } from '../model/check.js';
import { quorumFault, type Risk, type Voter, votersAfter } from '../model/kubernetes/quorum.js';
import { tightestPodRange } from '../model/network/ranges.js';
import { providerEnabled } from '../model/provider.js';
import { atLargest, rolesOf } from '../model/roles.js';
import { changedSettings, fixedSettings, sshUser } from '../model/settings.js';
import { OLDEST_MINOR } from '../model/software/releases.js';
import { parseVersion, upgradeFault } from '../model/software/versions.js';
import { type ClusterRecord, type Machine, type Member, mayBeRunning } from '../model/state.js';
import type { SpecWith } from '../spec/schema.js';
import type { Situation } from './situation.js';
import { batchesOf, isController, nodeOf, type Schedule, type Step } from './steps.js';

/** Why these nodes cannot make a cluster, whatever exists already. */
export function buildProblems(spec: SpecWith<'kubernetes'>, members: Member[]): Problem[] {
  const version = parseVersion(spec.kubernetes);
  const { provider, mode } = spec.cloudProvider;
  const { key: podKey, range: podRange, room } = tightestPodRange(spec);
  const largest = spec.hosts ? [] : rolesOf(atLargest(spec));
  const most = Math.max(
    members.length,
    largest.reduce((sum, { count }) => sum + count, 0),
  );
  const roles = largest.filter(({ count }) => count > 0);
  const lacking = (key: 'image' | 'flavor'): string[] => roles.filter((role) => !role[key]).map((role) => role.name);
  const rules: [boolean, string, string][] = [
    [version.patch === undefined, 'kubernetes', `Give the Kubernetes version in full, such as ${version.text}.3.`],
    [version.minor < OLDEST_MINOR, 'kubernetes', `Clusters can be built from Kubernetes 1.${OLDEST_MINOR} on.`],
    [!members.some(isController), 'roles', 'The cluster needs at least one controller.'],
    [lacking('image').length > 0, 'image', `Set image, for the roles ${lacking('image').join(', ')}.`],
    [lacking('flavor').length > 0, 'flavor', `Set flavor, for the roles ${lacking('flavor').join(', ')}.`],
    [
      spec.cni === 'flannel' && most > room,
      podKey,
      `The pod range ${podRange} has room for ${room} nodes, and the file asks for ${most}.`,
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
export function liveProblems({ spec, machines, record }: Pick<Situation, 'spec' | 'machines' | 'record'>): Problem[] {
  const joined = machines.filter((machine) => stageOf(machine) === 'joined');
  const fixed = [
    ...joined.slice(0, 1).flatMap((machine) => changedSettings(machine, fixedSettings(spec))),
    ...machines
      .flatMap((machine) => changedSettings(machine, { 'ssh.user': sshUser(spec) }))
      .filter(({ from }) => from)
      .slice(0, 1),
  ];
  const running = [
    record?.annotations.upgrading,
    ...joined.flatMap(({ annotations }) => [annotations.kubernetes, annotations.controlPlaneVersion]),
  ];
  const versions = [...new Set(running)].flatMap((text) => (text ? [parseVersion(text)] : []));
  const skew = upgradeFault(versions, parseVersion(spec.kubernetes));
  return [
    ...fixed.map(({ name, from, to }) => ({
      message: `${name} cannot change on a live cluster, from ${from ?? 'unset'} to ${to ?? 'unset'}. Put the old value back.`,
      path: name.split('.'),
    })),
    ...(skew ? [{ message: skew, path: ['kubernetes'] }] : []),
  ];
}

/** Whether a controller holds the cluster's data, and may run or be started. */
export function holdsEtcd(machine: Machine): boolean {
  return (
    machine.controlPlane &&
    stageOf(machine) === 'joined' &&
    !machine.silent &&
    !['missing', 'deleting'].includes(machine.state)
  );
}

export function hasLostControllers(machines: Machine[], record: ClusterRecord | undefined): boolean {
  return (record?.annotations.founded !== undefined || machines.some(hasJoined)) && !machines.some(holdsEtcd);
}

export function riskOf(step: Step): Risk | undefined {
  const node = step.kind === 'remove' || step.kind === 'add' ? nodeOf(step) : step.machine;
  if (!isController(node) || step.kind === 'start' || step.kind === 'revive' || step.kind === 'configure')
    return undefined;
  return { action: step.kind === 'add' || step.kind === 'remove' ? step.kind : 'restart', name: node.hostname };
}

/** etcd once stopped controllers have been started, and the members of deleted machines removed. */
function expectedVoters({ machines, cluster }: Situation, steps: Step[]): Voter[] {
  const started = new Set(steps.flatMap((step) => (step.kind === 'start' ? [step.machine.hostname] : [])));
  // A missing server has taken its annotations with it, so it is assumed to have had a vote.
  const assumed = machines
    .filter((machine) => machine.controlPlane && machines.some(holdsEtcd))
    .filter((machine) => stageOf(machine) === 'joined' || machine.state === 'missing')
    .map((machine) => ({ name: machine.hostname, healthy: mayBeRunning(machine) }));
  const known = cluster.voters?.filter(({ name }) => !cluster.staleMembers.some((member) => member.name === name));
  return (known ?? assumed).map(({ name, healthy }) => ({ name, healthy: healthy || started.has(name) }));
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
