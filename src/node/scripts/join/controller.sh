source ../lib/kubeadm.sh
source ../lib/pods.sh
declare -g marker discovery join_config shared_keys
declare -ga files

has_certificate() { [ -e /var/lib/kubelet/pki/kubelet-client-current.pem ]; }

# The kubelet asks this controller's own API server for its certificate, and pauses for up to 32 s while that starts.
hurry_kubelet() {
  until [ -e ended ] || has_certificate; do
    if answers kube-apiserver; then
      has_certificate || systemctl restart kubelet
      return
    fi
    sleep 0.5
  done
}

claim_etcd
begin_join "$marker"
put_controller_files "${files[@]}"
mkdir -p "$PKI"
decode "$shared_keys" | tar --extract --gzip --directory "$PKI"
printf %s "$discovery" >discovery.conf
printf %s "$join_config" >join.yaml
hurry_kubelet &
status=0
kubeadm join --config join.yaml >&2 || status=$?
touch ended
wait
[ $status = 0 ] || exit $status
serve_bridges
end_join "$marker"
