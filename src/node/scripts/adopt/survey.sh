# Prints what a node that kubeadm made is like: on each line a name, and its text in base64. It changes nothing.
show() { printf '%s %s\n' "$1" "$(base64 -w0)"; }
main_pid() { systemctl show --property MainPID --value "$1" | grep -vx 0; }

kubelet=$(main_pid kubelet) || exit 0
tr '\0' '\n' <"/proc/$kubelet/cmdline" | show kubeletCommand
{ cat /var/lib/kubelet/config.yaml || true; } | show kubeletConfig
{ sed -n 's/^ *server: //p' /etc/kubernetes/kubelet.conf || true; } | show apiUrl
{ openssl x509 -in "$PKI/ca.crt" -noout -fingerprint -sha256 || true; } | sed 's/.*=//' | show authority
tail -n +2 /proc/swaps | show swap
{ find /etc/cni/net.d/ -maxdepth 1 -name '*.conf*' -printf '%f\n' || true; } | sort | show podNetworks

if containerd=$(main_pid containerd); then
  tr '\0' '\n' <"/proc/$containerd/cmdline" | show containerdCommand
  "/proc/$containerd/exe" config dump | show containerdConfig
  "/proc/$containerd/exe" config default | show containerdDefaults
fi

[ -e "$MANIFESTS/kube-apiserver.yaml" ] || exit 0
for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
  if [ -e "$MANIFESTS/$component.yaml" ]; then show $component <"$MANIFESTS/$component.yaml"; fi
done
find "$PKI/" -type f -printf '%P\n' | show keys
openssl x509 -in "$PKI/apiserver.crt" -noout -ext subjectAltName | show certificateNames

ask_etcd() {
  curl --silent --fail --max-time 10 --cacert "$PKI/etcd/ca.crt" --cert "$PKI/etcd/healthcheck-client.crt" \
    --key "$PKI/etcd/healthcheck-client.key" "https://127.0.0.1:2379/$1" "${@:2}"
}
{ ask_etcd health >/dev/null && ask_etcd v3/cluster/member/list --data '{}' || true; } | show etcdMembers
