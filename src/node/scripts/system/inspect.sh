source ../lib/etcd.sh

VERSION_ID=unknown VERSION_CODENAME=
# shellcheck source=/dev/null
. /etc/os-release
device=$(ip -o route show default | sed -n '1s/.* dev \([^ ]*\).*/\1/p')
memory=$(sed -n 's/^MemTotal: *\([0-9]*\).*/\1/p' /proc/meminfo)
whether() { if "$@"; then echo true; else echo false; fi; }

printf '{"distribution":"%s","release":"%s","codename":"%s",' "$ID" "$VERSION_ID" "$VERSION_CODENAME"
printf '"architecture":"%s","cpus":%d,"memoryMiB":%d,' "$(uname -m)" "$(nproc)" $((memory / 1024))
printf '"cgroupVersion":%d,' "$([ -e /sys/fs/cgroup/cgroup.controllers ] && echo 2 || echo 1)"
printf '"mtu":%d,' "$(cat "/sys/class/net/$device/mtu" 2>/dev/null || echo 1500)"
printf '"time":%d,' "$(date +%s)"
printf '"hasKubelet":%s,' "$(whether test -e /etc/kubernetes/kubelet.conf)"
printf '"hasForeignEtcd":%s}' "$(whether has_foreign_etcd)"
