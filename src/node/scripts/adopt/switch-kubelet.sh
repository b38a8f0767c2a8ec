# For a drained node that has overkube's unit for the kubelet, which kubeadm's drop-ins still override.
source ../lib/files.sh
source ../lib/kubelet.sh
declare -g node_name address api_url

own=/etc/systemd/system/kubelet.service.d
mkdir -p $own
# An empty one of the same name hides a package's drop-in, also after the package is updated.
for drop_in in {/etc,/run,/usr/lib,/lib}/systemd/system/kubelet.service.d/*.conf; do
  if [ -e "$drop_in" ]; then put 644 "$own/${drop_in##*/}" </dev/null; fi
done

flags=/var/lib/kubelet/kubeadm-flags.env
others=$(sed -n 's/^KUBELET_KUBEADM_ARGS="\(.*\)"$/\1/p' $flags | sed -E 's/ ?--(hostname-override|node-ip)[= ][^ ]+//g')
echo "KUBELET_KUBEADM_ARGS=\"--hostname-override=$node_name --node-ip=$address${others:+ ${others# }}\"" | put 644 $flags

# A worker's own proxy knows only the controllers of its day.
if [ ! -e "$MANIFESTS/kube-apiserver.yaml" ]; then
  text=$(sed -E "s#^( *server: )https://(localhost|127\.0\.0\.1):6443\$#\1$api_url#" /etc/kubernetes/kubelet.conf)
  put 600 /etc/kubernetes/kubelet.conf <<<"$text"
fi
# Kubespray gives them to a user of its own, who could then run anything as root.
chown root: /etc/kubernetes "$MANIFESTS"

systemctl daemon-reload
systemctl enable --quiet --no-reload kubelet
systemctl restart kubelet
within 60 kubelet_is_healthy || die "$(journalctl --unit kubelet --lines 8 --no-pager --output cat)"
