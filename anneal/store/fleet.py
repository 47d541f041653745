"""What interceptors have said of themselves, and the alerts that wait for the webhook."""

import json
from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from anneal.model.events import StatusEvent
from anneal.store.database import Transaction, encode, now
from anneal.store.tables import alerts, interceptors


def note_status(tx: Transaction, status: StatusEvent) -> None:
    this = (interceptors.c.process == tx.process) & (interceptors.c.name == status.name)
    seen = tx.db.scalar(select(interceptors.c.time).where(this))
    values = {name: getattr(status, name) for name in ("time", "revision", "dropped", "closed")}
    if seen is None:
        tx.db.execute(interceptors.insert().values(process=tx.process, name=status.name, **values))
    elif seen <= status.time:
        tx.db.execute(interceptors.update().where(this).values(values))


def statuses(tx: Transaction) -> list[dict[str, Any]]:
    query = select(interceptors).where(interceptors.c.process == tx.process).order_by(interceptors.c.time.desc())
    return [dict(row) for row in tx.db.execute(query).mappings()]


def raise_alert(tx: Transaction, key: str, kind: str, detail: Mapping[str, Any]) -> bool:
    """Queue an alert in the transaction that caused it. One with the same `key` is raised only once."""
    if tx.db.scalar(select(alerts.c.seq).where(alerts.c.process == tx.process, alerts.c.key == key)):
        return False
    row = {"process": tx.process, "key": key, "kind": kind, "stored_at": now(), "body": encode(detail)}
    tx.db.execute(alerts.insert().values(**row, attempts=0))
    return True


def latest_alerts(tx: Transaction, limit: int = 20) -> list[dict[str, Any]]:
    query = select(alerts).where(alerts.c.process == tx.process).order_by(alerts.c.seq.desc()).limit(limit)
    return [{**row, "body": json.loads(row["body"])} for row in tx.db.execute(query).mappings()]
