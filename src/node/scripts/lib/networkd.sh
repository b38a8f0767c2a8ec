# interface_with ADDRESS
interface_with() { ip -o -4 address show to "$1/32" | cut -d' ' -f2; }

# network_file INTERFACE: the file that systemd-networkd sets it up from, or nothing.
network_file() {
  networkctl status --no-pager --full --lines 0 "$1" | sed -n 's/^ *Network File: \(.*\.network\)$/\1/p'
}

# amend_network FILE NAME: adds standard input to that file's settings, now and at every boot.
amend_network() {
  put 644 "/etc/systemd/network/${1##*/}.d/$2" networkd
  due networkd networkctl reload
}
