source ../lib/etcd-service.sh
source ../lib/files.sh
source ../lib/pods.sh

# restart_etcd_service 'NAME=VALUE': without the API v2, and with that variable, if any, in place of its own.
restart_etcd_service() {
  printf '%s\n' ETCD_ENABLE_V2=false "$1" | put 644 /etc/overkube/etcd-service.env
  printf '[Service]\nEnvironmentFile=/etc/overkube/etcd-service.env\n' |
    put 644 /etc/systemd/system/etcd.service.d/overkube.conf
  systemctl daemon-reload
  systemctl restart etcd
  within 120 answers etcd
}
