#!/bin/bash
# Stops what up.sh started, by process id, or what is left of it. Databases and node disks stay.
. "$(dirname "$0")/../lib/common.sh"
shopt -s nullglob

# The mark tells up.sh that the databases are worth keeping.
if alive "$STATE/run/init.pid" && [ -e "$STATE/run/up" ] &&
  in_cloud timeout 60 mariadb-admin --defaults-file=/lab/etc/mariadb.cnf shutdown 2>/dev/null; then
  touch "$STATE/stopped-cleanly"
fi
rm -f "$STATE/run/up"
# Every OpenStack service lives in the PID namespace of this process, and ends with it.
stop_process "$STATE/run/init.pid" KILL
for name in node-runner nginx dnsmasq; do stop_process "$STATE/run/$name.pid" TERM; done
for node in "$LAB_WORK"/nodes/*; do echo "${node##*/}"; done |
  xargs -r -P 8 -I{} bash "$LAB/node/stop.sh" {} --keep
if [ -e "$LAB_WORK/netns.made" ]; then
  [ ! -e /run/netns/$NETNS ] || ip netns delete $NETNS
  rm "$LAB_WORK/netns.made"
fi
