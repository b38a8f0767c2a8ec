# Gives the interface with the node's IPv4 address its IPv6 address and default route, at every boot.
source ../lib/files.sh
source ../lib/first-boot.sh
source ../lib/networkd.sh
declare -g address ipv6_address settings

await_first_boot
interface=$(interface_with "$address")
file=$(network_file "$interface")
[ -n "$file" ] || die "systemd-networkd does not manage $interface, so it cannot be given its IPv6 address"
printf %s "$settings" | amend_network "$file" 50-overkube.conf

has_ipv6_address() { [ -n "$(ip -o -6 address show dev "$interface" to "$ipv6_address/128" -tentative)" ]; }
has_ipv6_route() { [ -n "$(ip -6 route show default)" ]; }
within 30 has_ipv6_address
within 120 has_ipv6_route
