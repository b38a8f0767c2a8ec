source ../lib/apt.sh

if [ -s /etc/keepalived/keepalived.conf ] && [ ! -e /etc/keepalived/overkube-ready ]; then
  die "It has a keepalived of its own. Name that one's address in api.address, without api.endpoint."
fi
install_packages keepalived
