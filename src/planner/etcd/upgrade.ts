// etcd moves to its next minor safely only from a late enough patch.
import type { Warning } from '../../core/events.js';
import { parseVersion } from '../../model/software/versions.js';
import type { Situation } from '../situation.js';
import type { Step } from '../steps.js';

/** From etcd's upgrade guides. `kubernetes` is the first minor whose kubeadm brings `to`. */
const FLOORS = [
  { kubernetes: 34, from: '3.5', patch: 32, to: '3.6' },
  { kubernetes: 37, from: '3.6', patch: 11, to: '3.7' },
];

export function floorBefore(line: string | undefined): (typeof FLOORS)[number] | undefined {
  return FLOORS.find(({ to }) => to === line);
}

/** Only a warning: kubeadm's own versions of etcd often fall short, so a refusal would block ordinary upgrades. */
export function etcdUpgradeWarnings({ spec, cluster }: Situation, steps: Step[]): Warning[] {
  if (!steps.some(({ kind }) => kind === 'upgrade')) return [];
  const { minor } = parseVersion(spec.kubernetes);
  return FLOORS.filter(({ kubernetes }) => minor >= kubernetes).flatMap(({ kubernetes, from, patch, to }) => {
    const behind = (cluster.etcd ?? []).flatMap(({ name, database }) => {
      const [, line, own] = /^(\d+\.\d+)\.(\d+)/.exec(database?.version ?? '') ?? [];
      return line === from && Number(own) < patch ? `${name} runs ${line}.${own}` : [];
    });
    const message =
      `This upgrade takes etcd to ${to}, for which etcd asks for ${from}.${patch} or later, and ${behind.sort().join(', ')}. ` +
      `The roll may stall with members of both versions. Run \`overkube backup\` first; the newest patch of Kubernetes 1.${kubernetes - 1} may bring a later etcd.`;
    return behind.length > 0 ? [{ code: 'etcd-upgrade-floor', message }] : [];
  });
}
