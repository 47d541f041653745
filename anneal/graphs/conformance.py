"""How well a graph fits cases: the share that it replays, and how much it allows that no case did."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from anneal.graphs.cases import EDGE, steps
from anneal.model.graph import Graph
from anneal.model.trajectory import Trajectory

MAX_PREFIXES = 100_000  # about 30 MB; the common prefixes come early in any log


@dataclass
class Prefixes:
    """A prefix tree of cases. Each node maps the tools that came next to the index of their child."""

    onward: list[dict[str, int | None]] = field(default_factory=lambda: [{}])

    def add(self, tools: Iterable[str]) -> None:
        here = self.onward[0]
        for tool in tools:
            if tool not in here and len(self.onward) < MAX_PREFIXES:
                here[tool] = len(self.onward)
                self.onward.append({})
            child = here.setdefault(tool, None)
            if child is None:  # the tree is full
                return
            here = self.onward[child]


@dataclass(frozen=True)
class Fit:
    cases: int
    replayed: float
    """The share of the cases that never leave the graph."""
    unseen: float
    """Of the next calls that the graph offers along them, the share that no case made after the same prefix."""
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
                offered += len(options)
                unseen += len(options - known.keys())
                moments += 1
                unseen_of_all += len(every_tool - known.keys())
                known = seen.onward[at] if (at := known.get(step.tool)) else None
            if step.tool != EDGE and not (position := machine.advance(position, step.tool, facts)):
                break
        cases += 1
        replayed += bool(position)
    if not cases:
        return None
    return Fit(cases, replayed / cases, unseen / max(1, offered), unseen_of_all / max(1, moments * len(every_tool)))
