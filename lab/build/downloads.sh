# shellcheck shell=bash
# What a cluster downloads, under its real address: certificates, Kubernetes, Helm and the base of every image.

build_ca() {
  mkdir -p "$BUILT/pki"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
    -subj '/CN=overkube lab CA' -keyout "$BUILT/pki/ca.key" -out "$BUILT/pki/ca.crt" 2>/dev/null
}

build_certificate() {
  local names
  names=$(printf 'DNS:%s,' "${REGISTRY_NAMES[@]}" "${FILE_NAMES[@]}")
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
    -subj '/CN=overkube lab services' -CA "$BUILT/pki/ca.crt" -CAkey "$BUILT/pki/ca.key" \
    -addext "subjectAltName=${names%,}" -addext basicConstraints=CA:FALSE \
    -keyout "$BUILT/pki/server.key" -out "$BUILT/pki/server.crt" 2>/dev/null
}

# One small layer under every container image: libc, busybox and the
# netfilter tools that kube-proxy and Flannel call.
build_base_layer() {
  local root=$TMPDIR/base name
  bootstrap bookworm extract "$root" busybox iptables nftables conntrack ipset netbase
  rm -rf "${root:?}"/usr/share/{doc,man,locale} "$root"/usr/lib/*/gconv "${root:?}"/{var,dev,etc/apt} \
    "$root"/etc/{resolv.conf,hostname}
  for name in {iptables,ip6tables}{,-save,-restore}; do
    ln -sf xtables-nft-multi "$root/usr/sbin/$name"
  done
  for name in $(chroot "$root" /bin/busybox --list); do
    [ -e "$root/bin/$name" ] || [ -e "$root/usr/sbin/$name" ] || ln -s busybox "$root/bin/$name"
  done
  install -d -m 1777 "$root/"tmp
  mkdir -p "$root/run" "$root/var"
  ln -s ../run "$root/var/run"
  printf 'root:x:0:0::/:/bin/sh\n' >"$root/etc/passwd"
  install -D -m 644 "$BUILT/pki/ca.crt" "$root/etc/ssl/certs/ca-certificates.crt"
  oci_layer "$root" >"$BUILT/base-layer"
  for name in latest stable 1.36 1.37; do
    oci_image library/busybox $name '{"Cmd":["sh"]}' "$(<"$BUILT/base-layer")"
  done
}

# image NAME CONFIG_JSON TAG...: publishes the base layer with $TMPDIR/root on top, and empties that.
image() {
  local layer tag
  layer=$(oci_layer "$TMPDIR/root")
  for tag in "${@:3}"; do oci_image "$1" "$tag" "$2" "$(<"$BUILT/base-layer")" "$layer"; done
  rm -rf "$TMPDIR/root"
}

build_pause() {
  local layer tag
  mkdir "$TMPDIR/root"
  gcc -static -Os -s -o "$TMPDIR/root/pause" "$LAB/images/pause.c"
  layer=$(oci_layer "$TMPDIR/root")
  for tag in 3.6 3.8 3.9 3.10 3.10.1 3.10.2; do
    oci_image pause $tag '{"Entrypoint":["/pause"],"User":"65535:65535"}' "$layer"
  done
}

# publish_archive DIR PATH CHECKSUM_SUFFIX
publish_archive() {
  local name=${2##*/}
  tar -C "$1" -c . | gzip -1 >"$TMPDIR/$name"
  (cd "$TMPDIR" && sha256sum "$name" >checksum)
  publish "$TMPDIR/$name" "$2"
  publish "$TMPDIR/checksum" "$2.$3"
}

# build_helm VERSION
build_helm() {
  local archive=helm-v$1-linux-amd64.tar.gz
  conda_install "kubernetes-helm=$1"
  install -D "$TMPDIR/conda/bin/helm" "$TMPDIR/linux-amd64/helm"
  (cd "$TMPDIR" && tar -c linux-amd64 | gzip -1 >"$archive" && sha256sum "$archive" >checksum)
  publish "$TMPDIR/$archive" "get.helm.sh/$archive"
  publish "$TMPDIR/checksum" "get.helm.sh/$archive.sha256sum"
}

