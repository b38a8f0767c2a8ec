source ../lib/first-boot.sh

await_first_boot
