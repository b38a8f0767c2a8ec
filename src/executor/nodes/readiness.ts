// Waiting for nodes, kube-proxy and DNS.

import { FLANNEL_NAMESPACE } from '../../addons/built-in/flannel.js';
import { SYSTEM } from '../../addons/built-in/objects.js';
import { hasCode, messageOf, OverkubeError } from '../../core/errors.js';
import type { Machine } from '../../model/state.js';
import { awaitControlPlane } from '../../node/kubeadm/control-plane.js';
import { dnsAnswers } from '../../node/kubeadm/health.js';
import { nudgeUnreadyDns } from '../../node/kubernetes/dns.js';
import { type ClusterNode, listNodes } from '../../node/kubernetes/nodes.js';
import { listPendingPods, nudge } from '../../node/kubernetes/nudge.js';
import { awaitRollouts } from '../../node/kubernetes/workloads.js';
import { bootId } from '../../node/system/reboot.js';
import { canBeReady } from '../../planner/situation.js';
import type { Execution } from '../context.js';

const READY_SECONDS = 600;
/** A pod that needs longer has another cause, and the kubelet's own pace suits that. */
const NUDGE_SECONDS = 15;
const FLANNEL_START_SECONDS = 2;

/** A new kubelet may try Flannel's pod before it has read the Services. One that stays pending is nudged, once. */
function flannelNudger({ run, spec, controllers }: Execution): () => Promise<void> {
  const [seen, nudged] = [new Set<string>(), new Set<string>()];
  let due = 0;
  return async () => {
    const now = run.clock.now();
    if (spec.cni !== 'flannel' || now < due) return;
    due = now + FLANNEL_START_SECONDS * 1000;
    await controllers.kubernetes(async (api) => {
      const pending = await listPendingPods(api, FLANNEL_NAMESPACE);
      const late = pending.filter((name) => seen.has(name) && !nudged.has(name));
      for (const name of pending) (seen.has(name) ? nudged : seen).add(name);
      await nudge(api, FLANNEL_NAMESPACE, late, now);
    }, READY_SECONDS);
  };
}

/** `isBehind` says why a Node's status is still that from before a change, if it is. */
export async function awaitReady(
  execution: Execution,
  names: string[],
  isBehind?: (node: ClusterNode) => string | undefined,
): Promise<void> {
  let waiting: { name: string; why: string }[] = [];
  const nudgeFlannel = flannelNudger(execution);
  const look = async (): Promise<boolean> => {
    const nodes = new Map(
      (await execution.controllers.kubernetes(listNodes, READY_SECONDS)).map((node) => [node.name, node]),
    );
    waiting = names.flatMap((name) => {
      const node = nodes.get(name);
      const why = node
        ? (isBehind?.(node) ?? (canBeReady(execution.spec) ? node.notReady : undefined))
        : 'it has no Node';
      return why ? [{ name, why }] : [];
    });
    if (waiting.some(({ name }) => nodes.get(name)?.notReady)) await nudgeFlannel();
    return waiting.length === 0;
  };
  const why = (): string => {
    const named = waiting.slice(0, 3).map((node) => `${node.name}: ${node.why}`);
    return [...named, ...(waiting.length > 3 ? [`and ${waiting.length - 3} more`] : [])].join('; ');
  };
  try {
    if (names.length > 0)
      await execution.run.until(
        { what: 'the nodes to be Ready', why, seconds: READY_SECONDS, everySeconds: 0.3 + names.length / 40 },
        look,
      );
  } catch (error) {
    if (!hasCode(error, 'timeout') || waiting.length === 0) throw error;
    throw new OverkubeError('timeout', `Not every node was Ready after ${READY_SECONDS} s.`, {
      problems: waiting.map(({ name, why }) => ({ message: `${name}: ${why}` })),
      hint: '`overkube status` and `overkube logs NODE` tell more, and `overkube node replace NODE` makes a new one.',
    });
  }
}

export async function awaitReturn(execution: Execution, machine: Machine): Promise<void> {
  if (machine.controlPlane) await awaitControlPlane(execution.fleet.host(machine));
  await awaitReport(execution, machine);
}

/** After a reboot or a short power cut, a Node still says Ready from before it. */
export async function awaitReport(execution: Execution, machine: Machine): Promise<void> {
  const boot = await bootId(execution.fleet.host(machine));
  await awaitReady(execution, [machine.hostname], (seen) =>
    seen.bootId === boot ? undefined : 'its kubelet has not reported since its server started',
  );
}

/** kubeadm's upgrade replaces kube-proxy node by node. Meanwhile a node would go on sending requests to evicted pods. */
export async function awaitKubeProxy({ run, controllers }: Execution): Promise<void> {
  await run.task('wait-kube-proxy', 'wait for kube-proxy', undefined, async () => {
    try {
      await controllers.kubernetes((api) => awaitRollouts(run, api, SYSTEM, ['daemonset/kube-proxy']));
    } catch (error) {
      if (!hasCode(error, 'host', 'timeout')) throw error;
      // The rest of this run may be what removes the node that holds the rollout up.
      run.warn(
        'kube-proxy-behind',
        `kube-proxy is not up to date on every node, so a drain may lose requests. ${messageOf(error)}`,
      );
    }
  });
}

export async function awaitDns({ run, spec, controllers }: Execution): Promise<void> {
  if (!canBeReady(spec)) return;
  const nudgesEnd = run.clock.now() + NUDGE_SECONDS * 1000;
  const look = async (): Promise<boolean> => {
    if (await controllers.use((controller) => dnsAnswers(controller, spec.network.dnsDomain))) return true;
    if (run.clock.now() < nudgesEnd) await controllers.kubernetes((api) => nudgeUnreadyDns(api, run.clock.now()));
    return false;
  };
  const wait = {
    what: "the cluster's DNS",
    seconds: READY_SECONDS,
    everySeconds: 0.5,
    hint: '`overkube status` shows the add-ons that are not ready.',
  };
  await run.task('wait-dns', 'wait for DNS', undefined, () => run.until(wait, look));
}
