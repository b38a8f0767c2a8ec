# `identity` comes last, so that nothing is written in the clear.
make_encryption_key() (
  umask 077
  printf '{"apiVersion":"apiserver.config.k8s.io/v1","kind":"EncryptionConfiguration","resources":[%s]}\n' \
    '{"resources":["secrets"],"providers":[{"secretbox":{"keys":[{"name":"key1","secret":"'"$(
      head -c 32 /dev/urandom | base64
    )"'"}]}},{"identity":{}}]}' >"$PKI/encryption.yaml"
)
