#!/bin/bash
# databases.sh NAME: makes the database of one service, from nothing. Runs in the cloud's root.
set -euo pipefail
: "${API:?}"

fresh() {
  local name
  for name; do
    mariadb --defaults-file=/lab/etc/mariadb.cnf -e "DROP DATABASE IF EXISTS $name; CREATE DATABASE $name"
  done
}
manage() { "$1-manage" --config-file "/lab/etc/${1%-db}.conf" "${@:2}"; }

case $1 in
  mariadb)
    rm -rf /lab/mariadb
    mariadb-install-db --defaults-file=/lab/etc/mariadb.cnf --skip-test-db
    ;;
  keystone)
    fresh keystone
    install -d -m 700 /lab/keys/{token,credential}
    for key in /lab/keys/{token,credential}/{0,1}; do
      openssl rand -base64 32 | tr -d '\n' | tr '+/' '-_' >"$key"
    done
    manage keystone db_sync
    OS_BOOTSTRAP_PASSWORD=$(</lab/passwords/admin) manage keystone bootstrap --bootstrap-region-id RegionOne \
      --bootstrap-{public,internal,admin}-url="http://$API:5000/v3"
    ;;
  nova)
    fresh nova nova_api nova_cell0
    manage nova api_db sync
    manage nova cell_v2 map_cell0
    manage nova cell_v2 create_cell --name cell1
    manage nova db sync
    ;;
  compute-host) manage nova cell_v2 discover_hosts --strict ;;
  placement | cinder) fresh "$1"; manage "$1" db sync ;;
  glance | heat) fresh "$1"; manage "$1" db_sync ;;
  neutron) fresh neutron; manage neutron-db upgrade heads ;;
  octavia) fresh octavia; manage octavia-db upgrade head ;;
esac
