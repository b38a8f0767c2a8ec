// Changes to a node that stays.
import { parseVersion } from '../../model/software/versions.js';
import type { Member } from '../../model/state.js';
import { takeBackup } from '../../node/backup/snapshots.js';
import { nodeDigests } from '../../node/files/digests.js';
import { reconfigureController } from '../../node/kubeadm/control-plane.js';
import { clusterVersion, fetchVersion, upgradeControlPlane } from '../../node/kubeadm/upgrade.js';
import { configureNode } from '../../node/system/configure.js';
import { configuredAnnotations, controlPlaneAnnotations } from '../../planner/node-state.js';
import { desiredNode, type Execution, kubeadmNode, machineOf, setupOf } from '../context.js';
import { certifyKubelet } from './certify.js';
import { withCustomSettings } from './custom.js';
import { markNode } from './membership.js';
import { restarting } from './restart.js';

const UPGRADE_SNAPSHOTS_KEPT = 3;

export function configure(
  execution: Execution,
  { member, files, hasNode }: { member: Member; files: boolean; hasNode: boolean },
): Promise<void> {
  const machine = machineOf(execution, member);
  return execution.run.task('configure', 'apply the settings', machine.hostname, async () => {
    if (files) {
      await certifyKubelet(execution, machine);
      const setup = await setupOf(execution, member);
      await withCustomSettings(execution, member, () => configureNode(execution.fleet.host(machine), setup));
    }
    if (hasNode) await markNode(execution, member, ['node']);
    await execution.writer.annotate(
      machine,
      configuredAnnotations(member, nodeDigests(desiredNode(execution, member))),
    );
  });
}

export async function upgrade(execution: Execution, member: Member): Promise<void> {
  const { run, writer, record } = execution;
  const machine = machineOf(execution, member);
  const { hostname } = machine;
  const host = execution.fleet.host(machine);
  const version = parseVersion(execution.spec.kubernetes).text;
  const setup = await setupOf(execution, member);
  await run.task('download-kubernetes', 'download Kubernetes', hostname, () => fetchVersion(host, setup));
  if (record.annotations.upgrading !== version) {
    const path = await run.task('take-snapshot', 'take an etcd snapshot', hostname, () =>
      takeBackup(host, 'upgrade', UPGRADE_SNAPSHOTS_KEPT),
    );
    run.emit({
      type: 'note',
      code: 'snapshot-taken',
      node: hostname,
      message: `The state before the upgrade is in ${path}.`,
    });
    await writer.annotateCluster({ upgrading: version });
  }
  const cluster = await execution.controllers.use(clusterVersion);
  // Where the cluster is still behind, kubeadm takes its version from the configuration that goes in first.
  const own = cluster === version ? (machine.annotations.controlPlaneVersion ?? cluster) : cluster;
  await run.task('upgrade-control-plane', 'upgrade the control plane', hostname, () =>
    restarting(execution, machine, () =>
      upgradeControlPlane(host, setup, kubeadmNode(execution, member), { cluster, own }),
    ),
  );
  await writer.annotate(machine, { controlPlaneVersion: version });
}

export async function reconfigure(execution: Execution, member: Member): Promise<void> {
  const machine = machineOf(execution, member);
  await execution.run.task('reconfigure-control-plane', 'reconfigure the control plane', machine.hostname, () =>
    restarting(execution, machine, () =>
      reconfigureController(execution.fleet.host(machine), kubeadmNode(execution, member)),
    ),
  );
  await markNode(execution, member, ['controlPlane']);
  await execution.writer.annotate(machine, controlPlaneAnnotations(nodeDigests(desiredNode(execution, member))));
}
