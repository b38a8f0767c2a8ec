AGENT_KEY=' overkube-agent$'

# keys_file USER
keys_file() { echo "$(getent passwd "$1" | cut -d: -f6)/.ssh/authorized_keys"; }

# write_keys USER KEYS AGENT_KEY: any key of an agent among KEYS is left out.
write_keys() {
  local path
  path=$(keys_file "$1")
  { sed "/$AGENT_KEY/d" <<<"$2" && echo "$3"; } | sed '/^$/d' | install -m 600 -o "$1" /dev/stdin "$path.new"
  mv "$path.new" "$path"
}

# authorize USER KEYS: the agent's key stays.
authorize() { write_keys "$1" "$2" "$(grep -s "$AGENT_KEY" "$(keys_file "$1")" || true)"; }
