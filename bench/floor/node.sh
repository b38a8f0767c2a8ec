#!/bin/bash
# node.sh STEP ARG...: runs as root on a node. The steps of the kubeadm manual for Debian 12, and nothing else.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive KUBECONFIG=/etc/kubernetes/admin.conf
cd "$(mktemp -d)"

fetch() {
  curl -fsSLO "$1"
  echo "$(curl -fsSL "$1.sha256" | cut -c1-64)  ${1##*/}" | sha256sum --check --quiet
}

# Waits for the background jobs, and fails if any did.
finish() { for job in "$@"; do wait "$job"; done; }

# prepare KUBERNETES CNI_PLUGINS controller|worker CONTAINERD_URL RUNC_URL. Its last line is the node's name.
prepare() {
  local programs=(kubeadm kubelet) packages=(conntrack iptables nftables) jobs=() name
  [ "$3" = worker ] || programs+=(kubectl) packages+=(keepalived)
  until [ -e /run/cloud-init/result.json ]; do sleep 0.2; done
  modprobe -a overlay br_netfilter
  sysctl --quiet net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
  mkdir -p /opt/cni/bin

  { apt-get -qq update && apt-get -qq -y install --no-install-recommends "${packages[@]}" >/dev/null; } &
  jobs+=($!)
  {
    fetch "https://github.com/containernetworking/plugins/releases/download/$2/cni-plugins-linux-amd64-$2.tgz"
    tar -C /opt/cni/bin -xf cni-plugins-*.tgz
  } &
  jobs+=($!)
  {
    curl -fsSL "$4" | tar -C /usr/local -xz
    curl -fsSL -o /usr/local/bin/runc "$5"
    chmod +x /usr/local/bin/runc
  } &
  jobs+=($!)
  for name in "${programs[@]}"; do
    {
      fetch "https://dl.k8s.io/release/v$1/bin/linux/amd64/$name"
      chmod +x "$name"
      mv "$name" /usr/local/bin/
    } &
    jobs+=($!)
  done
  finish "${jobs[@]}"

  mkdir -p /etc/containerd
  printf '[Service]\nType=notify\nExecStart=/usr/local/bin/containerd\nDelegate=yes\nKillMode=process\n' \
    >/etc/systemd/system/containerd.service
  cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$(kubeadm config images list --kubernetes-version "$1" | grep /pause:)"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { SystemdCgroup = true }
END
  cat >/etc/systemd/system/kubelet.service <<'END'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS
Restart=always
[Install]
WantedBy=multi-user.target
END
  systemctl --quiet enable kubelet
  systemctl restart containerd
  hostname
}

# pull KUBERNETES IMAGE...: what a worker will run.
pull() {
  local jobs=() image
  for image in $(kubeadm config images list --kubernetes-version "$1" | grep -E '/(pause|kube-proxy):') "${@:2}"; do
    ctr --namespace k8s.io images pull "$image" >/dev/null &
    jobs+=($!)
  done
  finish "${jobs[@]}"
}

# init KUBERNETES ADDRESS VIRTUAL_IP PUBLIC_ADDRESS POD_CIDR, with the pod network's manifest on standard input.
init() {
  cat >network.yaml
  cat >/etc/keepalived/keepalived.conf <<END
vrrp_instance api {
  interface $(ip -o route show default | cut -d' ' -f5)
  virtual_router_id 1
  priority 255
  virtual_ipaddress {
    $3/32
  }
}
END
  systemctl restart keepalived
  cat >kubeadm.yaml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: { advertiseAddress: $2 }
nodeRegistration: { imagePullSerial: false, kubeletExtraArgs: [{ name: node-ip, value: $2 }] }
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v$1
controlPlaneEndpoint: $3:6443
apiServer: { certSANs: [$4] }
networking: { podSubnet: $5 }
END
  kubeadm init --config kubeadm.yaml >&2
  kubectl apply --server-side -f network.yaml >&2
}

# Prints a kubeconfig to join with. Discovery from a file does not wait for cluster-info to be signed.
invite() {
  sed '/client-/d' $KUBECONFIG
  echo "    token: $(kubeadm token create)"
}

# With that kubeconfig on standard input.
join() {
  cat >discovery.conf
  kubeadm join --discovery-file discovery.conf >&2
}

# ready NODES. A join can return before its Node exists, and `--all` would then leave that one out.
ready() {
  until [ "$(kubectl get nodes -o name | wc -l)" = "$1" ]; do sleep 0.2; done
  kubectl wait --for=condition=Ready --timeout=20m nodes --all
  kubectl wait --for=condition=Available --timeout=20m --namespace kube-system deployment/coredns
}

# forget NODE, whose server is gone.
forget() {
  kubectl delete node "$1"
  kubectl delete pods --all-namespaces --field-selector "spec.nodeName=$1" --force
}

# An only controller's API pauses when its control plane or its kubelet is upgraded.
insist() { until "$@" >&2; do [ $SECONDS -lt 900 ] && sleep 0.5 || return; done; }

# drain NODE
drain() { insist kubectl drain "$1" --ignore-daemonsets --delete-emptydir-data; }

# release NODE KUBERNETES
release() {
  insist kubectl wait "node/$1" --for="jsonpath={.status.nodeInfo.kubeletVersion}=v$2"
  insist kubectl wait "node/$1" --for=condition=Ready
  insist kubectl uncordon "$1"
}

patch() {
  apt-get -qq update
  apt-get -qq -y upgrade --with-new-pkgs
}

# switch KUBERNETES PROGRAM
switch() {
  fetch "https://dl.k8s.io/release/v$1/bin/linux/amd64/$2"
  chmod +x "$2"
  mv "$2" /usr/local/bin/
}

# upgrade KUBERNETES
upgrade() {
  switch "$1" kubeadm
  if [ -e $KUBECONFIG ]; then kubeadm upgrade apply --yes "v$1"; else insist env -u KUBECONFIG kubeadm upgrade node; fi
}

# upgrade_kubelet KUBERNETES
upgrade_kubelet() {
  switch "$1" kubelet
  if [ -e $KUBECONFIG ]; then switch "$1" kubectl; fi
  systemctl restart kubelet
}

"$@"
