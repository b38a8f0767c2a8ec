#!/bin/bash
# publish-image.sh NAME TAG PROGRAM: an image that has a program from outside the lab in its root folder.
. "$(dirname "$0")/../lib/common.sh"
. "$LAB/build/oci.sh"
[[ $1 =~ ^[a-z0-9-]+(/[a-z0-9-]+)*$ ]] || die "bad NAME: '$1'"
check_name TAG "$2"
[[ -f $3 && -x $3 ]] || die "$3 is no program"

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
install "$3" "$root/${1##*/}"
oci_image "$1" "$2" "{\"Cmd\":[\"/${1##*/}\"]}" "$(<"$BUILT/base-layer")" "$(oci_layer "$root")"
