# A worker that misses an image here pulls it when a pod needs it. On a controller kubeadm has the last word.
declare -g version control_plane
declare -ga extra_images

wanted='/(pause|kube-proxy):'
if [ "$control_plane" = true ]; then wanted=/; fi
mapfile -t images < <(kubeadm config images list --kubernetes-version "$version" | grep -E "$wanted")
present=$(ctr --namespace k8s.io images list --quiet)
pulls=0
for image in "${images[@]}" "${extra_images[@]}"; do
  if grep -qxF "$image" <<<"$present"; then continue; fi
  pulls=$((pulls + 1))
  with_proxy timeout 300 ctr --namespace k8s.io images pull --hosts-dir /etc/containerd/certs.d "$image" >/dev/null &
done
wait
if [[ $control_plane = true && $pulls != 0 ]]; then kubeadm config images pull --kubernetes-version "$version" >&2; fi
