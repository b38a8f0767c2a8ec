source ../lib/custom.sh
source ../lib/first-boot.sh
declare -ga files

await_first_boot
paths=()
for ((at = 0; at < ${#files[@]}; at += 4)); do
  paths+=("${files[at]}")
  remember_file "${files[at]}" "${files[at + 2]}"
done
restore_files "${paths[@]}"
put_files "${files[@]}"
due custom-units systemctl daemon-reload
due authorities trust_authorities
