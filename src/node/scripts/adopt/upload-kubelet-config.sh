# New nodes start from it, and the old one may name files that they lack.
within 60 kubeadm init phase upload-config kubelet --config "$KUBEADM_CONFIG" >&2
