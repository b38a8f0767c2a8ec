#!/bin/bash
# start.sh ID IMAGE IFNAME,... MAC,... VCPUS MEMORY_MIB [VOLUME_ID...]
# Powers a node on. On return, each IFNAME exists in the lab's network and the node is booting.
# Only a virtual machine has a size and volumes.
. "$(dirname "$0")/lib.sh"
[ $# -ge 6 ] || die "usage: start.sh ID IMAGE IFNAME,... MAC,... VCPUS MEMORY_MIB [VOLUME_ID...]"
id=$1 image=$BUILT/node-images/$2
IFS=, read -ra ifnames <<<"$3"
IFS=, read -ra macs <<<"${4,,}"
dir=$LAB_WORK/nodes/$id

check_name ID "$id"
check_name IMAGE "$2"
[[ ${#ifnames[@]} -gt 0 && ${#ifnames[@]} = "${#macs[@]}" ]] || die "each IFNAME needs one MAC"
for ifname in "${ifnames[@]}"; do
  [[ $ifname =~ ^[A-Za-z0-9][A-Za-z0-9._-]{0,14}$ ]] || die "bad IFNAME: '$ifname'"
done
for mac in "${macs[@]}"; do [[ $mac =~ ^[0-9a-f][02468ace](:[0-9a-f]{2}){5}$ ]] || die "bad MAC: '$mac'"; done
[ -d "$image" ] || image=$STATE/snapshots/$2
[ -d "$image" ] || die "no node image $2: run lab/lab build $2"

lock_node "$id"
[ ! -e "$dir/broken" ] || die "node $id is broken for good"
! alive "$dir/supervisor.pid" || die "node $id is already running"
for ifname in "${ifnames[@]}"; do
  ! ip -n "$NETNS" link show dev "$ifname" &>/dev/null || die "$ifname already exists in $NETNS"
done
[ ! -e "$image/kernel" ] || exec bash "$LAB/node/vm/start.sh" "$@"
has_cgroup_v1 || die "$2 boots as a container, which needs a host with cgroup v1: use debian-12-vm"
remove_node_cgroups "$dir"

# The disk is an overlay on the image, except for /var, which is an ext4 file
# system in a sparse file. containerd cannot put its overlays on an overlay, and
# kubelet would evict pods whenever the host's disk had under 15% free.
if [ ! -L "$dir/image" ]; then
  image=$(realpath "$image")
  rm -rf "$dir"/{upper,overlay-state,var.ext4}
  mkdir -p "$dir"/{upper,overlay-state,root,var}
  truncate -s 20G "$dir/var.ext4"
  if [ -e "$image.var" ]; then
    ln -sfn "$image.var" "$dir/var.source"
  else
    mkfs.ext4 -q -m 0 -O ^has_journal -d "$image/var" "$dir/var.ext4"
  fi
  # The image waits for no router's advertisement, and a route of a SLAAC subnet would then hold the boot for two minutes.
  if grep -qsE 'ipv6_(slaac|dhcpv6-stateless)' "$STATE/drives/$id/openstack/latest/network_data.json"; then
    install -D -m 644 /dev/null "$dir/upper/etc/systemd/network/10-cloud-init-ens3.network.d/00-lab.conf"
  fi
  ln -s "$image" "$dir/image"
fi

# The node's cgroups sit below the caller's, so the caller's limits still hold.
own_cgroups | while read -r mount path; do
  echo "$mount$path/oknode-$id-$$"
done >"$dir/cgroups"

rm -f "$dir/booting"
setsid unshare --mount --net --propagation slave \
  bash "$LAB/node/run.sh" "$id" "$3" "${4,,}" \
  </dev/null >>"$dir/console.log" 2>&1 9>&- &
supervisor=$!
write_pid "$dir/supervisor.pid" $supervisor

settled() { [ -e "$dir/booting" ] || ! alive "$dir/supervisor.pid"; }
POLL=0.05 wait_for 60 settled || true
if [ ! -e "$dir/booting" ]; then
  remove_node_cgroups "$dir"
  tail -5 "$dir/console.log" >&2
  die "node $id did not start"
fi
