// One drain serves a new runtime, kubelet and packages. A node that fails stays cordoned, and is the next run's first.
import { updateAnnotations, updateDigest, updatesOf } from '../../../model/annotations.js';
import { runtimeName } from '../../../model/software/downloads.js';
import { parseVersion } from '../../../model/software/versions.js';
import { fetchVersion, upgradeKubelet } from '../../../node/kubeadm/upgrade.js';
import { findNode, isOurCordon } from '../../../node/kubernetes/nodes.js';
import type { Update } from '../../../node/system/packages.js';
import { bootId } from '../../../node/system/reboot.js';
import { fetchRuntime, switchRuntime } from '../../../node/system/runtime.js';
import type { Refresh } from '../../../planner/actions.js';
import { type Execution, machineOf, setupOf } from '../../context.js';
import { whileUnavailable } from '../availability.js';
import { drain, uncordon } from '../drain.js';
import { awaitReady } from '../readiness.js';
import { restarting } from '../restart.js';
import { describeUpdate, fetchUpdate, installUpdate } from './packages.js';

async function changeDrained(execution: Execution, { member, upgrade, update, runtime }: Refresh): Promise<void> {
  const { run, spec } = execution;
  const machine = machineOf(execution, member);
  const { hostname } = machine;
  const host = execution.fleet.host(machine);
  const version = parseVersion(spec.kubernetes).text;
  const setup = await setupOf(execution, member);
  let installed: Update | undefined;
  await drain(execution, hostname);
  await restarting(execution, machine, async () => {
    if (runtime)
      await run.task('switch-runtime', 'switch containerd and runc', hostname, () => switchRuntime(host, setup));
    if (upgrade) await run.task('upgrade-kubelet', 'upgrade the kubelet', hostname, () => upgradeKubelet(host, setup));
    if (update) installed = await installUpdate(execution, machine);
  });
  const boot = await bootId(host);
  if (installed) {
    const message = describeUpdate(installed, (installed.bootId ?? boot) !== boot);
    run.emit({ type: 'note', code: 'packages-updated', node: hostname, message });
  }
  await run.task('wait-ready', 'wait until Ready', hostname, () =>
    awaitReady(execution, [hostname], (seen) =>
      seen.version === version && seen.bootId === boot ? undefined : 'its kubelet has not reported since it restarted',
    ),
  );
  await uncordon(execution, hostname);
}

async function wasLeftDrained({ controllers }: Execution, hostname: string): Promise<boolean> {
  const node = await controllers.kubernetes((api) => findNode(api, hostname));
  return node !== undefined && isOurCordon(node);
}

/** Gives whether what came needs a drain. */
export async function download(execution: Execution, { member, upgrade, update, runtime }: Refresh): Promise<boolean> {
  const { run, downloaded } = execution;
  const machine = machineOf(execution, member);
  const { hostname } = machine;
  const known = downloaded.get(machine.id);
  if (known !== undefined) return known;
  const host = execution.fleet.host(machine);
  const setup = await setupOf(execution, member);
  if (upgrade) await run.task('download-kubernetes', 'download Kubernetes', hostname, () => fetchVersion(host, setup));
  if (runtime)
    await run.task('download-runtime', 'download containerd and runc', hostname, () => fetchRuntime(host, setup));
  const isDue = (update && (await fetchUpdate(execution, machine))) || upgrade || runtime;
  downloaded.set(machine.id, isDue);
  return isDue;
}

export async function refresh(execution: Execution, work: Refresh): Promise<void> {
  const { run, spec } = execution;
  const { member, update, allowance } = work;
  const machine = machineOf(execution, member);
  const { hostname } = machine;
  if ((await download(execution, work)) || (await wasLeftDrained(execution, hostname))) {
    await whileUnavailable(execution, hostname, allowance, () => changeDrained(execution, work));
  } else {
    const message = 'Its packages are up to date, so it was not drained.';
    run.emit({ type: 'note', code: 'packages-current', node: hostname, message });
  }
  await execution.writer.annotate(machine, {
    kubernetes: parseVersion(spec.kubernetes).text,
    runtime: runtimeName(spec),
    ...(update && updateAnnotations([...updatesOf(machine), updateDigest(spec.updateIdentifier)])),
  });
}
