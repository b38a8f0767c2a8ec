// A node's software without a node: what `image build` leaves on a machine.
import { nodeSettingsOf } from '../../model/node-settings.js';
import { CNI_PLUGINS_VERSION, cniPluginsDownload, packagesOf } from '../../model/software/downloads.js';
import type { Host } from '../access/host.js';
import { script } from '../access/script.js';
import { writeCustomFiles } from '../custom/apply.js';
import { fileWords, runtimeFiles, systemFiles } from '../files/node-files.js';
import { type NodeSetup, runtimeValues } from '../system/configure.js';
import { downloadWords } from '../system/download.js';
import { programValues } from '../system/install.js';
import { fetchPackages, updatePackages } from '../system/packages.js';
import { architectureOf } from '../system/system.js';

/** The script keeps these two folders in memory. */
const SAYS_WHERE_TO_DOWNLOAD = /^\/etc\/(overkube|containerd\/certs\.d)\//;

/** Gives the images that could not be pulled. Nobody can log in afterwards. */
export async function bake(host: Host, setup: NodeSetup, images: string[]): Promise<string[]> {
  const { spec, member, facts } = setup;
  const { controlPlane, node } = member.role;
  const files = [...systemFiles(setup, facts), ...runtimeFiles(setup)];
  const values = {
    ...runtimeValues(setup),
    ...programValues(setup),
    files: fileWords(files.filter(({ path }) => SAYS_WHERE_TO_DOWNLOAD.test(path))),
    control_plane: controlPlane,
    packages: packagesOf({ keepalived: controlPlane && spec.api.endpoint !== 'octavia' }),
    wished: [...node.packages, ...(controlPlane ? ['age'] : [])],
    cni_version: CNI_PLUGINS_VERSION,
    cni_download: downloadWords(cniPluginsDownload(spec, architectureOf(facts))),
    extra_images: images,
  };
  const trust = (caCertificates: string[]): Promise<void> =>
    writeCustomFiles(host, nodeSettingsOf({ caCertificates }, undefined));
  if (node.caCertificates.length > 0) await trust(node.caCertificates);
  const missed = await host.change('install the software', script('image/bake', values), { seconds: 3600 });
  if (spec.updateIdentifier !== '') {
    await fetchPackages(host, spec.updateIdentifier);
    await updatePackages(host, spec.updateIdentifier);
  }
  if (node.caCertificates.length > 0) await trust([]);
  await host.read("remove the machine's identity", script('image/seal'), { seconds: 600 });
  return missed.split('\n').filter(Boolean);
}
