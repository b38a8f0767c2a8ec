# Adds what a backup is made with and holds. Nothing that runs reads any of it.
source ../lib/adoption.sh
source ../lib/encryption.sh
source ../lib/etcd-service.sh
source ../lib/files.sh
source ../lib/programs.sh
declare -g version
declare -ga files

save_originals
use_programs "$version" etcdctl etcdutl
put_files "${files[@]}"
make_encryption_key
if etcd_service_settings >/dev/null; then
  put 644 "$PKI/etcd/ca.crt" <"$(etcd_service_setting TRUSTED_CA_FILE)"
  put 600 "$PKI/etcd/ca.key" <"$(etcd_service_authority_key)"
  kubeadm init phase certs etcd-healthcheck-client --kubernetes-version "$version" >&2
fi
