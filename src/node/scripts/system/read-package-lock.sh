# Prints the program that holds apt's or dpkg's lock, if any does.
source ../lib/apt.sh

apt_lock_holder
