// Runs the actions of an adoption.
import { settle } from '../core/graph.js';
import { isForeign, updateAnnotations, updateDigest } from '../model/annotations.js';
import { dnsAddress } from '../model/network/ranges.js';
import type { Handlers } from '../model/plan/action.js';
import { fixedSettings, settingAnnotations } from '../model/settings.js';
import { runtimeName } from '../model/software/downloads.js';
import { parseVersion } from '../model/software/versions.js';
import type { Member } from '../model/state.js';
import { addDnsService, announceApi } from '../node/adoption/objects.js';
import {
  disableEtcdV2,
  enterController,
  finishAdoption,
  installKeepalived,
  moveEtcdIntoPod,
  readEncryptedSecrets,
  requireApiAt,
  saveOriginals,
  switchKubelet,
  takeFirstBackup,
  uploadKubeletConfig,
  withdrawAddress,
} from '../node/adoption/take-over.js';
import { nodeDigests } from '../node/files/digests.js';
import { apiUrl } from '../node/files/kubeadm.js';
import { copySharedKeys } from '../node/kubeadm/shared-keys.js';
import { fetchVersion } from '../node/kubeadm/upgrade.js';
import { rewriteSecrets } from '../node/kubernetes/rotation.js';
import { installNode } from '../node/system/install.js';
import { awaitPackageManager } from '../node/system/packages.js';
import { fetchRuntime } from '../node/system/runtime.js';
import type { AdoptionAction } from '../planner/adoption/plan.js';
import { configuredAnnotations } from '../planner/node-state.js';
import { addressOf, desiredNode, type Execution, kubeadmNode, machineOf, setupOf } from './context.js';
import { whileUnavailable } from './nodes/availability.js';
import { certifyKubelet } from './nodes/certify.js';
import { withCustomSettings } from './nodes/custom.js';
import { drain, uncordon } from './nodes/drain.js';
import { joinedControllers, serveApiFrom } from './nodes/endpoint.js';
import { markNode, requireQuorum } from './nodes/membership.js';
import { awaitKubeProxy, awaitReady } from './nodes/readiness.js';
import { restarting } from './nodes/restart.js';

async function backUp(execution: Execution, member: Member): Promise<void> {
  const { run, fleet } = execution;
  const host = fleet.host(machineOf(execution, member));
  await fetchVersion(host, await setupOf(execution, member));
  const message = `The state before the adoption is in ${await takeFirstBackup(host, kubeadmNode(execution, member))}.`;
  run.emit({ type: 'note', code: 'snapshot-taken', node: member.hostname, message });
}

/** Before any host is in the record, so that an address that does not work can still be changed. */
async function shareAddress(execution: Execution): Promise<void> {
  const { fleet, writer } = execution;
  const { kind, address } = writer.foundation().endpoint;
  const machines = [...writer.machines.values()];
  const holders = kind === 'virtual-ip' ? machines.filter(({ controlPlane }) => controlPlane) : [];
  await settle(holders.map((machine) => installKeepalived(fleet.host(machine))));
  try {
    await serveApiFrom(execution, holders);
    await settle(machines.map((machine) => execution.installInTurn(requireApiAt, fleet.host(machine), address)));
  } catch (error) {
    await Promise.allSettled(holders.map((machine) => withdrawAddress(fleet.host(machine))));
    throw error;
  }
}

/** All is downloaded before any drain, so that a mirror that lacks something costs nothing. */
async function enter(execution: Execution, member: Member, first: Member): Promise<void> {
  const { spec, fleet, writer } = execution;
  const machine = machineOf(execution, member);
  const [host, setup] = [fleet.host(machine), await setupOf(execution, member)];
  await fetchVersion(host, setup);
  await fetchRuntime(host, setup);
  if (machine.controlPlane) {
    const keys = await copySharedKeys(fleet.host(machineOf(execution, first)));
    await enterController(host, kubeadmNode(execution, member), keys);
  } else await saveOriginals(host);
  const version = parseVersion(spec.kubernetes).text;
  await writer.annotate(machine, {
    ...settingAnnotations(fixedSettings(spec)),
    // Adopting a node does not update its packages.
    ...updateAnnotations(spec.updateIdentifier ? [updateDigest(spec.updateIdentifier)] : []),
    stage: 'joined',
    foreign: '1',
    kubernetes: version,
    ...(machine.controlPlane && { controlPlaneVersion: version }),
  });
}

