source ../lib/apt.sh
source ../lib/runtime.sh
declare -g version cni_version
declare -ga packages programs cni_download

# The downloads run beside apt, and whatever is there is left alone.
fetch_software() {
  install_packages ca-certificates curl
  install_packages "${packages[@]}" &
  started+=($!)
  unpack /opt/cni/bin "$cni_version" "${cni_download[@]}" &
  started+=($!)
  fetch_runtime &
  started+=($!)
  fetch_programs "$version" "${programs[@]}"
  await_started
}
