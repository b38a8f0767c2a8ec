#!/bin/bash
# Writes every configuration file under /lab. Runs in the cloud's root.
set -euo pipefail
: "${API:?}"
cd /lab
mkdir -p bin etc lock images nova neutron cinder passwords
USERS=(member member2 member3 member4 admin)
for user in service "${USERS[@]}"; do
  [ -s "passwords/$user" ] || openssl rand -hex 16 >"passwords/$user"
done
SERVICE_PASSWORD=$(<passwords/service)
# Neutron and Cinder default to 100 connections for each worker, and an idle one keeps its place for 900 s.
# Heat alone leaves that many open, and then nobody gets in. This is Nova's default.
WSGI_CONNECTIONS=1000

db() { echo "mysql+pymysql://root@localhost/$1?unix_socket=/run/mysqld.sock&charset=utf8"; }
login() {
  cat <<END
auth_type = password
auth_url = http://$API:5000/v3
username = service
password = $SERVICE_PASSWORD
user_domain_id = default
project_name = service
project_domain_id = default
region_name = RegionOne
END
}
# common NAME [TYPE]: sections that every service shares. Leaves [DEFAULT] open for the caller.
# Without its type in the catalog, a service refuses every credential that has access rules.
common() {
  cat <<END
[database]
connection = $(db "$1")
max_pool_size = 20
[keystone_authtoken]
$(login)
www_authenticate_uri = http://$API:5000/v3
service_type = ${2:-$1}
memcached_servers = 127.0.0.1:11211
service_token_roles_required = true
[oslo_concurrency]
lock_path = /lab/lock
[oslo_messaging_notifications]
driver = noop
[DEFAULT]
host = oklab
use_stderr = true
transport_url = rabbit://guest:guest@127.0.0.1:5672/
rpc_response_timeout = 180
END
}

cat >etc/mariadb.cnf <<END
[mysqld]
user = root
datadir = /lab/mariadb
socket = /run/mysqld.sock
pid-file = /run/mysqld.pid
skip-networking
max_connections = 1000
character-set-server = utf8
collation-server = utf8_general_ci
innodb_flush_log_at_trx_commit = 2
innodb_file_per_table = 0
innodb_use_native_aio = 0
[client]
socket = /run/mysqld.sock
END

cat >etc/rabbitmq.conf <<END
listeners.tcp.1 = 127.0.0.1:5672
log.console = true
log.file = false
END
echo '[].' >etc/rabbitmq.plugins

cat >etc/keystone.conf <<END
[DEFAULT]
use_stderr = true
[database]
connection = $(db keystone)
[cache]
enabled = true
backend = dogpile.cache.memcached
memcache_servers = 127.0.0.1:11211
[identity]
password_hash_rounds = 4
[fernet_tokens]
key_repository = /lab/keys/token
[fernet_receipts]
key_repository = /lab/keys/token
[credential]
key_repository = /lab/keys/credential
END

cat >etc/placement.conf <<END
$(common placement)
[placement_database]
connection = $(db placement)
END

cat >etc/glance.conf <<END
$(common glance image)
bind_host = $API
workers = 1
enabled_backends = file:file
[glance_store]
default_backend = file
[file]
filesystem_store_datadir = /lab/images
[paste_deploy]
flavor = keystone
config_file = /etc/glance/glance-api-paste.ini
END

cat >etc/nova.conf <<END
$(common nova compute)
my_ip = $API
state_path = /lab/nova
instances_path = /lab/nova
enabled_apis = osapi_compute
osapi_compute_listen = $API
osapi_compute_workers = 1
compute_driver = lab.LabDriver
ram_allocation_ratio = 16
resume_guests_state_on_host_boot = true
vif_plugging_timeout = 120
service_down_time = 180
[api_database]
connection = $(db nova_api)
[wsgi]
api_paste_config = /etc/nova/api-paste.ini
[conductor]
workers = 1
[scheduler]
workers = 1
[compute]
consecutive_build_service_disable_threshold = 0
[quota]
instances = 200
cores = 1600
ram = 3276800
server_groups = 50
server_group_members = 200
[vnc]
enabled = false
[neutron]
$(login)
[placement]
$(login)
[cinder]
$(login)
[service_user]
send_service_user_token = true
$(login)
END

# nova-compute may not touch a database, and tries to if its configuration names one.
grep -v '^connection' etc/nova.conf >etc/nova-compute.conf

