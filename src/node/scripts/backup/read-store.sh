# Prints this controller's settings for the store in base64, and then the names that it knows to be there.
source ../lib/store.sh

base64 --wrap 0 $STORE_SETTINGS
echo
cat $STORE_LEDGER 2>/dev/null || true
