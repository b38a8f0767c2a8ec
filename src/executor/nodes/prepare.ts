// All that a new node does before it needs the cluster.
import { FLANNEL_IMAGE, FLANNEL_PLUGIN_IMAGE } from '../../addons/built-in/images.js';
import { OverkubeError } from '../../core/errors.js';
import { settle } from '../../core/graph.js';
import { providerEnabled } from '../../model/provider.js';
import type { Member } from '../../model/state.js';
import { runBeforeJoin } from '../../node/custom/apply.js';
import { pullImages } from '../../node/kubeadm/images.js';
import { addIpv6, dropDnsServers, installNode } from '../../node/system/install.js';
import { awaitPackageManager } from '../../node/system/packages.js';
import { clockProblem } from '../../node/system/system.js';
import { addressOf, type Execution, machineOf, setupOf } from '../context.js';
import { awaitSsh, secureMachine } from './boot.js';
import { withCustomSettings } from './custom.js';
import { fetchUpdate, installUpdate } from './refresh/packages.js';

export async function prepareNode(execution: Execution, member: Member): Promise<void> {
  const { run, spec } = execution;
  const machine = machineOf(execution, member);
  const host = execution.fleet.host(machine);
  if (!machine.controlPlane) execution.admission.fetchAhead();
  const setup = await run.task('wait-ssh', 'wait for SSH', machine.hostname, async () => {
    await awaitSsh(execution, machine);
    const [inspected] = await settle([setupOf(execution, member), secureMachine(execution, machine)]);
    return inspected;
  });
  const problem = clockProblem(setup.facts);
  if (problem)
    throw new OverkubeError('refused', `${machine.hostname} ${problem}.`, {
      hint: 'Set the clock that is wrong, and run the command again.',
    });
  // With the id, the cloud controller never has to find the server by a name that another may share.
  const providerId = providerEnabled(spec) && machine.serverId ? `openstack:///${machine.serverId}` : undefined;
  const install = (): Promise<void> =>
    run.task('install', 'install', machine.hostname, async () => {
      const { ipv6 } = setup.foundation;
      if (ipv6 && machine.ipv6Address) await addIpv6(host, ipv6, addressOf(machine), machine.ipv6Address);
      const otherDnsServers = execution.writer.interfacesOf(member).flatMap(({ dnsServers }) => dnsServers);
      if (otherDnsServers.length > 0) await dropDnsServers(host, addressOf(machine), otherDnsServers);
      await awaitPackageManager(run, host);
      await withCustomSettings(execution, member, () =>
        installNode(host, setup, { address: addressOf(machine), providerId }),
      );
    });
  await (machine.controlPlane ? install() : execution.installInTurn(install));
  if (spec.updateIdentifier !== '' && (await fetchUpdate(execution, machine))) await installUpdate(execution, machine);
  const { node } = member.role;
  if (node.beforeJoin.length > 0)
    await run.task('before-join', 'run the commands of beforeJoin', machine.hostname, () => runBeforeJoin(host, node));
}

export async function pullAhead(execution: Execution, member: Member): Promise<void> {
  const { run, fleet, spec } = execution;
  const [host, setup] = [fleet.host(machineOf(execution, member)), await setupOf(execution, member)];
  const images = spec.cni === 'flannel' ? [FLANNEL_IMAGE, FLANNEL_PLUGIN_IMAGE] : [];
  await run.task('pull-images', 'pull the images', member.hostname, () => pullImages(host, setup, images));
}
