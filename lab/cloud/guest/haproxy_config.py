"""An Octavia load balancer as haproxy's configuration."""

import shlex
from collections.abc import Iterable, Iterator
from typing import TypeVar

from octavia.common import data_models as models

Part = TypeVar("Part", models.Listener, models.Pool, models.Member, models.HealthMonitor)
ALGORITHMS = {"LEAST_CONNECTIONS": "leastconn", "SOURCE_IP": "source"}
PROXY_PROTOCOLS = {"PROXY": " send-proxy", "PROXYV2": " send-proxy-v2"}


def serving(parts: Iterable[Part | None]) -> list[Part]:
    return [part for part in parts if part and part.enabled and part.provisioning_status != "PENDING_DELETE"]


def health_check(monitor: models.HealthMonitor) -> Iterator[str]:
    timing = f"inter {monitor.delay}s fall {monitor.fall_threshold} rise {monitor.rise_threshold}"
    tls = " check-ssl verify none" if monitor.type in ("HTTPS", "TLS-HELLO") else ""
    yield f"default-server check {timing}{tls}"
    yield f"timeout check {monitor.timeout}s"
    if monitor.type in ("HTTP", "HTTPS"):
        yield f"option httpchk {monitor.http_method} {shlex.quote(monitor.url_path)}"
        yield f"http-check expect status {monitor.expected_codes.replace(' ', '')}"


def backend(listener: models.Listener, pool: models.Pool) -> Iterator[str]:
    yield f"balance {ALGORITHMS.get(pool.lb_algorithm, 'roundrobin')}"
    yield f"timeout connect {listener.timeout_member_connect}"
    yield f"timeout server {listener.timeout_member_data}"
    for monitor in serving([pool.health_monitor]):
        yield from health_check(monitor)
    for member in serving(pool.members):
        line = f"server {member.id} {member.ip_address}:{member.protocol_port} weight {member.weight}"
        line += f" addr {member.monitor_address}" if member.monitor_address else ""
        line += f" port {member.monitor_port}" if member.monitor_port else ""
        line += " backup" if member.backup else ""
        yield line + PROXY_PROTOCOLS.get(pool.protocol, "")


def lines(balancer: models.LoadBalancer, socket: str) -> Iterator[str]:
    yield from ("global", "nbthread 1", "maxconn 400", f"stats socket {socket}")
    yield from (
        "defaults",
        "retries 3",
        "option redispatch",
        "timeout client 50s",
        "timeout server 50s",
        "timeout connect 5s",
    )
    # haproxy does not start with nothing to listen on.
    yield from ("frontend idle", "bind abns@idle")
    for listener in serving(balancer.listeners) if balancer.enabled else []:
        yield f"listen {listener.id}"
        yield f"bind {balancer.vip.ip_address}:{listener.protocol_port}"
        yield f"mode {'http' if listener.protocol == 'HTTP' else 'tcp'}"
        yield f"timeout client {listener.timeout_client_data}"
        if listener.allowed_cidrs:
            allowed = " ".join(entry.cidr for entry in listener.allowed_cidrs)
            yield f"tcp-request connection reject unless {{ src {allowed} }}"
        for pool in serving([listener.default_pool]):
            yield from backend(listener, pool)


def render(balancer: models.LoadBalancer, socket: str) -> str:
    return "".join(f"{line}\n" for line in lines(balancer, socket))
