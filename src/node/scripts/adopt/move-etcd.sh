# Puts kubeadm's static pod in the place of an etcd that systemd runs: the same member, on the same data.
source ../lib/etcd-service.sh
source ../lib/files.sh
source ../lib/pods.sh

[ -e $ETCD_SERVICE_KEYS ] || exit 0
manifest=$MANIFESTS/etcd.yaml

has_stopped() { [ -z "$(container etcd)" ]; }

put_back() {
  find /var/log/pods/kube-system_etcd-* -name '*.log' -exec tail --quiet -n 3 {} + >&2 || true
  rm -f "$manifest"
  within 60 has_stopped || true
  systemctl enable --quiet --now etcd
  die "etcd's pod did not come up, and its service runs again."
}

if [ ! -e "$manifest" ]; then
  KUBEADM_INIT_DRYRUN_DIR=$PWD kubeadm init phase etcd local --config "$KUBEADM_CONFIG" --dry-run >/dev/null
  draft=$(find . -name etcd.yaml)
  for image in $(sed -n 's/^ *image: //p' "$draft") $(sed -n 's/^sandbox_image = "\(.*\)"$/\1/p' /etc/containerd/config.toml); do
    with_proxy timeout 600 ctr --namespace k8s.io images pull --hosts-dir /etc/containerd/certs.d "$image" >/dev/null
  done
  # It stays enabled until the pod is there, so that a power cut leaves one of them.
  systemctl stop etcd
  put 600 "$manifest" <"$draft"
  sync "$manifest"
fi
systemctl disable --quiet --now etcd
within 180 restarted etcd '' || put_back
