# Puts a node's software on a machine that is to become an image. Prints the images that could not be pulled.
source ../lib/images.sh
source ../lib/software.sh
declare -g control_plane
declare -ga files wished extra_images

await_first_boot

# Mirrors and proxies may have passwords, and a deleted file would still be in the image's blocks.
for folder in /etc/overkube /etc/containerd/certs.d; do
  mkdir -p $folder
  mountpoint -q $folder || mount -t tmpfs -o mode=755 tmpfs $folder
done
put_files "${files[@]}"

# A boot waits up to 2 s to learn that no other machine has its link-local address, which comes from the port's MAC.
echo 'net.ipv6.conf.*.accept_dad = 0' | put 644 /etc/sysctl.d/10-overkube-first-boot.conf

install_packages ca-certificates curl
apt_update
# One from a source that only `node.files` names is left for the node.
for package in "${wished[@]}"; do
  if apt_get --simulate install --no-install-recommends --no-remove "$package" 2>/dev/null; then packages+=("$package"); fi
done
fetch_software
use_programs "$version" kubeadm
use_runtime
sandbox=$(sandbox_image "$version")
configure_containerd "$sandbox"
systemctl daemon-reload
systemctl restart containerd

wanted='/(pause|kube-proxy|coredns):'
if [ "$control_plane" = true ]; then wanted=/; fi
mapfile -t images < <(kubeadm config images list --kubernetes-version "$version" | grep -E "$wanted")
for image in "${images[@]}" "${extra_images[@]}"; do
  { pull_image 900 "$image" || echo "$image"; } &
done
wait
