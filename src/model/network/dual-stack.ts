// The file's rules for IPv6 that span several keys.
import type { Problem } from '../../core/errors.js';
import type { Spec } from '../../spec/schema.js';
import { isIpv6, overlaps, prefixLengthOf, rangesOf } from './ranges.js';

type Rule = [broken: boolean, path: Problem['path'], message: string];

function withoutDualStack({ network }: Spec): Rule[] {
  return [
    [network.ipv6 !== undefined, ['network', 'ipv6'], 'network.ipv6 needs `network.dualStack: true`.'],
    ...network.securityRules.map(
      ({ from }, place): Rule => [
        isIpv6(from),
        ['network', 'securityRules', place, 'from'],
        'A rule for an IPv6 range needs `network.dualStack: true`.',
      ],
    ),
  ];
}

/** The limits of the lengths are kubeadm's. */
function withDualStack(spec: Spec): Rule[] {
  const { existing, ipv6: { cidr, subnet } = {} } = spec.network;
  const [[, pods = ''], [, services = '']] = [rangesOf(spec, 'podCidr'), rangesOf(spec, 'serviceCidr')];
  const isOutside = (range: string, least: number, most: number): boolean =>
    prefixLengthOf(range) < least || prefixLengthOf(range) > most;
  const at = (key: string): string[] => ['network', 'ipv6', key];
  const hidesAddresses = String(spec.cloudProvider.config.Networking?.['ipv6-support-disabled']) === 'true';
  return [
    [spec.hosts !== undefined, ['network', 'dualStack'], 'A cluster on `hosts` has IPv4 alone.'],
    [overlaps(pods, services), at('podCidr'), `The pod range ${pods} overlaps the Service range ${services}.`],
    [isOutside(pods, 48, 64), at('podCidr'), 'The IPv6 pod range must be from /48 to /64.'],
    [isOutside(services, 108, 124), at('serviceCidr'), 'The IPv6 Service range must be from /108 to /124.'],
    [cidr !== undefined && isOutside(cidr, 64, 112), at('cidr'), "The nodes' IPv6 range must be from /64 to /112."],
    [
      cidr !== undefined && existing !== undefined,
      at('cidr'),
      'network.ipv6.cidr cannot be set with network.existing.',
    ],
    [subnet !== undefined && !existing, at('subnet'), 'network.ipv6.subnet needs network.existing.'],
    [
      hidesAddresses,
      ['cloudProvider', 'config', 'Networking', 'ipv6-support-disabled'],
      'With ipv6-support-disabled, the cloud controller takes in no node of a dual-stack cluster.',
    ],
  ];
}

export function dualStackProblems(spec: Spec): Problem[] {
  const rules = spec.network.dualStack ? withDualStack(spec) : withoutDualStack(spec);
  return rules.filter(([broken]) => broken).map(([, path, message]) => ({ message, path }));
}
