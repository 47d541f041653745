"""A process graph from episodes: an action for each tool, a state after it, and a route for each succession."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.facts import updated
from anneal.conditions.printer import spell
from anneal.errors import InputError
from anneal.graphs.branches import Branch, BranchSamples
from anneal.graphs.cases import EDGE, part_of, steps
from anneal.graphs.conformance import Fit, Prefixes, fit_of
from anneal.graphs.keys import KeyFinder, leaves
from anneal.graphs.schemas import SchemaBuilder
from anneal.model.episode import Call
from anneal.model.graph import Graph, joined_keys
from anneal.model.trajectory import Trajectory

START = "start"
NOISE = 0.001  # a history of up to a thousand cases loses no route, and a longer one only very rare routes
MAX_MEASURED = 5000  # cases; enough to know a share within a point and a half

Routes = Counter[tuple[str, str]]
"""In how many cases one tool came right after another."""


class Mined(NamedTuple):
    graph: Graph
    left_out: int
    """Routes below the noise threshold."""
    fit: Fit | None
    """Of the graph mined without the held-back cases, on those cases."""


@dataclass
class _Traffic:
    cases: int = 0
    routes: Routes = field(default_factory=Counter)
    uses: Routes = field(default_factory=Counter)
    """Unlike `routes`, this counts each time round a loop."""

    def add(self, tools: list[str]) -> None:
        taken = list(pairwise([EDGE, *tools]))
        self.cases += 1
        self.routes.update(set(taken))
        self.uses.update(taken)

    def common(self, noise: float) -> Routes:
        """The routes above the noise, and the busiest of the others that are needed to reach every tool."""
        ranked = sorted(self.routes, key=lambda route: (-self.routes[route], route))
        kept = {route for route in ranked if self.routes[route] >= noise * self.cases}
        reached = {EDGE}
        while leaving := [(a, b) for a, b in ranked if a in reached and b not in reached]:
            taken = kept.intersection(leaving) or {leaving[0]}
            kept |= taken
            reached |= {tool for _, tool in taken}
        return Counter({route: self.uses[route] for route in sorted(kept)})


def mine(
    episodes: Callable[[], Iterable[Trajectory]],
    demonstrated: Iterable[Call] = (),
    earlier: Graph | None = None,
    *,
    noise: float = NOISE,
) -> Mined:
    """Read the episodes twice, one at a time: to mine the graph, and to measure it.

    Node names follow from tool names alone, so they stay the same when the graph is mined again. What calls cannot
    tell, such as descriptions and whether a tool only reads, is taken from the `earlier` graph, whose keys stay too.
    """
    if not 0 <= noise <= 1:
        raise InputError(f"the noise threshold cannot be {noise}", hint="it is a share of the cases, such as 0.01")
    context, whole, training, choices, prefixes = SchemaBuilder(), _Traffic(), _Traffic(), BranchSamples(), Prefixes()
    args: defaultdict[str, SchemaBuilder] = defaultdict(SchemaBuilder)
    results: defaultdict[str, SchemaBuilder] = defaultdict(SchemaBuilder)
    finder = KeyFinder()
    for episode in episodes():
        passed = {value for call in episode.calls for _, value in leaves(call.args)}
        for facts in (episode.context, *(what for kind, what in episode.events if kind == "context")):
            context.add(updated({}, facts))
        for call in episode.calls:
            args[call.tool].add(call.args if isinstance(call.args, dict) else {})
            if call.succeeded:
                results[call.tool].add(call.result, passed)
        path = [step.tool for step, _ in steps(episode)][:-1]
        whole.add(path)
        if part_of(episode) != "measure":
            training.add(path)
        prefixes.add(path)
        choices.add(episode)
        finder.add(episode)
    for shown in demonstrated:
        args[shown.tool].add(shown.args)
    if not args:
        raise InputError("there are no tool calls to mine", hint="`anneal ingest FILE` stores episodes")

    old = earlier.to_data() if earlier else {}
    inferred = {tool: {"args": args[tool].schema(), "result": results[tool].schema()} for tool in sorted(args)}
    tools = old.get("tools", {}) | {tool: old.get("tools", {}).get(tool, {}) | inferred[tool] for tool in inferred}
    head = {"open": True, "mined": True, "classes": old.get("classes", {}), "context": context.schema(), "tools": tools}
    head["keys"] = joined_keys(earlier.keys if earlier else {}, finder.keys())
    branches = {tool: branch for tool in (EDGE, *args) if (branch := choices.branch_after(tool))}
    routes = whole.common(noise)
    flow = _flow(routes, branches)
    for name, node in old.get("nodes", {}).items():
        if "description" in node and name in flow["nodes"] and node.get("when") == flow["nodes"][name].get("when"):
            flow["nodes"][name]["description"] = node["description"]
    held_back = islice((episode for episode in episodes() if part_of(episode) == "measure"), MAX_MEASURED)
    fit = (
        fit_of(Graph.of(head | _flow(training.common(noise), branches)), held_back, prefixes)
        if training.cases
        else None
    )
    return Mined(Graph.of(head | flow), len(whole.routes) - len(routes), fit)


def _flow(routes: Routes, branches: Mapping[str, Branch]) -> dict[str, Any]:
    """A judgment leads straight to actions, never to a state of its own, so finding one changes no run's `state`."""
    nodes: dict[str, Any] = {}
    edges: list[dict[str, Any]] = []
    for tool in sorted({EDGE, *(then for _, then in routes)}):
        state = f"after_{tool}" if tool else START
        if tool:
            nodes[_action(tool)] = {"kind": "action", "tool": tool}
            edges.append({"from": _action(tool), "to": state})
        nodes[state] = {"kind": "state"}
        when, only_if = branches.get(tool) or Branch(c.TRUE, {})
        onward = [(then, count) for (first, then), count in routes.most_common() if first == tool]
        for then, count in onward:
            guard = {"when": spell(when if only_if[then] else c.Not(when))} if then in only_if else {}
            edges.append({"from": state, "to": _action(then), "count": count} | guard)
        if busiest := {only_if[then]: _action(then) for then, _ in reversed(onward) if then in only_if}:
            # A side with no call of its own leads back to the state, where the run may stop.
            ways = {"then": busiest.get(True, state), "else": busiest.get(False, state)}
            nodes[state]["final"] = len(busiest) == 1
            nodes[f"choice_{state}"] = {"kind": "judgment", "when": spell(when)} | ways
            edges.append({"from": state, "to": f"choice_{state}"})
    return {"start": START, "nodes": nodes, "edges": edges}


def _action(tool: str) -> str:
    return f"call_{tool}"
