# Fails unless an API server of this node's cluster answers at the address, which its certificate need not name yet.
declare -g address

ask() {
  curl --silent --max-time 3 --output /dev/null --cacert "$PKI/ca.crt" --connect-to "::$address:" https://kubernetes:6443/readyz
}
within 30 ask 2>/dev/null || die "No API server of this cluster answers at $address:6443."
