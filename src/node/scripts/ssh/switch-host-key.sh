key=/etc/ssh/overkube_host_key
ssh-keygen -y -f $key >/etc/ssh/ssh_host_ed25519_key.pub
install -m 600 $key $key.new
mv $key.new /etc/ssh/ssh_host_ed25519_key
sync /etc/ssh/ssh_host_ed25519_key $key
# cloud-init may be restarting it.
within 30 systemctl reload ssh
