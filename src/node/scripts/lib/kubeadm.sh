source ../lib/bridges.sh
source ../lib/files.sh
source ../lib/etcd.sh
JOIN_MARKER=/var/lib/overkube/join

# put_controller_files FILE...
put_controller_files() {
  install -d -m 700 /etc/kubernetes/extra /etc/kubernetes/policy /var/log/kubernetes
  put_files "$@"
}

upload_config() { within 60 kubeadm init phase upload-config kubeadm --config "$KUBEADM_CONFIG" >&2; }

# begin_join MARKER: ends the script if this very join has ended well before.
begin_join() {
  [ "$(cat $JOIN_MARKER 2>/dev/null)" != "$1" ] || exit 0
  echo begun >$JOIN_MARKER
  systemctl enable --quiet --no-reload kubelet
}

end_join() { echo "$1" >$JOIN_MARKER; }

withdraw_address() {
  [ -e /etc/keepalived/overkube-ready ] || return 0
  systemctl disable --quiet --now keepalived
  rm -f /etc/keepalived/keepalived.conf /etc/keepalived/overkube-ready
}

# Takes Kubernetes's state off a machine, and leaves its programs. It never talks to the cluster.
reset_kubernetes() {
  systemctl disable --quiet --now kubelet 2>/dev/null || true
  withdraw_address
  if owns_etcd; then claim_etcd; fi
  # First, so that a reset that is cut off never leaves data without its keys.
  if [ -e $ETCD_MARKER ]; then rm -f $ETCD_DATA/member/snap/db; fi
  if command -v kubeadm >/dev/null; then
    rm -f /etc/kubernetes/admin.conf
    # The phase that is skipped would also empty etcd's folder, whoever made it.
    kubeadm reset --force --skip-phases remove-etcd-member >&2
  fi
  empty_own_etcd
  # A mount point or a link stays.
  if [ -e $ETCD_MARKER ]; then rmdir $ETCD_DATA 2>/dev/null || true; fi
  rm -rf /etc/kubernetes/rotation /run/flannel /var/lib/cni /etc/cni/net.d/*flannel*
  delete_pod_links
  rm -f $ETCD_MARKER $JOIN_MARKER
}

delete_pod_links() {
  local link
  for link in cni0 flannel.1 flannel-v6.1; do ip link delete $link 2>/dev/null || true; done
}
