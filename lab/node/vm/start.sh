#!/bin/bash
# The part of ../start.sh for a virtual machine. It gets the same arguments, checked, and holds the node's lock.
. "$(dirname "$0")/../lib.sh"
id=$1 ifname=$3 mac=$4 vcpus=$5 memory=$6
dir=$LAB_WORK/nodes/$id
cd /
[[ $ifname != *,* ]] || die "a virtual machine takes exactly one port"

if [ ! -L "$dir/image" ]; then
  image=$(realpath "$BUILT/node-images/$2")
  mkdir -p "$dir"
  qemu-img create -q -f qcow2 -F raw -b "$image/disk.raw" "$dir/disk.qcow2"
  ln -s "$image" "$dir/image"
fi

# The host's page cache outlives a node's power cut, so a flush need not reach the disk.
disks=(-drive "if=none,id=root,file=$dir/disk.qcow2,cache=unsafe" -device "virtio-blk-pci,drive=root")
for volume in "${@:7}"; do
  check_name VOLUME_ID "$volume"
  serial=${volume:0:20}
  disks+=(-blockdev "driver=file,node-name=v$serial,filename=$STATE/volumes/$volume,cache.no-flush=on"
    -device "virtio-blk-pci,id=v$serial,drive=v$serial,serial=$serial")
done
if [ -d "$STATE/drives/$id/openstack" ]; then
  genisoimage -quiet -o "$dir/config.iso" -V config-2 -J -r "$STATE/drives/$id"
  disks+=(-drive "if=none,id=config,file=$dir/config.iso,format=raw,readonly=on" -device "virtio-blk-pci,drive=config")
fi

# Emulation is cheapest with one thread, which needs no atomic instructions, but a control plane needs more than
# one core. This processor's lack of vector instructions keeps programs on their scalar code.
threads=$([ "$vcpus" = 1 ] && echo single || echo multi)
processor=(-accel "tcg,thread=$threads,tb-size=1024" -cpu qemu64)
# A busy host would make the guest distrust its clock and report stalls. The rest saves emulated work.
options="root=/dev/vda rw console=ttyS0 quiet tsc=reliable no_timer_check nowatchdog"
options+=" rcupdate.rcu_cpu_stall_suppress=1 mitigations=off nokaslr init_on_alloc=0 cryptomgr.notests audit=0"

# The slot makes it ens3, as in a container.
port="virtio-net-pci,addr=3,netdev=port,mac=$mac,romfile="

setsid nsenter --net="/run/netns/$NETNS" qemu-system-x86_64 "${processor[@]}" -smp "$vcpus" -m "$memory" \
  -machine pc,usb=off,i8042=off,vmport=off -uuid "$id" -nodefaults -display none -serial stdio \
  -kernel "$dir/image/kernel" -initrd "$dir/image/initrd" -append "$options" \
  -netdev "tap,id=port,ifname=$ifname,script=no,downscript=no" -device "$port" "${disks[@]}" \
  -device virtio-rng-pci -qmp "unix:$dir/monitor,server=on,wait=off" \
  -chardev "socket,id=agent,path=$dir/agent,server=on,wait=off" -device virtio-serial-pci,max_ports=2 \
  -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0 \
  </dev/null >>"$dir/console.log" 2>&1 9>&- &
write_pid "$dir/supervisor.pid" $!

# The monitor answers only once every device has been made.
has_started() { python3 -B "$LAB/node/vm/disk.py" "$dir/monitor" list &>/dev/null; }
settled() { has_started || ended "$dir/supervisor.pid"; }
if ! POLL=0.5 wait_for 60 settled || ! ip -n "$NETNS" link set dev "$ifname" up; then
  stop_process "$dir/supervisor.pid" KILL
  tail -5 "$dir/console.log" >&2
  die "node $id did not start"
fi
