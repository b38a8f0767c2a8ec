"""The administrator's REST client, for the lab's own set-up."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import requests

MICROVERSIONS = {"compute": "compute 2.79", "placement": "placement 1.36", "volumev3": "volume 3.60"}
TIMEOUT_SECONDS = 600


def password(user: str) -> str:
    return Path("/lab/passwords", user).read_text().strip()


def until(what: str, probe: Callable[[], object]) -> None:
    end = time.monotonic() + TIMEOUT_SECONDS
    while not probe():
        if time.monotonic() > end:
            raise TimeoutError(f"timed out waiting for {what}")
        time.sleep(0.5)


class Admin:
    def __init__(self) -> None:
        named = {"name": "admin", "domain": {"id": "default"}}
        identity = {"methods": ["password"], "password": {"user": {**named, "password": password("admin")}}}
        reply = requests.post(
            f"http://{os.environ['API']}:5000/v3/auth/tokens",
            json={"auth": {"identity": identity, "scope": {"project": named}}},
            timeout=TIMEOUT_SECONDS,
        )
        reply.raise_for_status()
        self.token = reply.headers["X-Subject-Token"]
        self.urls = {
            service["type"]: endpoint["url"].rstrip("/")
            for service in reply.json()["token"]["catalog"]
            for endpoint in service["endpoints"]
            if endpoint["interface"] == "public"
        }

    def __call__(self, method: str, service: str, path: str, body: dict | bytes | None = None) -> dict[str, Any]:
        headers = {"X-Auth-Token": self.token}
        if service in MICROVERSIONS:
            headers["OpenStack-API-Version"] = MICROVERSIONS[service]
        if isinstance(body, bytes):
            headers["Content-Type"] = "application/octet-stream"
        content = {"data" if isinstance(body, bytes) else "json": body}
        reply = requests.request(method, self.urls[service] + path, headers=headers, timeout=TIMEOUT_SECONDS, **content)
        if not reply.ok:
            raise RuntimeError(f"{method} {service} {path}: {reply.status_code} {reply.text}")
        return reply.json() if reply.content else {}

    def ensure(self, service: str, kind: str, match: dict[str, object], **more: object) -> str:
        """Returns the id of the Keystone or Neutron resource that matches, made if need be."""
        path = f"{'/v2.0' if service == 'network' else ''}/{kind}s"
        query = "&".join(f"{key}={value}" for key, value in match.items())
        found = self("GET", service, f"{path}?{query}")[f"{kind}s"]
        return (found[0] if found else self("POST", service, path, {kind: {**match, **more}})[kind])["id"]
