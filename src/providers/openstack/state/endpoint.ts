// The API's stable address as it was observed: a reserved port or a balancer, and the floating IP in front of it.
import { type Foundation, KNOWN_AFTER_APPLY } from '../../../model/state.js';
import type { FloatingIp, Port, Subnet } from '../api/schemas.js';
import { ipv6SubnetOf } from './ipv6.js';
import { addressOn } from './layout.js';
import type { Marked } from './marks.js';
import type { Observed } from './observed.js';
import { recordedEndpoint } from './server-metadata.js';

/** The endpoint on the nodes' subnet. */
export interface PrivateEndpoint {
  address: string;
  portId: string;
}

export function virtualIpPorts({ owned }: Observed): Marked<Port>[] {
  return owned.ports.filter(({ mark }) => mark.kind === 'api');
}

export function endpointAt(port: Port, subnet: Subnet | undefined): PrivateEndpoint {
  return { address: addressOn(port, subnet) ?? '', portId: port.id };
}

export function privateEndpointOf(observed: Observed): PrivateEndpoint | undefined {
  const [[port], [balancer]] = [virtualIpPorts(observed), observed.owned.balancers];
  if (observed.endpointKind === 'virtual-ip') return port && endpointAt(port, observed.layout.subnet);
  return balancer?.vip_address ? { address: balancer.vip_address, portId: balancer.vip_port_id } : undefined;
}

export function attachedApiIp(observed: Observed): FloatingIp | undefined {
  const portId = privateEndpointOf(observed)?.portId;
  return portId ? observed.all.floatingIps.find(({ port_id }) => port_id === portId) : undefined;
}

/** The floating IP that the API is to have, if it exists. */
export function wantedApiIp({ spec, layout, all, owned }: Observed): FloatingIp | undefined {
  if (spec.api.floatingIp) return all.floatingIps.find((ip) => ip.floating_ip_address === spec.api.floatingIp);
  return layout.floatingFrom ? owned.floatingIps.find(({ mark }) => mark.kind === 'api') : undefined;
}

/** `floatingAddress` counts only where floating IPs are used. */
export function foundationWith(
  { spec, layout, endpointKind }: Observed,
  address: string | undefined,
  floatingAddress: string | undefined,
): Foundation | undefined {
  const { network, subnet, floatingFrom } = layout;
  const publicAddress = floatingFrom ? floatingAddress : address;
  if (!network || !subnet || !address || !publicAddress) return undefined;
  return {
    endpoint: { kind: endpointKind, address, publicAddress },
    mtu: spec.network.mtu ?? network.mtu ?? undefined,
    cidr: subnet.cidr,
    subnetId: subnet.id,
    ...(layout.ipv6?.subnet && { ipv6: ipv6SubnetOf(layout.ipv6.subnet) }),
    externalNetworkId: floatingFrom,
  };
}

export function foundationOf(observed: Observed): Foundation | undefined {
  return foundationWith(observed, privateEndpointOf(observed)?.address, attachedApiIp(observed)?.floating_ip_address);
}

/** An endpoint that was lost comes back at its old address, which the nodes have in their configuration. */
export function plannedFoundationOf(observed: Observed): Foundation | undefined {
  const { address } = privateEndpointOf(observed) ?? recordedEndpoint(observed.owned.servers) ?? {};
  return foundationWith(observed, address, wantedApiIp(observed)?.floating_ip_address ?? KNOWN_AFTER_APPLY);
}
