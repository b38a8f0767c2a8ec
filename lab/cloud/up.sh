#!/bin/bash
# up.sh [--fresh]: starts whatever does not run, and returns once a server can boot.
. "$(dirname "$0")/../lib/common.sh"
close_inherited_files
umask 022
cd /

runtime_contents() { LAB=$1 contents lib cloud node/{lib,start,stop,run,disk,snapshot}.sh node/vm/{start.sh,channel.py,disk.py}; }

make_network() {
  [ ! -e /run/netns/$NETNS ] || die "the namespace $NETNS belongs to a lab with another LAB_WORK: stop that one first"
  touch "$LAB_WORK/netns.made"
  # No interface leads out of this namespace, and it has no default route.
  ip netns add $NETNS
  ip -n $NETNS -batch - <<END
link set lo up
link add br-public address 02:00:cb:00:71:01 type bridge
address add $API/24 dev br-public
address add $SERVICES/24 dev br-public
link set br-public up
link add underlay type veth peer name underlay-end
address add 192.0.2.1/32 dev underlay
link set underlay up
link set underlay-end up
END
}

start_namespaces() {
  setsid -f nsenter --net=/run/netns/$NETNS unshare --pid --mount --uts --ipc --fork --kill-child \
    bash "$RUNTIME/cloud/guest/init.sh" "$ROOT" "$STATE" "$RUNTIME/cloud/guest" </dev/null &>"$STATE/log/init.log"
  wait_for 60 test -s "$STATE/run/init.raw-pid" || die "the cloud's root did not start: see $STATE/log/init.log"
  write_pid "$STATE/run/init.pid" "$(<"$STATE/run/init.raw-pid")"
  wait_for 60 test -e "$STATE/run/ready" || die "the cloud's root did not start: see $STATE/log/init.log"
}

cold_start() {
  say "starting the cloud"
  bash "$LAB/cloud/down.sh"
  # A lab that was killed may hold half-made servers, and clusters that nobody wants back.
  if [ "${1:-}" = --fresh ] || [ ! -e "$STATE/stopped-cleanly" ]; then
    rm -rf --one-file-system "$STATE" "$LAB_WORK/nodes"
  fi
  rm -rf "$STATE"/{run,stopped-cleanly} "$RUNTIME"
  install -d -m 700 "$STATE"
  mkdir -p "$STATE"/{log,run,drives} "$RUNTIME"
  cp -r "$LAB"/{lib,cloud,node} "$RUNTIME"
  echo "nameserver $SERVICES" >"$STATE/resolv.conf"
  make_network
  start_namespaces
}

if [ $# = 0 ] && alive "$STATE/run/init.pid" && [ -e "$STATE/run/up" ] && [ -e /run/netns/$NETNS ]; then
  [ "$(runtime_contents "$LAB")" = "$(runtime_contents "$RUNTIME")" ] ||
    say "the lab runs other scripts than this checkout's: they change with the next down and up"
else
  cold_start "$@"
fi

if ended "$STATE/run/node-runner.pid"; then
  setsid python3 "$RUNTIME/cloud/node_runner.py" "$LAB_WORK" </dev/null &>>"$STATE/log/node-runner.log" &
  write_pid "$STATE/run/node-runner.pid" $!
fi
bash "$RUNTIME/cloud/downloads.sh"
mapfile -t images < <(ls "$BUILT/node-images")
in_cloud bash /code/start.sh "${images[@]}"
touch "$STATE/run/up"
say "up after $SECONDS s; try: lab/lab openstack server list"
