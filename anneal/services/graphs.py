"""Loading, mining and drafting a process's graph."""

from collections.abc import Mapping
from typing import NamedTuple

from anneal.errors import InputError, RefusedError
from anneal.govern.checks import check
from anneal.graphs.definitions import starter, with_tools
from anneal.graphs.diff import bearing_on, differences
from anneal.graphs.drafts import GraphDraft, draft
from anneal.graphs.miner import NOISE, Mined, mine
from anneal.model.findings import Finding
from anneal.model.graph import Graph, Tool
from anneal.runtime.llm import Model
from anneal.services import episodes
from anneal.services.assessments import approved_patches, errors
from anneal.services.older_interceptors import current_warnings
from anneal.services.unlocked import Transactions, from_snapshot
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, graphs
from anneal.store.graphs import GraphVersion
from anneal.store.grounds import graph_version


class Loaded(NamedTuple):
    process: str
    version: int
    is_new: bool
    graph: Graph
    findings: list[Finding]
    """Faults of the graph itself, and of approved patches under it; and whether older interceptors can read it."""
    flagged: dict[str, list[str]]
    """The approved and released patches that need another look, each with the reasons."""


class AddedGraph(NamedTuple):
    """What is stored, and has yet to be `checked`."""

    version: int
    is_new: bool
    graph: Graph
    earlier: Graph | None


def add_graph(tx: WorkspaceTransaction, graph: Graph) -> AddedGraph:
    earlier = graphs.current(tx)
    return AddedGraph(*graphs.add(tx, graph), graph, earlier)


def load_graph(db: Transactions, graph: Graph) -> Loaded:
    with db.writing() as tx:
        added = add_graph(tx, graph)
    return checked(db, added)


def checked(db: Transactions, added: AddedGraph) -> Loaded:
    """Check the graph, and the approved patches under it, once the transaction that stored it has ended."""
    with db.reading() as tx:
        return _checked(tx, *added)


def _checked(tx: WorkspaceTransaction, version: int, is_new: bool, graph: Graph, earlier: Graph | None) -> Loaded:
    findings = [] if graph.mined else check([], [], graph)
    if approved := approved_patches(tx):
        findings += check(approved, [], graph, progress=tx.progress)
    changes = differences(earlier, graph) if earlier and approved else []
    reasons = {
        patch.id: [finding.message for finding in errors(findings) if patch.id in finding.patches]
        + [f"{found.name} was {found.change}" for found in bearing_on(patch.rule, changes)]
        for patch in approved
    }
    findings += current_warnings(tx)
    return Loaded(tx.process, version, is_new, graph, findings, {id: why for id, why in reasons.items() if why})


def mine_graph(db: Transactions, *, replace_written: bool = False, noise: float = NOISE) -> tuple[Loaded, Mined]:
    """Episodes that arrive meanwhile do not start it over, but another graph does."""

    def work(tx: WorkspaceTransaction) -> Mined:
        earlier = graphs.current(tx)
        if earlier and not earlier.mined and not replace_written:
            raise RefusedError("the process has a written graph", hint="--replace puts the mined one in its place")
        shown = [call for stored in corrections.every(tx) for call in stored.correction.instead or ()]
        return mine(lambda: episodes.trajectories(tx), shown, earlier, noise=noise)

    added, mined = from_snapshot(
        db, work, lambda tx, mined: (add_graph(tx, mined.graph), mined), rests_on=lambda tx, _: graph_version(tx)
    )
    return checked(db, added), mined


def load_tools(db: Transactions, tools: Mapping[str, Tool]) -> Loaded:
    with db.writing() as tx:
        earlier = graphs.current(tx)
        added = add_graph(tx, with_tools(earlier, tools) if earlier else starter(tools))
    return checked(db, added)


def draft_graph(policy: str, tools: Mapping[str, Tool], model: Model) -> GraphDraft:
    return draft(policy, tools, model, lambda graph: [finding.message for finding in check([], [], graph)])


def current_graph(tx: WorkspaceTransaction) -> Graph | None:
    return graphs.current(tx)


def stored_graph(tx: WorkspaceTransaction, version: int | None = None) -> GraphVersion:
    if found := graphs.get(tx, version):
        return found
    if version is not None and (latest := graphs.get(tx, None)):
        raise InputError(f"the process has no graph version {version}", hint=f"the latest is {latest.version}")
    which = "graph" if version is None else f"graph version {version}"
    raise InputError(f"the process has no {which}", hint="`anneal graph mine` or `anneal graph load FILE` makes one")
