# An etcd that systemd runs, as Kubespray's is.
# It names the folder of that etcd's keys, which go when the host is reset.
export ETCD_SERVICE_KEYS=/var/lib/overkube/etcd-service-keys

main_pid() { systemctl show --property MainPID --value "$1" | grep -vx 0; }

etcd_service_settings() {
  local pid
  pid=$(main_pid etcd) && [ "$(cat "/proc/$pid/comm")" = etcd ] && tr '\0' '\n' <"/proc/$pid/environ" | grep ^ETCD_
}

# etcd_service_setting NAME
etcd_service_setting() { etcd_service_settings | sed -n "s/^ETCD_$1=//p"; }

etcd_service_authority_key() { etcd_service_setting TRUSTED_CA_FILE | sed 's/\.pem$/-key.pem/'; }
