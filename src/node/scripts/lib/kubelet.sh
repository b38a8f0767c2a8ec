kubelet_is_healthy() { curl --silent --fail --max-time 2 --output /dev/null http://127.0.0.1:10248/healthz; }
