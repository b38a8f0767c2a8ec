# Prints what a node that kubeadm made is like: on each line a name, and its text in base64. It changes nothing.
source ../lib/etcd-service.sh

show() { printf '%s %s\n' "$1" "$(base64 -w0)"; }
command_of() { tr '\0' '\n' <"/proc/$1/cmdline"; }
# show_file NAME PATH
show_file() { if [ -f "$2" ]; then show "$1" <"$2"; fi; }

kubelet=$(main_pid kubelet) || exit 0
command_of "$kubelet" | show kubeletCommand
show_file kubeletConfig "$(command_of "$kubelet" | sed -n 's/^--config=//p; /^--config$/{n;p}' | tail -n 1)"
{ sed -n 's/^ *server: //p' /etc/kubernetes/kubelet.conf || true; } | show apiUrl
{ openssl x509 -in "$PKI/ca.crt" -noout -fingerprint -sha256 || true; } | sed 's/.*=//' | show authority
realpath "$PKI" | show keyFolder
tail -n +2 /proc/swaps | show swap
{ find /etc/cni/net.d/ -maxdepth 1 -name '*.conf*' -printf '%f\n' || true; } | sort | show podNetworks

if containerd=$(main_pid containerd); then
  program=$(readlink "/proc/$containerd/exe")
  command_of "$containerd" | show containerdCommand
  "/proc/$containerd/exe" config dump | show containerdConfig
  "/proc/$containerd/exe" config default | show containerdDefaults
  if [ -e /etc/containerd/cri-base.json ]; then
    show baseSpec </etc/containerd/cri-base.json
    "${program%/*}/ctr" oci spec | show baseSpecDefaults
  fi
fi

[ -e "$MANIFESTS/kube-apiserver.yaml" ] || exit 0
for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
  show_file $component "$MANIFESTS/$component.yaml"
done
if flanneld=$(pgrep --newest --exact flanneld); then command_of "$flanneld" | show flannelCommand; fi
ip -o -4 address show dynamic | sed 's#.* inet \([0-9.]*\).*#\1#' | show leasedAddresses
show_file schedulerConfig "$(sed -n 's/^ *- --config=//p' "$MANIFESTS/kube-scheduler.yaml" || true)"
openssl x509 -in "$PKI/apiserver.crt" -noout -ext subjectAltName | show certificateNames

keys=$(find "$PKI/" -type f -printf '%P\n')
login=(--cacert "$PKI/etcd/ca.crt" --cert "$PKI/etcd/healthcheck-client.crt" --key "$PKI/etcd/healthcheck-client.key")
if etcd_service_settings >/dev/null; then
  etcd=$(main_pid etcd)
  etcd_service_settings | show etcdSettings
  command_of "$etcd" | show etcdCommand
  "/proc/$etcd/exe" --version | sed -n 's/^etcd Version: //p' | show etcdVersion
  login=(--cacert "$(etcd_service_setting TRUSTED_CA_FILE)" --cert "$(etcd_service_setting CERT_FILE)"
    --key "$(etcd_service_setting KEY_FILE)")
  if grep -qs 'PRIVATE KEY' "$(etcd_service_authority_key)"; then keys+=$'\netcd/ca.key'; fi
fi
show keys <<<"$keys"

ask_etcd() { curl --silent --fail --max-time 10 "${login[@]}" "https://127.0.0.1:2379/$1" "${@:2}"; }
{ ask_etcd health >/dev/null && ask_etcd v3/cluster/member/list --data '{}' || true; } | show etcdMembers
{ ask_etcd v2/keys/ | grep -o '"nodes"' || true; } | show etcdV2Keys
