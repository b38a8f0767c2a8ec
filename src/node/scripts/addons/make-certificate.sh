# Prints a new key and a certificate for it, which stands for itself and outlasts any cluster.
declare -g dns_name

openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -days 36500 \
  -subj "/CN=$dns_name" -addext "subjectAltName=DNS:$dns_name" -addext basicConstraints=critical,CA:FALSE \
  -addext keyUsage=critical,digitalSignature -addext extendedKeyUsage=serverAuth,clientAuth
