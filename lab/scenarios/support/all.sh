#!/bin/bash
# all.sh [NAME...]: runs all scenarios, or these, one in each project of LAB_CLOUDS at a time, and prints a table.
. "$(dirname "$0")/../../lib/common.sh"

# These hold a failover to a deadline or let no request fail, which a neighbour's load would spoil.
ALONE=" adopt conformance ha ha-roll kubespray octavia rotate surge update upgrade volumes "

read -ra projects <<<"${LAB_CLOUDS:-member member2}"
names=("$@")
if [ $# = 0 ]; then
  for file in "$LAB"/scenarios/*.ts; do
    # These need builds or a cluster of their own, so they run only when they are named.
    [[ $file =~ /(conformance|kubespray|volumes)\.ts$ ]] || names+=("$(basename "$file" .ts)")
  done
fi

repeated() { printf '%s\n' "$@" | sort | uniq -d | grep .; }
for name in "${names[@]}"; do
  check_name scenario "$name"
  [ -f "$LAB/scenarios/$name.ts" ] || die "there is no $LAB/scenarios/$name.ts"
done
[ ${#projects[@]} -gt 0 ] || die "LAB_CLOUDS names no project"
twice=$(repeated "${names[@]}" || repeated "${projects[@]}") && die "named twice: $twice"
for project in "${projects[@]}"; do
  LAB_CLOUD=$project "$LAB/lab" exec true || die "cannot run scenarios as $project"
done

cd "$LAB/.."
[ "${LAB_NO_BUILD:-}" = 1 ] || [ -n "${LAB_CLI:-}" ] || npm run --silent build >&2
mkdir -p "$LAB_WORK/scenario-logs"
logs=$(mktemp -d "$LAB_WORK/scenario-logs/$(date +%Y%m%d-%H%M%S)-XXX")

declare -A name_of=() project_of=() began=() result=() seconds=()
free=("${projects[@]}")
stopping=

begin() {
  say "$1 starts in ${free[0]}: $logs/$1.log"
  # A process group of its own, so that a signal reaches all of it, and only once.
  set -m
  LAB_CLOUD=${free[0]} LAB_NO_BUILD=1 "$LAB/lab" scenario "$1" </dev/null >"$logs/$1.log" 2>&1 &
  set +m
  name_of[$!]=$1 project_of[$!]=${free[0]} began[$1]=$SECONDS
  free=("${free[@]:1}")
}

# Waits until at most that many run. It polls, since `wait -n` misses a job that ended before the call.
settle() {
  local pid name
  while [ ${#name_of[@]} -gt "$1" ]; do
    sleep 0.5 || true
    for pid in "${!name_of[@]}"; do
      ! kill -0 -- "-$pid" 2>/dev/null || continue
      name=${name_of[$pid]}
      if wait "$pid"; then result[$name]=holds; else result[$name]=FAILED; fi
      seconds[$name]=$((SECONDS - ${began[$name]}))
      say "$name ${result[$name]}"
      free+=("${project_of[$pid]}")
      unset "name_of[$pid]"
    done
  done
}

# shellcheck disable=SC2329 # The trap calls it.
stop() {
  local pid
  stopping=1
  say "stopping, once the running scenarios have cleaned up"
  for pid in "${!name_of[@]}"; do kill -TERM -- "-$pid" 2>/dev/null || true; done
}
trap stop INT TERM

for name in "${names[@]}"; do
  [[ $ALONE != *" $name "* ]] || continue
  settle $((${#projects[@]} - 1))
  [ -n "$stopping" ] || begin "$name"
done
for name in "${names[@]}"; do
  [[ $ALONE == *" $name "* ]] || continue
  settle 0
  [ -n "$stopping" ] || begin "$name"
done
settle 0

status=0
printf '%-18s %-8s %7s\n' SCENARIO RESULT SECONDS
for name in "${names[@]}"; do
  printf '%-18s %-8s %7s\n' "$name" "${result[$name]:-not run}" "${seconds[$name]:--}"
  [ "${result[$name]:-}" = holds ] || status=1
done
echo "$SECONDS s in all. Logs are in $logs"
exit $status
