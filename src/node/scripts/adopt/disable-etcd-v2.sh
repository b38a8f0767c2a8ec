# A member with that API writes each health check to the log of all, and etcd 3.6 dies of such an entry.
source ../lib/etcd-service-restart.sh

if [ "$(etcd_service_setting ENABLE_V2)" = true ]; then restart_etcd_service ''; fi