/** On every member, before any moves. */
async function readyEtcd(execution: Execution): Promise<void> {
  for (const machine of joinedControllers(execution).filter(isForeign)) {
    await requireQuorum(execution, { action: 'restart', name: machine.hostname });
    await disableEtcdV2(execution.fleet.host(machine));
  }
}

async function convert(execution: Execution, member: Member): Promise<void> {
  const { run, spec, fleet, writer } = execution;
  const machine = machineOf(execution, member);
  const [{ hostname }, address] = [machine, addressOf(machine)];
  const [host, setup] = [fleet.host(machine), await setupOf(execution, member)];
  await awaitPackageManager(run, host);
  await drain(execution, hostname);
  await run.task('convert-node', 'convert the node', hostname, () =>
    restarting(execution, machine, async () => {
      await withCustomSettings(execution, member, () => installNode(host, setup, { address }));
      // First, since a kubelet takes two minutes over a manifest that changes just as it starts.
      if (machine.controlPlane) await moveEtcdIntoPod(host);
      if (machine.controlPlane && joinedControllers(execution).length > 1) await readEncryptedSecrets(host);
      await certifyKubelet(execution, machine);
      await switchKubelet(host, kubeadmNode(execution, member));
    }),
  );
  await markNode(execution, member, ['node']);
  await run.task('wait-ready', 'wait until Ready', hostname, () => awaitReady(execution, [hostname]));
  await uncordon(execution, hostname);
  await writer.annotate(machine, {
    ...configuredAnnotations(member, nodeDigests(desiredNode(execution, member))),
    runtime: runtimeName(spec),
    foreign: undefined,
  });
}

async function alignObjects(execution: Execution): Promise<void> {
  const { spec, controllers, writer } = execution;
  await controllers.kubernetes((api) => addDnsService(api, dnsAddress(spec.network.serviceCidr)));
  await controllers.use(uploadKubeletConfig);
  const url = apiUrl(writer.foundation().endpoint.address);
  if (await controllers.kubernetes((api) => announceApi(api, url))) await awaitKubeProxy(execution);
}

async function finish(execution: Execution): Promise<void> {
  const { spec, controllers, fleet, writer } = execution;
  await controllers.kubernetes(rewriteSecrets);
  await settle(joinedControllers(execution).map((machine) => finishAdoption(fleet.host(machine))));
  await writer.annotateCluster({ adopting: undefined, protected: spec.deletionProtection ? '1' : undefined });
}

export const adoptionHandlers: Handlers<AdoptionAction, Execution> = {
  'adoption.back-up': (execution, { data }) =>
    execution.run.task('take-snapshot', 'take a backup, and load it', data.hostname, () => backUp(execution, data)),
  'adoption.share-address': (execution) =>
    execution.run.task('share-address', "try the API's new address", undefined, () => shareAddress(execution)),
  'adoption.enter': (execution, { data: { member, first } }) =>
    execution.installInTurn(() =>
      execution.run.task('download-kubernetes', 'download Kubernetes and containerd', member.hostname, () =>
        enter(execution, member, first),
      ),
    ),
  'adoption.ready-etcd': (execution) =>
    execution.run.task('ready-etcd', 'prepare etcd', undefined, () => readyEtcd(execution)),
  'adoption.convert': (execution, { data }) =>
    whileUnavailable(execution, data.hostname, 1, () => convert(execution, data)),
  'adoption.align': (execution) =>
    execution.run.task('align-objects', "align kubeadm's objects", undefined, () => alignObjects(execution)),
  'adoption.finish': (execution) =>
    execution.run.task('rewrite-secrets', 'encrypt the Secrets', undefined, () => finish(execution)),
};
