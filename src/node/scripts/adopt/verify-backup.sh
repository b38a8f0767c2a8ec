# On a copy, since the check removes what it is given.
cp "$backup" copy.tar.gz
backup=copy.tar.gz
source ../backup/verify.sh
