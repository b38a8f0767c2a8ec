# Writes the manifests again, and waits for the pods that changed. If one does not come back, all is put back as it
# was: a wrong flag on the only API server would otherwise leave no way to repair it.
source ../lib/api-certificate.sh
source ../lib/archive.sh
source ../lib/kubeadm.sh
source ../lib/pods.sh
declare -g version
declare -ga files extra_names

extra=/etc/kubernetes/extra
policy=/etc/kubernetes/policy

put_back() {
  cp -a old/extra/. $extra
  cp -a old/policy/. $policy
  cp -a old/kubeadm.yaml "$KUBEADM_CONFIG"
  cp -a old/apiserver.crt old/apiserver.key "$PKI"
  cp -a old/manifests/. "$MANIFESTS"
  within 180 answers kube-apiserver || true
  echo 'The control plane has its old settings back.' >&2
}

# The initial cluster tells how a member once joined, and means nothing afterwards.
flags_in() { grep -E '^ *- --' "$1" | grep -vE '^ *- --initial-cluster(-state)?=' | sort; }

update_etcd() {
  local wanted present
  mkdir trial
  KUBEADM_INIT_DRYRUN_DIR=$PWD/trial kubeadm init phase etcd local --config "$KUBEADM_CONFIG" --dry-run >/dev/null
  wanted=$(flags_in "$(find trial -name etcd.yaml)")
  present=$(flags_in "$MANIFESTS/etcd.yaml")
  [ "$wanted" = "$present" ] || kubeadm init phase etcd local --config "$KUBEADM_CONFIG" >&2
}

# The manifests name the images, so writing them for another version would be an upgrade without kubeadm's care.
[ "$(running_version)" = "$version" ] || die "this controller runs Kubernetes $(running_version), and not $version"
mkdir -p old $policy
cp -a "$MANIFESTS" $extra $policy "$KUBEADM_CONFIG" "$PKI/apiserver.crt" "$PKI/apiserver.key" old/
for component in "${COMPONENTS[@]}"; do container "$component" >"old/$component.id"; done
trap put_back EXIT
put_controller_files "${files[@]}"
update_certificate
kubeadm init phase control-plane all --config "$KUBEADM_CONFIG" >&2
update_etcd
for component in "${COMPONENTS[@]}"; do
  if cmp -s "$MANIFESTS/$component.yaml" "old/manifests/$component.yaml"; then continue; fi
  if within 180 restarted "$component" "$(cat "old/$component.id")"; then continue; fi
  find /var/log/pods/kube-system_"$component"-*/"$component" -name '*.log' -printf '%T@ %p\n' |
    sort -n | sed -n '$s/^[^ ]* //p' | xargs -r tail -n 3 >&2
  exit 1
done
trap - EXIT
find $extra -type f | while IFS= read -r path; do is_among "${path##*/}" "${extra_names[@]}" || rm "$path"; done
upload_config
