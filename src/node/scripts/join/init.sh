# Starts a new cluster, or the one in the archive at `backup`.
source ../lib/archive.sh
source ../lib/encryption.sh
source ../lib/kubeadm.sh
source ../lib/kubelet-certificate.sh
declare -g marker node_name address addresses backup
declare -ga files

# The revision jumps ahead and is marked compacted, so that every client that remembers a later state lists afresh.
unpack_backup() {
  local authority peer=https://$address:2380
  tar --extract --no-same-owner --file "$backup" etcd.db "${SHARED_KEYS[@]/#/pki/}"
  cp -r pki/. "$PKI"
  # A backup from the middle of a rotation trusts two of each, and has the key of the first.
  for authority in ca front-proxy-ca etcd/ca; do openssl x509 -in "pki/$authority.crt" -out "$PKI/$authority.crt"; done
  empty_own_etcd
  etcdutl snapshot restore etcd.db --data-dir $ETCD_DATA --name "$node_name" --initial-cluster "$node_name=$peer" \
    --initial-advertise-peer-urls "$peer" --bump-revision 1000000000 --mark-compacted >&2
  rm "$backup"
}

claim_etcd
begin_join "$marker"
put_controller_files "${files[@]}"
kubeadm init phase preflight --config "$KUBEADM_CONFIG" >&2
mkdir -p "$PKI"
if [ -n "$backup" ]; then unpack_backup; else make_encryption_key; fi
kubeadm init phase certs ca --config "$KUBEADM_CONFIG" >&2
pair=$(sign_kubelet "$node_name" "$addresses")
serve_kubelet "$pair"
kubeadm init --config "$KUBEADM_CONFIG" --skip-phases preflight,show-join-command --skip-token-print >&2
serve_bridges
# kubeadm's own token would last a day.
kube --namespace kube-system delete secrets --field-selector type=bootstrap.kubernetes.io/token >/dev/null
end_join "$marker"
