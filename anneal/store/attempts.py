"""Live runs as a person looks for them: the attempts under one id, and those that were handed over."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Row, select

from anneal.store.database import Transaction, among
from anneal.store.tables import alerts, runs


def with_id(tx: Transaction, id: str) -> list[Row[Any]]:
    """The runs that the host started under this id, oldest first."""
    query = select(runs.c.episode, runs.c.started, runs.c.outcome).where(runs.c.process == tx.process, runs.c.id == id)
    return list(tx.db.execute(query.order_by(runs.c.started, runs.c.seq)))


def label(tx: Transaction, seq: int, outcome: str | None, time: float) -> None:
    """A person's word stands over every report so far, also one from a clock that is ahead."""
    tx.db.execute(runs.update().where(runs.c.seq == seq).values(outcome=outcome, outcome_time=time))


def with_late_outcome(tx: Transaction, ids: Collection[str]) -> list[str]:
    """The episodes of the runs under these ids that have been labelled, or have had an outcome reported afterwards."""
    query = select(runs.c.episode).where(runs.c.process == tx.process, runs.c.outcome_time > 0)
    return [episode for test in among(runs.c.id, ids) for episode in tx.db.scalars(query.where(test))]


def unfinished_escalations(tx: Transaction) -> Iterator[Row[Any]]:
    """The unfinished runs without an outcome whose decisions may hold an escalation, newest first."""
    is_open = ~runs.c.finished & runs.c.outcome.is_(None) & runs.c.decisions.contains('"escalate"')
    query = select(runs).where(runs.c.process == tx.process, is_open)
    yield from tx.db.execute(query.order_by(runs.c.started.desc(), runs.c.seq.desc())).all()


def escalation_alerts(tx: Transaction, uid: str) -> list[dict[str, Any]]:
    """The bodies of the alerts that one run's escalations raised, oldest first."""
    its_own = alerts.c.key.startswith(f"escalation {uid}-", autoescape=True)
    query = select(alerts.c.body).where(alerts.c.process == tx.process, its_own).order_by(alerts.c.seq)
    return [json.loads(body) for body in tx.db.scalars(query)]
