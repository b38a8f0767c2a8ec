# Prints the static pods that this controller's kubeadm would make of a configuration, as the survey does its own.
declare -g config

command -v kubeadm >/dev/null || die 'kubeadm is not installed'
trial=$(mktemp -d /run/overkube-trial.XXXXXX)
trap 'rm -rf "$trial"' EXIT
printf %s "$config" >"$trial/kubeadm.yaml"
export KUBEADM_INIT_DRYRUN_DIR=$trial
kubeadm init phase control-plane all --config "$trial/kubeadm.yaml" --dry-run >/dev/null
kubeadm init phase etcd local --config "$trial/kubeadm.yaml" --dry-run >/dev/null
for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
  printf '%s %s\n' $component "$(base64 -w0 "$(find "$trial" -name $component.yaml)")"
done
