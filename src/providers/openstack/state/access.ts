// Who may reach SSH and the API: what the file says, else what the cluster's rules already let in.
import {
  type Access,
  API_PORT,
  DOORS,
  type Door,
  isPublic,
  SSH_PORT,
  securityRules,
  WORLD,
} from '../../../model/network/security.js';
import type { Spec } from '../../../spec/schema.js';
import type { DiffBuilder } from '../diff-builder.js';
import { readMark } from './marks.js';
import type { Owned } from './ownership.js';

/** As in `Layout`. */
interface Addressing {
  cidr: string;
  floatingFrom: string | undefined;
  direct: boolean;
}

const PORTS: Record<Door, number> = { ssh: SSH_PORT, api: API_PORT };
const NAMES: Record<Door, string> = { ssh: 'SSH', api: 'the Kubernetes API' };

/** Absent while the controllers have no rules. Ranges that other keys of the file account for are left to those. */
function standing(door: Door, spec: Spec, layout: Addressing, owned: Owned): string[] | undefined {
  const group = owned.securityGroups.find(({ mark }) => mark.kind === 'controllers');
  const rules = group?.security_group_rules.filter(
    (rule) => rule.direction === 'ingress' && rule.ethertype !== 'IPv6' && readMark(rule.description),
  );
  if (!rules?.length) return undefined;
  const port = PORTS[door];
  const explained = securityRules(spec, { ...layout, endpoint: 'virtual-ip', access: { ssh: [], api: [] } })
    .filter(
      ({ to, protocol, ports }) => to === 'controllers' && protocol === 'tcp' && ports?.every((at) => at === port),
    )
    .map(({ from }) => from);
  return rules
    .filter((rule) => !rule.remote_group_id && rule.port_range_min === port && rule.port_range_max === port)
    .filter(({ protocol }) => /^(tcp|6)$/.test(String(protocol)))
    .map((rule) => rule.remote_ip_prefix ?? WORLD)
    .filter((range) => range === WORLD || !explained.includes(range))
    .sort();
}

function refuseSilence(doors: Door[], diff: DiffBuilder): void {
  const message = [
    `The cluster would have public addresses, and the file does not say who may reach ${doors.map((door) => NAMES[door]).join(' and ')}.`,
    `Add these lines, with your own address ranges, or with ${WORLD} for everybody:`,
    ...doors.flatMap((door) => [`  ${door}:`, '    allowedCidrs: [198.51.100.0/24]']),
  ];
  diff.refuse(`${doors[0]}.allowedCidrs`, message.join('\n'));
}

/** On private addresses, silence lets in whoever has a route there. */
export function accessOf(spec: Spec, layout: Addressing, owned: Owned, diff: DiffBuilder): Access {
  const access: Access = { ssh: [WORLD], api: [WORLD] };
  const unsaid: Door[] = [];
  for (const door of DOORS) {
    const said = spec[door].allowedCidrs;
    const ranges = said ?? standing(door, spec, layout, owned);
    if (ranges) access[door] = ranges;
    if (said || !isPublic(door, { ...layout, floating: Boolean(layout.floatingFrom) })) continue;
    if (!ranges) unsaid.push(door);
    else {
      const who = ranges.includes(WORLD) ? 'every address' : ranges.join(', ') || 'no address outside the cluster';
      const message = `The file does not say who may reach ${NAMES[door]}, so it stays open to ${who}.`;
      diff.warn(ranges.includes(WORLD) ? 'open-to-the-world' : 'access-unsaid', `${message} Set ${door}.allowedCidrs.`);
    }
  }
  if (unsaid.length > 0) refuseSilence(unsaid, diff);
  return access;
}
