#!/bin/bash
# The "hypervisor" of one node. start.sh runs it in new mount and network
# namespaces, so its mounts and links vanish with it. Ends when the node powers off.
. "$(dirname "$0")/lib.sh"
id=$1 ifname=$2 mac=$3
drive=$STATE/drives/$id
dir=$LAB_WORK/nodes/$id
nic=ens3
cd /

while read -r group; do
  mkdir "$group"
  if [ -e "$group/cpuset.cpus" ]; then
    cat "$group/../cpuset.cpus" >"$group/cpuset.cpus"
    cat "$group/../cpuset.mems" >"$group/cpuset.mems"
  fi
  echo $$ >"$group/cgroup.procs"
done <"$dir/cgroups"

ip link add $nic address "$mac" type veth peer name "$ifname" netns "$NETNS"
ip -n "$NETNS" link set dev "$ifname" up
echo "$NETNS $ifname $(ip -n "$NETNS" -o link show dev "$ifname" | cut -d: -f1)" >"$dir/link"
index=$(ip -o link show dev $nic | cut -d: -f1)

mount -t overlay overlay \
  -o "lowerdir=$(readlink "$dir/image"),upperdir=$dir/upper,workdir=$dir/overlay-state" "$dir/root"
# The host's page cache outlives a node's power cut, so fsync need not reach the disk.
mount -o loop,nobarrier,noinit_itable "$dir/var.ext4" "$dir/var"
# nspawn keeps its locks and per-machine state in /run.
mount -t tmpfs -o mode=755 tmpfs /run
touch /run/node-net

while :; do
  # Each boot gets a new network namespace, as a reboot clears routes and
  # firewall rules. The link is carried over and its far end is left alone.
  unshare --net=/run/node-net true
  ip link set dev $nic netns /run/node-net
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

  name=$(nsenter --net=/run/node-net ip -o link | awk -F'[:@] ?' -v i="$index" '$1 == i { print $2 }')
  nsenter --net=/run/node-net ip link set dev "$name" netns $$
  ip link set dev "$name" name $nic
  umount /run/node-net
  while read -r group; do
    [ ! -e "$group/cgroup.procs" ] || echo $$ >"$group/cgroup.procs"
    find "$group" -mindepth 1 -depth -type d -delete 2>/dev/null || true
  done <"$dir/cgroups"
done
echo "node powered off (status $status)"
