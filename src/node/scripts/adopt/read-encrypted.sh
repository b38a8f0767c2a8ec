# Every API server must be able to read an encrypted Secret before any writes one.
source ../lib/adoption.sh
source ../lib/files.sh
source ../lib/pods.sh

manifest=$MANIFESTS/kube-apiserver.yaml
if ! grep -q -- '- --encryption-provider-config=' "$manifest"; then
  sed 's/"providers":\[\(.*\),{"identity":{}}\]/"providers":[{"identity":{}},\1]/' "$PKI/encryption.yaml" |
    put 600 "$READING_KEY"
  sync "$READING_KEY"
  # The second flag spares the next restart the 30 s that this one takes. One that the manifest has comes later, and wins.
  flags="\n\1- --encryption-provider-config=$READING_KEY\n\1- --shutdown-watch-termination-grace-period=5s"
  sed "s|^\( *\)- kube-apiserver\$|&$flags|" "$manifest" | put 600 "$manifest"
fi

has_key() { pgrep --full --newest -- '^[^ ]*kube-apiserver .*--encryption-provider-config=' >/dev/null; }
within 240 has_key
within 240 answers kube-apiserver
