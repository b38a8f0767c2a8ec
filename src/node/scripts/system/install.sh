# Turns a stock machine into one that kubeadm can use.
# The downloads begin before the first boot has ended.
source ../lib/settings.sh
source ../lib/software.sh
declare -g node_name address machine_settings

[ "$(hostname)" = "$node_name" ] || hostname "$node_name"
echo "$node_name" | put 644 /etc/hostname
if [ -d /etc/cloud/cloud.cfg.d ]; then
  echo 'preserve_hostname: true' | put 644 /etc/cloud/cloud.cfg.d/90-overkube.cfg
fi
grep -qwF "$node_name" /etc/hosts || echo "$address $node_name" >>/etc/hosts
swapoff --all
mark_due kernel
write_settings

if has_booted; then
  fetch_software
else
  # As a job, since errors would not end a function that `if` calls.
  fetch_software &
  if ! wait $!; then
    await_first_boot
    rm -f .failed-downloads
    fetch_software
  fi
fi
use_programs "$version" kubeadm kubelet kubectl etcdctl etcdutl
drop_other_programs "$version"

use_runtime
sandbox=$(sandbox_image "$version")
configure_containerd "$sandbox"

# The resolver's stub is of no use inside a pod.
resolv_conf=/etc/resolv.conf
if systemctl is-active --quiet systemd-resolved; then resolv_conf=/run/systemd/resolve/resolv.conf; fi
printf %s "${machine_settings//\/RESOLV_CONF/$resolv_conf}" | put 644 /etc/kubernetes/kubelet.conf.d/10-machine.conf

# A baked image has it only to shorten its first boot.
rm -f /etc/sysctl.d/10-overkube-first-boot.conf
due units systemctl daemon-reload
await_first_boot
activate_settings
rm -f $DUE/kubelet
