ORIGINALS=/var/lib/overkube/before-adoption.tar.gz
# The API servers' key for Secrets, behind `identity`: with it they read what another has encrypted.
export READING_KEY=$PKI/encryption-reading.yaml

save_originals() (
  [ ! -e $ORIGINALS ] || return 0
  umask 077
  tar --create --gzip --file originals --ignore-failed-read --directory / etc/{kubernetes,containerd,default/kubelet} \
    etc/systemd/system/{kubelet,containerd}.service{,.d} var/lib/kubelet/{config.yaml,kubeadm-flags.env} 2>/dev/null
  sync originals
  mv originals $ORIGINALS
)
