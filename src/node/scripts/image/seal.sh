# Takes away all that tells one machine from another. Nobody can log in afterwards.
systemctl disable --quiet --now containerd
systemctl stop systemd-random-seed.service 2>/dev/null || true
journalctl --relinquish-var 2>/dev/null || true
apt-get clean
cloud-init clean --logs >&2
rm -rf /var/lib/overkube/{due,scratch,custom} /var/lib/apt/lists/* /var/log/journal/* /var/lib/dhcp/* \
  /var/lib/containerd/io.containerd.grpc.v1.introspection /var/lib/systemd/{random-seed,credential.secret} \
  /var/lib/dbus/machine-id /etc/ssh/ssh_host_* /etc/sudoers.d/90-cloud-init-users /etc/netplan/50-cloud-init.yaml \
  /etc/systemd/network/10-cloud-init-*.network /root/.ssh /home/*/.ssh
find /var/log -type f -exec truncate --size 0 {} +
truncate --size 0 /etc/machine-id
echo localhost >/etc/hostname
fstrim --all 2>/dev/null || true
sync
