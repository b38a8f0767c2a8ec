#!/bin/bash
# install-tofu.sh DIR: OpenTofu, and its OpenStack provider in a mirror, since the lab has no route out.
set -euo pipefail
dir=$1 tofu=1.11.5 provider=3.4.0
name=terraform-provider-openstack
mirror=$dir/mirror/registry.opentofu.org/$name/openstack/$provider/linux_amd64

[ -x "$dir/conda/bin/tofu" ] || micromamba create -q -y -p "$dir/conda" -c conda-forge "opentofu=$tofu" >&2
# conda-forge's build of the provider is from 2020.
[ -x "$mirror/$name" ] || CGO_ENABLED=0 GOBIN=$mirror go install "github.com/$name/$name/v3@v$provider"
cat >"$dir/tofurc" <<END
provider_installation {
  filesystem_mirror { path = "$dir/mirror" }
}
END
