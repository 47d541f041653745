"""How long the review pages take to open in a large workspace.

    python benchmarks/pages.py [--patches 1000] [--episodes 100000] [--requests 20] [--postgres URL]

The episodes are generated. The patches are assessed on the first few of them, which keeps the set-up short and gives
stored assessments of the usual size. `anneal serve` runs as a process of its own, and is asked over loopback.
Its CPU time is read from /proc, so this needs Linux. Then comes what the full-text index costs: to write anew, as
`forget` does, and in storing episodes and events. `--postgres` names an empty database.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import httpx
from server import cpu_seconds, recorded_run

from anneal.model.patch import Patch
from anneal.model.versions import Provenance
from anneal.services.event_batches import receive
from anneal.services.graphs import mine_graph
from anneal.services.ingestion import ingest
from anneal.services.proposals import propose
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace, local_user
from anneal.store import episodes, index_rewrite, search
from anneal.store.database import chunks

RECORDED = Path(__file__).parents[2] / "shared/data"
TOOLS = 20
ASSESSED_ON = 200
PROPOSED_TOGETHER = 20


def episode(number: int) -> dict:
    messages = [{"role": "user", "content": f"Please look into order {number}. " * 20}]
    for step in range(5):
        function = {"name": f"tool_{(number + step) % TOOLS}", "arguments": json.dumps({"amount": number * 37 % 2000})}
        messages.append({"role": "assistant", "tool_calls": [{"id": str(step), "function": function}]})
        messages.append({"role": "tool", "tool_call_id": str(step), "content": json.dumps({"text": "Done. " * 30})})
    return {"id": f"episode-{number}", "outcome": "success" if number % 5 else "failure", "messages": messages}


def patch(number: int) -> Patch:
    scope, when = {"tool": f"tool_{number % TOOLS}"}, f"args.amount > {number}"
    return Patch.of({"id": f"limit-{number}", "scope": scope, "when": when, "do": {"block": "That is too much."}})


def fill(folder: Path, patch_count: int, episode_count: int) -> None:
    with Workspace(folder, create=True) as workspace:
        db = JobTransactions(workspace, None, local_user())
        with db.writing() as tx:
            episodes.add(tx, [episode(number) for number in range(min(ASSESSED_ON, episode_count))])
        mine_graph(db)
        for numbers in chunks(range(patch_count), PROPOSED_TOGETHER):
            propose(db, [(patch(number), Provenance()) for number in numbers])
        with db.writing() as tx:
            for numbers in chunks(range(ASSESSED_ON, episode_count)):
                episodes.add(tx, [episode(number) for number in numbers])


def milliseconds(client: httpx.Client, path: str) -> float:
    began = time.perf_counter()
    client.get(path).raise_for_status()
    return (time.perf_counter() - began) * 1000


def measure(pid: int, url: str, token: str, options: argparse.Namespace) -> None:
    paths = {
        "queue": "/",
        "queue, last page": f"/?page={-(-options.patches // 25)}",
        "queue, search": "/?q=tool_7",
        "one patch": "/patches/limit-0@1",
        "episodes": "/episodes",
        "episodes, search with no match": "/episodes?q=nowhere",
        "episodes, no match but one word": "/episodes?q=order+nowhere",
        "episodes, search for an id": f"/episodes?q=episode-{options.episodes // 2}",
        "episodes, all match": "/episodes?q=order+please",
    }
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        [csrf] = re.findall(r'name="csrf" value="(\w+)"', client.get("/login").text)
        client.post("/login", data={"csrf": csrf, "token": token})
        print(f"{'ms':32}{'first':>8}{'median':>8}{'slowest':>8}{'CPU':>8}")
        for name, path in paths.items():
            before = cpu_seconds(pid)
            times = [milliseconds(client, path) for _ in range(options.requests)]
            cpu = (cpu_seconds(pid) - before) * 1000 / options.requests
            print(f"{name:32}{times[0]:8.0f}{statistics.median(times):8.0f}{max(times):8.0f}{cpu:8.0f}")


def microseconds(store: Callable[[Workspace], int], is_indexed: bool) -> float:
    """The CPU time for each episode that `store` puts into a new SQLite workspace."""
    unindexed = mock.patch.multiple(search, words_of=lambda *_: "", add=lambda *_: None)
    with TemporaryDirectory() as folder, Workspace(Path(folder), create=True, private=True) as workspace:
        with nullcontext() if is_indexed else unindexed:
            began = time.process_time()
            count = store(workspace)
        return (time.process_time() - began) / count * 1e6


def measure_storing() -> None:
    event = recorded_run()
    batches = ["\n".join(event.replace("RUN-ID", os.urandom(12).hex()) for _ in range(500)).encode() for _ in range(6)]

    def ingesting(workspace: Workspace, path: Path) -> int:
        return ingest(workspace, None, [path]).episodes

    ways = {"events": lambda workspace: sum(receive(workspace, None, [batch])[0].accepted for batch in batches)}
    for name, file in (("airline", "traces/tau1_airline_gpt4o.json"), ("retail", "retail/train.jsonl")):
        if (RECORDED / file).exists():
            ways[f"ingest, {name}"] = partial(ingesting, path=RECORDED / file)
    print(f"{'µs of CPU each, best of 3':32}{'without':>8}{'with':>8}")
    for name, store in ways.items():
        rounds = [[microseconds(store, is_indexed) for is_indexed in (False, True)] for _ in range(3)]
        print(f"{name:32}" + "".join(f"{min(times):8.0f}" for times in zip(*rounds, strict=True)))


def measure_purge(folder: Path) -> None:
    with Workspace(folder) as workspace:
        began = time.perf_counter()
        index_rewrite.rewrite(workspace.database, patience=0)
    print(f"The index is written anew in {time.perf_counter() - began:.1f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patches", type=int, default=1000)
    parser.add_argument("--episodes", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=20)
    parser.add_argument("--postgres", metavar="URL")
    options = parser.parse_args()
    os.environ.pop("ANNEAL_DATABASE_URL", None)  # never fill a real database with these episodes
    os.environ.update({"ANNEAL_DATABASE_URL": options.postgres} if options.postgres else {})
    with TemporaryDirectory() as folder:
        fill(Path(folder), options.patches, options.episodes)
        serve = [sys.executable, "-m", "anneal", "serve", "--json", "--port", "0", "--workspace", folder]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
            try:
                started = json.loads("".join(server.stdout.readline() for _ in range(4)))
                measure(server.pid, started["url"], started["token"], options)
            finally:
                server.terminate()
        measure_purge(Path(folder))
    if not options.postgres:
        measure_storing()


if __name__ == "__main__":
    main()
