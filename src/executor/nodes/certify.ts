import { hasJoined } from '../../model/annotations.js';
import type { Machine } from '../../model/state.js';
import type { Host } from '../../node/access/host.js';
import { addressesOf } from '../../node/files/kubeadm.js';
import { serveKubeletWith, signKubelet } from '../../node/kubeadm/certificates.js';
import { addressOf, type Execution } from '../context.js';

/** Its name and address are the provider's, so a kubelet cannot ask for another's. */
export function signKubeletOf({ controllers, fleet }: Execution, machine: Machine): Promise<string> {
  const addresses = addressesOf({ ...machine, address: addressOf(machine) });
  const sign = (controller: Host): Promise<string> => signKubelet(controller, machine.hostname, addresses);
  // A controller needs no API for this, since its new settings may be what brings that back.
  return machine.controlPlane && hasJoined(machine) ? sign(fleet.host(machine)) : controllers.use(sign);
}

/** The kubelet takes it up when it next starts. */
export async function certifyKubelet(execution: Execution, machine: Machine): Promise<void> {
  await serveKubeletWith(execution.fleet.host(machine), await signKubeletOf(execution, machine));
}
