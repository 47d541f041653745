"""A process as a property graph in Neo4j, and its graph read back from there.

Labels and relationship types come from the constants here; every value travels as a parameter.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from anneal.errors import InputError
from anneal.model.graph import Graph
from anneal.runtime.extras import load_extra

KINDS = ("Process", "Tool", "Key", "Step", "Patch", "Correction", "Episode", "Person")
RELATIONS = ["NEXT", "THEN", "ELSE", "CALLS", "APPLIES_TO", "LEARNED_FROM", "WRONG", "RIGHT"]
RELATIONS += ["PROPOSED", "APPROVED", "REJECTED", "MADE", "RETURNS", "TAKES"]
BATCH = 1000
CONNECT_SECONDS = 5
_BOOKKEEPING = ("process", "name", "position", "pushed")

Ref = tuple[str, str]
"""A node's kind and name."""


@dataclass
class Network:
    """The nodes and relationships of one process."""

    nodes: dict[Ref, dict[str, Any]] = field(default_factory=dict)
    links: list[tuple[Ref, str, Ref, dict[str, Any]]] = field(default_factory=list)

    def add(self, kind: str, name: str, data: Mapping[str, Any] = {}) -> Ref:
        self.nodes.setdefault((kind, name), {}).update(_flat(data))
        return kind, name

    def link(self, source: Ref, relation: str, target: Ref, data: Mapping[str, Any] = {}) -> None:
        if source in self.nodes and target in self.nodes:
            self.links.append((source, relation, target, _flat(data)))


def _flat(data: Mapping[str, Any]) -> dict[str, Any]:
    """A property cannot be a map, so what is nested goes as JSON text, under a name that says so."""
    nested = {key for key, value in data.items() if isinstance(value, dict | list)}
    plain = {key: value for key, value in data.items() if key not in nested and value is not None}
    return plain | {f"{key}_json": json.dumps(data[key]) for key in nested}


def _nested(properties: Mapping[str, Any]) -> dict[str, Any]:
    data = {}
    for key, value in properties.items():
        if key not in _BOOKKEEPING:
            try:
                data[key.removesuffix("_json")] = json.loads(value) if key.endswith("_json") else value
            except (ValueError, TypeError):
                raise InputError(f"{key} of {properties.get('name')!r} is not JSON text", place="Neo4j") from None
    return data


def network_of(process: str, graph: Graph) -> Network:
    data, network = graph.to_data(), Network()
    tools, nodes, edges = data.pop("tools", {}), data.pop("nodes"), data.pop("edges", ())
    data.pop("keys", None)
    network.add("Process", process, {"declared" if key == "process" else key: value for key, value in data.items()})
    for position, (name, tool) in enumerate(tools.items()):
        network.add("Tool", name, tool | {"position": position})
    for position, (name, found) in enumerate(graph.keys.items()):
        target = network.add("Key", name, {"position": position})
        for at, source in enumerate(found.returned_by):
            network.link(("Tool", source), "RETURNS", target, {"position": at})
        for at, (source, path) in enumerate((t, path) for t, paths in found.taken_by.items() for path in paths):
            network.link(("Tool", source), "TAKES", target, {"argument": path, "position": at})
    for position, (name, node) in enumerate(nodes.items()):
        network.add("Step", name, {k: v for k, v in node.items() if k not in ("then", "else")} | {"position": position})
    for name, node in nodes.items():
        for key, kind, relation in (("then", "Step", "THEN"), ("else", "Step", "ELSE"), ("tool", "Tool", "CALLS")):
            network.link(("Step", name), relation, (kind, node.get(key, "")))
    for position, edge in enumerate(edges):
        network.link(("Step", edge.pop("from")), "NEXT", ("Step", edge.pop("to")), edge | {"position": position})
    return network


@contextmanager
def session_at(uri: str, user: str, password: str | None, database: str | None) -> Iterator[Any]:
    neo4j = load_extra("neo4j", "neo4j")
    options = {"connection_timeout": CONNECT_SECONDS, "max_transaction_retry_time": CONNECT_SECONDS}
    try:
        with neo4j.GraphDatabase.driver(uri, auth=(user, password) if password else None, **options) as driver:
            driver.verify_connectivity()
            with driver.session(database=database) as session:
                yield session
    except (neo4j.exceptions.Neo4jError, neo4j.exceptions.DriverError) as error:
        hint = "check NEO4J_URI, NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE"
        raise InputError(str(error).strip().splitlines()[0][:200], place="Neo4j", hint=hint) from error


