"""Giving a process its graph."""

from collections.abc import Mapping
from typing import NamedTuple

from anneal.govern.checks import check
from anneal.graphs.comparing import bearing_on, differences
from anneal.graphs.definitions import starter, with_tools
from anneal.graphs.drafting import Draft, draft
from anneal.graphs.mining import NOISE, Mined, mine
from anneal.model.errors import InputError, RefusedError
from anneal.model.finding import Finding
from anneal.model.graph import Graph, Tool
from anneal.runtime.llm import Model
from anneal.store import corrections, graphs
from anneal.store.graphs import GraphVersion
from anneal.workspace import history
from anneal.workspace.assessing import approved_patches, errors
from anneal.workspace.desk import Desk


class Loaded(NamedTuple):
    version: int
    is_new: bool
    graph: Graph
    findings: list[Finding]
    """Faults of the graph itself, and of approved patches under it."""
    flagged: dict[str, list[str]]
    """The approved and released patches that need another look, each with the reasons."""


def load_graph(desk: Desk, graph: Graph) -> Loaded:
    earlier = graphs.current(desk)
    version, is_new = graphs.add(desk, graph)
    findings = [] if graph.mined else check([], [], graph)
    if approved := approved_patches(desk):
        findings += check(approved, [], graph, progress=desk.progress)
    changes = differences(earlier, graph) if earlier and approved else []
    reasons = {
        patch.id: [finding.message for finding in errors(findings) if patch.id in finding.patches]
        + [f"{found.name} was {found.change}" for found in bearing_on(patch.rule, changes)]
        for patch in approved
    }
    return Loaded(version, is_new, graph, findings, {id: why for id, why in reasons.items() if why})


def mine_graph(desk: Desk, *, replace_written: bool = False, noise: float = NOISE) -> tuple[Loaded, Mined]:
    earlier = graphs.current(desk)
    if earlier and not earlier.mined and not replace_written:
        raise RefusedError("the process has a written graph", hint="--replace puts the mined one in its place")
    shown = [call for stored in corrections.every(desk) for call in stored.correction.instead or ()]
    mined = mine(lambda: history.trajectories(desk), shown, earlier, noise=noise)
    return load_graph(desk, mined.graph), mined


def load_tools(desk: Desk, tools: Mapping[str, Tool]) -> Loaded:
    earlier = graphs.current(desk)
    return load_graph(desk, with_tools(earlier, tools) if earlier else starter(tools))


def draft_graph(policy: str, tools: Mapping[str, Tool], model: Model) -> Draft:
    return draft(policy, tools, model, lambda graph: [finding.message for finding in check([], [], graph)])


def stored_graph(desk: Desk, version: int | None = None) -> GraphVersion:
    if found := graphs.get(desk, version):
        return found
    which = "graph" if version is None else f"graph version {version}"
    raise InputError(f"the process has no {which}", hint="`anneal graph mine` or `anneal graph load FILE` makes one")
