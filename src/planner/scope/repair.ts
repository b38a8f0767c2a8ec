// The steps that the agent may ask for. Each is planned only if the node is still down, as seen under the lock.

import type { RepairStep } from '../../model/agent/journal.js';
import { REPAIR_ANNOTATION } from '../../model/agent/rules.js';
import type { Machine } from '../../model/state.js';
import { type ClusterNode, isOurCordon } from '../../node/kubernetes/nodes.js';
import { nodeOfMachine, type Situation, whyDown } from '../situation.js';

/** Whether somebody has asked that repair leave it alone, or has cordoned it. */
export function isSpared(node: ClusterNode | undefined): boolean {
  if (!node) return false;
  return /^(false|no|off)$/i.test(node.annotations[REPAIR_ANNOTATION] ?? '') || (node.cordoned && !isOurCordon(node));
}

export function isDueFor(step: RepairStep, { spec, scope, cluster }: Situation, machine: Machine): boolean {
  if (scope?.repair?.step !== step || scope.repair.machineId !== machine.id || !cluster.nodes) return false;
  const node = nodeOfMachine(cluster, machine);
  return whyDown(spec, node) !== undefined && !isSpared(node);
}
