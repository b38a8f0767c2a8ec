ORIGINALS=/var/lib/overkube/before-adoption.tar.gz
# The API servers' key for Secrets, behind `identity`: with it they read what another has encrypted.
# The folder is the one that their pods have mounted, to which Kubespray's $PKI is a link.
READING_KEY=$(realpath "$PKI")/encryption-reading.yaml
export READING_KEY

save_originals() (
  [ ! -e $ORIGINALS ] || return 0
  umask 077
  tar --create --gzip --file originals --ignore-failed-read --directory / etc/{kubernetes,containerd,default/kubelet,etcd.env} \
    etc/systemd/system/{kubelet,containerd,etcd}.service{,.d} var/lib/kubelet/{config.yaml,kubeadm-flags.env} 2>/dev/null
  sync originals
  mv originals $ORIGINALS
)
