"""Small summaries of what an assessment rests on. They are read for every view, so none reads an episode's body."""

from collections.abc import Collection

from sqlalchemy import func, select

from anneal.model.versions import PatchStatus
from anneal.store import timeline
from anneal.store.database import Transaction, digest
from anneal.store.tables import corrections, episodes, evaluations, graphs, patches, standings


def serials(tx: Transaction, statuses: Collection[PatchStatus], *, graph_edits: bool = False) -> list[int]:
    """Of the versions with these statuses; with `graph_edits`, of those among them that may edit the graph.

    Emergency blocks are left out, since nothing rests on them.
    """
    query = select(patches.c.seq).join(standings).where(patches.c.process == tx.process, standings.c.expires.is_(None))
    if graph_edits:
        query = query.where(patches.c.body.contains('"edit_graph"', autoescape=True))
    return list(tx.db.scalars(query.where(standings.c.status.in_(statuses)).order_by(patches.c.seq)))


def stages(tx: Transaction, statuses: Collection[PatchStatus]) -> list[tuple[int, str, float]]:
    """As `serials`, each with its status and its share of runs."""
    query = select(patches.c.seq, standings.c.status, standings.c.percent).join(standings)
    query = query.where(patches.c.process == tx.process, standings.c.expires.is_(None))
    rows = tx.db.execute(query.where(standings.c.status.in_(statuses)).order_by(patches.c.seq))
    return [(row.seq, row.status, row.percent) for row in rows]


def graph_version(tx: Transaction) -> int:
    return tx.db.scalar(select(func.max(graphs.c.version)).where(graphs.c.process == tx.process)) or 0


def correction_ids(tx: Transaction) -> list[str]:
    query = select(corrections.c.id).where(corrections.c.process == tx.process)
    return list(tx.db.scalars(query.order_by(corrections.c.seq)))


def latest_evaluations(tx: Transaction) -> dict[int, int]:
    """By the serial number of each version that has one."""
    query = select(evaluations.c.patch, func.max(evaluations.c.seq)).join(patches)
    rows = tx.db.execute(query.where(patches.c.process == tx.process).group_by(evaluations.c.patch))
    return {row[0]: row[1] for row in rows}


def episodes_digest(tx: Transaction, newest: int) -> str:
    """Changes with the number and the labels of all episodes, and with the content of the newest."""
    # `|| ''` keeps SQLite from using an index and then sorting every row.
    query = select(episodes.c.digest, episodes.c.outcome).where(episodes.c.process + "" == tx.process)
    rows = tx.db.execute(query.order_by(episodes.c.seq.desc()).limit(newest)).all()
    return digest([str(timeline.tally(tx)) if len(rows) == newest else None, list(map(tuple, rows))])
