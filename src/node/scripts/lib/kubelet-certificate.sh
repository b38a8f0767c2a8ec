source ../lib/bridges.sh
source ../lib/files.sh

# sign_kubelet NAME ADDRESS[,ADDRESS]: prints a new key and its certificate, which lasts as long as any authority.
sign_kubelet() {
  openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - \
    -CA "$PKI/ca.crt" -CAkey "$PKI/ca.key" -days 3650 -subj "/CN=${1:0:64}" \
    -addext "subjectAltName=DNS:$1,IP:${2//,/,IP:}" -addext basicConstraints=critical,CA:FALSE \
    -addext keyUsage=critical,digitalSignature -addext extendedKeyUsage=serverAuth || return
  bridges
}

# serve_kubelet PAIR: puts it where the kubelet would keep one that it signed itself. A running kubelet reloads it
# only for clients that ask by name, and the API server comes by address.
serve_kubelet() {
  sed -n '/BEGIN PRIVATE KEY/,/END PRIVATE KEY/p' <<<"$1" | put 600 /var/lib/kubelet/pki/kubelet.key
  sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' <<<"$1" | put 644 /var/lib/kubelet/pki/kubelet.crt
  sync /var/lib/kubelet/pki/kubelet.{key,crt}
}
