#!/bin/bash
# build.sh [PART]: builds what the lab needs, or one optional part. Only changed steps run again.
. "$(dirname "$0")/../lib/common.sh"
. "$LAB/build/steps.sh"
. "$LAB/build/oci.sh"
. "$LAB/build/mirror.sh"
. "$LAB/build/node-image.sh"
. "$LAB/build/downloads.sh"
. "$LAB/build/programs.sh"
. "$LAB/build/conformance.sh"
. "$LAB/build/swift.sh"
. "$LAB/build/vm.sh"
shopt -s inherit_errexit
export LC_ALL=C
umask 022

CLOUD_PACKAGES=(
  mariadb-server rabbitmq-server memcached python3-pymysql python3-memcache uwsgi-core uwsgi-plugin-python3
  keystone glance-common placement-common nova-common neutron-common heat-common cinder-common octavia-common
  python3-openstackclient python3-heatclient python3-octaviaclient
  iproute2 iptables ipset conntrack bridge-utils iputils-arping iputils-ping dnsmasq-base dnsmasq-utils
  radvd haproxy procps mount sudo curl ca-certificates openssl tini netbase
)

build_cloud_root() {
  ended "$STATE/run/init.pid" || die "the cloud's packages have changed: run lab/lab down first"
  bootstrap bookworm apt "$ROOT" "${CLOUD_PACKAGES[@]}"
}

cloud_root() {
  step cloud-root "${CLOUD_PACKAGES[*]}" build_cloud_root
  step swift "$(stamps cloud-root)" build_swift
}

# The client's packages are in ROOT, but it runs outside, where it sees the caller's files.
build_client() {
  cat >"$BUILT/path/openstack" <<END
#!/bin/sh
export PYTHONHOME=$ROOT/usr PYTHONPATH= PYTHONWARNINGS=ignore XDG_CACHE_HOME=$BUILT/cache
export LD_LIBRARY_PATH=$ROOT/usr/lib/x86_64-linux-gnu
exec $ROOT/usr/bin/python3.11 -s $ROOT/usr/bin/openstack "\$@"
END
  chmod +x "$BUILT/path/openstack"
}

build_ansible() {
  python3 -m venv --clear "$BUILT/ansible"
  "$BUILT/ansible/bin/pip" install --quiet --disable-pip-version-check 'ansible-core==2.19.*'
  ln -sf "$BUILT"/ansible/bin/ansible* "$BUILT/path/"
}

binaries() {
  [[ $1 =~ ^1\.[0-9]+\.[0-9]+$ ]] || die "not a Kubernetes version such as 1.34.3: '$1'"
  # conda-forge has nothing newer than 1.34.
  if dpkg --compare-versions "$1" lt 1.35; then
    step "binaries-$1" "" conda_kubernetes "$1"
  else
    step "binaries-$1" "$(declare -f in_kubernetes)" compile_kubernetes "$1"
  fi
}

kubernetes() {
  binaries "$1"
  if dpkg --compare-versions "$1" ge 1.37; then
    step etcd-3.7 "$(stamps base-layer) $(declare -f build_module)" build_newer_etcd 3.7.5
  fi
  step "kubernetes-$1" "$(stamps base-layer "binaries-$1") $(contents images/kube-proxy)" publish_kubernetes "$1"
}

foundation() {
  step ca "" build_ca
  step certificate "${REGISTRY_NAMES[*]} ${FILE_NAMES[*]} $(stamps ca)" build_certificate
  step base-layer "$(stamps ca) $(contents build/oci.sh)" build_base_layer
  step pause "$(contents images/pause.c build/oci.sh)" build_pause
}

downloads() {
  local name
  node_image debian-12 bookworm
  remove_unused_node_images
  kubernetes 1.33.4
  kubernetes 1.34.3
  step helm "" build_helm 3.19.0
  step node-js "$(stamps base-layer)" build_node_js 24
  step client "" build_client
  ln -sf ../binaries/1.34.3/kubectl "$BUILT/path/"
  # The same files under a second name, for clusters that set `mirrors`.
  for name in dl.k8s.io github.com get.helm.sh; do ln -sfn "../$name" "$WWW/mirror.lab.test/$name"; done
}

everything() {
  local jobs=() job failed=0
  cloud_root &
  jobs+=($!)
  foundation
  programs &
  jobs+=($!)
  downloads &
  jobs+=($!)
  for job in "${jobs[@]}"; do wait "$job" || failed=1; done
  [ $failed = 0 ] || die "a build step failed: see above"
  [ ! -e "$BUILT/stamps/snapshot-controller" ] || vm
}

# offer_image NAME: to a lab that runs. The next `up` finds it anyway.
offer_image() { [ ! -e "$STATE/run/up" ] || ended "$STATE/run/init.pid" || in_cloud python3 /code/provision.py images "$1"; }

mkdir -p "$BUILT"/{stamps,path} "$WWW"
host_packages
case ${1:-} in
  '') everything ;;
  ansible) step ansible "" build_ansible ;;
  binaries-*) binaries "${1#*-}" ;;
  kubernetes-*)
    foundation
    kubernetes "${1#*-}"
    ;;
  conformance)
    foundation
    kubernetes 1.37.3
    conformance 1.37.3
    ;;
  debian-13)
    foundation
    node_image debian-13 trixie
    offer_image debian-13
    ;;
  vm)
    foundation
    node_image debian-12 bookworm
    programs
    vm
    offer_image debian-12-vm
    ;;
  *) die "nothing to build is called '$1': see lab/lab help" ;;
esac
