// A cluster as upstream's guide has people build it: Debian's containerd, kubeadm's unit and drop-in, and keepalived.
import { onNode } from '../support/index.js';
import { API_ADDRESS, type Machine } from '../support/plain-site.js';

export const POD_RANGE = '10.77.0.0/16';
export const SERVICE_RANGE = '10.88.0.0/20';

const install = (version: string): string => `
  export DEBIAN_FRONTEND=noninteractive
  apt-get -qq update
  apt-get -qq -y install --no-install-recommends containerd runc conntrack iptables keepalived >/dev/null
  for program in kubeadm kubelet kubectl; do
    curl -fsSo /usr/bin/$program https://dl.k8s.io/release/v${version}/bin/linux/amd64/$program
    chmod 755 /usr/bin/$program
  done
  mkdir -p /opt/cni/bin /usr/lib/systemd/system/kubelet.service.d
  curl -fsS https://github.com/containernetworking/plugins/releases/download/v1.8.0/cni-plugins-linux-amd64-v1.8.0.tgz |
    tar -xzC /opt/cni/bin
  containerd config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' >/etc/containerd/config.toml
  systemctl restart containerd
  printf 'net.ipv4.ip_forward = 1\\nnet.bridge.bridge-nf-call-iptables = 1\\n' >/etc/sysctl.d/k8s.conf
  sysctl -qp /etc/sysctl.d/k8s.conf
  printf '%s\\n' [Service] ExecStart=/usr/bin/kubelet Restart=always StartLimitInterval=0 RestartSec=3 \\
    [Install] WantedBy=multi-user.target >/usr/lib/systemd/system/kubelet.service
  printf '%s\\n' [Service] EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env EnvironmentFile=-/etc/default/kubelet ExecStart= \\
    'ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS' \\
    >/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf
  systemctl daemon-reload
  systemctl enable -q kubelet`;

/** The address goes to a controller whose API server is ready, or to any while none is. */
const shareAddress = (own: string, peers: string[], priority: number): string => `
  cat >/etc/keepalived/keepalived.conf <<END
vrrp_script api {
  script "/usr/bin/curl -fsk -m 3 -o /dev/null https://127.0.0.1:6443/readyz"
  interval 2
  timeout 4
  weight 50
  user root
}
vrrp_instance api {
  interface ens3
  virtual_router_id 70
  priority ${priority}
  unicast_src_ip ${own}
  unicast_peer {
    ${peers.join('\n    ')}
  }
  virtual_ipaddress {
    ${API_ADDRESS}
  }
  track_script {
    api
  }
}
END
  systemctl restart keepalived`;

/** With a flag, a name and a kubelet setting of its own, which the file will have to match. */
function configuration(version: string, name: string): string {
  const kubeadm = { apiVersion: 'kubeadm.k8s.io/v1beta4' };
  const documents = [
    { ...kubeadm, kind: 'InitConfiguration', nodeRegistration: { name } },
    {
      ...kubeadm,
      kind: 'ClusterConfiguration',
      kubernetesVersion: `v${version}`,
      controlPlaneEndpoint: `${API_ADDRESS}:6443`,
      networking: { podSubnet: POD_RANGE, serviceSubnet: SERVICE_RANGE },
      apiServer: { certSANs: ['api.old.test', '%PUBLIC%'], extraArgs: [{ name: 'event-ttl', value: '3h' }] },
    },
    { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration', maxPods: 90 },
  ];
  return documents.map((document) => JSON.stringify(document)).join('\n---\n');
}

/** Its Node's name, which is none that overkube would give. */
export function oldName({ host }: Machine): string {
  return `old-${host.role === 'Controller' ? 'master' : 'node'}${host.index + 1}`;
}

/** Gives the administrator's kubeconfig. The cluster has no pod network yet, and its controllers take pods. */
export async function buildWithKubeadm(machines: Machine[], version: string, publicAddress: string): Promise<string> {
  const on = ({ serverId }: Machine, script: string, input?: string): Promise<string> =>
    onNode(serverId, script, { input, seconds: 900 });
  const controllers = machines.filter(({ host }) => host.role === 'Controller');
  const [first, ...others] = controllers as [Machine, ...Machine[]];
  const addresses = controllers.map(({ host }) => host.internalAddress);
  const share = (machine: Machine): Promise<string> => {
    const own = machine.host.internalAddress;
    return on(
      machine,
      shareAddress(
        own,
        addresses.filter((one) => one !== own),
        100 - machine.host.index,
      ),
    );
  };
  await Promise.all(machines.map((machine) => on(machine, install(version))));
  await share(first);
  const key = (await on(first, 'kubeadm certs certificate-key')).trim();
  await on(
    first,
    `cat >/root/kubeadm.yaml
    kubeadm init --config /root/kubeadm.yaml
    kubeadm init phase upload-certs --upload-certs --certificate-key ${key}`,
    configuration(version, oldName(first)).replace('%PUBLIC%', publicAddress),
  );
  const join = (await on(first, 'kubeadm token create --print-join-command')).trim();
  const workers = machines.filter((machine) => !controllers.includes(machine));
  const joinControllers = async (): Promise<void> => {
    for (const machine of others) {
      await on(machine, `${join} --node-name ${oldName(machine)} --control-plane --certificate-key ${key}`);
      await share(machine);
    }
  };
  await Promise.all([
    joinControllers(),
    ...workers.map((machine) => on(machine, `${join} --node-name ${oldName(machine)}`)),
  ]);
  await on(
    first,
    `kubectl --kubeconfig /etc/kubernetes/admin.conf taint nodes -l node-role.kubernetes.io/control-plane node-role.kubernetes.io/control-plane-`,
  );
  return (await on(first, 'cat /etc/kubernetes/admin.conf')).replace(API_ADDRESS, publicAddress);
}
