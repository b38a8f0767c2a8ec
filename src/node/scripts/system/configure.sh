# Brings a running node's files in line, and restarts only what reads one that changed.
source ../lib/apt.sh
source ../lib/images.sh
source ../lib/kubelet.sh
source ../lib/runtime.sh
source ../lib/settings.sh
declare -g cni_version
declare -ga packages cni_download kubelet_files

# A kubelet that refuses its new settings gets the old ones back, so that a typo does not take the node down.
restart_kubelet() {
  systemctl daemon-reload
  systemctl restart kubelet
  if within 45 kubelet_is_healthy && sleep 3 && kubelet_is_healthy; then return; fi
  journalctl --unit kubelet --lines 8 --no-pager --output cat >&2
  tar --extract --file previous.tar --directory /
  systemctl daemon-reload
  systemctl restart kubelet
  die 'The kubelet refused the new settings, and has the old ones back.'
}

write_settings
install_packages "${packages[@]}"
unpack /opt/cni/bin "$cni_version" "${cni_download[@]}"

# Which containerd runs, and its sandbox image, change only on a drained node.
if [ -e $CONTAINERD_UNIT ]; then put_containerd_unit; fi
sandbox=$(configured_sandbox_image) || sandbox=$(sandbox_image "$(kubeadm version --output short)")
configure_containerd "$sandbox"
activate_settings

tar --create --file previous.tar --ignore-failed-read --directory / \
  etc/systemd/system/kubelet.service etc/kubernetes/kubelet.conf.d
put_files "${kubelet_files[@]}"
due kubelet restart_kubelet
