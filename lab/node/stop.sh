#!/bin/bash
# stop.sh ID [--keep]
# Cuts a node's power. Deletes its disk and console log unless --keep is given.
# Stopping a node that is off, or unknown, succeeds.
. "$(dirname "$0")/lib.sh"
[[ $# = 1 || ($# = 2 && $2 = --keep) ]] || die "usage: stop.sh ID [--keep]"
check_name ID "$1"
dir=$LAB_WORK/nodes/$1
[ -d "$dir" ] || exit 0
lock_node "$1"

# The kernel would remove the links with the namespace, but only some time later.
if [ -f "$dir/link" ]; then
  while read -r peer ifname index; do
    if [ "$(ip -n "$peer" -o link show dev "$ifname" 2>/dev/null | cut -d: -f1)" = "$index" ] &&
      alive "$dir/supervisor.pid"; then
      ip -n "$peer" link del dev "$ifname" || true
    fi
  done <"$dir/link"
fi
if is_virtual "$1"; then stop_process "$dir/supervisor.pid" KILL; fi
remove_node_cgroups "$dir"
rm -f "$dir"/{supervisor.pid,link,booting}
[ $# = 2 ] || rm -rf --one-file-system "$dir"
