# Gives the interface with the node's IPv4 address its IPv6 address and default route, at every boot.
source ../lib/files.sh
declare -g address ipv6_address settings

interface=$(ip -o -4 address show to "$address/32" | cut -d' ' -f2)
file=$(networkctl status --no-pager --full --lines 0 "$interface" | sed -n 's/^ *Network File: //p')
[[ $file == *.network ]] || die "systemd-networkd does not manage $interface, so it cannot be given its IPv6 address"
printf %s "$settings" | put 644 "/etc/systemd/network/${file##*/}.d/50-overkube.conf" networkd
due networkd networkctl reload

has_ipv6_address() { [ -n "$(ip -o -6 address show dev "$interface" to "$ipv6_address/128" -tentative)" ]; }
has_ipv6_route() { [ -n "$(ip -6 route show default)" ]; }
within 30 has_ipv6_address
within 120 has_ipv6_route
