source ../lib/keys.sh
declare -g ssh_user agent_key

write_keys "$ssh_user" "$(cat "$(keys_file "$ssh_user")")" "$agent_key"
