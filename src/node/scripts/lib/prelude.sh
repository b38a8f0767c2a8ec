# Runs ahead of every script.
set -euo pipefail
umask 022
# kubeadm would copy proxy variables into the control plane's pods, so only `with_proxy` sets them.
unset http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8 HOME=/root
export DEBIAN_FRONTEND=noninteractive KUBECONFIG=/etc/kubernetes/admin.conf API_SERVER=https://127.0.0.1:6443
export PKI=/etc/kubernetes/pki MANIFESTS=/etc/kubernetes/manifests KUBEADM_CONFIG=/etc/overkube/kubeadm.yaml
# At each call, ctr would bury a step's own errors under the same warning.
export CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=1

kube() { kubectl --server "$API_SERVER" "$@"; }

with_proxy() (
  if [ -e /etc/overkube/proxy.env ]; then
    while IFS= read -r setting; do export "${setting?}"; done </etc/overkube/proxy.env
  fi
  "$@"
)

# within SECONDS COMMAND...: repeats the command until it succeeds.
within() {
  local end=$((SECONDS + $1)) soon=$((SECONDS + 5)) long=$((SECONDS + 15))
  shift
  until "$@"; do
    [ $SECONDS -lt $end ] || { echo "timed out waiting for: $*" >&2; return 1; }
    # The last line of a step that drags on is shown to the operator.
    [ $SECONDS -lt $long ] || { echo "waiting for: $*" >&2; long=$end; }
    if [ $SECONDS -lt $soon ]; then sleep 0.2; else sleep 0.5; fi
  done
}

# decode BASE64: printf is a builtin, so the content is in no process's arguments.
decode() { printf %s "$1" | base64 -d; }

die() {
  echo "$*" >&2
  exit 1
}
