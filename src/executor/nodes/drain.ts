import { hasCode, OverkubeError } from '../../core/errors.js';
import { settle } from '../../core/graph.js';
import { whyItStays } from '../../model/kubernetes/budgets.js';
import { avoidPatch, isAvoided } from '../../model/kubernetes/node-patch.js';
import type { Machine } from '../../model/state.js';
import { drainRound } from '../../node/kubeadm/drain.js';
import { cordonPatch, findNode, isOurCordon, patchNode } from '../../node/kubernetes/nodes.js';
import { listAttachedVolumes, listBudgets, listMovablePods } from '../../node/kubernetes/pods.js';
import { type Execution, machineOf } from '../context.js';

// Short rounds, so that a node which dies meanwhile is noticed.
const ROUND_SECONDS = 30;
const DETACH_SECONDS = 120;

/** Moved pods then prefer the nodes that are done, and most move only once. */
export async function avoid(execution: Execution, nodes: string[]): Promise<void> {
  const due = nodes.map((key) => machineOf(execution, key)).filter(({ id }) => execution.downloaded.get(id) !== false);
  const mark = ({ hostname }: Machine): Promise<void> =>
    execution.controllers.kubernetes(async (api) => {
      const node = await findNode(api, hostname);
      if (node?.alive && !isAvoided(node)) await patchNode(api, hostname, avoidPatch(node, true));
    });
  if (due.length > 1) await settle(due.map((machine) => execution.joinInTurn(mark, machine)));
}

/** Takes back what a roll of ours set: its cordon, and the taint of `avoid`. */
export async function uncordon({ controllers }: Execution, name: string): Promise<void> {
  await controllers.kubernetes(async (api) => {
    const node = await findNode(api, name);
    if (node && isAvoided(node)) await patchNode(api, name, avoidPatch(node, false));
    if (node && isOurCordon(node)) await patchNode(api, name, cordonPatch(false));
  });
}

/** The pods of a node whose kubelet is silent would never finish leaving. */
type Round = 'empty' | 'silent' | 'held';

function drainOnce(
  { controllers, spec }: Execution,
  name: string,
  seconds: number,
  ignoreBudgets: boolean,
): Promise<Round> {
  return controllers.kubernetes(async (api) => {
    const node = await findNode(api, name);
    if (!node?.alive) return 'silent';
    if (!node.cordoned) await patchNode(api, name, cordonPatch(true));
    const options = { ignoreBudgets, unmanagedPods: spec.drain.force };
    return (await drainRound(await controllers.pick(), name, seconds, options)) ? 'empty' : 'held';
  });
}

async function refuseUnmanagedPods(execution: Execution, name: string): Promise<void> {
  const [node, pods] = await execution.controllers.kubernetes((api) =>
    Promise.all([findNode(api, name), listMovablePods(api, name)]),
  );
  const unmanaged = pods.filter((pod) => pod.unmanaged && !pod.terminating);
  if (unmanaged.length === 0 || !node?.alive) return;
  await uncordon(execution, name);
  throw new OverkubeError('refused', `${name} was not drained, and is still in service.`, {
    problems: unmanaged.map((pod) => ({ message: `Nothing would recreate the pod ${pod.namespace}/${pod.name}.` })),
    hint: 'Move or delete those pods, or set drain.force to have them deleted, and run the command again.',
  });
}

async function whatStays({ controllers }: Execution, name: string): Promise<string[]> {
  const [pods, budgets] = await controllers.kubernetes((api) =>
    Promise.all([listMovablePods(api, name), listBudgets(api)]),
  );
  return pods.map((pod) => whyItStays(pod, budgets));
}

/** A drain that is still blocked at its deadline uncordons the node, and names what holds it. */
async function evictPods(execution: Execution, name: string): Promise<Round> {
  const { run, spec } = execution;
  const { timeoutSeconds, force } = spec.drain;
  const deadline = run.clock.now() + timeoutSeconds * 1000;
  do {
    const seconds = Math.max(1, Math.min(ROUND_SECONDS, Math.ceil((deadline - run.clock.now()) / 1000)));
    const round = await drainOnce(execution, name, seconds, false);
    if (round !== 'held') return round;
    if (!force) await refuseUnmanagedPods(execution, name);
    await run.sleep(1000);
  } while (run.clock.now() < deadline);
  const last = force ? await drainOnce(execution, name, Math.max(timeoutSeconds, 120), true) : 'held';
  if (last !== 'held') return last;

  const staying = await whatStays(execution, name);
  if (staying.length === 0) return 'empty';
  await uncordon(execution, name);
  throw new OverkubeError(
    'refused',
    `${name} could not be drained within ${timeoutSeconds} s, and is back in service.`,
    {
      problems: staying.map((message) => ({ message })),
      hint: 'Give the workload room or loosen its budget, and run the command again. drain.force overrides budgets.',
    },
  );
}

/** A moved pod would wait six minutes for a volume that its old node never let go. A DaemonSet's stays, hence the limit. */
async function awaitDetached({ run, controllers }: Execution, name: string): Promise<void> {
  let attached: string[] = [];
  try {
    const why = (): string => attached.join(', ');
    await run.until({ what: 'its volumes to be detached', node: name, why, seconds: DETACH_SECONDS }, async () => {
      attached = await controllers.kubernetes((api) => listAttachedVolumes(api, name));
      return attached.length === 0;
    });
  } catch (error) {
    if (!hasCode(error, 'timeout') || attached.length === 0) throw error;
    run.warn(
      'volumes-attached',
      `${name} still has the volumes ${attached.join(', ')}, ${DETACH_SECONDS} s after its drain.`,
    );
  }
}

/** Only with fewer than three controllers does one's restart pause the API. */
export function mayPause({ controllers }: Execution): boolean {
  return controllers.running().length < 3;
}

/**
 * An address that something else moves among the controllers leaves clients on dead connections until their next ping.
 * The API servers go on counting those, so with three controllers no count is taken, and the wait goes by the clock.
 */
export function mayLoseClients(execution: Execution): boolean {
  return mayPause(execution) || execution.writer.foundation().endpoint.kind === 'address';
}

/** Gives whether the node is empty. If not, its kubelet is silent, and its pods may still run. */
export function drain(execution: Execution, name: string): Promise<boolean> {
  const { run, spec, controllers, watchers } = execution;
  return run.task('drain', 'drain', name, async () => {
    if (!spec.drain.force) await refuseUnmanagedPods(execution, name);
    if (mayLoseClients(execution)) {
      await controllers.healthy();
      await watchers.awaitReturn(name);
      // While its pods still watch: a controller's drain comes before its restart.
      if (mayPause(execution) && controllers.running().some(({ hostname }) => hostname === name))
        await watchers.count();
    }
    const why = async (): Promise<string> => (await whatStays(execution, name)).slice(0, 3).join(' ');
    const waiting = { what: 'its pods to leave', node: name, why };
    if ((await execution.run.waiting(waiting, () => evictPods(execution, name))) === 'silent') return false;
    await awaitDetached(execution, name);
    return true;
  });
}
