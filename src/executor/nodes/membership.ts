// Who is in etcd, and who has a Node.
import { OverkubeError } from '../../core/errors.js';
import { isForeign } from '../../model/annotations.js';
import { nodePatch } from '../../model/kubernetes/node-patch.js';
import { quorumFault, type Risk } from '../../model/kubernetes/quorum.js';
import type { Machine, Member } from '../../model/state.js';
import { type EtcdMember, etcdMembers, removeEtcdMember } from '../../node/kubeadm/etcd.js';
import { type ClusterNode, deleteNode, deletePodsOf, findNode, patchNode } from '../../node/kubernetes/nodes.js';
import { type SettingsPart, settingsAnnotations } from '../../planner/applied-settings.js';
import { desiredNode, type Execution, machineOf } from '../context.js';

const SETTLE_SECONDS = 120;

/** Asks etcd again just before the step, and gives a member that has only just restarted time to catch up. */
export async function requireQuorum({ run, controllers, writer }: Execution, risk: Risk): Promise<void> {
  // Until an adopted controller is converted, its member may have a name of its own.
  const names = new Map([...writer.machines.values()].filter(isForeign).map((one) => [one.address, one.hostname]));
  const named = (member: EtcdMember): EtcdMember => ({ ...member, name: names.get(member.address) ?? member.name });
  const deadline = run.clock.now() + SETTLE_SECONDS * 1000;
  let fault: string | undefined;
  await run.waiting({ what: "etcd's members", why: () => fault }, async () => {
    for (;;) {
      const voters = (await controllers.use(etcdMembers)).filter((member) => !member.learner);
      fault = quorumFault(voters.map(named), risk);
      if (!fault) return;
      if (run.clock.now() >= deadline) throw new OverkubeError('refused', fault);
      await run.sleep(2000);
    }
  });
}

async function removeMember({ controllers }: Execution, isIt: (member: EtcdMember) => boolean): Promise<void> {
  await controllers.use(async (controller) => {
    const member = (await etcdMembers(controller)).find(isIt);
    if (member) await removeEtcdMember(controller, member);
  });
}

/** By address, since a member that never started has no name. Only a server without a port has none to go by. */
export function leaveEtcd(execution: Execution, { address, hostname }: Machine): Promise<void> {
  return removeMember(execution, (member) =>
    address ? member.address === address : member.name === hostname && !member.healthy,
  );
}

/** One that has come back since the plan stays. */
export function removeStaleMember(execution: Execution, { id, name }: EtcdMember): Promise<void> {
  return execution.run.task('remove-etcd-member', `remove ${name} from etcd`, undefined, () =>
    removeMember(execution, (member) => member.id === id && !member.healthy),
  );
}

export async function forgetNode({ controllers }: Execution, name: string): Promise<void> {
  await controllers.kubernetes(async (api) => {
    await deleteNode(api, name);
    await deletePodsOf(api, name);
  });
}

export async function forgetStaleNode(
  execution: Execution,
  name: string,
  machineId: string | undefined,
): Promise<void> {
  const node = await execution.controllers.kubernetes((api) => findNode(api, name));
  if (node && node.machineId === machineId) await forgetNode(execution, name);
}

/** `applied` are the parts of the settings that the machine has just been given. */
export function markPatch(execution: Execution, member: Member, node: ClusterNode, applied: SettingsPart[]): object {
  const annotations = settingsAnnotations(desiredNode(execution, member), applied);
  return nodePatch(node, member.role, machineOf(execution, member).id, annotations);
}

/** Gives a Node its role's labels and taints, once its kubelet has registered it. */
export async function markNode(execution: Execution, member: Member, applied: SettingsPart[]): Promise<void> {
  const { hostname } = machineOf(execution, member);
  await execution.controllers.kubernetes(async (api) => {
    const node = await findNode(api, hostname);
    if (!node) {
      throw new OverkubeError('timeout', `The kubelet of ${hostname} has not registered its Node.`, {
        hint: `\`overkube logs ${hostname}\` shows why.`,
      });
    }
    await patchNode(api, hostname, markPatch(execution, member, node, applied));
  });
}