# build_node_js MAJOR: the stock image that the agent runs on.
build_node_js() {
  local conda=$TMPDIR/conda library
  conda_install "nodejs=$1"
  install -D -t "$TMPDIR/root/usr/local/bin" "$conda/bin/node"
  for library in $(ldd "$conda/bin/node" | awk -v own="$conda" 'index($3, own) == 1 { print $3 }'); do
    install -D -t "$TMPDIR/root/usr/local/lib" "$library"
  done
  image library/node '{"Cmd":["node"]}' "$1-bookworm-slim"
}

KUBERNETES_PROGRAMS=(kubeadm kubelet kubectl kube-apiserver kube-controller-manager kube-scheduler kube-proxy)

# conda_kubernetes VERSION
conda_kubernetes() {
  local name
  conda_install "kubernetes-server=$1" "kubernetes-client=$1"
  for name in "${KUBERNETES_PROGRAMS[@]}"; do install -D "$TMPDIR/conda/bin/$name" "$BUILT/binaries/$1/$name"; done
}

# in_kubernetes VERSION GO_COMMAND ARG...: with one set of flags, so that all its programs share Go's cache.
in_kubernetes() {
  local minor=${1#1.} module=k8s.io/kubernetes dir=$TMPDIR/module package flags='-s -w' manifest
  if [ ! -d "$dir" ]; then
    mkdir "$dir"
    go -C "$dir" mod init kubernetes 2>/dev/null
    manifest=$(go -C "$dir" mod download -json "$module@v$1" | jq -er .GoMod) || die "the Go module $module has no v$1"
    go -C "$dir" mod edit -require "$module@v$1"
    # It names its sibling modules at v0.0.0, which does not exist.
    awk -v version="v0.$minor" '$2 == "v0.0.0" { print "replace", $1, "=>", $1, version }' "$manifest" >>"$dir/go.mod"
  fi
  for package in k8s.io/{component-base,client-go/pkg}/version; do
    flags+=" -X $package.gitVersion=v$1 -X $package.gitMajor=1 -X $package.gitMinor=${minor%.*}"
  done
  go -C "$dir" "$2" -mod=mod -buildvcs=false -gcflags='all=-dwarf=false' -gcflags='k8s.io/...=-dwarf=false -l' \
    -gcflags="$module/test/e2e/...=-dwarf=false -l -N" -ldflags="$flags" "${@:3}"
}

# compile_kubernetes VERSION
compile_kubernetes() {
  in_kubernetes "$1" build -o "$BUILT/binaries/$1/" "${KUBERNETES_PROGRAMS[@]/#/k8s.io/kubernetes/cmd/}"
}

# publish_kubernetes VERSION: the programs, and exactly the images that this kubeadm asks for.
publish_kubernetes() {
  local bin=$BUILT/binaries/$1 root=$TMPDIR/root name reference references tag target
  for name in kubeadm kubelet kubectl; do
    printf %s "$(sha256sum <"$bin/$name" | cut -c1-64)" >"$TMPDIR/checksum"
    publish "$bin/$name" "dl.k8s.io/release/v$1/bin/linux/amd64/$name"
    publish "$TMPDIR/checksum" "dl.k8s.io/release/v$1/bin/linux/amd64/$name.sha256"
  done
  references=$(unshare --net "$bin/kubeadm" config images list --kubernetes-version "$1" 2>/dev/null)
  for reference in $references; do
    name=${reference#*/} tag=${reference##*:}
    name=${name%:*}
    case $name in
      pause) [ -e "$REGISTRY/v2/pause/manifests/$tag" ] || die "add $reference to build_pause" ;;
      etcd | coredns/coredns)
        mkdir -p "$REGISTRY/v2/$name/manifests"
        if [[ $name:$tag == etcd:3.7.* ]]; then target=lab-3.7; else target=lab; fi
        ln -sf $target "$REGISTRY/v2/$name/manifests/$tag"
        ;;
      kube-proxy)
        install -D "$bin/$name" "$root/usr/libexec/$name"
        install -D "$LAB/images/$name" "$root/usr/local/bin/$name"
        image "$name" "{\"Cmd\":[\"$name\"]}" "$tag"
        ;;
      *)
        install -D "$bin/$name" "$root/usr/local/bin/$name"
        image "$name" "{\"Cmd\":[\"$name\"]}" "$tag"
        ;;
    esac
  done
}
