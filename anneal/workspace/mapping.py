"""Giving a process its graph."""

from typing import NamedTuple

from anneal.govern.checks import check
from anneal.graphs.mining import mine
from anneal.model.errors import InputError, RefusedError
from anneal.model.finding import Finding
from anneal.model.graph import Graph
from anneal.store import corrections, graphs
from anneal.store.graphs import GraphVersion
from anneal.workspace import history
from anneal.workspace.assessing import approved_patches
from anneal.workspace.desk import Desk


class Loaded(NamedTuple):
    version: int
    is_new: bool
    graph: Graph
    findings: list[Finding]
    """Faults of the graph itself, and of approved patches under it."""


def load_graph(desk: Desk, graph: Graph) -> Loaded:
    version, is_new = graphs.add(desk, graph)
    findings = [] if graph.mined else check([], [], graph)
    if approved := approved_patches(desk):
        findings += check(approved, [], graph, progress=desk.progress)
    return Loaded(version, is_new, graph, findings)


def mine_graph(desk: Desk, *, replace_written: bool = False) -> Loaded:
    earlier = graphs.current(desk)
    if earlier and not earlier.mined and not replace_written:
        raise RefusedError("the process has a written graph", hint="--replace puts the mined one in its place")
    shown = [call for stored in corrections.every(desk) for call in stored.correction.instead or ()]
    return load_graph(desk, mine(history.trajectories(desk), shown, earlier))


def stored_graph(desk: Desk, version: int | None = None) -> GraphVersion:
    if found := graphs.get(desk, version):
        return found
    which = "graph" if version is None else f"graph version {version}"
    raise InputError(f"the process has no {which}", hint="`anneal graph mine` or `anneal graph load FILE` makes one")
