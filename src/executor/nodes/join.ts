// A prepared machine becomes a node: the first by `kubeadm init`, the others by `kubeadm join`.

import { digest } from '../../core/digest.js';
import { settle } from '../../core/graph.js';
import { updateAnnotations, updateDigest } from '../../model/annotations.js';
import { fixedSettings, settingAnnotations } from '../../model/settings.js';
import { runtimeName } from '../../model/software/downloads.js';
import { parseVersion } from '../../model/software/versions.js';
import { type Machine, type Member, nodeKey } from '../../model/state.js';
import { agentKeyDigest, agentLineIn, writeAgentKey } from '../../node/access/agent-key.js';
import { apiOf } from '../../node/access/api-tunnel.js';
import type { ArchiveSource } from '../../node/backup/archive.js';
import { uploadBackup } from '../../node/backup/snapshots.js';
import { nodeDigests } from '../../node/files/digests.js';
import { serveKubeletWith } from '../../node/kubeadm/certificates.js';
import { initCluster, joinController, joinWorker, registerAfresh, settleAttempt } from '../../node/kubeadm/join.js';
import { copySharedKeys } from '../../node/kubeadm/shared-keys.js';
import { findNode, listNodes, patchNode } from '../../node/kubernetes/nodes.js';
import { writeAuthorizedKeys } from '../../node/system/configure.js';
import type { SettingsPart } from '../../planner/applied-settings.js';
import { configuredAnnotations, controlPlaneAnnotations } from '../../planner/node-state.js';
import { desiredNode, type Execution, kubeadmNode, machineOf } from '../context.js';
import { signKubeletOf } from './certify.js';
import { joinedControllers, serveApiFrom } from './endpoint.js';
import { relievingRestoredEtcd } from './etcd.js';
import { forgetNode, leaveEtcd, markNode, markPatch, requireQuorum } from './membership.js';

const partsOf = ({ role }: Member): SettingsPart[] => (role.controlPlane ? ['node', 'controlPlane'] : ['node']);

/** Stands for what kubeadm bakes into a node. A join that was made with other values is undone and made again. */
function markerOf(execution: Execution, member: Member, cluster: string): string {
  const { spec } = execution;
  const { controlPlane } = nodeDigests(desiredNode(execution, member));
  return digest([
    cluster,
    member.hostname,
    parseVersion(spec.kubernetes).text,
    { ...fixedSettings(spec), controlPlane },
  ]);
}

async function annotateJoined(execution: Execution, member: Member): Promise<void> {
  const { spec, admission, writer } = execution;
  const version = parseVersion(spec.kubernetes).text;
  const digests = nodeDigests(desiredNode(execution, member));
  await writer.annotate(machineOf(execution, member), {
    ...settingAnnotations(fixedSettings(spec)),
    ...configuredAnnotations(member, digests),
    ...updateAnnotations([
      ...admission.updates,
      ...(spec.updateIdentifier ? [updateDigest(spec.updateIdentifier)] : []),
    ]),
    stage: 'joined',
    kubernetes: version,
    runtime: runtimeName(spec),
    ...(member.role.controlPlane && { ...controlPlaneAnnotations(digests), controlPlaneVersion: version }),
  });
}

/** A restored etcd remembers the machines of its day. Nodes that others added stay. */
async function forgetEarlierMachines(execution: Execution): Promise<void> {
  const ids = new Set([...execution.writer.machines.values()].map(({ id }) => id));
  for (const { name, machineId } of await execution.controllers.kubernetes(listNodes)) {
    if (machineId !== undefined && !ids.has(machineId)) await forgetNode(execution, name);
  }
}

export async function foundCluster(
  execution: Execution,
  member: Member,
  backup: ArchiveSource | undefined,
): Promise<void> {
  const { run, record } = execution;
  const machine = machineOf(execution, member);
  const host = execution.fleet.host(machine);
  const marker = markerOf(execution, member, `founder ${record.id} ${record.annotations.restoring ?? ''}`);
  const [code, title] = backup
    ? ['restore-control-plane', 'restore the control plane']
    : ['kubeadm-init', 'kubeadm init'];
  await run.task(code, title, machine.hostname, async () => {
    const attempt = await settleAttempt(host, marker);
    await serveApiFrom(execution, [machine]);
    if (backup && attempt !== 'done') await uploadBackup(host, backup());
    const init = initCluster(host, kubeadmNode(execution, member), marker, backup !== undefined);
    await (backup ? relievingRestoredEtcd(execution, nodeKey(member), init) : init);
    if (backup) await registerAfresh(host, machine.hostname);
    await run.until({ what: `the Node of ${machine.hostname}`, seconds: 180 }, async () => {
      const found = await findNode(apiOf(run, host), machine.hostname);
      const patch = found && markPatch(execution, member, found, partsOf(member));
      return (
        patch &&
        patchNode(apiOf(run, host), machine.hostname, patch).then(
          () => true,
          () => false,
        )
      );
    });
    await annotateJoined(execution, member);
    await execution.writer.annotateCluster({ founded: '1', rotating: undefined });
    if (backup) await forgetEarlierMachines(execution);
  });
}

/** With the key that the controllers let in. */
async function letAgentIn({ spec, record, fleet, writer, admission }: Execution, machine: Machine): Promise<void> {
  if (record.annotations.agent === undefined || machine.annotations.agentKey) return;
  const line = agentLineIn(await admission.authorizedKeys());
  if (!line) return;
  await writeAgentKey(fleet.host(machine), spec, line);
  await writer.annotate(machine, { agentKey: agentKeyDigest(line) });
}

export async function joinCluster(execution: Execution, member: Member): Promise<void> {
  const { run, spec, controllers, admission } = execution;
  const machine = machineOf(execution, member);
  const host = execution.fleet.host(machine);
  await run.task('kubeadm-join', 'kubeadm join', machine.hostname, async () => {
    // The token is made while the node gets its keys. If that fails, so does the join.
    if (!machine.controlPlane) admission.invitation().catch(() => undefined);
    const marker = markerOf(execution, member, await admission.authority());
    const [attempt, pair] = await settle([
      settleAttempt(host, marker, machine.controlPlane ? () => leaveEtcd(execution, machine) : undefined),
      signKubeletOf(execution, machine),
    ]);
    if (attempt === 'undone' || (attempt === 'none' && execution.record.annotations.restoring))
      await forgetNode(execution, machine.hostname);
    // A machine that the agent made had the controllers' keys from the start.
    if (!spec.ssh.authorizedKeys && !spec.hosts && !(execution.fleet.inside && machine.annotations.agentKey))
      await writeAuthorizedKeys(host, spec, await admission.authorizedKeys());
    await letAgentIn(execution, machine);
    if (attempt !== 'done') await serveKubeletWith(host, pair);
    const config = kubeadmNode(execution, member);
    if (machine.controlPlane) {
      await requireQuorum(execution, { action: 'add', name: machine.hostname });
      await joinController(host, config, marker, {
        ...(await admission.invitation()),
        keys: await controllers.use(copySharedKeys),
      });
      await serveApiFrom(execution, [...joinedControllers(execution), machine]);
    } else {
      await joinWorker(host, config, marker, await admission.invitation());
    }
    await markNode(execution, member, partsOf(member));
    await annotateJoined(execution, member);
  });
}
