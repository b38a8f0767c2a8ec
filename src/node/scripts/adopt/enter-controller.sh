# Gives a controller the files and tools of one that overkube made. Nothing restarts.
source ../lib/adoption.sh
source ../lib/api-certificate.sh
source ../lib/etcd-service.sh
source ../lib/kubeadm.sh
source ../lib/pods.sh
source ../lib/programs.sh
declare -g version shared_keys
declare -ga files

save_originals
use_programs "$version" kubectl etcdctl etcdutl
decode "$shared_keys" | tar --extract --gzip --to-stdout encryption.yaml | put 600 "$PKI/encryption.yaml"
sync "$PKI/encryption.yaml"
put_controller_files "${files[@]}"
if etcd_service_settings >/dev/null; then
  decode "$shared_keys" | tar --extract --gzip --directory "$PKI/" etcd/ca.crt etcd/ca.key
  for name in etcd-{server,peer,healthcheck-client} apiserver-etcd-client; do
    kubeadm init phase certs "$name" --config "$KUBEADM_CONFIG" >&2
  done
  dirname "$(etcd_service_setting TRUSTED_CA_FILE)" | put 644 $ETCD_SERVICE_KEYS
  sync --file-system "$PKI/"
fi
claim_etcd
# Steps on a controller reach its API server at 127.0.0.1, which kubeadm leaves out of the certificate.
update_certificate
within 90 answers kube-apiserver
