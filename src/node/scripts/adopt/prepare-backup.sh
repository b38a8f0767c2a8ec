# Adds what a backup is made with and holds. Nothing that runs reads any of it.
source ../lib/adoption.sh
source ../lib/encryption.sh
source ../lib/files.sh
source ../lib/programs.sh
declare -g version
declare -ga files

save_originals
use_programs "$version" etcdctl etcdutl
put_files "${files[@]}"
make_encryption_key
