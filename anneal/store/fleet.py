"""The statuses that interceptors report, and the alerts that wait for the webhook."""

import json
from collections.abc import Mapping
from typing import Any

from sqlalchemy import RowMapping, select

from anneal.model.events import StatusEvent
from anneal.store.database import Transaction, encode, now
from anneal.store.tables import alerts, interceptors


def note_status(tx: Transaction, status: StatusEvent) -> None:
    this = (interceptors.c.process == tx.process) & (interceptors.c.name == status.name)
    seen = tx.db.scalar(select(interceptors.c.time).where(this))
    values = {name: getattr(status, name) for name in ("time", "revision", "dropped", "closed", "format")}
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
    return [_alert(row) for row in tx.db.execute(query).mappings()]


def next_alert(tx: Transaction, raised_since: str, time: float) -> dict[str, Any] | None:
    """The oldest undelivered alert that is due at `time`. Escalations, which can be many, wait for the others."""
    waiting = alerts.c.process == tx.process, alerts.c.delivered_at.is_(None), alerts.c.stored_at >= raised_since
    query = select(alerts).where(*waiting).order_by(alerts.c.kind == "escalation", alerts.c.seq)
    with tx.db.execute(query) as rows:
        return next((alert for alert in map(_alert, rows.mappings()) if alert["retry_at"] <= time), None)


def note_attempt(tx: Transaction, alert: Mapping[str, Any], retry_at: float) -> None:
    body = encode(alert["body"] | {"retry_at": retry_at})
    tx.db.execute(alerts.update().where(alerts.c.seq == alert["seq"]).values(attempts=alerts.c.attempts + 1, body=body))


def note_delivery(tx: Transaction, alert: Mapping[str, Any]) -> None:
    tx.db.execute(alerts.update().where(alerts.c.seq == alert["seq"]).values(delivered_at=now()))


def _alert(row: RowMapping) -> dict[str, Any]:
    body = json.loads(row["body"])
    return {**row, "retry_at": body.pop("retry_at", 0), "body": body}
