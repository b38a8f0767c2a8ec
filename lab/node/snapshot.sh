#!/bin/bash
# snapshot.sh ID NAME
# Makes a node image of a container node that is off. `up --fresh` removes it.
. "$(dirname "$0")/lib.sh"
[ $# = 2 ] || die "usage: snapshot.sh ID NAME"
check_name ID "$1"
check_name NAME "$2"
dir=$LAB_WORK/nodes/$1 image=$STATE/snapshots/$2
lock_node "$1"
! alive "$dir/supervisor.pid" || die "node $1 is running"
! is_virtual "$1" || die "node $1 is a virtual machine"

mkdir -p "$STATE/snapshots"
# shellcheck disable=SC2016
unshare --mount sh -ec 'mount -t overlay -o "ro,lowerdir=$0/upper:$(readlink "$0/image")" overlay "$0/root"
  cp -a "$0/root" "$1"' "$dir" "$image"
cp --sparse=always "$dir/var.ext4" "$image.var"
