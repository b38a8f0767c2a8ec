// A restore is an apply to a cluster whose controllers have been emptied, with the actions that empty them first.
import { digest } from '../core/digest.js';
import type { Problem } from '../core/errors.js';
import { hasJoined, stageOf } from '../model/annotations.js';
import type { Action } from '../model/plan/action.js';
import { fixedSettings, type Settings } from '../model/settings.js';
import { parseVersion } from '../model/software/versions.js';
import { type Machine, mayBeRunning, nodeKey } from '../model/state.js';
import type { BackupManifest, OpenBackup } from '../node/backup/archive.js';
import { action, BUILT_IN_ADDONS, NODES_JOINED } from './actions.js';
import { type Situation, UNSEEN } from './situation.js';

export type Backup = OpenBackup;

const idOf = ({ manifest }: Backup): string => digest(manifest, 12);

function versionProblems({ spec, machines, record }: Situation, { kubernetes }: BackupManifest): Problem[] {
  const [backup, file] = [parseVersion(kubernetes).minor, parseVersion(spec.kubernetes).minor];
  const running = [
    record?.annotations.upgrading,
    ...machines.map(({ annotations }) => annotations.controlPlaneVersion ?? annotations.kubernetes),
  ];
  // The next minor reads the last one's data: that is all that an upgrade does to it.
  const isUpgraded = file === backup + 1 && running.some((version) => version && parseVersion(version).minor === file);
  if (file === backup || isUpgraded) return [];
  return [
    {
      message: `The backup is of Kubernetes ${kubernetes}. Restore with that version, and upgrade afterwards.`,
      path: ['kubernetes'],
    },
  ];
}

export function backupProblems(situation: Situation, { manifest }: Backup): Problem[] {
  const { spec, record, machines } = situation;
  const { cluster } = manifest;
  // A backup that does not say is of a cluster with IPv4 alone.
  const settings: Settings = { 'network.dualStack': '', ...cluster.settings };
  const problems: Problem[] = Object.entries(fixedSettings(spec))
    .filter(([name, value]) => (settings[name] ?? value) !== value)
    .map(([name]) => ({
      message: settings[name]
        ? `The backup was made with ${name} ${settings[name]}. Set that.`
        : `The backup was made without ${name}. Take that out.`,
      path: name.split('.'),
    }));
  if (cluster.name !== spec.name)
    problems.push({ message: `The backup is of the cluster ${cluster.name}.`, path: ['name'] });
  problems.push(...versionProblems(situation, manifest));
  // Nodes trust only their own cluster's authority. With none that has joined, any backup of this name will do.
  if (record && record.id !== cluster.id && !record.annotations.restoring && machines.some(hasJoined)) {
    problems.push({
      message:
        'The backup is of an earlier cluster of this name. Run `overkube destroy` first, to restore it in place of this one.',
    });
  }
  for (const { hostname, serverId } of machines.filter(
    (one) => one.controlPlane && one.state === 'error' && !one.silent && stageOf(one) !== 'booted',
  )) {
    problems.push({
      message: `${hostname} answers, and its server is in ERROR, where it cannot be changed. Run \`openstack server reboot --hard ${serverId}\` first.`,
    });
  }
  return problems;
}

/** A kubelet may not be newer than the API server, so one that an upgrade has reached since joins again. */
function isEmptied({ spec }: Situation, machine: Machine): boolean {
  if (!hasJoined(machine) || machine.silent) return false;
  return (
    machine.controlPlane ||
    parseVersion(machine.annotations.kubernetes ?? spec.kubernetes).minor > parseVersion(spec.kubernetes).minor
  );
}

function resumes({ record }: Situation, backup: Backup): boolean {
  return record?.annotations.restoring === idOf(backup);
}

/** The cluster as it will be once it is emptied. */
export function emptied(situation: Situation, backup: Backup): Situation {
  const { record, machines } = situation;
  const { upgrading: _, ...annotations } = record?.annotations ?? {};
  const afterwards = (machine: Machine): Machine => {
    if (!isEmptied(situation, machine) || resumes(situation, backup)) return machine;
    return {
      ...machine,
      state: machine.state === 'stopped' ? 'active' : machine.state,
      annotations: { ...machine.annotations, stage: 'contacted' },
    };
  };
  return {
    ...situation,
    record: record && { ...record, annotations },
    machines: machines.map(afterwards),
    cluster: UNSEEN,
    outdated(machine, member) {
      if (!machine.controlPlane) return situation.outdated(machine, member);
      // A silent one is replaced, lest its old etcd come up. The others hold what is saved, until the next apply.
      return machine.silent ? [{ name: 'state', from: 'error', to: 'active' }] : [];
    },
  };
}

/** In phases. Nothing is emptied unless all can be: one controller that went on with the old etcd would split the cluster. */
export function emptyingActions(situation: Situation, backup: Backup): Action[][] {
  const { spec, machines } = situation;
  const reason = `all its data goes back to the backup of ${backup.manifest.createdAt}`;
  const record = action(
    'record.update',
    'restoring',
    { annotations: { restoring: idOf(backup), unfinished: '1', upgrading: undefined } },
    {
      change: { action: 'replace', kind: 'etcd', name: spec.name, reason },
      loses: [{ kind: 'etcd', name: spec.name }],
    },
  );
  if (resumes(situation, backup)) return [[record]];
  const isHalfEmptied = (one: Machine): boolean =>
    one.controlPlane && stageOf(one) === 'contacted' && mayBeRunning(one);
  const emptying = machines.filter(
    (one) => (isEmptied(situation, one) && !/^(missing|deleting)$/.test(one.state)) || isHalfEmptied(one),
  );
  const keysOf = (some: Machine[]): string[] => some.map(nodeKey);
  const holders = keysOf(emptying.filter((one) => one.controlPlane && hasJoined(one)));
  return [
    keysOf(emptying.filter(({ state }) => state !== 'active')).map((node) =>
      action('machine.start', node, { node, awaitSsh: true }),
    ),
    holders.slice(0, 1).map((node) => action('backup.verify', node, { node, source: backup.source })),
    holders.map((node) => action('etcd.save', node, { node })),
    [action('record.update', 'unfinished', { annotations: { unfinished: '1' } })],
    keysOf(emptying).map((node) => action('node.reset', node, { node })),
    [record],
  ];
}

/** `after` are the actions and milestones by which all other nodes have joined. */
export function reconnection({ members }: Situation, after: string[]): Action {
  const workers = members.filter(({ role }) => !role.controlPlane);
  return action('workers.reconnect', 'all', workers, {
    after: [...after, BUILT_IN_ADDONS],
    milestones: [NODES_JOINED],
  });
}
