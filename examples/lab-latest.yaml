# A newer Kubernetes on Debian 13, in the lab. Lay it over the demo's file, or give it to scenario create:
#
#   lab/lab build debian-13 && lab/lab build kubernetes-1.35.4
#   lab/lab exec node dist/cli/main.js apply --name latest -f examples/lab.yaml -f examples/lab-latest.yaml
#   lab/lab scenario create --image debian-13 --kubernetes 1.35.4 --file examples/lab-latest.yaml
kubernetes: 1.35.4
image: debian-13

# The lab's nodes have cgroup v1, which Kubernetes refuses from 1.35 on unless told twice.
# Leave these out on a real cloud.
kubelet:
  failCgroupV1: false
ignorePreflightErrors: [SystemVerification]
