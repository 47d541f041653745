"""A process's graph, patches and provenance, mirrored in Neo4j."""

from contextlib import suppress
from typing import Any

from anneal.errors import InputError, RefusedError
from anneal.graphs import neo4j
from anneal.graphs.neo4j import Network
from anneal.model.english import sentence
from anneal.model.graph import Graph
from anneal.model.versions import PatchStatus
from anneal.services.graphs import stored_graph
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, corrections, episodes, graphs, patches
from anneal.store.database import digest

_RELATIONSHIPS = {PatchStatus.APPROVED: "APPROVED", PatchStatus.REJECTED: "REJECTED"}


def push(tx: WorkspaceTransaction, session: Any, *, overwrite: bool = False) -> Network:
    """Refuses to write over a graph that was edited there, unless that edit has been pulled."""
    latest = stored_graph(tx)
    network = _with_patches(tx, neo4j.network_of(tx.process, latest.graph))
    network.add("Process", tx.process, {"pushed": digest(latest.graph.to_data())})

    def work(cypher: Any) -> None:
        if not overwrite and (there := neo4j.read(cypher, tx.process)) and not _is_known(tx, *there, latest.version):
            hint = "`anneal neo4j pull` keeps the edits, and --overwrite discards them"
            raise RefusedError("the graph has been edited in Neo4j", hint=hint)
        neo4j.write(cypher, tx.process, network)

    neo4j.prepare(session)
    session.execute_write(work)
    return network


def _is_known(tx: WorkspaceTransaction, data: dict[str, Any], pushed: str | None, latest: int) -> bool:
    with suppress(InputError):
        there = digest(Graph.of(data).to_data())
        versions = (graphs.get(tx, version) for version in range(latest, 0, -1))
        return there == pushed or any(stored and digest(stored.graph.to_data()) == there for stored in versions)
    return False


def pulled(session: Any, process: str) -> Graph:
    if not (there := session.execute_read(neo4j.read, process)):
        raise InputError(f"it has no process {process!r}", place="Neo4j", hint="`anneal neo4j push` writes it")
    return Graph.of(there[0], "Neo4j")


def _with_patches(tx: WorkspaceTransaction, network: Network) -> Network:
    """Add the patches and their provenance. Episodes have only id and outcome: their text stays in the workspace."""
    versions, stored = patches.having(tx), corrections.every(tx)
    cited = {id for version in versions for id in version.provenance.episodes}
    cited |= {str(side) for row in stored for side in (row.correction.wrong, row.correction.right) if side}
    for id, (_, outcome) in sorted(episodes.known(tx, cited).items()):
        network.add("Episode", id, {"outcome": outcome})
    for id, correction, author, at, _ in stored:
        node = network.add("Correction", id, {"step": correction.step, "note": correction.note})
        network.link(network.add("Person", author), "MADE", node, {"at": at})
        network.link(node, "WRONG", ("Episode", str(correction.wrong)))
        network.link(node, "RIGHT", ("Episode", str(correction.right or "")))
    for version in versions:
        rule, origin = version.patch.rule, version.provenance
        facts = {name: getattr(version, name) for name in ("id", "version", "status", "percent")}
        facts |= {"effect": rule.effect, "source": origin.source, "sentence": sentence(rule)}
        node = network.add("Patch", version.key, facts | {"patch": version.patch.to_data()})
        network.link(network.add("Person", version.author), "PROPOSED", node, {"at": version.stored_at})
        for target in (*(("Tool", tool) for tool in rule.tools), ("Step", rule.state or "")):
            network.link(node, "APPLIES_TO", target)
        for kind, ids in (("Correction", origin.corrections), ("Episode", origin.episodes)):
            for id in ids:
                network.link(node, "LEARNED_FROM", (kind, id))
    for entry in audit.entries(tx):
        if relationship := _RELATIONSHIPS.get(entry["detail"].get("to")):
            network.link(
                network.add("Person", entry["actor"]), relationship, ("Patch", entry["subject"]), {"at": entry["at"]}
            )
    return network
