// The static pods of a controller.
import { fixedSettings } from '../../model/settings.js';
import { parseVersion } from '../../model/software/versions.js';
import type { Host } from '../access/host.js';
import { script } from '../access/script.js';
import { policyFiles } from '../files/hardening.js';
import { type ControllerNode, EXTRA_FILES, renderControllerConfig } from '../files/kubeadm.js';
import { fileWords, type NodeFile } from '../files/node-files.js';

export type { ControllerNode };

/** What a backup says of its cluster. */
export function clusterFile({ spec, clusterId, endpoint }: ControllerNode): NodeFile {
  const cluster = { name: spec.name, id: clusterId, endpoint: endpoint.address, settings: fixedSettings(spec) };
  return { path: '/etc/overkube/cluster.json', content: JSON.stringify(cluster) };
}

/** All that kubeadm, the control plane and the backups read from the file. */
export function controllerFiles(node: ControllerNode, version?: string): string[] {
  const { spec } = node;
  return fileWords([
    { path: '/etc/overkube/kubeadm.yaml', content: renderControllerConfig(node, { version }), mode: '600' },
    clusterFile(node),
    ...policyFiles(spec, version ?? spec.kubernetes),
    ...spec.controlPlane.files.map(
      ({ name, content }): NodeFile => ({ path: `${EXTRA_FILES}/${name}`, content, mode: '600' }),
    ),
  ]);
}

/** Restarts only the pods whose manifests change. The controller must run the file's version of Kubernetes. */
export async function reconfigureController(host: Host, node: ControllerNode): Promise<void> {
  const values = {
    version: parseVersion(node.spec.kubernetes).text,
    files: controllerFiles(node),
    extra_names: node.spec.controlPlane.files.map(({ name }) => name),
  };
  await host.change('reconfigure the control plane', script('control-plane/reconfigure', values));
}

/** Stops the API server and the kubelet. etcd keeps running. */
export async function retireController(host: Host): Promise<void> {
  await host.change('stop the control plane', script('control-plane/stop'));
}

export async function awaitControlPlane(host: Host): Promise<void> {
  await host.read('wait for the control plane', script('control-plane/await'), { seconds: 870 });
}
