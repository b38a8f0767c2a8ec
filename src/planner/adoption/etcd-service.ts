// An etcd that systemd runs on the controllers, which moves into kubeadm's static pods.
import type { Warning } from '../../core/events.js';
import { floorBefore } from '../etcd/upgrade.js';
import { controllersOf, type Found, type RunningHost } from './found.js';

/** Both as `3.6`, and the running one's patch. */
function linesOf({ survey, rendered }: RunningHost): { from: string; patch: number; to: string } | undefined {
  const [, from, patch] = /^(\d+\.\d+)\.(\d+)/.exec(survey.etcdService?.version ?? '') ?? [];
  const [, to] = /:v?(\d+\.\d+)\.[^:/]*$/.exec(rendered?.etcd?.image ?? '') ?? [];
  return from && to ? { from, patch: Number(patch), to } : undefined;
}

/** etcd opens the data of its own minor, and of the one before. */
export function etcdVersionFault(host: RunningHost): string | false {
  const { from, to } = linesOf(host) ?? {};
  const isOpened = from === to || floorBefore(to)?.from === from;
  return !isOpened && `etcd is ${from}, whose data kubeadm's ${to} cannot take over`;
}

export function etcdServiceWarnings(found: Found): Warning[] {
  const messages = controllersOf(found).flatMap((host) => {
    const lines = linesOf(host);
    const floor = floorBefore(lines?.to);
    if (!lines || lines.from !== floor?.from || lines.patch >= floor.patch) return [];
    return `etcd goes from ${lines.from}.${lines.patch} to ${floor.to}, for which it asks for ${floor.from}.${floor.patch} or later. A member that does not start gets its service back, and stops the run.`;
  });
  return [...new Set(messages)].map((message) => ({ code: 'etcd-upgrade-floor', message }));
}
