# shellcheck shell=bash
# The programs that are compiled from the modules in lab/go, and their images.

# go_build OUTPUT ARG...: the Kubernetes libraries compile much faster when they are not optimised.
go_build() {
  go -C "$LAB/go" build -buildvcs=false -gcflags='all=-dwarf=false' -gcflags='k8s.io/...=-dwarf=false -l -N' \
    -ldflags='-s -w' -o "$TMPDIR/root$1" "${@:2}"
}

build_flannel() {
  local source
  source=$(go -C "$LAB/go" mod download -json github.com/flannel-io/flannel | jq -r .Dir)
  # One back end needs a cloud vendor's SDK, which the lab has no use for.
  grep -v pkg/backend/tencentvpc "$source/main.go" >"$TMPDIR/main.go"
  go_build /opt/bin/flanneld "$TMPDIR/main.go"
  go_build /opt/bin/install-conf github.com/flannel-io/flannel/cmd/install_conf
  image flannel-io/flannel '{"Entrypoint":["/opt/bin/flanneld"]}' v0.28.9
}

build_flannel_cni() {
  go_build /flannel ./flannel-cni
  image flannel-io/flannel-cni-plugin '{"Cmd":["sh"]}' v1.9.1-flannel3
}

build_cni_plugins() {
  go_build / github.com/containernetworking/plugins/plugins/{ipam/host-local,main/bridge,main/loopback,meta/portmap}
  publish_archive "$TMPDIR/root" \
    github.com/containernetworking/plugins/releases/download/v1.8.0/cni-plugins-linux-amd64-v1.8.0.tgz sha256
}

# publish_kubernetes points the tags that kubeadm asks for at the tag `lab`.
build_etcd() {
  go_build /usr/local/bin/etcd go.etcd.io/etcd/server/v3
  go_build /usr/local/bin/etcdctl go.etcd.io/etcd/etcdctl/v3
  go_build /usr/local/bin/etcdutl go.etcd.io/etcd/etcdutl/v3
  install -D -t "$BUILT/path" "$TMPDIR"/root/usr/local/bin/*
  image etcd '{"Cmd":["etcd"]}' lab
}

build_coredns() {
  go_build /coredns ./coredns
  image coredns/coredns '{"Entrypoint":["/coredns"]}' lab
}

# build_provider NAME
build_provider() {
  go_build "/bin/$1" "k8s.io/cloud-provider-openstack/cmd/$1"
  [ "$1" != cinder-csi-plugin ] || install -D "$LAB/images/mount" "$TMPDIR/root/usr/local/bin/mount"
  image "provider-os/$1" "{\"Cmd\":[\"/bin/$1\"]}" v1.33.1 v1.34.1 v1.35.0 v1.36.0
}

build_csi_provisioner() {
  go_build /csi-provisioner github.com/kubernetes-csi/external-provisioner/v5/cmd/csi-provisioner
  image sig-storage/csi-provisioner '{"Entrypoint":["/csi-provisioner"]}' v5.3.0
}

build_csi_stand_ins() {
  local reference name
  go_build /sidecar ./csi-sidecar
  mv "$TMPDIR/root/sidecar" "$TMPDIR"
  for reference in csi-node-driver-registrar:v2.15.0 livenessprobe:v2.17.0 csi-attacher:v4.10.0 \
    csi-resizer:v1.14.0 csi-snapshotter:v8.{3,4}.0; do
    name=${reference%:*}
    install -D "$TMPDIR/sidecar" "$TMPDIR/root/$name"
    image "sig-storage/$name" "{\"Entrypoint\":[\"/$name\"]}" "${reference#*:}"
  done
}

programs() {
  local common
  common="$(stamps base-layer) $(contents go/go.mod) $(declare -f go_build)"
  step flannel "$common" build_flannel
  step flannel-cni "$common $(contents go/flannel-cni)" build_flannel_cni
  step cni-plugins "$common" build_cni_plugins
  step etcd "$common" build_etcd
  step coredns "$common $(contents go/coredns)" build_coredns
  step cloud-controller "$common" build_provider openstack-cloud-controller-manager
  step cinder-csi "$common $(contents images/mount)" build_provider cinder-csi-plugin
  step csi-provisioner "$common" build_csi_provisioner
  step csi-stand-ins "$common $(contents go/csi-sidecar)" build_csi_stand_ins
}
