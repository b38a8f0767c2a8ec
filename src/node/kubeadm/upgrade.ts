// In-place upgrades, in kubeadm's order: every control plane first, then the kubelets.
import { parseVersion } from '../../model/software/versions.js';
import type { Host } from '../access/host.js';
import { script, type Values } from '../access/script.js';
import { type NodeSetup, runtimeValues } from '../system/configure.js';
import { programValues } from '../system/install.js';
import { type ControllerNode, controllerFiles } from './control-plane.js';

function upgradeValues({ spec }: NodeSetup): Values {
  return {
    version: parseVersion(spec.kubernetes).text,
    preflight_flags: spec.ignorePreflightErrors.flatMap((name) => ['--ignore-preflight-errors', name]),
  };
}

/** Before any drain, so that a mirror that lacks the version costs nothing. */
export async function fetchVersion(host: Host, setup: NodeSetup): Promise<void> {
  await host.change('download Kubernetes', script('upgrade/download', programValues(setup)), { seconds: 1800 });
}

/** The version that kubeadm last upgraded the cluster to. */
export async function clusterVersion(controller: Host): Promise<string> {
  const configuration = await controller.read("read the cluster's version", script('upgrade/read-version'));
  return parseVersion(/^kubernetesVersion: (.*)$/m.exec(configuration)?.[1] ?? '').text;
}

/** Until its turn, a controller's `own` version lags behind the cluster's, and its API server may restart meanwhile. */
export async function upgradeControlPlane(
  host: Host,
  setup: NodeSetup,
  node: ControllerNode,
  versions: { cluster: string; own: string },
): Promise<void> {
  const values = {
    ...upgradeValues(setup),
    cluster_version: versions.cluster,
    files_before: controllerFiles(node, versions.own),
    files: controllerFiles(node),
  };
  await host.change('kubeadm upgrade', script('upgrade/control-plane', values), { seconds: 2400 });
}

export async function upgradeKubelet(host: Host, setup: NodeSetup): Promise<void> {
  const values = {
    ...upgradeValues(setup),
    ...runtimeValues(setup),
    control_plane: setup.member.role.controlPlane,
  };
  await host.change('upgrade the kubelet', script('upgrade/kubelet', values));
}
