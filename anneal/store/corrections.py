"""Stored corrections. They name their episodes by id."""

import json
from typing import Any, NamedTuple

from sqlalchemy import select

from anneal.model.episode import Correction
from anneal.store.database import Transaction, digest, encode, now
from anneal.store.tables import corrections


class StoredCorrection(NamedTuple):
    id: str
    correction: Correction
    author: str
    stored_at: str
    verdict: dict[str, Any] | None

    def to_data(self) -> dict[str, Any]:
        about = {"author": self.author, "stored_at": self.stored_at, "verdict": self.verdict}
        return {"id": self.id} | self.correction.to_data() | about


def add(tx: Transaction, correction: Correction) -> tuple[str, bool]:
    """Return its id, which follows from its content, and whether it is new."""
    data = correction.to_data()
    id = f"c-{digest(data)[:10]}"
    if tx.db.scalar(select(corrections.c.seq).where(corrections.c.process == tx.process, corrections.c.id == id)):
        return id, False
    row = {"process": tx.process, "id": id, "author": tx.actor, "stored_at": now(), "body": encode(data)}
    tx.db.execute(corrections.insert(), row)
    return id, True


def every(tx: Transaction) -> list[StoredCorrection]:
    rows = tx.db.execute(select(corrections).where(corrections.c.process == tx.process).order_by(corrections.c.seq))
    return [
        StoredCorrection(
            r.id, Correction.of(json.loads(r.body)), r.author, r.stored_at, json.loads(r.verdict or "null")
        )
        for r in rows
    ]


def set_verdict(tx: Transaction, id: str, verdict: dict[str, Any]) -> None:
    this = (corrections.c.process == tx.process) & (corrections.c.id == id)
    tx.db.execute(corrections.update().where(this).values(verdict=encode(verdict)))
