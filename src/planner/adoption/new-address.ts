// The API's address for a cluster that has had none for all of its controllers.
import type { Problem } from '../../core/errors.js';
import { byFault, controllersOf, type Found, needsNewAddress, type RunningHost } from './found.js';

/** Among an interface's addresses, flanneld prefers one that was set to one that was leased. */
function flannelWouldTakeIt({ survey: { flannel, leasedAddresses }, address }: RunningHost): boolean {
  return flannel !== undefined && leasedAddresses.includes(address) && flannel.get('iface')?.[0] !== address;
}

export function newAddressProblems(found: Found): Problem[] {
  if (!needsNewAddress(found)) return [];
  const [{ address, kind }, controllers] = [found.endpoint, controllersOf(found)];
  if (controllers.some((host) => host.address === address)) {
    const message =
      'Its nodes reach the controllers through proxies of their own, which new nodes will lack. Set api.address to a balancer of your own, or to a free address with `api.endpoint: virtual-ip`.';
    return [{ message, path: ['api', 'address'] }];
  }
  return byFault(found, kind === 'virtual-ip' ? controllers : [], (host) => [
    flannelWouldTakeIt(host) &&
      "flanneld would take the virtual IP for the node's address. Give it --iface with status.hostIP, or use a balancer",
  ]);
}
