"""Time and memory of replay at growing numbers of episodes.

    python benchmarks/replay.py [--episodes 25000 50000 100000] [--patches 100] [--workers N]

Each size runs in a fresh process, and streams its episodes from a file that was written beforehand.
"""

import argparse
import json
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

from anneal.govern.replay import executor_for, replay
from anneal.model.graph import Graph
from anneal.model.patch import Patch

LOOKUPS = [f"get_record_{number}" for number in range(10)]
WRITES = [f"change_record_{number}" for number in range(10)]
REGIONS = [f"region-{number}" for number in range(40)]
WORDS = ["please", "order", "account", "the", "change", "delivery", "address", "refund", "thanks", "confirm", "item"]


def graph() -> Graph:
    args = {"type": "object", "properties": {"id": {"type": "string"}, "amount": {"type": "number"}}}
    tools = {tool: {"args": args, "read_only": tool in LOOKUPS} for tool in ["login", *LOOKUPS, *WRITES]}
    nodes = {tool: {"kind": "action", "tool": tool} for tool in ["login", *WRITES]}
    edges = [("new", "login"), ("login", "serving")]
    edges += [edge for tool in WRITES for edge in (("serving", tool), (tool, "serving"))]
    return Graph.of(
        {
            "open": True,
            "tools": tools,
            "start": "new",
            "nodes": nodes | {"new": {"kind": "state"}, "serving": {"kind": "state"}},
            "edges": [{"from": source, "to": target} for source, target in edges],
        }
    )


def patch(number: int) -> Patch:
    """Ten shapes, for each tool that writes. Half of them read the history, and two are tried at every message."""
    lookup, write = LOOKUPS[number // 10 % 10], WRITES[number // 10 % 10]
    region, record, on = REGIONS[number % 40], f'result("{lookup}", id=args.id)', {"tool": write}
    scope, when, do = [
        (on, None, {"require": {"tool": lookup, "args": {"id": {"expr": "args.id"}}}}),
        (on, 'result("login", user=context.user) != True', {"block": "Log in first."}),
        (on, f'{record}.status == "closed"', {"block": "The record is closed."}),
        (on, f"args.amount > {record}.limit", {"escalate": "Over the limit."}),
        (on, f'count("{write}", id=args.id) >= 1', {"skip": "Done already."}),
        (on, f'context.region == "{region}" and args.amount > 500', {"set_args": {"amount": 500}}),
        (on | {"state": "serving"}, "args.amount > 990", {"replace": {"tool": lookup}}),
        ({"tool": lookup}, 'context.tier == "VIP"', {"hint": "Mention the priority line."}),
        ({"reply": True}, f'context.region == "{region}" and matches(reply, "refund refund")', {"block": "Reword."}),
        ({"finish": True}, f'called("{write}") and not called("login")', {"block": "Log in."}),
    ][number % 10]
    return Patch.of({"id": f"patch-{number}", "scope": scope, "when": when, "do": do})


def episode(number: int, rng: random.Random) -> dict[str, Any]:
    """A log-in, then one to five requests of a look-up and a write, each with a message either way."""
    messages: list[dict[str, Any]] = []

    def say(role: str) -> None:
        messages.append({"role": role, "content": " ".join(rng.choices(WORDS, k=30))})

    def call(tool: str, args: dict[str, Any], result: Any) -> None:
        id, function = f"call-{len(messages)}", {"name": tool, "arguments": json.dumps(args)}
        answer = "Error: try again" if rng.random() < 0.02 else json.dumps(result)
        messages.append({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]})
        messages.append({"role": "tool", "tool_call_id": id, "content": answer})

    context = {"user": f"user-{number}", "region": rng.choice(REGIONS), "tier": rng.choice(["VIP", *["basic"] * 4])}
    call("login", {"user": context["user"]}, True)
    for _ in range(rng.randint(1, 5)):
        kind, id = rng.randrange(10), f"record-{rng.randrange(10**6)}"
        say("user")
        if rng.random() < 0.95:
            items = [{"name": rng.choice(WORDS), "price": rng.randrange(100), "quantity": 1} for _ in range(5)]
            status = "closed" if rng.random() < 0.03 else "open"
            call(LOOKUPS[kind], {"id": id}, {"id": id, "status": status, "limit": 980, "items": items})
        call(WRITES[kind], {"id": id, "amount": rng.randrange(1000)}, {"id": id, "ok": True})
        say("assistant")
    outcome = "failure" if rng.random() < 0.3 else "success"
    return {
        "id": f"run-{number}",
        "task": f"task-{number}",
        "outcome": outcome,
        "context": context,
        "messages": messages,
    }


def measure(path: Path, episodes: int, patches: int, workers: int | None) -> str:
    candidates, start, cpu_before = [patch(number) for number in range(patches)], time.perf_counter(), _cpu_seconds()
    with path.open(encoding="utf-8") as lines, executor_for(workers, None) as executor:
        found = replay(candidates, [], graph(), islice(lines, episodes), executor=executor).whole
    wall, cpu = time.perf_counter() - start, _cpu_seconds() - cpu_before
    peak = _peak_megabytes(resource.RUSAGE_SELF) + (workers or 0) * _peak_megabytes(resource.RUSAGE_CHILDREN)
    return f"| {found.episodes:,} | {found.flipped:,} | {wall:.1f} s | {cpu:.1f} s | {peak:.0f} MB |"


def _cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def _peak_megabytes(who: int) -> float:
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--episodes", type=int, nargs="+", default=[25_000, 50_000, 100_000])
    parser.add_argument("--patches", type=int, default=100)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, rng, most, calls = Path(folder, "episodes.jsonl"), random.Random(0), max(options.episodes), 0
        with path.open("w", encoding="utf-8") as file:
            for number in range(most):
                made = episode(number, rng)
                calls += sum(message["role"] == "tool" for message in made["messages"])
                print(json.dumps(made), file=file)
        print(
            f"{options.patches} patches; {calls / most:.1f} calls and {path.stat().st_size // most:,} bytes an episode"
        )
        print("| Episodes | Flips | Wall time | CPU time | Peak memory |\n|---|---|---|---|---|")
        for size in options.episodes:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                print(fresh.submit(measure, path, size, options.patches, options.workers).result(), flush=True)


if __name__ == "__main__":
    main()
