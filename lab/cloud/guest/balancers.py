"""The lab's Octavia back end: carries out what the API left PENDING, and reports the members' health."""

import logging
import sys
import time
from collections import defaultdict
from collections.abc import Iterator

from balancer_host import Host
from octavia.api.drivers.driver_agent.driver_updater import DriverUpdater
from octavia.common import data_models as models
from octavia.common import service
from octavia.db import api as database
from octavia.db import repositories

POLL_SECONDS = 0.5
HEALTH_SECONDS = 2

Part = models.BaseDataModel


def parts(balancer: models.LoadBalancer) -> Iterator[tuple[str, Part]]:
    yield "loadbalancers", balancer
    yield from (("listeners", listener) for listener in balancer.listeners)
    for pool in balancer.pools:
        yield "pools", pool
        yield from (("members", member) for member in pool.members)
        if pool.health_monitor:
            yield "healthmonitors", pool.health_monitor


def doomed(part: Part | None) -> bool:
    if part is None:
        return False
    parent = getattr(part, "pool", None) or getattr(part, "load_balancer", None)
    return part.provisioning_status == "PENDING_DELETE" or doomed(parent)


def combined(statuses: list[str]) -> str:
    if statuses and set(statuses) == {"ERROR"}:
        return "ERROR"
    return "DEGRADED" if {"ERROR", "DEGRADED"} & set(statuses) else "ONLINE"


def operating_statuses(balancer: models.LoadBalancer, states: dict[str, str]) -> dict[str, str]:
    words = {"UP": "ONLINE", "DOWN": "ERROR", "no": "NO_MONITOR"}
    status = {}
    for pool in balancer.pools:
        members = {member.id: words.get(states.get(member.id, "-").split()[0], "OFFLINE") for member in pool.members}
        status |= members | {pool.id: combined(list(members.values()))}
    for listener in balancer.listeners:
        status[listener.id] = status.get(listener.default_pool_id, "ONLINE")
    status[balancer.id] = combined([status[pool.id] for pool in balancer.pools])
    return status


def report(updates: dict[str, list[dict[str, str]]]) -> None:
    result = DriverUpdater().update_loadbalancer_status(updates)
    if result["status_code"] != 200:
        raise RuntimeError(result)


def carry_out(balancer: models.LoadBalancer) -> None:
    host = Host(balancer)
    if doomed(balancer):
        host.remove()
    else:
        host.configure()
    health = operating_statuses(balancer, {} if doomed(balancer) else host.member_states())
    updates = defaultdict(list)
    for kind, part in parts(balancer):
        update = {"provisioning_status": "ACTIVE", "operating_status": health.get(part.id, "ONLINE")}
        updates[kind].append({"id": part.id, **({"provisioning_status": "DELETED"} if doomed(part) else update)})
    report(updates)


def watch(balancer: models.LoadBalancer) -> None:
    host = Host(balancer)
    if not host.exists():
        host.configure()
    host.join_bridge()
    health = operating_statuses(balancer, host.member_states())
    updates = defaultdict(list)
    for kind, part in parts(balancer):
        if health.get(part.id, part.operating_status) != part.operating_status:
            updates[kind].append({"id": part.id, "operating_status": health[part.id]})
    if updates:
        report(updates)


def main() -> None:
    service.prepare_service(sys.argv)
    watched: dict[str, float] = {}
    query = "SELECT id, provisioning_status FROM load_balancer WHERE provisioning_status NOT IN ('DELETED', 'ERROR')"
    while True:
        time.sleep(POLL_SECONDS)
        for balancer_id, status in database.get_session().execute(query).fetchall():
            if status == "ACTIVE" and time.monotonic() - watched.get(balancer_id, 0) < HEALTH_SECONDS:
                continue
            watched[balancer_id] = time.monotonic()
            balancer = repositories.LoadBalancerRepository().get(database.get_session(), id=balancer_id)
            try:
                (watch if status == "ACTIVE" else carry_out)(balancer)
            except Exception:
                logging.exception("load balancer %s", balancer_id)
                if status != "ACTIVE":
                    report({"loadbalancers": [{"id": balancer_id, "provisioning_status": "ERROR"}]})


main()
