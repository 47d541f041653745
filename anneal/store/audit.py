"""The audit log. Each entry's hash covers the one before it, so that no entry can change or vanish unnoticed."""

import json
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from anneal.store.database import Transaction, digest, encode, now
from anneal.store.tables import audit, patches, standings

_HASHED = ("seq", "process", "at", "actor", "action", "subject", "detail")
QUOTES_ERASED = "quotes_erased"
# Built once: a large approval runs each many times under the write lock.
_LAST, _APPEND = select(audit.c.seq, audit.c.hash).order_by(audit.c.seq.desc()).limit(1), audit.insert()


class Verification(NamedTuple):
    entries: int
    head: str
    faults: list[str]


def record(tx: Transaction, action: str, subject: str, **detail: Any) -> None:
    last = tx.db.execute(_LAST).first()
    seq, previous = last or (0, "")
    given = encode({key: value for key, value in detail.items() if value is not None})
    values = (seq + 1, tx.process, now(), tx.actor, action, subject, given)
    tx.db.execute(_APPEND, dict(zip(_HASHED, values, strict=True), hash=digest([previous, *values])))


def latest(tx: Transaction) -> int:
    """The number of the process's latest entry, or 0."""
    return tx.db.scalar(select(func.max(audit.c.seq)).where(audit.c.process == tx.process)) or 0


def entries(tx: Transaction, subjects: list[str] | None = None) -> list[dict[str, Any]]:
    query = select(audit).where(audit.c.process == tx.process).order_by(audit.c.seq)
    rows = tx.db.execute(query if subjects is None else query.where(audit.c.subject.in_(subjects)))
    return [{**row, "detail": json.loads(row["detail"])} for row in rows.mappings()]


def seal(body: str, provenance: str) -> str:
    """The digest of a patch version that the log keeps, to show later that the version is unchanged."""
    return digest([body, provenance])


def verify(db: Connection, known_head: str | None = None) -> Verification:
    """Check the chain, and that every patch and status in the workspace is what the chain says.

    Someone who can write to the database could rebuild the whole chain; a `known_head` kept elsewhere shows that too.
    """
    count, head = 0, ""
    logged: dict[tuple[str, str], dict[str, Any]] = {}
    for row in db.execute(select(audit).order_by(audit.c.seq)).mappings():
        if row["hash"] != digest([head, *(row[name] for name in _HASHED)]):
            return Verification(count, head, [f"entry {count + 1} has been changed or removed"])
        count, head = count + 1, row["hash"]
        known_head = None if head == known_head else known_head
        if row["action"] == "status":
            logged.setdefault((row["process"], row["subject"]), {}).update(json.loads(row["detail"]))
        elif row["action"] == QUOTES_ERASED:
            seals, detail = json.loads(row["detail"]), logged.get((row["process"], row["subject"]), {})
            if detail.get("seal") == seals["old_seal"]:
                detail["seal"] = seals["seal"]
    faults = [f"no entry has the hash {known_head}"] if known_head else []
    for patch in db.execute(select(patches, standings).join(standings)):
        key = f"{patch.id}@{patch.version}"
        detail = logged.pop((patch.process, key), {})
        if detail.get("seal") != seal(patch.body, patch.provenance):
            faults.append(f"{key} is not the patch that was logged")
        elif (detail["to"], detail.get("percent", 0)) != (patch.status, patch.percent):
            faults.append(f"{key} is {patch.status} at {patch.percent:g}%, which the log does not account for")
    return Verification(count, head, faults + [f"{key} was logged, but is gone" for _, key in logged])
