#!/bin/bash
# publish-package.sh NAME VERSION [--needs-reboot]: makes this the mirror's only version of an empty package.
. "$(dirname "$0")/../lib/common.sh"
. "$LAB/build/mirror.sh"
umask 022
name=$1 version=$2
[[ $name =~ ^[a-z0-9][a-z0-9+.-]+$ ]] || die "not a Debian package name: '$name'"
[[ $version =~ ^[0-9][A-Za-z0-9.+~-]*$ ]] || die "not a Debian package version: '$version'"
[[ ${3:---needs-reboot} == --needs-reboot ]] || die "unknown option: '$3'"
[ -d "$MIRROR/pool/published" ] || die "there is no mirror yet: run lab/lab up"

dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
mkdir -p "$dir/package/DEBIAN"
cat >"$dir/package/DEBIAN/control" <<END
Package: $name
Version: $version
Architecture: all
Maintainer: overkube lab <lab@lab.test>
Description: empty package for the lab's scenarios
END
if [ $# = 3 ]; then
  printf '#!/bin/sh\ntouch /run/reboot-required\n' >"$dir/package/DEBIAN/postinst"
  chmod +x "$dir/package/DEBIAN/postinst"
fi
dpkg-deb --root-owner-group --build "$dir/package" "$dir/package.deb" >/dev/null
rm -f "$MIRROR/pool/published/${name}_"*.deb
publish_as=$MIRROR/pool/published/${name}_${version}_all.deb
cp "$dir/package.deb" "$publish_as.new"
mv "$publish_as.new" "$publish_as"
index_mirror
