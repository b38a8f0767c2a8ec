# pull_image SECONDS IMAGE
pull_image() {
  with_proxy timeout "$1" ctr --namespace k8s.io images pull --hosts-dir /etc/containerd/certs.d "$2" >/dev/null
}

configured_sandbox_image() { sed -n 's/^sandbox_image = "\(.*\)"$/\1/p' /etc/containerd/config.toml 2>/dev/null | grep .; }
