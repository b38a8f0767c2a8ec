source ../lib/adoption.sh

save_originals
