"""Who moved a version and why, and which versions take another's place, without reading every patch."""

import json
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, or_, select

from anneal.model.versions import ENFORCED, WITHDRAWN, PatchStatus
from anneal.store.database import Transaction, encode
from anneal.store.tables import audit, patches, standings


class StatusChange(NamedTuple):
    patch: str
    status: PatchStatus
    percent: float
    by: str
    at: str
    reason: str | None

    def to_data(self) -> dict[str, Any]:
        return self._asdict()


def last_change(tx: Transaction, key: str) -> StatusChange | None:
    return next(iter(_changes(tx, audit.c.subject == key, 1)), None)


def rollbacks(tx: Transaction, limit: int, skip: int = 0) -> list[StatusChange]:
    """Newest first. They come from the audit log, so they outlast the version's archiving."""
    member = encode({"to": PatchStatus.ROLLED_BACK})[1:-1]  # within a reason, its quotes would be escaped
    return _changes(tx, audit.c.detail.contains(member, autoescape=True), limit, skip)


def _changes(tx: Transaction, which: ColumnElement[bool], limit: int, skip: int = 0) -> list[StatusChange]:
    query = select(audit).where(audit.c.process == tx.process, audit.c.action == "status", which)
    return [
        StatusChange(row.subject, PatchStatus(to["to"]), to.get("percent", 0), row.actor, row.at, to.get("reason"))
        for row in tx.db.execute(query.order_by(audit.c.seq.desc()).limit(limit).offset(skip))
        for to in [json.loads(row.detail)]
    ]


def successors(tx: Transaction) -> dict[str, list[tuple[str, int]]]:
    """For a patch's id, the id and number of each version that may replace one of its own, and may have acted."""
    query = select(patches.c.id, patches.c.version, patches.c.body).join(standings)
    query = query.where(patches.c.process == tx.process, standings.c.status.in_([*ENFORCED, *WITHDRAWN]))
    found: dict[str, list[tuple[str, int]]] = {}
    for id, number, body in tx.db.execute(
        query.where(or_(patches.c.version > 1, patches.c.body.contains('"supersedes"')))
    ):
        for old in {id, *json.loads(body).get("supersedes", ())}:
            found.setdefault(old, []).append((id, number))
    return found
