"""What an amphora would be: haproxy in a network namespace, on the address of the balancer's VIP port."""

import contextlib
import csv
import ipaddress
import os
import signal
import socket
import subprocess
from pathlib import Path

import haproxy_config
from octavia.common import data_models as models
from octavia.common import utils


def run(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class Host:
    def __init__(self, balancer: models.LoadBalancer) -> None:
        self.balancer = balancer
        self.namespace = f"lb-{balancer.id}"
        # Neutron's agent takes over any link whose name starts with "tap".
        self.link = f"lb{balancer.id[:11]}"
        self.socket = f"/run/{self.namespace}.sock"

    def exists(self) -> bool:
        return Path("/run/netns", self.namespace).exists()

    def processes(self) -> list[str]:
        return run("ip", "netns", "pids", self.namespace).split()

    def plug(self) -> None:
        vip, neutron = self.balancer.vip, utils.get_network_driver()
        subnet, mtu = neutron.get_subnet(vip.subnet_id), str(neutron.get_network(vip.network_id).mtu)
        mac = neutron.get_port(vip.port_id).mac_address
        inside = ("ip", "-n", self.namespace)
        run("ip", "netns", "add", self.namespace)
        run("ip", "link", "add", self.link, "mtu", mtu, "type", "veth", "peer", "name", "eth0", "netns", self.namespace)
        run("ip", "link", "set", self.link, "up")
        run(*inside, "link", "set", "eth0", "address", mac, "mtu", mtu, "up")
        run(*inside, "address", "add", f"{vip.ip_address}/{ipaddress.ip_network(subnet.cidr).prefixlen}", "dev", "eth0")
        if subnet.gateway_ip:
            run(*inside, "route", "add", "default", "via", subnet.gateway_ip)

    def join_bridge(self) -> None:
        """Neutron makes a network's bridge only when a router or a server is on it, which may be later."""
        bridge = f"brq{self.balancer.vip.network_id[:11]}"
        if Path("/sys/class/net", bridge).exists() and not Path("/sys/class/net", self.link, "master").exists():
            run("ip", "link", "set", self.link, "master", bridge)
            # Neighbours may remember the address from an earlier port.
            announce = ("arping", "-U", "-c", "1", "-I", "eth0", self.balancer.vip.ip_address)
            subprocess.run(("ip", "netns", "exec", self.namespace, *announce), check=False, stdout=subprocess.DEVNULL)

    def configure(self) -> None:
        if not self.exists():
            self.plug()
        self.join_bridge()
        config = Path(f"/run/{self.namespace}.cfg")
        config.write_text(haproxy_config.render(self.balancer, self.socket))
        haproxy = ("haproxy", "-D", "-f", str(config), "-sf", *self.processes())
        subprocess.run(("ip", "netns", "exec", self.namespace, *haproxy), check=True)

    def remove(self) -> None:
        if not self.exists():
            return
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        subprocess.run(("ip", "link", "delete", self.link), check=False)
        run("ip", "netns", "delete", self.namespace)

    def member_states(self) -> dict[str, str]:
        """haproxy's word for each member: "UP", "DOWN" or "no check", at times with a count after it."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(5)
            connection.connect(self.socket)
            connection.sendall(b"show stat\n")
            return {row["svname"]: row["status"] for row in csv.DictReader(connection.makefile())}
