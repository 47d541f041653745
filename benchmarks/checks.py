"""Time the static checks on a generated process of 200 nodes with 1,000 patches."""

import argparse
import platform
import random
import statistics
import time
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from anneal.govern.checks import check
from anneal.model.graph import Graph
from anneal.model.patch import Patch

TIERS = ["basic", "silver", "gold", "VIP"]
REGIONS = [f"region_{index}" for index in range(12)]
QUEUES = [f"queue_{index}" for index in range(8)]
LOOKUPS = ["get_account", "get_order", "login"]
EFFECTS = {"block": 35, "require": 20, "set_args": 20, "escalate": 8, "hint": 8, "skip": 5, "replace": 4}


def record(properties: dict[str, Any], required: Sequence[str] = ()) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required)}


def make_graph(rng: random.Random, tools: list[str]) -> Graph:
    """Fifty states in a row, joined by two actions each; 40 actions that go back or jump ahead, and 9 judgments."""
    text, number = {"type": "string"}, {"type": "number", "minimum": 0}
    args = record({"id": text, "amount": number, "queue": {"enum": QUEUES}, "note": text}, ["id"])
    result = record({"status": text, "balance": number, "since": text, "items": {"type": "array"}})
    context = {"tier": {"enum": TIERS}, "region": {"enum": REGIONS}, "limit": number, "flagged": {"type": "boolean"}}
    states = [f"state_{index}" for index in range(51)]
    nodes: dict[str, Any] = {name: {"kind": "state", "final": name == states[-1]} for name in states}
    edges: list[dict[str, str]] = []

    def add_action(source: str, target: str, tool: str, **condition: str) -> None:
        nodes[name := f"action_{len(nodes)}"] = {"kind": "action", "tool": tool}
        edges.extend([{"from": source, "to": name, **condition}, {"from": name, "to": target}])

    for source, target in pairwise(states):
        for tool in rng.sample(tools, 2):
            add_action(source, target, tool)
    for _ in range(40):
        when = f'context.tier != "{rng.choice(TIERS)}"'
        add_action(rng.choice(states[:-1]), rng.choice(states), rng.choice(tools), when=when)
    for index in range(9):
        branches = {"then": states[5 * index + 2], "else": states[5 * index + 3]}
        nodes[f"judgment_{index}"] = {"kind": "judgment", "when": f"context.limit > {100 * index}", **branches}
        edges.append({"from": states[5 * index], "to": f"judgment_{index}"})
    schemas = {name: {"args": args, "result": result} for name in [*tools, *LOOKUPS]}
    fixed = record(context, list(context))
    return Graph.of({"context": fixed, "tools": schemas, "start": states[0], "nodes": nodes, "edges": edges})


def make_patch(rng: random.Random, name: str, tools: list[str]) -> Patch:
    """Tools are drawn by Zipf's law, so that the busiest has about a fifth of all the patches."""
    [tool] = rng.choices(tools, [1 / rank for rank in range(1, len(tools) + 1)])
    [effect] = rng.choices(list(EFFECTS), list(EFFECTS.values()))
    who = f'context.region == "{rng.choice(REGIONS)}" and context.tier == "{rng.choice(TIERS)}"'
    if rng.random() < 0.25:  # a band, which unlike an equality only the solver can tell from the others
        who = f"{(low := rng.randrange(0, 50_000, 100))} <= context.limit < {low + 100}"
    what = rng.choice([
        f"args.amount > {rng.randrange(50, 5000)}",
        "args.amount > context.limit",
        f'args.queue == "{rng.choice(QUEUES)}"',
        'result("get_order", id=args.id).status != "delivered"',
        'args.amount > result("get_account", id=args.id).balance',
        f'count("{tool}", id=args.id) >= {rng.randrange(1, 4)}',
        f'days_between(result("get_order", id=args.id).since, now) > {rng.randrange(7, 90)}',
        'any(item.price > 100 for item in result("get_order", id=args.id).items)',
        'matches(user_text, "refund|cancel")',
        "context.flagged",
    ])  # fmt: skip
    call = {"args": {"id": {"expr": "args.id"}}}
    details = {
        "set_args": {"queue": rng.choice(QUEUES)},
        "require": {"tool": rng.choice(LOOKUPS), **call},
        "replace": {"tool": rng.choice(tools), **call},
    }
    unknown = "fire" if effect in ("block", "require", "escalate") else "skip"
    do = {effect: details.get(effect, f"Because of {name}.")}
    return Patch.of({"id": name, "scope": {"tool": tool}, "when": f"{who} and {what}", "if_unknown": unknown, "do": do})


def timed(candidates: Sequence[Patch], approved: Sequence[Patch], graph: Graph) -> tuple[float, Counter[str]]:
    """Processor time, which for this single-threaded work is the elapsed time on an idle machine."""
    start = time.process_time()
    findings = check(candidates, approved, graph)
    return time.process_time() - start, Counter(finding.check for finding in findings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--patches", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=40, help="how many new patches to time, one at a time")
    options = parser.parse_args()
    rng, tools = random.Random(options.seed), [f"tool_{index}" for index in range(60)]
    graph = make_graph(rng, tools)
    patches = [make_patch(rng, f"patch-{index}", tools) for index in range(options.patches)]
    busiest = Counter(patch.rule.tools for patch in patches).most_common(1)[0][1]
    print(f"Python {platform.python_version()}; {len(graph.nodes)} nodes; {busiest} patches on the busiest tool")

    times = [timed([make_patch(rng, "new", tools)], patches, graph)[0] for _ in range(options.trials)]
    spread = f"median {statistics.median(times):.2f} s, slowest {max(times):.2f} s"
    print(f"one against {len(patches)}: {spread}, {sum(t < 2 for t in times)} of {len(times)} under 2 s", flush=True)
    seconds, findings = timed(patches, (), graph)
    print(f"all {len(patches)}: {seconds:.1f} s; findings: {dict(sorted(findings.items()))}")


if __name__ == "__main__":
    main()
