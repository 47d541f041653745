"""How well a graph fits cases: the share that it replays, and how much it allows that no case did."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from anneal.graphs.cases import EDGE, steps
from anneal.model.graph import Graph
from anneal.model.trajectory import Trajectory

MAX_PREFIXES = 100_000  # about 30 MB; the common beginnings come early in any log


@dataclass
class Prefixes:
    """The beginnings of cases, as a tree: for each, the tools that came next and where they lead."""

    onward: list[dict[str, int | None]] = field(default_factory=lambda: [{}])

    def add(self, tools: Iterable[str]) -> None:
        at = 0
        for tool in tools:
            if tool not in (here := self.onward[at]):
                here[tool] = len(self.onward) if len(self.onward) < MAX_PREFIXES else None
                self.onward += [{}] if here[tool] else []
            if not (at := here[tool] or 0):
                return


@dataclass(frozen=True)
class Fit:
    cases: int
    replayed: float
    """The share of the cases that never leave the graph."""
    unseen: float
    """Of the next calls that the graph offers along them, the share that no case made after the same beginning."""
    unseen_if_all_allowed: float
    """The same for a graph that offers every tool everywhere, and so replays everything."""


def fit_of(graph: Graph, episodes: Iterable[Trajectory], seen: Prefixes) -> Fit | None:
    machine, every_tool = graph.machine, {node.tool for node in graph.nodes.values() if node.tool}
    cases = replayed = offered = unseen = moments = unseen_of_all = 0
    for episode in episodes:
        position = machine.start
        known: dict[str, int | None] | None = seen.onward[0]
        for step, facts in steps(episode):
            if known is not None:
                options = {machine.nodes[action]["tool"] for action in machine.outlook(position, facts).actions}
                offered, unseen = offered + len(options), unseen + len(options - known.keys())
                moments, unseen_of_all = moments + 1, unseen_of_all + len(every_tool - known.keys())
                known = seen.onward[at] if (at := known.get(step.tool)) else None
            if step.tool != EDGE and not (position := machine.advance(position, step.tool, facts)):
                break
        cases, replayed = cases + 1, replayed + bool(position)
    if not cases:
        return None
    return Fit(cases, replayed / cases, unseen / max(1, offered), unseen_of_all / max(1, moments * len(every_tool)))
