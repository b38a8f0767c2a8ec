#!/bin/bash
# init.sh ROOT STATE CODE: first process of the services' PID and mount namespaces.
set -euo pipefail
root=$1 state=$2 code=$3
# /proc is still the host's, so this is the id by which the host knows this process.
read -r pid _ </proc/self/stat
echo "$pid" >"$state/run/init.raw-pid"
hostname oklab
# `ip netns`, which Neutron uses for routers, needs / to be a mount point: chroot is not enough.
mount --bind "$root" "$root"
cd "$root"
mkdir -p lab code .old
mount --bind "$state" lab
mount --bind -o ro "$code" code
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs -o mode=755 tmpfs dev
for node in null zero full random urandom tty; do
  touch "dev/$node"
  mount --bind "/dev/$node" "dev/$node"
done
mkdir -m 1777 dev/shm run/lock
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin; ln -s fd/1 dev/stdout; ln -s fd/2 dev/stderr
echo '127.0.0.1 localhost oklab' >etc/hosts
echo 'nameserver 127.0.0.1' >etc/resolv.conf
# Nova loads drivers only from its own package.
ln -sf /code/nova_driver.py usr/lib/python3/dist-packages/nova/virt/lab.py
pivot_root . .old
hash -r
/usr/bin/umount -l /.old
touch /lab/run/ready
exec /usr/bin/tini -- /usr/bin/sleep infinity
