# What `npm run demo` builds on a host with cgroup v2: virtual machines, from `lab/lab build vm`.
name: demo
kubernetes: 1.34.3
image: debian-12-vm
flavor: m1.small
ssh:
  user: debian
  identityFile: ~/.ssh/overkube-lab
  allowedCidrs: [203.0.113.0/24]
api:
  allowedCidrs: [203.0.113.0/24]
roles:
  Controller: { count: 1 }
  Compute: { count: 1, flavor: m1.single }
# An emulated controller is too slow to keep a lease, and has no time for more pods.
networkPolicy: false
metricsServer: false
controlPlane:
  controllerManager: { extraArgs: { leader-elect: "false" } }
  scheduler: { extraArgs: { leader-elect: "false" } }
# The lab has no metadata service to fall back on.
cloudProvider:
  config:
    Metadata: { search-order: configDrive }
