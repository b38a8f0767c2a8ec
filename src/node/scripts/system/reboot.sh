source ../lib/pods.sh
declare -g boot_id

# This makes it harmless to send the script again after the connection has dropped.
[ "$(cat /proc/sys/kernel/random/boot_id)" = "$boot_id" ] || exit 0

has_stopped() { [ -z "$(container "$1")" ]; }

# systemd stops all containers at once, and an API server without its etcd then hangs until it is killed.
if [ -e "$MANIFESTS/kube-apiserver.yaml" ]; then
  systemctl stop kubelet
  for component in kube-controller-manager kube-scheduler kube-apiserver etcd; do
    signal_container $component SIGTERM
    # Silently, since a write to a connection that has dropped would end the script here.
    within 10 has_stopped $component 2>/dev/null || signal_container $component SIGKILL
  done
fi
systemctl reboot || {
  systemctl start kubelet
  false
}
