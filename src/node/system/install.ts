// Turns a stock machine into one that kubeadm can use.
import type { Ipv6Subnet } from '../../model/network/ranges.js';
import { etcdToolsDownload, kubernetesDownloads, packagesOf } from '../../model/software/downloads.js';
import { parseVersion } from '../../model/software/versions.js';
import type { Host } from '../access/host.js';
import { script, type Values } from '../access/script.js';
import { renderIpv6Settings } from '../files/networkd.js';
import { kubeletFiles, reservesFile } from '../files/node-files.js';
import { renderKubeletSettings } from '../files/system.js';
import { type NodeSetup, settingsValues } from './configure.js';
import { downloadWords } from './download.js';
import { architectureOf } from './system.js';

export function programValues({ spec, member, facts }: NodeSetup): Values {
  const { controlPlane } = member.role;
  const arch = architectureOf(facts);
  const tools = controlPlane ? [etcdToolsDownload(spec, arch)] : [];
  return {
    version: parseVersion(spec.kubernetes).text,
    programs: [...kubernetesDownloads(spec, arch, controlPlane), ...tools].flatMap(downloadWords),
  };
}

export async function addIpv6(host: Host, subnet: Ipv6Subnet, address: string, ipv6Address: string): Promise<void> {
  const values = { address, ipv6_address: ipv6Address, settings: renderIpv6Settings(ipv6Address, subnet) };
  await host.change('set up IPv6', script('system/add-ipv6', values));
}

export async function dropDnsServers(host: Host, address: string, unwanted: string[]): Promise<void> {
  await host.change('keep DNS on the first network', script('system/drop-dns-servers', { address, unwanted }));
}

/** Leaves the file's version of Kubernetes and no other, also where a newer one ran. */
export async function installNode(
  host: Host,
  setup: NodeSetup,
  { address, providerId }: { address: string; providerId?: string },
): Promise<void> {
  const { member, foundation } = setup;
  const keepalived = member.role.controlPlane && foundation.endpoint.kind === 'virtual-ip';
  const values = {
    ...settingsValues(setup, [...kubeletFiles(setup), reservesFile(setup.member, setup.facts)]),
    ...programValues(setup),
    node_name: member.hostname,
    address,
    packages: packagesOf({ keepalived }),
    // The node fills in its resolver's file.
    machine_settings: renderKubeletSettings({
      resolvConf: '/RESOLV_CONF',
      ...(providerId && { providerID: providerId }),
    }),
  };
  await host.change('install containerd and Kubernetes', script('system/install', values), { seconds: 1800 });
}
