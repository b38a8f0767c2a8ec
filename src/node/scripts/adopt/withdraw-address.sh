source ../lib/kubeadm.sh

withdraw_address
