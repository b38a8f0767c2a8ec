source ../lib/first-boot.sh
APT_SOURCES=/etc/overkube/apt.sources
APT_LOCK_SECONDS=900

apt_lock_holder() {
  lslocks --noheadings --raw --output COMMAND,PATH | sed -n 's# /var/\(lib/dpkg\|lib/apt\|cache/apt\)/.*##p' | sed -n 1p
}

apt_is_free() { [ -z "$(apt_lock_holder)" ]; }

apt_get() {
  local sources=()
  if [ -e $APT_SOURCES ]; then sources=(-o "Dir::Etc::SourceList=$APT_SOURCES" -o Dir::Etc::SourceParts=/dev/null); fi
  NEEDRESTART_MODE=l with_proxy apt-get -q -y -o DPkg::Lock::Timeout=$APT_LOCK_SECONDS \
    -o Acquire::Retries=3 -o Acquire::Languages=none \
    -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "${sources[@]}" "$@" >&2
}

apt_update() {
  local attempt
  # A power cut can leave dpkg half way, and apt then refuses to go on.
  if [ -n "$(ls /var/lib/dpkg/updates)" ]; then within $APT_LOCK_SECONDS dpkg --force-confold --configure -a >&2; fi
  # `apt-get update` has no option to wait for its lock.
  for attempt in 1 2 3 4 5; do
    if apt_get --error-on=any update; then return; fi
    sleep $((attempt * 2))
  done
  return 1
}

install_packages() {
  local package missing=()
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  await_first_boot
  within $APT_LOCK_SECONDS apt_is_free
  apt_update
  apt_get install --no-install-recommends --no-remove "${missing[@]}"
}
