source ../lib/bridges.sh

names_in() { openssl x509 -in "$1" -noout -ext subjectAltName | tr -d ' ' | tr , '\n' | sort -u; }

# kubeadm adds names of its own, so a trial certificate says which it would hold. The API server reloads it by itself.
update_certificate() {
  local wanted present
  mkdir pki
  ln -s "$PKI/ca.crt" "$PKI/ca.key" pki/
  sed "/^kind: \"\?ClusterConfiguration/a certificatesDir: $PWD/pki" "$KUBEADM_CONFIG" >trial.yaml
  kubeadm init phase certs apiserver --config trial.yaml >&2
  wanted=$(names_in pki/apiserver.crt)
  present=$(names_in "$PKI/apiserver.crt")
  [ "$wanted" = "$present" ] || mv pki/apiserver.key pki/apiserver.crt "$PKI"
  serve_bridges
}
