// Restarting a node, or its control plane, without harm to the cluster.
import { hasCode, OverkubeError } from '../../core/errors.js';
import type { Machine } from '../../model/state.js';
import { answersSsh } from '../../node/access/liveness.js';
import { awaitControlPlane } from '../../node/kubeadm/control-plane.js';
import { reboot } from '../../node/system/reboot.js';
import { type Execution, machineOf } from '../context.js';
import { whileUnavailable } from './availability.js';
import { awaitSsh } from './boot.js';
import { drain, mayPause, uncordon } from './drain.js';
import { withoutAddress } from './endpoint.js';
import { requireQuorum } from './membership.js';
import { awaitReport } from './readiness.js';

const PROBE_SECONDS = 30;
const GENTLE_REBOOT_SECONDS = 300;

/** Checks the quorum, keeps other work off the controller, and waits for its control plane afterwards. */
export async function restarting(execution: Execution, machine: Machine, change: () => Promise<void>): Promise<void> {
  if (!machine.controlPlane) return change();
  await requireQuorum(execution, { action: 'restart', name: machine.hostname });
  if (mayPause(execution)) await execution.watchers.count();
  await execution.controllers.whileChanging(machine, () =>
    withoutAddress(execution, machine, async () => {
      await change();
      await awaitControlPlane(execution.fleet.host(machine));
    }),
  );
}

async function cutPower(execution: Execution, machine: Machine): Promise<void> {
  const { run, writer, controllers } = execution;
  const { hostname: name } = machine;
  if (machine.controlPlane) await requireQuorum(execution, { action: 'restart', name });
  await controllers.whileChanging(machine, () =>
    run.task('restart-machine', 'restart the server', name, async () => {
      if (await writer.restart(machine)) return awaitSsh(execution, machine);
      throw new OverkubeError('host', `${name} does not answer SSH, and could not be restarted from outside.`, {
        hint: 'Restart it by other means, and run `overkube apply` to put it back in service.',
      });
    }),
  );
}

/** From inside where it lets us in, so that its pods can end well. Whether that has helped is for the caller to see. */
export async function restartUnready(execution: Execution, node: string): Promise<void> {
  const { run, fleet, writer, controllers } = execution;
  const machine = machineOf(execution, node);
  const { hostname: name } = machine;
  const gently = async (): Promise<boolean> => {
    if (machine.state !== 'active' || !(await answersSsh(fleet, machine, 0))) return false;
    return reboot(run, fleet.host(machine), GENTLE_REBOOT_SECONDS).then(
      () => true,
      (error: unknown) => (hasCode(error, 'host', 'timeout', 'host-key') ? false : Promise.reject(error)),
    );
  };
  if (machine.controlPlane) await requireQuorum(execution, { action: 'restart', name });
  await controllers.whileChanging(machine, () =>
    run.task('reboot', 'reboot', name, async () => {
      if ((await gently()) || (await writer.restart(machine))) return;
      throw new OverkubeError('cloud', `The server of ${name} did not come back from a hard reboot.`);
    }),
  );
}

export function drainAndReboot(execution: Execution, node: string, allowance: number): Promise<void> {
  const { run, fleet } = execution;
  const machine = machineOf(execution, node);
  const { hostname } = machine;
  return whileUnavailable(execution, hostname, allowance, async () => {
    const answers = await answersSsh(fleet, machine, PROBE_SECONDS);
    // A wrong key is an answer too, and must stop the run before the drain.
    if (answers) await fleet.host(machine).connect();
    await drain(execution, hostname);
    const gently = (): Promise<void> => run.task('reboot', 'reboot', hostname, () => reboot(run, fleet.host(machine)));
    await (answers ? restarting(execution, machine, gently) : cutPower(execution, machine));
    if (machine.controlPlane && !answers) await awaitControlPlane(fleet.host(machine));
    await run.task('wait-ready', 'wait until Ready', hostname, () => awaitReport(execution, machine));
    await uncordon(execution, hostname);
  });
}
