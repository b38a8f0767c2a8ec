# Gives the kubelet a login of the new authority's. As it restarts, it also asks for new tokens for its pods.
# Prints the ids of the pods that have none by the end.
source ../lib/files.sh
source ../lib/kubelet.sh
source ../lib/rotation.sh
declare -g authority login

config=/etc/kubernetes/kubelet.conf
current=/var/lib/kubelet/pki/kubelet-client-current.pem

old_tokens() {
  find -L /var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/*/token -maxdepth 0 ! -newer restarted 2>/dev/null || true
}
has_new_tokens() { [ -z "$(old_tokens)" ]; }

grep -qF "$current" $config || die "$config does not use $current."
file=${current%current.pem}$(date +%F-%H-%M-%S).pem
decode "$login" | put 600 "$file"
ln -sfn "$file" $current
trust_in $config "$authority"
sync --file-system $config "$file"
touch restarted
systemctl restart kubelet
within 120 kubelet_is_healthy
within 180 has_new_tokens || old_tokens | sed 's|.*/pods/\([^/]*\)/.*|\1|' | sort -u
