# Gives a controller the files and tools of one that overkube made. Nothing that runs reads any of it.
source ../lib/adoption.sh
source ../lib/kubeadm.sh
source ../lib/programs.sh
declare -g version shared_keys
declare -ga files

save_originals
use_programs "$version" kubectl etcdctl etcdutl
decode "$shared_keys" | tar --extract --gzip --to-stdout encryption.yaml | put 600 "$PKI/encryption.yaml"
sync "$PKI/encryption.yaml"
put_controller_files "${files[@]}"
claim_etcd
