"""Removing episodes, with all that was stored because of them."""

import json
from collections.abc import Collection

from sqlalchemy import select

from anneal.store import approvals, marks
from anneal.store.corrections import drop_recorded_calls
from anneal.store.database import Transaction, chunks
from anneal.store.runs import remove
from anneal.store.tables import alerts, corrections, early_outcomes, episodes, runs


def stored_before(tx: Transaction, time: str) -> list[str]:
    return list(
        tx.db.scalars(select(episodes.c.id).where(episodes.c.process == tx.process, episodes.c.stored_at < time))
    )


def oldest_day(tx: Transaction) -> str:
    """The day on which the first of the process's episodes was stored, if it has any."""
    query = select(episodes.c.stored_at).where(episodes.c.process + "" == tx.process).order_by(episodes.c.seq)
    return (tx.db.scalar(query.limit(1)) or "").partition("T")[0]


def stopped_calls(tx: Transaction, containing: str) -> list[str]:
    """The episodes of runs whose decisions hold this JSON text. A stopped call is in no episode."""
    holding = runs.c.decisions.icontains(containing, autoescape=True)
    return list(tx.db.scalars(select(runs.c.episode).where(runs.c.process == tx.process, holding)))


def erase(tx: Transaction, ids: Collection[str]) -> int:
    """Returns how many corrections went with the episodes."""
    episode_ids, run_ids, uids = set(ids), set(ids), set[str]()
    for part in chunks(ids):
        query = select(runs.c.seq, runs.c.id, runs.c.uid).where(runs.c.process == tx.process)
        found = tx.db.execute(query.where(runs.c.episode.in_(part))).all()
        remove(tx, [row.seq for row in found])
        run_ids |= {row.id for row in found}
        uids |= {row.uid for row in found}
        tx.db.execute(episodes.delete().where(episodes.c.process == tx.process, episodes.c.id.in_(part)))
    marks.erase(tx, ids)
    approvals.erase_of_runs(tx, uids, run_ids)
    removed = {}
    for table, keys, names in (
        (corrections, ("wrong", "right"), episode_ids),
        (alerts, ("run",), run_ids),
        (early_outcomes, ("id",), run_ids),
    ):
        rows = tx.db.execute(select(table.c.seq, table.c.body).where(table.c.process == tx.process)).all()
        removed[table] = [seq for seq, body in rows if any(json.loads(body).get(key) in names for key in keys)]
        for seqs in chunks(removed[table]):
            tx.db.execute(table.delete().where(table.c.seq.in_(seqs)))
    if episode_ids:
        drop_recorded_calls(tx, episode_ids)
    return len(removed[corrections])
