// The security groups and address pairs that a node's port is to have.

import type { Group } from '../../../../model/network/security.js';
import type { FieldChange } from '../../../../model/plan/change.js';
import type { Member } from '../../../../model/state.js';
import type { Network, Port, SecurityGroup } from '../../api/schemas.js';
import { isFiltered } from '../layout.js';
import { listedGroups, markWithGroups, unlistedGroups } from '../role-extras.js';

export interface Wiring {
  network: Network;
  groups: Partial<Record<Group, SecurityGroup>>;
  /** All that the project can use. */
  usable: SecurityGroup[];
  /** The API's address, where the controllers hold it themselves. */
  virtualIp: string | undefined;
}

export interface PortEdits {
  description?: string;
  security_groups?: string[];
  allowed_address_pairs?: object[];
}

/** The fields to write, if any. Groups and pairs that others added, such as the cloud controller, are kept. */
export function portEdits(
  port: Port | undefined,
  { role }: Member,
  { network, groups, usable, virtualIp }: Wiring,
): PortEdits {
  if (!isFiltered(network)) return {};
  const groupId = groups[role.controlPlane ? 'controllers' : 'workers']?.id ?? '';
  const { security_groups: had = [], allowed_address_pairs: pairs = [] } = port ?? {};
  const lacksPair = role.controlPlane && virtualIp && !pairs.some(({ ip_address }) => ip_address === virtualIp);
  const listed = listedGroups(role, usable);
  const unlisted = port ? unlistedGroups(port, listed) : [];
  const wanted = [...new Set([...had.filter((id) => !unlisted.includes(id)), groupId, ...listed])];
  const description = port?.description && markWithGroups(port.description, listed);
  return {
    ...(description && description !== port.description ? { description } : {}),
    ...(wanted.toSorted().join() === had.toSorted().join() ? {} : { security_groups: wanted }),
    ...(lacksPair ? { allowed_address_pairs: [...pairs, { ip_address: virtualIp }] } : {}),
  };
}

export function groupChange(
  port: Port,
  { security_groups: wanted }: PortEdits,
  usable: SecurityGroup[],
): FieldChange[] {
  const names = (ids: string[]): string =>
    ids
      .map((id) => usable.find((group) => group.id === id)?.name || id)
      .sort()
      .join(', ');
  return wanted ? [{ name: 'securityGroups', from: names(port.security_groups) || undefined, to: names(wanted) }] : [];
}
