# Installs what fetch-packages has downloaded. The update is recorded in the same step, so no crash of the caller can
# make it happen twice. Prints the record: the boot in which it happened, and `NAME OLD NEW` for each package.
source ../lib/apt.sh
declare -g update

record=/var/lib/overkube/updates/$update

installed() { dpkg-query -W -f '${db:Status-Status} ${binary:Package} ${Version}\n' | sed -n 's/^installed //p' | sort; }

if [ ! -e "$record" ]; then
  mkdir -p "${record%/*}"
  # Kept until the end, so that a second try still names what the first has changed.
  if [ ! -e "$record.before" ]; then
    installed >before
    mv before "$record.before"
  fi
  apt_get upgrade --with-new-pkgs
  # Debian flags a new kernel only where unattended-upgrades is installed.
  [ -z "$(find /boot/vmlinuz* -type f -cnewer "$record.before" 2>/dev/null)" ] || touch /run/reboot-required
  cat /proc/sys/kernel/random/boot_id >report
  installed | awk 'NR == FNR { old[$1] = $2; next } old[$1] "" != $2 "" { print $1, (old[$1] == "" ? "-" : old[$1]), $2 }' \
    "$record.before" - >>report
  mv report "$record"
fi
rm -f "$record.before"
cat "$record"
