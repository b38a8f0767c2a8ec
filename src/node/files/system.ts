// The configuration files of a node.
import { unescape as percentDecode } from 'node:querystring';
import { toYaml } from '../../core/yaml.js';
import { clusterRanges } from '../../model/network/ranges.js';
import type { Spec } from '../../spec/schema.js';

export const KUBELET_DROP_INS = '/etc/kubernetes/kubelet.conf.d';
export const PROXY_FILE = '/etc/overkube/proxy.env';
export const REGISTRY_FOLDER = '/etc/containerd/certs.d';

export const MODULES = 'overlay\nbr_netfilter\n';

const SYSCTLS = `net.ipv4.ip_forward = 1
net.bridge.bridge-nf-call-iptables = 1
net.bridge.bridge-nf-call-ip6tables = 1
fs.inotify.max_user_instances = 8192
fs.inotify.max_user_watches = 1048576
`;

export function renderSysctls({ network }: Spec): string {
  return network.dualStack ? `${SYSCTLS}net.ipv6.conf.all.forwarding = 1\n` : SYSCTLS;
}

export const SSHD_SETTINGS = 'PasswordAuthentication no\nKbdInteractiveAuthentication no\n';

export const KUBELET_UNIT = `[Unit]
Description=Kubernetes node agent
Wants=network-online.target containerd.service
Requires=overkube-firewall.service
After=network-online.target containerd.service overkube-firewall.service
StartLimitIntervalSec=0

[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStartPre=-swapoff --all
ExecStartPre=-chmod 600 /var/lib/kubelet/config.yaml
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --config-dir=${KUBELET_DROP_INS} \\
  --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \\
  $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=3

[Install]
WantedBy=multi-user.target
`;

/** Pods' packets are forwarded and the node's own are not, so cloud-init keeps its access. */
export const FIREWALL_RULES = `table inet overkube
delete table inet overkube
table inet overkube {
  chain forward {
    type filter hook forward priority -10; policy accept;
    ip daddr 169.254.169.254 drop
    ip6 daddr fe80::a9fe:a9fe drop
  }
}
`;

export const FIREWALL_UNIT = `[Unit]
Description=Keep pods from the metadata service
After=nftables.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=nft -f /etc/overkube/firewall.nft
ExecStop=-nft delete table inet overkube

[Install]
WantedBy=multi-user.target
`;

/** For upstream's archive, which brings no unit. */
export const CONTAINERD_UNIT = `[Unit]
Description=containerd
After=network.target

[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Delegate=yes
KillMode=process
Restart=always
RestartSec=5
LimitNPROC=infinity
TasksMax=infinity
OOMScoreAdjust=-999

[Install]
WantedBy=multi-user.target
`;

/** Pods inherit the limit, and systemd's 1,024 open files are too few for a proxy or a database. */
export const CONTAINERD_DROP_IN = `[Service]\nLimitNOFILE=1048576\nEnvironmentFile=-${PROXY_FILE}\n`;

/** Version 2 loads on containerd 1.6 and on 2. kubeadm knows the sandbox image, so the node fills it in. */
export const CONTAINERD_CONFIG = `version = 2

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "%SANDBOX_IMAGE%"

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/opt/cni/bin"
conf_dir = "/etc/cni/net.d"

[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "${REGISTRY_FOLDER}"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
SystemdCgroup = true
`;

/** The mirror takes the registry's place altogether, so an air-gapped node never waits for the original. */
export function renderRegistryMirror(mirror: string): string {
  const { origin, pathname, username, password } = new URL(mirror);
  const path = pathname.replace(/\/+$/, '');
  const server = JSON.stringify(`${origin}${path}`);
  const login = Buffer.from(`${percentDecode(username)}:${percentDecode(password)}`).toString('base64');
  return [
    `server = ${server}`,
    `[host.${server}]`,
    'capabilities = ["pull", "resolve"]',
    `override_path = ${/^\/v2\//.test(path)}`,
    ...(username ? [`[host.${server}.header]`, `authorization = "Basic ${login}"`] : []),
    '',
  ].join('\n');
}

/** Read by systemd and by scripts, so characters that either would take for syntax are percent-encoded. */
function proxyUrl(url: string): string {
  return url.replace(/["'\\`$;]/g, (character) => `%${character.charCodeAt(0).toString(16)}`);
}

export function renderProxyEnvironment({ proxy, network }: Spec, direct: string[]): string | undefined {
  if (!proxy.http && !proxy.https) return undefined;
  const ranges = clusterRanges({ network }).map(({ range }) => range);
  const bypass = ['localhost', '127.0.0.1', ...ranges, '.svc', `.${network.dnsDomain}`];
  const variables = {
    http_proxy: proxy.http && proxyUrl(proxy.http),
    https_proxy: proxyUrl(proxy.https ?? proxy.http ?? ''),
    no_proxy: [...bypass, ...direct, ...proxy.noProxy].join(','),
  };
  return Object.entries(variables)
    .flatMap(([name, value]) => (value ? [`${name}=${value}\n`, `${name.toUpperCase()}=${value}\n`] : []))
    .join('');
}

export function renderAptSources({ mirrors }: Spec, distribution: string, codename: string): string | undefined {
  if (!mirrors.apt) return undefined;
  const components = distribution === 'ubuntu' ? 'main universe' : 'main';
  const entry = (url: string, suites: string): string =>
    `Types: deb\nURIs: ${url}\nSuites: ${suites}\nComponents: ${components}\nSigned-By: /usr/share/keyrings/${distribution}-archive-keyring.gpg\n`;
  // Debian keeps security updates in an archive of their own, and Ubuntu in the main one.
  const security =
    mirrors.aptSecurity ?? (distribution === 'ubuntu' ? mirrors.apt : `${mirrors.apt.replace(/\/+$/, '')}-security`);
  return `${entry(mirrors.apt, `${codename} ${codename}-updates`)}\n${entry(security, `${codename}-security`)}`;
}

export function renderResolver({ network }: Spec): string | undefined {
  return network.dnsServers?.length ? `[Resolve]\nDNS=${network.dnsServers.join(' ')}\nDomains=~.\n` : undefined;
}

export function renderKubeletSettings(settings: Record<string, unknown>): string {
  return toYaml({ ...settings, apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' });
}

export function renderBackupTimer({ snapshots }: Spec): string {
  return `[Unit]
Description=Back up etcd and the cluster's keys on a schedule

[Timer]
OnActiveSec=15min
OnUnitActiveSec=${snapshots.everyHours}h

[Install]
WantedBy=timers.target
`;
}

export function renderBackupService({ snapshots }: Spec, program: string): string {
  return `[Unit]
Description=Back up etcd and the cluster's keys

[Service]
Type=oneshot
ExecStart=${program} scheduled ${snapshots.keep}
`;
}

export function renderDailyTimer(description: string): string {
  return `[Unit]
Description=${description}

[Timer]
OnActiveSec=10min
OnUnitActiveSec=1d

[Install]
WantedBy=timers.target
`;
}

export function renderDailyService(description: string, program: string): string {
  return `[Unit]
Description=${description}

[Service]
Type=oneshot
ExecStart=${program}
TimeoutStartSec=2h
`;
}
