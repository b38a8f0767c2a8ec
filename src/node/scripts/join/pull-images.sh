# A worker that misses an image here pulls it when a pod needs it. On a controller kubeadm has the last word.
source ../lib/images.sh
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
  pull_image 300 "$image" &
done
wait
if [[ $control_plane = true && $pulls != 0 ]]; then kubeadm config images pull --kubernetes-version "$version" >&2; fi
