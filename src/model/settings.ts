// The settings that are kept with each machine as they were applied, so that they can be compared without SSH.
import type { Spec } from '../spec/schema.js';
import { rangesOf } from './network/ranges.js';
import type { FieldChange } from './plan/change.js';
import { providerEnabled } from './provider.js';
import type { AnnotationEdits, Machine } from './state.js';

/** An empty value is stored as no annotation, so that a setting added in a later release changes no node that lacks it. */
export type Settings = Record<string, string>;

export function sshUser(spec: Spec): string {
  return spec.ssh.user ?? 'overkube';
}

/** By their place in the file. */
export function fixedSettings(spec: Spec): Settings {
  return {
    'network.podCidr': spec.network.podCidr,
    'network.serviceCidr': spec.network.serviceCidr,
    'network.dnsDomain': spec.network.dnsDomain,
    'network.dualStack': spec.network.dualStack ? 'true' : '',
    'network.ipv6.podCidr': rangesOf(spec, 'podCidr')[1] ?? '',
    'network.ipv6.serviceCidr': rangesOf(spec, 'serviceCidr')[1] ?? '',
    cni: spec.cni,
    'cloudProvider.enabled': String(providerEnabled(spec)),
  };
}

export function settingAnnotations(settings: Settings): AnnotationEdits {
  return Object.fromEntries(Object.entries(settings).map(([name, value]) => [`set.${name}`, value || undefined]));
}

export function changedSettings(machine: Machine, wanted: Settings): FieldChange[] {
  return Object.entries(wanted)
    .map(([name, to]) => ({ name, from: machine.annotations[`set.${name}`], to: to || undefined }))
    .filter(({ from, to }) => from !== to);
}
