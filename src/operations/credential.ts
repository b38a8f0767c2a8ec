import { rotateAgentAccess, rotateClusterCredential } from '../addons/index.js';
import { OverkubeError } from '../core/errors.js';
import { startExecution } from '../executor/context.js';
import { addonWork } from '../executor/execute.js';
import { providerEnabled } from '../model/provider.js';
import { requireKeys, type Spec } from '../spec/schema.js';
import { withConnections, withLock } from './shared/connections.js';
import { findCluster } from './shared/live-cluster.js';
import { addonContext, clusterSpec } from './shared/propose.js';
import type { Options } from './types.js';

/** Gives the cluster a new application credential, and deletes the old one once nothing uses it. The agent gets a new one too, and a new key. */
export async function rotateCredential(file: Spec, options: Options = {}): Promise<void> {
  return withConnections(requireKeys(file, 'name', 'kubernetes'), options, async (connections) => {
    await findCluster(connections);
    await withLock(connections, async () => {
      const [{ infrastructure }, spec] = [await findCluster(connections), await clusterSpec(connections)];
      if (!infrastructure.foundation) {
        throw new OverkubeError('refused', "The cluster's API endpoint is not whole.", {
          hint: 'Run `overkube apply` first.',
        });
      }
      const execution = startExecution({ ...connections, spec }, infrastructure);
      const work = addonWork(execution, await addonContext(connections, spec, infrastructure));
      const hasAgent = execution.record.annotations.agent !== undefined;
      if (providerEnabled(spec) || !hasAgent) await rotateClusterCredential(work);
      if (hasAgent) await rotateAgentAccess(work);
    });
  });
}
