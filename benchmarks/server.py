"""`anneal serve` on loopback: events a second while a fleet polls, and the time for a rollback to reach the fleet.

    python benchmarks/server.py [--interceptors 200] [--seconds 10] [--batch 500] [--rate PER_SECOND]

The server is started on its own, with its monitor on. Its CPU time is read from /proc, so this needs Linux.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import httpx

from anneal import Interceptor
from anneal.services.workspace import Workspace
from anneal.store import episodes

SENDERS = 3
PATCH = {
    "id": "vip",
    "scope": {"tool": "assign_ticket"},
    "when": 'context.tier == "VIP" and args.group == "A"',
    "do": {"set_args": {"group": "B"}},
}


def recorded_run() -> str:
    """What an interceptor reports of a short run: two messages, a tool call, its result, and one rewrite."""
    run = Interceptor.from_patches(PATCH).start("RUN-ID", {"tier": "VIP", "amount": 80})
    run.user_said("My order has not arrived, and I need it by Friday.")
    run.after_tool("assign_ticket", run.before_tool("assign_ticket", {"group": "A"}).args, {"ok": True})
    run.agent_said("I have passed this on to the team that looks after your account.")
    run.finish("success")
    return json.dumps(run._run_log.event() | {"uid": "RUN-ID"}, separators=(",", ":"))


def cpu_seconds(pid: int) -> float:
    """Of a process and its children."""
    children = [id for task in Path(f"/proc/{pid}/task").iterdir() for id in (task / "children").read_text().split()]
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK") + sum(cpu_seconds(int(id)) for id in children)


def send(client: httpx.Client, batches: count, began: float, stop: Event, options: argparse.Namespace) -> int:
    sent, event = 0, recorded_run()
    for batch in batches:
        if stop.wait(began + batch * options.batch / options.rate - time.monotonic()):
            break
        body = "\n".join(event.replace("RUN-ID", os.urandom(12).hex()) for _ in range(options.batch))
        sent += client.post("events", content=body).json()["accepted"]
    return sent


def roll_back(client: httpx.Client, fleet: list[Interceptor]) -> list[float]:
    """For each interceptor, the seconds from sending the request to its having the new bundle."""
    began, before, reached = time.monotonic(), fleet[0].revision, {}
    client.post("rollback", json={"patch": "vip"}).raise_for_status()
    while len(reached) < len(fleet):
        reached = {member: time.monotonic() - began for member in fleet if member.revision > before} | reached
        time.sleep(0.02)
    return list(reached.values())


def measure(folder: Path, pid: int, url: str, token: str, options: argparse.Namespace) -> dict[str, float]:
    client = httpx.Client(base_url=f"{url}/v1", headers={"authorization": f"Bearer {token}"}, timeout=60)
    client.post("propose", json={"patches": [PATCH]}).raise_for_status()
    client.post("approve", json={"patches": ["vip@1"]}).raise_for_status()
    client.post("rollout", json={"patches": ["vip"], "percent": 100}).raise_for_status()
    fleet = [Interceptor.load(url, token=token, cache=folder / f"cache-{n}") for n in range(options.interceptors)]
    time.sleep(3)
    idle = cpu_seconds(pid)
    time.sleep(4)
    began, cpu, stop, batches = time.monotonic(), cpu_seconds(pid), Event(), count()
    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(send, client, batches, began, stop, options) for _ in range(SENDERS)]
        try:
            time.sleep(options.seconds)
            delays = roll_back(client, fleet)
        finally:
            stop.set()
        sent = sum(sender.result() for sender in senders)
    seconds, spent = time.monotonic() - began, cpu_seconds(pid) - cpu
    with ThreadPoolExecutor(50) as pool:
        list(pool.map(Interceptor.close, fleet))
    with Workspace(folder / "workspace") as workspace, workspace.reading() as tx:
        stored = episodes.count(tx)
    return {
        "bytes per event": len(recorded_run()),
        "events acknowledged": sent,
        "events stored": stored,
        "events per second": sent / seconds,
        "server CPU per event, polls included (us)": spent / sent * 1e6,
        "server CPU while busy (% of a core)": spent / seconds * 100,
        "server CPU with polls alone (% of a core)": (cpu - idle) / 4 * 100,
        "rollback under load, median (s)": statistics.median(delays),
        "rollback under load, slowest (s)": max(delays),
        "load average": os.getloadavg()[0],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interceptors", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--batch", type=int, default=500)
    parser.add_argument("--rate", type=float, default=float("inf"), help="by default, as fast as the server answers")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        serve = [sys.executable, "-m", "anneal", "serve", "--json", "--port", "0", "--workspace", f"{folder}/workspace"]
        os.environ.pop("ANNEAL_DATABASE_URL", None)  # never fill a real database with these events
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
            try:
                started = json.loads("".join(server.stdout.readline() for _ in range(4)))
                figures = measure(Path(folder), server.pid, started["url"], started["token"], options)
            finally:
                server.terminate()
    for name, figure in figures.items():
        print(f"{name:45}{figure:12,.{2 if figure < 10 else 0}f}")


if __name__ == "__main__":
    main()
