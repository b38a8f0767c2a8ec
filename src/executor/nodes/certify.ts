import { hasJoined } from '../../model/annotations.js';
import type { Machine } from '../../model/state.js';
import type { Host } from '../../node/access/host.js';
import { addressesOf } from '../../node/files/kubeadm.js';
import { serveKubeletWith, signKubelet } from '../../node/kubeadm/certificates.js';
import { addressOf, type Execution } from '../context.js';

/** The kubelet takes it up when it next starts. Its name and address are the provider's, so it cannot ask for another's. */
export async function certifyKubelet({ controllers, fleet }: Execution, machine: Machine): Promise<void> {
  const addresses = addressesOf({ ...machine, address: addressOf(machine) });
  const sign = (controller: Host): Promise<string> => signKubelet(controller, machine.hostname, addresses);
  const host = fleet.host(machine);
  // A controller needs no API for this, since its new settings may be what brings that back.
  await serveKubeletWith(host, await (machine.controlPlane && hasJoined(machine) ? sign(host) : controllers.use(sign)));
}
