"""node_runner.py LAB_WORK: runs the node scripts on the host for Nova's driver.

nova-compute lives in the cloud's root, in its own PID and mount namespaces, and cannot start
machines from there. It sends one JSON line to this process over a Unix socket.
"""

import json
import re
import socketserver
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

WORK = Path(sys.argv[1])
SCRIPTS = Path(__file__).parent.parent / "node"
CONSOLE_BYTES = 102400


def script(name: str, *args: str) -> dict[str, object]:
    # A file, not a pipe: the machine outlives the script and may keep the descriptor open.
    with tempfile.TemporaryFile(dir=WORK / "state/run") as output:
        code = subprocess.call(["bash", SCRIPTS / name, *args], stdout=output, stderr=output)
        output.seek(0)
        text = output.read().decode(errors="replace")
    print(name, *args, "->", code, text, flush=True)
    return {"ok": code == 0, "output": text}


def perform(request: dict[str, Any]) -> dict[str, object]:
    node = request["id"]
    if not re.fullmatch(r"[0-9a-f-]{36}", node):
        raise ValueError("not a server id")
    if request["action"] == "start":
        machine = [str(request[key]) for key in ("image", "ifname", "mac", "vcpus", "memory")]
        return script("start.sh", node, *machine, *request["volumes"])
    if request["action"] in ("attach", "detach", "grow"):
        return script("disk.sh", node, request["action"], request["volume"])
    if request["action"] == "snapshot":
        return script("snapshot.sh", node, request["name"])
    if request["action"] == "stop":
        return script("stop.sh", node, *(["--keep"] if request["keep"] else []))
    console = (WORK / "nodes" / node / "console.log").read_bytes()
    return {"ok": True, "output": console[-CONSOLE_BYTES:].decode(errors="replace")}


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        try:
            reply = perform(json.loads(self.rfile.readline()))
        except (OSError, ValueError, KeyError) as error:
            reply = {"ok": False, "output": repr(error)}
        self.wfile.write(json.dumps(reply).encode() + b"\n")


class Server(socketserver.ThreadingUnixStreamServer):
    request_queue_size = 128


address = WORK / "state/run/node-runner.sock"
address.unlink(missing_ok=True)
with Server(str(address), Handler) as server:
    server.serve_forever()
