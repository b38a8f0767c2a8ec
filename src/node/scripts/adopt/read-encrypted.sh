# Every API server must be able to read an encrypted Secret before any writes one.
source ../lib/adoption.sh
source ../lib/files.sh
source ../lib/pods.sh

manifest=$MANIFESTS/kube-apiserver.yaml
if ! grep -q -- '- --encryption-provider-config=' "$manifest"; then
  sed 's/"providers":\[\(.*\),{"identity":{}}\]/"providers":[{"identity":{}},\1]/' "$PKI/encryption.yaml" |
    put 600 "$READING_KEY"
  sync "$READING_KEY"
  sed "s|^\( *\)- kube-apiserver\$|&\n\1- --encryption-provider-config=$READING_KEY|" "$manifest" | put 600 "$manifest"
fi

has_key() { pgrep --full --newest -- '^[^ ]*kube-apiserver .*--encryption-provider-config=' >/dev/null; }
within 240 has_key
within 240 answers kube-apiserver
