"""A process graph from episodes: an action for each tool, a state after it, and an edge for each succession."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from anneal.graphs.schemas import Shape
from anneal.model.episode import Call
from anneal.model.errors import InputError
from anneal.model.facts import updated
from anneal.model.graph import Graph
from anneal.model.trajectory import Trajectory

START = "start"


def mine(episodes: Iterable[Trajectory], demonstrated: Iterable[Call] = (), earlier: Graph | None = None) -> Graph:
    """Node names follow from tool names alone, so they stay the same when the graph is mined again.

    Whether a tool only reads cannot be told from its calls, so that is taken from the `earlier` graph.
    """
    context = Shape()
    args: defaultdict[str, Shape] = defaultdict(Shape)
    results: defaultdict[str, Shape] = defaultdict(Shape)
    follows: Counter[tuple[str, str]] = Counter()
    for episode in episodes:
        for facts in (episode.context, *(what for kind, what in episode.events if kind == "context")):
            context.add(updated({}, facts))
        for call in episode.calls:
            args[call.tool].add(call.args if isinstance(call.args, dict) else {})
            if call.succeeded:
                results[call.tool].add(call.result)
        follows.update(pairwise(["", *(call.tool for call in episode.calls if not call.error)]))
    for shown in demonstrated:
        args[shown.tool].add(shown.args)
    if not args:
        raise InputError("there are no tool calls to mine", hint="`anneal ingest FILE` stores episodes")

    nodes: dict[str, Any] = {START: {"kind": "state"}}
    edges = [{"from": _state(a), "to": _action(b), "count": count} for (a, b), count in sorted(follows.items())]
    for tool in sorted({tool for _, tool in follows}):
        nodes |= {_action(tool): {"kind": "action", "tool": tool}, _state(tool): {"kind": "state"}}
        edges.append({"from": _action(tool), "to": _state(tool)})
    kept = {name: tool.to_data() for name, tool in earlier.tools.items()} if earlier else {}
    tools = {t: kept.get(t, {}) | {"args": args[t].schema(), "result": results[t].schema()} for t in sorted(args)}
    flags = {"open": True, "mined": True, "classes": earlier.classes if earlier else {}}
    return Graph.of(
        flags | {"context": context.schema(), "tools": tools, "start": START, "nodes": nodes, "edges": edges}
    )


def _state(tool: str) -> str:
    return f"after_{tool}" if tool else START


def _action(tool: str) -> str:
    return f"call_{tool}"
