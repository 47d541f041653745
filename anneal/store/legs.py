"""The stored runs that a later request may go on from."""

import json
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row, func, select

from anneal.store import episodes
from anneal.store.database import Transaction, among
from anneal.store.tables import approvals, encounters, runs


def continued(tx: Transaction, ids: Collection[str]) -> set[str]:
    """Those of the ids under which some run has gone on from messages."""
    query = select(runs.c.id).where(runs.c.process == tx.process, runs.c.legs.is_not(None))
    return {id for test in among(runs.c.id, ids) for id in tx.db.scalars(query.where(test))}


def gather_approvals(tx: Transaction, ids: Collection[str]) -> None:
    """A call is escalated under its own request's uid. Put it under that of the run which holds the request."""
    asked = select(approvals.c.run).where(approvals.c.process == tx.process)
    query = select(runs.c.id, runs.c.uid, runs.c.legs).where(runs.c.process == tx.process, runs.c.legs.is_not(None))
    for run in [
        row for test in among(runs.c.id, ids) for row in tx.db.execute(query.where(test, runs.c.id.in_(asked)))
    ]:
        update = approvals.update().where(approvals.c.process == tx.process, approvals.c.run == run.id)
        for test in among(approvals.c.run_uid, {leg["record"]["uid"] for leg in json.loads(run.legs)} - {run.uid}):
            tx.db.execute(update.where(test).values(run_uid=run.uid))


def runs_since(tx: Transaction, id: str, time: float) -> list[Row[Any]]:
    """The latest run with this id that started before then, and all later ones."""
    ours = runs.c.process == tx.process, runs.c.id == id
    since = tx.db.scalar(select(func.max(runs.c.started)).where(*ours, runs.c.started < time)) or 0
    return list(tx.db.execute(select(runs).where(*ours, runs.c.started >= since).order_by(runs.c.started, runs.c.seq)))


def record_of(tx: Transaction, run: Row[Any]) -> dict[str, Any]:
    """A run of one request as it was reported, from its rows."""
    episode = episodes.get(tx, run.episode) if episodes.known(tx, [run.episode]) else {"messages": []}
    episode.pop("outcome", None)
    started = datetime.fromtimestamp(run.started, UTC).isoformat()
    met = tx.db.execute(select(encounters).where(encounters.c.run == run.seq, encounters.c.percent.is_not(None)))
    names = ("uid", "length", "finished", "revision", "outcome", "judged", "errors")
    return {name: getattr(run, name) for name in names} | {
        "type": "run",
        "now": episode.get("time"),
        "episode": episode | {"id": run.id, "time": started},
        "metrics": json.loads(run.metrics),
        "decisions": json.loads(run.decisions),
        "arms": {row.patch: (row.enforced, row.percent) for row in met},
        "deviations": [""] * run.deviations,  # only their number is kept
    }
