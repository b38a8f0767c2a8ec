source ../lib/adoption.sh

rm -f "$READING_KEY"
