"""Store a compiled procedure for a process, and the view of it that each model gets."""

from typing import NamedTuple

from anneal.errors import InputError, RefusedError
from anneal.features.procedures.compiler import compile_procedure
from anneal.features.procedures.format import CompiledProcedure
from anneal.features.procedures.probes import Probe
from anneal.features.procedures.procedure_file import ProcedureFile
from anneal.features.procedures.program import patch_prefix
from anneal.model.graph import Graph
from anneal.model.versions import APPROVED, UNDECIDED, PatchStatus, Provenance, Version
from anneal.services.graphs import AddedGraph, add_graph
from anneal.services.proposals import Submitted, submit
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, graphs, patches


class Installed(NamedTuple):
    """The graph and the patches have yet to be checked."""

    graph: AddedGraph
    patches: Submitted
    obsolete: list[Version]
    """Approved patches of rules that are gone. They stay in force until a person retires them."""


def install(
    tx: WorkspaceTransaction, procedure: ProcedureFile, origin: str, *, replace_graph: bool = False
) -> Installed:
    """Store the compiled graph as the next version, and put the patches up for review."""
    earlier = graphs.current(tx)
    before = _procedure_of(earlier)
    if earlier and not (earlier.mined or replace_graph or (before and before.procedure == procedure.procedure)):
        what = f"the procedure {before.procedure}" if before else "a written graph"
        raise RefusedError(f"the process has {what}", hint="--replace puts this one in its place")
    known = (earlier.tools, earlier.keys) if earlier and not earlier.mined else ({}, {})
    _, graph, compiled = compile_procedure(procedure, *known)
    if before and _is_same(before, _procedure_of(graph)):  # a probe's result holds only for the text it tried
        graph = _with_views(graph, dict(before.views))
    added = add_graph(tx, graph)
    prefixes = tuple(patch_prefix(each.procedure) for each in (procedure, before) if each)
    current = {patch.id for patch in compiled}
    gone = [v for v in patches.having(tx, (*UNDECIDED, *APPROVED)) if v.id.startswith(prefixes) and v.id not in current]
    for version in gone:
        if version.status in UNDECIDED:
            patches.move(tx, version, PatchStatus.REJECTED, reason="its rule has left the procedure")
    submitted = submit(tx, [(patch, Provenance(note=f"compiled from {origin}", compiled=True)) for patch in compiled])
    return Installed(added, submitted, [version for version in gone if version.status in APPROVED])


def stored(tx: WorkspaceTransaction) -> CompiledProcedure:
    if procedure := _procedure_of(graphs.current(tx)):
        return procedure
    raise InputError("the process has no procedure", hint="`anneal sop compile FILE` gives it one")


def record_probe(tx: WorkspaceTransaction, probed: CompiledProcedure, model: str, result: Probe) -> None:
    """Give the model the view that the result supports, which may take it back to the flat one."""
    graph = graphs.current(tx)
    current = _procedure_of(graph)
    if not (graph and current and _is_same(probed, current)):
        raise RefusedError("the procedure changed during the probe", hint="probe again")
    views = {name: view for name, view in (current.views | {model: result.view}).items() if view != "flat"}
    audit.record(tx, "probe", f"procedure {probed.procedure}", model=model, **result.to_data())
    graphs.add(tx, _with_views(graph, views))


def _procedure_of(graph: Graph | None) -> CompiledProcedure | None:
    return CompiledProcedure.of(graph.program) if graph and graph.program else None


def _is_same(one: CompiledProcedure, other: CompiledProcedure | None) -> bool:
    return other is not None and one.model_copy(update={"views": other.views}).to_data() == other.to_data()


def _with_views(graph: Graph, views: dict[str, str]) -> Graph:
    data = graph.to_data()
    return Graph.of(data | {"program": data["program"] | {"views": views}})
