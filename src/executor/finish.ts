// The end of an apply. It also takes back what a run that was cut off may have left: a join token, a cordon, a taint.
import { settle } from '../core/graph.js';
import { hasJoined } from '../model/annotations.js';
import { isAvoided } from '../model/kubernetes/node-patch.js';
import { findCrowdedDns, moveDns } from '../node/kubernetes/dns.js';
import { isOurCordon, listNodes } from '../node/kubernetes/nodes.js';
import { deleteTokens } from '../node/kubernetes/tokens.js';
import type { Finish } from '../planner/actions.js';
import type { Execution } from './context.js';
import { mayLoseClients, uncordon } from './nodes/drain.js';
import { joinedControllers, serveApiFrom } from './nodes/endpoint.js';
import { awaitDns, awaitReady, awaitReturn } from './nodes/readiness.js';

async function spreadDns(execution: Execution): Promise<void> {
  const { controllers, watchers } = execution;
  const pod = await controllers.kubernetes(findCrowdedDns);
  if (!pod?.node) return;
  if (mayLoseClients(execution)) await watchers.awaitReturn(pod.node);
  await controllers.kubernetes((api) => moveDns(api, pod));
}

export async function finish(
  execution: Execution,
  { endpoint, spared, started, spreadsDns, part }: Finish,
): Promise<void> {
  const { run, writer, controllers } = execution;
  let leavesCordon = false;
  const tidy = async (): Promise<void> => {
    if (endpoint) await serveApiFrom(execution, joinedControllers(execution));
    await controllers.kubernetes(deleteTokens);
    const nodes = await controllers.kubernetes(listNodes);
    for (const node of nodes.filter((one) => isOurCordon(one) || isAvoided(one))) {
      if (part?.nodes.includes(node.name) === false) leavesCordon = true;
      else await uncordon(execution, node.name);
    }
  };
  const names = [...writer.machines.values()]
    .filter(hasJoined)
    .map(({ hostname }) => hostname)
    .filter((name) => !spared.includes(name));
  const back = started
    .flatMap((node) => writer.machines.get(node) ?? [])
    .filter(({ hostname }) => names.includes(hostname));
  const ready = async (): Promise<void> => {
    await settle(back.map((machine) => awaitReturn(execution, machine)));
    await awaitReady(execution, names);
  };
  await settle([tidy(), run.task('wait-ready', 'wait until Ready', undefined, ready)]);
  await awaitDns(execution);
  if (spreadsDns) await spreadDns(execution);
  if (!part)
    await writer.annotateCluster({ founded: '1', unfinished: undefined, upgrading: undefined, restoring: undefined });
  else if (part.ends && !leavesCordon) await writer.annotateCluster({ unfinished: undefined });
}