def prepare(session: Any) -> None:
    """Indexes are made outside the transaction that writes the data, as Neo4j demands."""
    for kind in KINDS:
        session.run(f"CREATE INDEX anneal_{kind.lower()} IF NOT EXISTS FOR (n:Anneal{kind}) ON (n.name)").consume()


def write(tx: Any, process: str, network: Network) -> None:
    """Make the process's part of the database equal to `network`. Relationships of the user's own stay."""
    for kind in KINDS:
        rows = [data | {"process": process, "name": name} for (k, name), data in network.nodes.items() if k == kind]
        match = f"MATCH (n:Anneal{kind} {{process: $process}})"
        there = {record["name"] for record in tx.run(f"{match} RETURN n.name AS name", process=process)}
        gone = sorted(there - {row["name"] for row in rows} - {None})
        _batched(tx, f"MATCH (n:Anneal{kind} {{name: row, process: $process}}) DETACH DELETE n", gone, process)
        _batched(tx, f"MERGE (n:Anneal{kind} {{name: row.name, process: $process}}) SET n = row", rows, process)
        tx.run(f"{match}-[r]->() WHERE type(r) IN $ours DELETE r", process=process, ours=RELATIONS).consume()
    groups = defaultdict(list)
    for (source_kind, source), relation, (target_kind, target), data in network.links:
        assert relation in RELATIONS
        groups[source_kind, relation, target_kind].append({"source": source, "target": target, "data": data})
    for (source_kind, relation, target_kind), links in groups.items():
        ends = f"MATCH (a:Anneal{source_kind} {{name: row.source, process: $process}}) "
        ends += f"MATCH (b:Anneal{target_kind} {{name: row.target, process: $process}})"
        _batched(tx, f"{ends} CREATE (a)-[r:{relation}]->(b) SET r += row.data", links, process)


def _batched(tx: Any, statement: str, rows: list[Any], process: str) -> None:
    for first in range(0, len(rows), BATCH):
        tx.run(f"UNWIND $rows AS row {statement}", rows=rows[first : first + BATCH], process=process).consume()


def read(tx: Any, process: str) -> tuple[dict[str, Any], str | None] | None:
    """The graph as it stands there, not yet validated, and the digest of the one last pushed."""

    def in_order(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """What was added there has no position, and comes last."""
        return sorted(rows, key=lambda row: (not isinstance(at := row.get("position"), int), f"{at!s:>12}", str(row)))

    def nodes(kind: str) -> list[dict[str, Any]]:
        query = f"MATCH (n:Anneal{kind} {{process: $process}}) RETURN properties(n) AS data"
        found = in_order([dict(record["data"]) for record in tx.run(query, process=process)])
        if len({str(row.get("name")) for row in found} - {"None"}) < len(found):
            raise InputError(f"each Anneal{kind} needs a name of its own", place="Neo4j")
        return found

    if not (heads := nodes("Process")):
        return None
    graph = {"process" if key == "declared" else key: value for key, value in _nested(heads[0]).items()}
    graph["tools"], graph["nodes"] = ({row["name"]: _nested(row) for row in nodes(kind)} for kind in ("Tool", "Step"))
    graph["keys"] = keys = {row["name"]: _nested(row) for row in nodes("Key")}
    query = "MATCH (t:AnnealTool {process: $process})-[r]->(k:AnnealKey {process: $process}) "
    found = tx.run(f"{query} RETURN t.name, type(r), k.name, properties(r)", process=process)
    for link in in_order([dict(data) | {"tool": tool, "type": kind, "key": key} for tool, kind, key, data in found]):
        if link["type"] == "RETURNS":
            keys[link["key"]].setdefault("returned_by", []).append(link["tool"])
        elif link["type"] == "TAKES":
            taken = keys[link["key"]].setdefault("taken_by", {})
            taken.setdefault(link["tool"], []).append(link.get("argument", link["key"]))
    query = "MATCH (a:AnnealStep {process: $process})-[r]->(b:AnnealStep) WHERE type(r) IN ['NEXT', 'THEN', 'ELSE'] "
    edges = []
    for source, relation, target, data in tx.run(
        f"{query} RETURN a.name, type(r), b.name, properties(r)", process=process
    ):
        if relation == "NEXT":
            edges.append(dict(data) | {"from": source, "to": target})
        elif graph["nodes"][source].setdefault(relation.lower(), target) != target:
            raise InputError(f"the judgment {source!r} has two {relation} relationships", place="Neo4j")
    return graph | {"edges": [_nested(edge) for edge in in_order(edges)]}, heads[0].get("pushed")
