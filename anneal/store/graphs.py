"""The versions of each process's graph."""

import json
from typing import NamedTuple

from sqlalchemy import func, select

from anneal.model.graph import Graph
from anneal.store import audit, processes
from anneal.store.database import Transaction, digest, encode, now
from anneal.store.tables import graphs


class GraphVersion(NamedTuple):
    version: int
    graph: Graph


def get(tx: Transaction, version: int | None = None) -> GraphVersion | None:
    """That version, or else the latest."""
    query = select(graphs).where(graphs.c.process == tx.process).order_by(graphs.c.version.desc()).limit(1)
    row = tx.db.execute(query if version is None else query.where(graphs.c.version == version)).first()
    return GraphVersion(row.version, Graph.of(json.loads(row.body))) if row else None


def current(tx: Transaction) -> Graph | None:
    return latest.graph if (latest := get(tx)) else None


def as_of(tx: Transaction, time: str) -> Graph | None:
    query = select(func.max(graphs.c.version)).where(graphs.c.process == tx.process, graphs.c.stored_at <= time)
    found = get(tx, version) if (version := tx.db.scalar(query)) else None
    return found.graph if found else None


def add(tx: Transaction, graph: Graph) -> tuple[int, bool]:
    """Return its version, and whether it differs from the one before."""
    latest, data = get(tx), graph.to_data()
    if latest and digest(latest.graph.to_data()) == digest(data):
        return latest.version, False
    version = latest.version + 1 if latest else 1
    row = {"process": tx.process, "version": version, "author": tx.actor, "stored_at": now(), "body": encode(data)}
    tx.db.execute(graphs.insert(), row)
    audit.record(tx, "graph", f"graph version {version}", digest=digest(data))
    processes.touch(tx)
    return version, True
