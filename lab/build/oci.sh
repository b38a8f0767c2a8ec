# shellcheck shell=bash
# Writes OCI images as the static files of a read-only registry.
# Layers are not compressed: CPU is scarcer than disk in the lab.
REGISTRY=$WWW/registry

# Stores standard input as a blob and prints its digest.
oci_blob() {
  local file digest
  mkdir -p "$REGISTRY/blobs"
  file=$(mktemp "$REGISTRY/blobs/.XXXXXX")
  digest=sha256:$(tee "$file" | openssl dgst -sha256 -r | cut -c1-64)
  chmod 644 "$file"
  mv "$file" "$REGISTRY/blobs/$digest"
  echo "$digest"
}

# oci_layer DIR: prints the digest of a layer holding DIR.
oci_layer() { tar -C "$1" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -c . | oci_blob; }

oci_descriptor() {
  jq -nc --arg type "application/vnd.oci.image.$1" --arg digest "$2" \
    --argjson size "$(stat -c %s "$REGISTRY/blobs/$2")" '{mediaType: $type, digest: $digest, size: $size}'
}

# oci_image NAME TAG CONFIG_JSON LAYER_DIGEST...
oci_image() {
  local dir=$REGISTRY/v2/$1/manifests tag=$2 settings=$3 config manifest layer
  shift 3
  config=$(jq -nc --argjson settings "$settings" '{
    architecture: "amd64", os: "linux",
    config: ({Env: ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]} + $settings),
    rootfs: {type: "layers", diff_ids: $ARGS.positional}}' --args "$@" | oci_blob)
  manifest=$(for layer; do oci_descriptor layer.v1.tar "$layer"; done |
    jq -sc --argjson config "$(oci_descriptor config.v1+json "$config")" '{
      schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json",
      config: $config, layers: .}' | oci_blob)
  mkdir -p "$dir"
  ln -f "$REGISTRY/blobs/$manifest" "$dir/$manifest"
  ln -f "$REGISTRY/blobs/$manifest" "$dir/$tag"
}
