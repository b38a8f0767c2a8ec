source ../lib/pods.sh

renewed() { kube --namespace kube-system get lease kube-controller-manager -o 'jsonpath={.spec.renewTime}' || true; }
leads() { renewed | grep -vxF "$before" >/dev/null; }
# A leader renews every 2 s. So fresh a renewal needs no second, unless something here has started since.
has_just_led() {
  local age=$(($(date +%s) - $(date -d "${before:-@0}" +%s)))
  [ "$age" -le 3 ] && has_run etcd 5 && has_run kube-apiserver 5 && has_run kube-controller 5
}

# A kubelet of a new minor makes the static pods again, within 20 s of its start. Its age serves where the file's
# settings keep it from answering.
is_settled() { has_run kubelet 20 || pods_are_current; }

within 120 is_settled
within 300 answers etcd
within 300 answers kube-apiserver
# Some controller manager must lead again: a pod that is evicted before that stays in its Services. One that runs
# without leader election never renews the lease, so this wait may lapse.
before=$(renewed)
has_just_led || within 90 leads || true
