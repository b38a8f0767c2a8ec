# Puts kubeadm's static pod in the place of an etcd that systemd runs: the same member, on the same data.
source ../lib/etcd-service-restart.sh
source ../lib/images.sh

[ -e $ETCD_SERVICE_KEYS ] || exit 0
manifest=$MANIFESTS/etcd.yaml
if [ -e "$manifest" ] && ! systemctl is-enabled --quiet etcd; then exit 0; fi

has_snapshot() { [ -n "$(find $ETCD_DATA/member/snap -name '*.snap' -newer begun)" ]; }
has_stopped() { [ -z "$(container etcd)" ]; }
pod_logs() { find /var/log/pods -path '*/kube-system_etcd-*' -name '*.log' -newer begun; }
# A second log is that of a restart.
is_decided() { if restarted etcd ''; then touch answered; else [ "$(pod_logs | wc -l)" -gt 1 ]; fi; }

put_back() {
  pod_logs | xargs -r grep -h -m 1 -E '"level":"(panic|fatal)"' | cut -c1-400 | tail -n 1 >&2 || true
  rm -f "$manifest"
  within 60 has_stopped || true
  systemctl enable --quiet etcd
  restart_etcd_service ''
  die "etcd's pod did not come up, and its service runs again."
}

touch begun
if [ ! -e "$manifest" ]; then
  KUBEADM_INIT_DRYRUN_DIR=$PWD kubeadm init phase etcd local --config "$KUBEADM_CONFIG" --dry-run >/dev/null
  draft=$(find . -name etcd.yaml)
  for image in "$(sed -n 's/^ *image: //p' "$draft")" "$(configured_sandbox_image)"; do pull_image 600 "$image"; done
  # A member replays its log from its last snapshot, so a new one leaves all entries of v2 behind.
  restart_etcd_service ETCD_SNAPSHOT_COUNT=1
  within 60 has_snapshot || put_back
  # It stays enabled until the pod is there, so that a power cut leaves one of them.
  systemctl stop etcd
  put 600 "$manifest" <"$draft"
  sync "$manifest"
fi
systemctl disable --quiet --now etcd
within 180 is_decided || true
[ -e answered ] || put_back
