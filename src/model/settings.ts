// What a node is configured with, in a form that is short enough to keep in its notes and compare without SSH.
import { digest } from '../core/digest.js';
import type { Spec } from '../spec/schema.js';
import type { FieldChange } from './change.js';
import { providerEnabled } from './provider.js';
import type { Foundation, Machine, Member, NoteEdits } from './state.js';

/** An empty value is stored as no note, so that a setting added in a later release changes no node that lacks it. */
export type Settings = Record<string, string>;

const UNKNOWN = '(known after apply)';

function isEmpty(value: unknown): boolean {
  return value === undefined || (typeof value === 'object' && Object.values(value ?? {}).every(isEmpty));
}

/** For values that may hold a secret, or are too long to store. */
function hidden(value: unknown): string {
  return isEmpty(value) ? '' : `#${digest(value)}`;
}

function readable(words: string[]): string {
  const text = words.join(' ');
  return /^[ -~]{0,200}$/.test(text) ? text : hidden(text);
}

export function sshUser(spec: Spec): string {
  return spec.ssh.user ?? 'overkube';
}

export function nodeSettings(spec: Spec, { role }: Member): Settings {
  const { everyHours, keep } = spec.snapshots;
  return {
    labels: readable(
      Object.entries(role.labels)
        .map(([key, value]) => `${key}=${value}`)
        .sort(),
    ),
    taints: readable(role.taints.toSorted()),
    kubelet: Object.keys(role.kubelet).length > 0 ? `#${digest(role.kubelet)}` : '',
    authorizedKeys: hidden(spec.ssh.authorizedKeys?.toSorted()),
    dnsServers: readable(spec.network.dnsServers ?? []),
    mirrors: hidden(spec.mirrors),
    proxy: hidden(spec.proxy),
    snapshots: role.controlPlane && keep > 0 ? `every ${everyHours} h, keep ${keep}` : '',
  };
}

/** The file's `controlPlane.files` must have their content by now. */
export function controlPlaneSettings(spec: Spec, foundation: Foundation | undefined): Settings {
  const { apiServer, controllerManager, scheduler, etcd, files } = spec.controlPlane;
  const publicAddress = spec.api.floatingIp ?? foundation?.endpoint.publicAddress ?? UNKNOWN;
  return {
    apiServer: hidden(apiServer),
    controllerManager: hidden(controllerManager),
    scheduler: hidden(scheduler),
    etcd: hidden(etcd),
    files: hidden(Object.fromEntries(files.map((file) => [file.name, file.content]))),
    certificateNames: readable([...new Set([publicAddress, ...spec.api.extraNames])].sort()),
  };
}

/** By their place in the file. */
export function fixedSettings(spec: Spec): Settings {
  return {
    'network.podCidr': spec.network.podCidr,
    'network.serviceCidr': spec.network.serviceCidr,
    'network.dnsDomain': spec.network.dnsDomain,
    cni: spec.cni,
    'cloudProvider.enabled': String(providerEnabled(spec)),
  };
}

export function settingNotes(settings: Settings): NoteEdits {
  return Object.fromEntries(Object.entries(settings).map(([name, value]) => [`set.${name}`, value || undefined]));
}

export function changedSettings(machine: Machine, wanted: Settings): FieldChange[] {
  return Object.entries(wanted)
    .map(([name, to]) => ({ name, from: machine.notes[`set.${name}`], to: to || undefined }))
    .filter(({ from, to }) => from !== to);
}
