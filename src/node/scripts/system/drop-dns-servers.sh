# cloud-init gives the first interface the DNS servers of every network, and CoreDNS would ask them all in turn.
source ../lib/files.sh
source ../lib/first-boot.sh
source ../lib/networkd.sh
declare -g address
declare -ga unwanted

await_first_boot
file=$(network_file "$(interface_with "$address")")
[ -n "$file" ] || exit 0
read -ra given <<<"$(sed -n 's/^DNS=//p' "$file" | xargs)"
kept=()
for server in "${given[@]}"; do is_among "$server" "${unwanted[@]}" || kept+=("$server"); done
((${#kept[@]} < ${#given[@]})) || exit 0
printf '[Network]\nDNS=\nDNS=%s\n' "${kept[*]}" | amend_network "$file" 60-overkube-dns.conf
