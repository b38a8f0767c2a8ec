#!/bin/bash
# The "hypervisor" of one node. start.sh runs it in new mount and network
# namespaces, so its mounts and links vanish with it. Ends when the node powers off.
. "$(dirname "$0")/lib.sh"
id=$1
IFS=, read -ra ifnames <<<"$2"
IFS=, read -ra macs <<<"$3"
drive=$STATE/drives/$id
dir=$LAB_WORK/nodes/$id
cd /

while read -r group; do
  mkdir "$group"
  if [ -e "$group/cpuset.cpus" ]; then
    cat "$group/../cpuset.cpus" >"$group/cpuset.cpus"
    cat "$group/../cpuset.mems" >"$group/cpuset.mems"
  fi
  echo $$ >"$group/cgroup.procs"
done <"$dir/cgroups"

declare -A index_of
: >"$dir/link"
for place in "${!ifnames[@]}"; do
  nic=ens$((3 + place)) ifname=${ifnames[place]}
  ip link add $nic address "${macs[place]}" type veth peer name "$ifname" netns "$NETNS"
  ip -n "$NETNS" link set dev "$ifname" up
  echo "$NETNS $ifname $(ip -n "$NETNS" -o link show dev "$ifname" | cut -d: -f1)" >>"$dir/link"
  index_of[$nic]=$(ip -o link show dev $nic | cut -d: -f1)
done

mount -t overlay overlay \
  -o "lowerdir=$(readlink "$dir/image"),upperdir=$dir/upper,workdir=$dir/overlay-state" "$dir/root"
# The device goes with its last user.
disk=$(losetup --find --show "$dir/var.ext4")
exec 8<"$disk"
losetup --detach "$disk"
# Only now, since attaching a file first writes all of it to the host's disk. Nova would copy on write.
if [ -L "$dir/var.source" ]; then
  cp --sparse=always "$dir/var.source" "$dir/var.ext4"
  rm "$dir/var.source"
fi
# The host's page cache outlives a node's power cut, so fsync need not reach the disk.
mount -o nobarrier,noinit_itable "$disk" "$dir/var"
exec 8<&-
# nspawn keeps its locks and per-machine state in /run.
mount -t tmpfs -o mode=755 tmpfs /run
touch /run/node-net

while :; do
  # Each boot gets a new network namespace, as a reboot clears routes and
  # firewall rules. The links are carried over and their far ends left alone.
  unshare --net=/run/node-net true
  for nic in "${!index_of[@]}"; do ip link set dev "$nic" netns /run/node-net; done
  touch "$dir/booting"

  status=0
  env -i PATH="$PATH" TERM=dumb SYSTEMD_NSPAWN_API_VFS_WRITABLE=network SYSTEMD_SECCOMP=0 \
    systemd-nspawn --quiet --register=no --keep-unit --settings=no --console=read-only \
    --directory="$dir/root" --machine=node --hostname=localhost --uuid="${id//-/}" \
    --network-namespace-path=/run/node-net --resolv-conf=off --timezone=off --link-journal=no \
    --capability=all --drop-capability=CAP_SYS_MODULE,CAP_SYS_TIME,CAP_SYS_RAWIO,CAP_SYS_RESOURCE \
    --bind="$dir/var:/var" --bind-ro="$drive:/config-drive" \
    --setenv=LAB_NODE_ID="$id" --kill-signal=SIGRTMIN+3 \
    /bin/bash /usr/lib/overkube-lab/init || status=$?
  [ $status = 133 ] || break # nspawn's code for "reboot"

  for nic in "${!index_of[@]}"; do
    name=$(nsenter --net=/run/node-net ip -o link | awk -F'[:@] ?' -v i="${index_of[$nic]}" '$1 == i { print $2 }')
    nsenter --net=/run/node-net ip link set dev "$name" netns $$
    ip link set dev "$name" name "$nic"
  done
  umount /run/node-net
  while read -r group; do
    [ ! -e "$group/cgroup.procs" ] || echo $$ >"$group/cgroup.procs"
    find "$group" -mindepth 1 -depth -type d -delete 2>/dev/null || true
  done <"$dir/cgroups"
done
echo "node powered off (status $status)"
