# shellcheck shell=bash
# The image of a virtual machine, and the CSI programs that only such a node has use for.

VM_PACKAGES=(apparmor qemu-guest-agent tiny-initramfs-core)
CSI=github.com/kubernetes-csi
SNAPSHOTTER=$CSI/external-snapshotter/v8@v8.4.0
SNAPSHOT_API=$CSI/external-snapshotter/client/v8@v8.4.0

# Prints "REFERENCE MANIFEST_FILE" for each image that a virtual machine comes with.
seeded_images() {
  local file name host
  for file in "$REGISTRY"/v2/{pause,etcd,kube-*,{coredns,flannel-io,cloudnativelabs,metrics-server,provider-os,sig-storage,library}/*}/manifests/*; do
    name=${file#"$REGISTRY/v2/"}
    name=${name/\/manifests\//:}
    case $name in
      *:sha256:* | *:lab* | *:v1.33.* | kube-*:v1.3[56].*) continue ;;
      flannel-io/*) host=ghcr.io ;;
      library/busybox:*) host=registry.lab.test ;;
      cloudnativelabs/* | library/*) host=docker.io ;;
      *) host=registry.k8s.io ;;
    esac
    echo "$host/$name $file"
  done
}

# seed_images ROOT: under emulation, hashing and unpacking them would take longer than all else that a node does.
seed_images() {
  local layout=$TMPDIR/layout reference file digest blob
  mkdir -p "$layout/blobs/sha256"
  echo '{"imageLayoutVersion":"1.0.0"}' >"$layout/oci-layout"
  while read -r reference file; do
    digest=sha256:$(sha256sum <"$file" | cut -c1-64)
    for blob in "$digest" $(jq -r '.config.digest, .layers[].digest' "$file"); do
      ln -f "$REGISTRY/blobs/$blob" "$layout/blobs/${blob/://}"
    done
    oci_descriptor manifest.v1+json "$digest" | jq -c --arg name "$reference" '.annotations."io.containerd.image.name" = $name'
  done < <(seeded_images) | jq -s '{schemaVersion: 2, manifests: .}' >"$layout/index.json"
  tar -C "$TMPDIR" -xf "$WWW"/github.com/containerd/containerd/releases/download/*/containerd-*-amd64.tar.gz
  printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n' >"$TMPDIR/config.toml"
  # shellcheck disable=SC2016
  PATH=$TMPDIR/bin:$PATH unshare --mount --net --pid --fork bash -ec 'mount -t tmpfs tmpfs /run
    containerd --config "$TMPDIR/config.toml" --root "$0/var/lib/containerd" &>"$TMPDIR/containerd.log" &
    until [ -S /run/containerd/containerd.sock ]; do kill -0 $!; sleep 0.2; done
    tar -C "$1" -c . | ctr --namespace k8s.io images import --local - >/dev/null
    kill $! && wait' "$1" "$layout"
}

# The container's root as a disk, with Debian's cloud kernel beside it: QEMU starts that directly.
build_vm_image() {
  local root=$TMPDIR/root image kernel release
  debian_sources bookworm >"$TMPDIR/sources.list"
  cp "$BUILT/bookworm/var/lib/dpkg/status" "$TMPDIR/status"
  private_apt "$TMPDIR" update
  private_apt "$TMPDIR" install --download-only --no-install-recommends "${VM_PACKAGES[@]}"
  kernel=$(APT_CONFIG=$TMPDIR/apt.conf apt-cache depends linux-image-cloud-amd64 | awk '/Depends:/ { print $2 }')
  release=${kernel#linux-image-}
  private_apt "$TMPDIR" download "$kernel"

  cp -a "$BUILT/node-images/debian-12/." "$root"
  rm -r "$root"/{config-drive,usr/lib/{overkube-lab,modules,systemd/{journald.conf.d,system/containerd.service.d}}}
  ln -sf ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
  mkdir "$root/debs"
  mv "$TMPDIR"/archives/*.deb "$root/debs"
  env -u TMPDIR DEBIAN_FRONTEND=noninteractive unshare --mount --pid --fork --root="$root" --mount-proc \
    sh -c 'dpkg --force-unsafe-io --install /debs/*.deb' &>"$TMPDIR/dpkg.log" || die "see $TMPDIR/dpkg.log"
  rm -r "$root/debs"
  dpkg-deb --fsys-tarfile "$TMPDIR/$kernel"_*.deb | tar -C "$root" --keep-directory-symlink -x ./boot ./lib
  chroot "$root" depmod "$release"
  env -u TMPDIR chroot "$root" mktirfs -o /boot/initrd -m no -M no --include-modules=virtio_pci,virtio_blk "$release"

  cp -r --no-preserve=mode,ownership "$LAB/node/vm/files/." "$root"
  # Nothing in the lab has a public certificate, and curl would spend its connect timeout reading their authorities.
  sed -i 's/^mozilla/!&/' "$root/etc/ca-certificates.conf"
  env -u TMPDIR chroot "$root" update-ca-certificates &>/dev/null
  systemctl --quiet --root="$root" enable lab-no-metadata
  # A quarter of a boot, for nothing that a node uses. containerd loads its AppArmor profile itself.
  systemctl --quiet --root="$root" mask getty.target serial-getty@.service apparmor.service cloud-config.service

  seed_images "$root"

  mkdir -p "$BUILT"/{rootfs,node-images}
  image=$(mktemp -d "$BUILT/rootfs/XXXXXXXX")
  mv "$root/boot/vmlinuz-$release" "$image/kernel"
  mv "$root/boot/initrd" "$image/initrd"
  truncate -s 20G "$image/disk.raw"
  mkfs.ext4 -q -m 0 -E lazy_itable_init=0 -d "$root" "$image/disk.raw"
  ln -sfn "$image" "$TMPDIR/link"
  mv -T "$TMPDIR/link" "$BUILT/node-images/debian-12-vm"
}

# Lays what formats, mounts and grows a disk over the two layers of the plugin's image.
add_disk_tools() {
  local name=provider-os/cinder-csi-plugin from=$BUILT/bookworm root=$TMPDIR/root program file tools layers
  for program in /bin/{mount,umount,findmnt} /sbin/{blkid,blockdev,dumpe2fs,fsck,fsck.ext4,mkfs.ext4,resize2fs}; do
    for file in "$program" $(chroot "$from" ldd "$program" | awk '$2 == "=>" && $1 != "libc.so.6" { print $3 }'); do
      install -D "$from$file" "$root$file"
    done
  done
  install -D -m 644 -t "$root/etc" "$from/etc/mke2fs.conf"
  tools=$(oci_layer "$root")
  for file in "$REGISTRY/v2/$name"/manifests/v*; do
    mapfile -t layers < <(jq -r '.layers[:2][].digest' "$file")
    oci_image $name "${file##*/}" '{"Cmd":["/bin/cinder-csi-plugin"]}' "${layers[@]}" "$tools"
  done
}

# build_sidecar MODULE@VERSION NAME TAG...: held to the libraries of lab/go, which are compiled already.
build_sidecar() {
  install -D -m 644 -t "$TMPDIR/go" "$LAB"/go/go.{mod,sum}
  go -C "$LAB/go" mod edit -json | jq -r '[.Replace[].Old | select(.Version | not) | .Path] as $held | .Require[] |
    select(.Path | IN($held[]) or test("/kubernetes-csi/") | not) | "replace \(.Path) => \(.Path) \(.Version)"' \
    >>"$TMPDIR/go/go.mod"
  go -C "$TMPDIR/go" mod edit -require "$1" -require "$SNAPSHOT_API"
  LAB=$TMPDIR go_build "/$2" -mod=mod "${1%@*}/cmd/$2"
  image "sig-storage/$2" "{\"Entrypoint\":[\"/$2\"]}" "${@:3}"
}

build_attacher() {
  go_build /csi-attacher ./csi-attacher
  image sig-storage/csi-attacher '{"Entrypoint":["/csi-attacher"]}' v4.10.0
}

# The CRDs, and the rights of their controller.
copy_snapshot_manifests() {
  local api controller
  api=$(go mod download -json "$SNAPSHOT_API" | jq -er .Dir)
  controller=$(go mod download -json "$SNAPSHOTTER" | jq -er .Dir)
  cat "$api"/config/crd/snapshot.storage.k8s.io_*.yaml >"$BUILT/snapshots.yaml"
  echo --- | cat - "$controller"/deploy/kubernetes/snapshot-controller/rbac-*.yaml >>"$BUILT/snapshots.yaml"
}

# The images take the place of default ones, and so are made again whenever those have been.
vm() {
  local plugin stand_ins images
  plugin=$(stat -c %y "$BUILT/stamps/cinder-csi")
  stand_ins=$(stat -c %y "$BUILT/stamps/csi-stand-ins")
  apt_install qemu-system-x86 qemu-utils genisoimage
  step disk-tools "$plugin" add_disk_tools
  step csi-attacher "$stand_ins $(contents go/csi-attacher)" build_attacher
  step csi-resizer "$stand_ins" build_sidecar $CSI/external-resizer@v1.14.0 csi-resizer v1.14.0
  step csi-snapshotter "$stand_ins" build_sidecar $SNAPSHOTTER csi-snapshotter v8.{3,4}.0
  # The Go module proxy has no release of these two, whose modules lack a major version, but has later commits.
  step csi-registrar "$stand_ins" build_sidecar $CSI/node-driver-registrar@v1.3.1-0.20261123145223-94d9281501c9 \
    csi-node-driver-registrar v2.15.0
  step csi-liveness "$stand_ins" build_sidecar $CSI/livenessprobe@v1.1.1-0.20261123145223-11bc0d8e45f8 \
    livenessprobe v2.17.0
  step snapshot-controller "$stand_ins" build_sidecar $SNAPSHOTTER snapshot-controller v8.4.0
  images=$(seeded_images | cut -d' ' -f2 | xargs sha256sum)
  step debian-12-vm "${VM_PACKAGES[*]} $(stamps debian-12) $(contents node/vm/files) $images" build_vm_image
  step snapshot-manifests "$SNAPSHOT_API $SNAPSHOTTER" copy_snapshot_manifests
}