cat >etc/neutron.conf <<END
$(common neutron network)
bind_host = $API
api_workers = 1
wsgi_default_pool_size = $WSGI_CONNECTIONS
rpc_workers = 1
rpc_state_report_workers = 0
api_paste_config = /etc/neutron/api-paste.ini
state_path = /lab/neutron
core_plugin = ml2
service_plugins = router
agent_down_time = 180
dhcp_agent_notification = false
interface_driver = linuxbridge
enable_metadata_proxy = false
[quotas]
quota_router = 50
quota_floatingip = 200
quota_security_group = 100
quota_security_group_rule = 1000
[experimental]
linuxbridge = true
[agent]
root_helper = env
polling_interval = 1
[nova]
$(login)
[placement]
$(login)
[ml2]
type_drivers = flat,vxlan
tenant_network_types = vxlan
mechanism_drivers = linuxbridge
extension_drivers = port_security
[ml2_type_flat]
flat_networks = public
[ml2_type_vxlan]
vni_ranges = 1:1000
[linux_bridge]
bridge_mappings = public:br-public
[vxlan]
local_ip = 192.0.2.1
[securitygroup]
firewall_driver = iptables
END

# ebtables-nft cannot delete a rule that uses --among-src, and the bridge agent retries for ever.
# Such a rule is alone in its chain with a final DROP, so the chain is reset instead.
cat >bin/ebtables <<'END'
#!/bin/bash
if [[ $* =~ -D\ (neutronMAC-[^ ]+).*--among-src ]]; then
  /usr/sbin/ebtables -t nat -F "${BASH_REMATCH[1]}" || exit
  exec /usr/sbin/ebtables -t nat -A "${BASH_REMATCH[1]}" -j DROP
fi
exec /usr/sbin/ebtables "$@"
END
chmod +x bin/ebtables

cat >etc/heat.conf <<END
$(common heat orchestration)
num_engine_workers = 1
auth_encryption_key = $SERVICE_PASSWORD
stack_user_domain_name = heat
stack_domain_admin = heat_admin
stack_domain_admin_password = $SERVICE_PASSWORD
[heat_api]
bind_host = $API
workers = 1
[paste_deploy]
api_paste_config = /etc/heat/api-paste.ini
[trustee]
$(login | grep -v '^project\|^region')
[clients_keystone]
auth_uri = http://$API:5000
END

cat >etc/cinder.conf <<END
$(common cinder volumev3)
my_ip = $API
osapi_volume_listen = $API
osapi_volume_workers = 1
wsgi_default_pool_size = $WSGI_CONNECTIONS
api_paste_config = /etc/cinder/api-paste.ini
state_path = /lab/cinder
enabled_backends = fake
quota_volumes = 200
quota_gigabytes = 10000
service_down_time = 180
[fake]
volume_driver = cinder_driver.Driver
target_helper = fake
[nova]
$(login)
[service_user]
send_service_user_token = true
$(login)
END

cat >etc/octavia.conf <<END
$(common octavia load-balancer)
[api_settings]
bind_host = $API
default_provider_driver = amphora
enabled_provider_drivers = amphora:haproxy on the VIP port
[certificates]
cert_manager = local_cert_manager
[controller_worker]
network_driver = allowed_address_pairs_driver
[service_auth]
$(login)
END

# Swift looks for this file in one place only.
mkdir -p /etc/swift
printf '[swift-hash]\nswift_hash_path_suffix = lab\n' >/etc/swift/swift.conf

cat >etc/swift.conf <<END
[DEFAULT]
swift_dir = /lab/swift
devices = /lab/swift
mount_check = false
log_requests = false
log_custom_handlers = __main__.log_to_console
node_timeout = 60
conn_timeout = 30
container_update_timeout = 60
[pipeline:main]
pipeline = catch_errors gatekeeper cache listing_formats tempurl authtoken keystoneauth copy slo dlo proxy-logging front
[app:front]
use = egg:swift#proxy
account_autocreate = true
$(for name in account container object; do printf '[app:%s]\nuse = egg:swift#%s\n' $name $name; done)
$(for name in catch_errors gatekeeper listing_formats tempurl copy slo dlo; do
  printf '[filter:%s]\nuse = egg:swift#%s\n' $name $name
done)
[filter:proxy-logging]
use = egg:swift#proxy_logging
[filter:cache]
use = egg:swift#memcache
memcache_servers = 127.0.0.1:11211
[filter:keystoneauth]
use = egg:swift#keystoneauth
operator_roles = admin, member
[filter:authtoken]
paste.filter_factory = keystonemiddleware.auth_token:filter_factory
$(login)
www_authenticate_uri = http://$API:5000/v3
service_type = object-store
service_token_roles_required = true
delay_auth_decision = true
cache = swift.cache
END

{
  echo clouds:
  for user in "${USERS[@]}"; do
    cat <<END
  $user:
    region_name: RegionOne
    interface: public
    identity_api_version: 3
    auth:
      auth_url: http://$API:5000/v3
      username: $user
      password: "$(<"passwords/$user")"
      project_name: $user
      user_domain_name: Default
      project_domain_name: Default
END
  done
} >clouds.yaml
chmod 600 clouds.yaml
