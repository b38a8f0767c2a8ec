# The resources of `overkube apply --until machines`, for one controller and some workers.
terraform {
  required_providers {
    openstack = { source = "terraform-provider-openstack/openstack" }
  }
}

variable "workers" { type = number }
variable "user_data" { type = string }
variable "cidr" { type = string }
variable "rules" {
  type = list(object({ to = string, from = string, protocol = string, min = optional(number), max = optional(number) }))
}

data "openstack_images_image_v2" "node" { name = "fake" }
data "openstack_compute_flavor_v2" "node" { name = "m1.small" }
data "openstack_networking_network_v2" "public" { name = "public" }

resource "openstack_networking_network_v2" "nodes" { name = "bench" }

resource "openstack_networking_subnet_v2" "nodes" {
  name       = "bench"
  network_id = openstack_networking_network_v2.nodes.id
  cidr       = var.cidr
}

resource "openstack_networking_router_v2" "nodes" {
  name                = "bench"
  external_network_id = data.openstack_networking_network_v2.public.id
}

resource "openstack_networking_router_interface_v2" "nodes" {
  router_id = openstack_networking_router_v2.nodes.id
  subnet_id = openstack_networking_subnet_v2.nodes.id
}

resource "openstack_networking_secgroup_v2" "group" {
  for_each = toset(["controllers", "workers"])
  name     = "bench-${each.key}"
}

resource "openstack_networking_secgroup_rule_v2" "rule" {
  for_each          = { for index, rule in var.rules : index => rule }
  security_group_id = openstack_networking_secgroup_v2.group[each.value.to].id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = each.value.protocol
  port_range_min    = each.value.min
  port_range_max    = each.value.max
  remote_group_id   = strcontains(each.value.from, "/") ? null : openstack_networking_secgroup_v2.group[each.value.from].id
  remote_ip_prefix  = strcontains(each.value.from, "/") ? each.value.from : null
}

resource "openstack_networking_port_v2" "api" {
  name               = "bench-api"
  network_id         = openstack_networking_network_v2.nodes.id
  security_group_ids = [openstack_networking_secgroup_v2.group["controllers"].id]
  fixed_ip { subnet_id = openstack_networking_subnet_v2.nodes.id }
}

resource "openstack_networking_port_v2" "controller" {
  name               = "bench-controller-0"
  network_id         = openstack_networking_network_v2.nodes.id
  security_group_ids = [openstack_networking_secgroup_v2.group["controllers"].id]
  fixed_ip { subnet_id = openstack_networking_subnet_v2.nodes.id }
  allowed_address_pairs { ip_address = openstack_networking_port_v2.api.all_fixed_ips[0] }
}

resource "openstack_networking_port_v2" "worker" {
  count              = var.workers
  name               = "bench-novacompute-${count.index}"
  network_id         = openstack_networking_network_v2.nodes.id
  security_group_ids = [openstack_networking_secgroup_v2.group["workers"].id]
  fixed_ip { subnet_id = openstack_networking_subnet_v2.nodes.id }
}

resource "openstack_networking_floatingip_v2" "public" {
  for_each   = { api = openstack_networking_port_v2.api.id, controller = openstack_networking_port_v2.controller.id }
  pool       = "public"
  port_id    = each.value
  depends_on = [openstack_networking_router_interface_v2.nodes]
}

resource "openstack_compute_servergroup_v2" "controllers" {
  name     = "bench-controller"
  policies = ["soft-anti-affinity"]
}

resource "openstack_compute_instance_v2" "controller" {
  name         = "bench-controller-0"
  image_id     = data.openstack_images_image_v2.node.id
  flavor_id    = data.openstack_compute_flavor_v2.node.id
  config_drive = true
  user_data    = var.user_data
  network { port = openstack_networking_port_v2.controller.id }
  scheduler_hints { group = openstack_compute_servergroup_v2.controllers.id }
}

resource "openstack_compute_instance_v2" "worker" {
  count        = var.workers
  name         = "bench-novacompute-${count.index}"
  image_id     = data.openstack_images_image_v2.node.id
  flavor_id    = data.openstack_compute_flavor_v2.node.id
  config_drive = true
  user_data    = var.user_data
  network { port = openstack_networking_port_v2.worker[count.index].id }
}
