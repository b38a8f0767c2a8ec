# Leaves the installed programs and the SSH keys.
source ../lib/archive.sh
source ../lib/custom.sh
source ../lib/etcd-service.sh
source ../lib/kubeadm.sh
source ../lib/store.sh
declare -g backups

systemctl disable --quiet --now overkube-backup.timer 2>/dev/null || true
for timer in renew defragment; do systemctl disable --quiet --now overkube-$timer.timer 2>/dev/null || true; done
systemctl stop overkube-backup.service 2>/dev/null || true
reset_kubernetes
remove_custom_settings
systemctl disable --quiet --now overkube-firewall.service 2>/dev/null || true
if command -v iptables-save >/dev/null; then
  iptables-save | { grep -vE 'KUBE-|FLANNEL|CNI-' || true; } | iptables-restore || true
fi
rm -rf /etc/kubernetes /etc/overkube/{kubeadm.yaml,cluster.json,proxy.env} /var/lib/overkube/updates
rm -f /etc/ssh/sshd_config.d/00-overkube.conf
systemctl try-reload-or-restart ssh || true
forget_store
if [ -e $ETCD_SERVICE_KEYS ]; then
  rm -f "$(cat $ETCD_SERVICE_KEYS)"/{ca,admin-*,member-*,node-*}-key.pem $ETCD_SERVICE_KEYS
fi
# Uploaded and unfinished archives hold the authorities' keys too.
rm -rf /var/lib/overkube/*.tar.gz $BACKUPS/.??????
if [ "$backups" = delete ] && [ -d $BACKUPS ]; then find $BACKUPS/ -mindepth 1 -maxdepth 1 -name '*.tar.gz' -delete; fi
