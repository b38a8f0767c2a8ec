#!/bin/bash
# Starts the nodes' DNS server, image registry and package mirror, unless they run.
. "$(dirname "$0")/../lib/common.sh"
run=$STATE/run
mkdir -p "$STATE/hosts.d"

# No upstream server: every name that is not listed is NXDOMAIN.
cat >"$run/dnsmasq.conf" <<END
user=root
no-resolv
no-hosts
local=/#/
bind-interfaces
listen-address=$SERVICES
hostsdir=$STATE/hosts.d
pid-file=$run/dnsmasq.raw-pid
log-facility=$STATE/log/dns.log
log-queries
$(printf "host-record=%s,$SERVICES\n" "${REGISTRY_NAMES[@]}" "${FILE_NAMES[@]}")
END

cat >"$run/nginx.conf" <<END
user root;
pid $run/nginx.raw-pid;
events {}
http {
  log_format short '\$time_iso8601 \$remote_addr \$status \$request_method \$host\$request_uri';
  access_log $STATE/log/downloads.log short;
  log_not_found off;
  sendfile on;
  $(printf "%s_temp_path $run/spool;\n" client_body proxy fastcgi uwsgi scgi)
  default_type application/octet-stream;
  ssl_certificate $BUILT/pki/server.crt;
  ssl_certificate_key $BUILT/pki/server.key;
  server {
    listen $SERVICES:80;
    listen $SERVICES:443 ssl;
    server_name ${FILE_NAMES[*]};
    root $WWW/\$host;
  }
  server {
    listen $SERVICES:443 ssl;
    server_name ${REGISTRY_NAMES[*]};
    root $WWW/registry;
    types {}
    location = /v2/ { return 200 '{}'; }
    location ~ /manifests/ { default_type application/vnd.oci.image.manifest.v1+json; }
    location ~ "/blobs/(sha256:[0-9a-f]{64})\$" { try_files /blobs/\$1 =404; }
  }
}
END

# Both programs bind their ports before they detach, so errors show here.
start() {
  ended "$run/$1.pid" || return 0
  rm -f "$run/$1.raw-pid"
  nsenter --net=/run/netns/$NETNS "$@" </dev/null
  wait_for 10 test -s "$run/$1.raw-pid" || die "$1 did not start"
  write_pid "$run/$1.pid" "$(<"$run/$1.raw-pid")"
}
start dnsmasq --conf-file="$run/dnsmasq.conf"
start nginx -e "$STATE/log/nginx.log" -c "$run/nginx.conf"
