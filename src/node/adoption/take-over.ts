// The steps that make a node of kubeadm's one of overkube's, where installing it is not enough.
import { parseVersion } from '../../model/software/versions.js';
import type { Host } from '../access/host.js';
import { script } from '../access/script.js';
import { SNAPSHOT, takeBackup } from '../backup/snapshots.js';
import { apiUrl } from '../files/kubeadm.js';
import { backupProgram, fileWords } from '../files/node-files.js';
import { type ControllerNode, clusterFile, controllerFiles } from '../kubeadm/control-plane.js';

const BACKUPS_KEPT = 3;

/** The archive has the key with which Secrets will be encrypted. Gives its path once etcd has loaded it. */
export async function takeFirstBackup(host: Host, node: ControllerNode): Promise<string> {
  const values = {
    version: parseVersion(node.spec.kubernetes).text,
    files: fileWords([clusterFile(node), backupProgram()]),
  };
  await host.change('prepare the backup', script('adopt/prepare-backup', values));
  const backup = await takeBackup(host, 'manual', BACKUPS_KEPT);
  await host.change('prove that the backup loads', script('adopt/verify-backup', { backup }), SNAPSHOT);
  return backup;
}

export async function enterController(host: Host, node: ControllerNode, keys: Buffer): Promise<void> {
  const values = { version: parseVersion(node.spec.kubernetes).text, shared_keys: keys, files: controllerFiles(node) };
  await host.change("add overkube's files", script('adopt/enter-controller', values));
}

export async function saveOriginals(host: Host): Promise<void> {
  await host.change("keep a copy of the node's settings", script('adopt/save-originals'));
}

export async function switchKubelet(host: Host, { member, address, endpoint }: ControllerNode): Promise<void> {
  const values = { node_name: member.hostname, address, api_url: apiUrl(endpoint.address) };
  await host.change('switch the kubelet', script('adopt/switch-kubelet', values));
}

export async function installKeepalived(controller: Host): Promise<void> {
  await controller.change('install keepalived', script('adopt/install-keepalived'));
}

export async function withdrawAddress(controller: Host): Promise<void> {
  await controller.change('withdraw the virtual IP', script('adopt/withdraw-address'));
}

export async function requireApiAt(host: Host, address: string): Promise<void> {
  await host.read("ask at the API's new address", script('adopt/ask-api', { address }));
}

/** Restarts the service etcd if that serves it. */
export async function disableEtcdV2(controller: Host): Promise<void> {
  await controller.change("turn off etcd's API v2", script('adopt/disable-etcd-v2'));
}

/** Does nothing where etcd was a static pod from the start. */
export async function moveEtcdIntoPod(controller: Host): Promise<void> {
  await controller.change('move etcd into a static pod', script('adopt/move-etcd'));
}

export async function uploadKubeletConfig(controller: Host): Promise<void> {
  await controller.change("store the kubelets' common settings", script('adopt/upload-kubelet-config'));
}

/** Restarts the API server. */
export async function readEncryptedSecrets(controller: Host): Promise<void> {
  await controller.change('give the API server the key for Secrets', script('adopt/read-encrypted'));
}

export async function finishAdoption(controller: Host): Promise<void> {
  await controller.change('tidy up', script('adopt/finish'));
}
