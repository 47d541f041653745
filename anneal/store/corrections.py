"""Stored corrections. They name their episodes by id.

A correction that is withdrawn, edited or replaced is deleted, and the audit log keeps its id and its successor's.
"""

import json
from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, func, select

from anneal.model.episode import Correction
from anneal.store import audit, tables
from anneal.store.database import Transaction, among, digest, encode, now
from anneal.store.tables import corrections, patches

ACTION = "correction"
How = Literal["withdrawn", "edited", "replaced"]
Subject = tuple[str, int] | str


class StoredCorrection(NamedTuple):
    id: str
    correction: Correction
    author: str
    stored_at: str
    verdict: dict[str, Any] | None

    def to_data(self) -> dict[str, Any]:
        about = {"author": self.author, "stored_at": self.stored_at, "verdict": self.verdict}
        return {"id": self.id} | self.correction.to_data() | about


class Removal(NamedTuple):
    """How a correction ceased to stand."""

    correction: str
    how: How
    successor: str | None = None

    @property
    def text(self) -> str:
        ending = {"withdrawn": "", "edited": f" and is now {self.successor}", "replaced": f" by {self.successor}"}
        return f"{self.correction} was {self.how}{ending[self.how]}"


def id_of(correction: Correction) -> str:
    return f"c-{digest(correction.to_data())[:10]}"


def subject_of(correction: Correction) -> Subject:
    """What a correction is about. Only one stands for each step; one that names no step has no rival."""
    return id_of(correction) if correction.step is None else (str(correction.wrong), correction.step)


def _row(tx: Transaction, id: str) -> ColumnElement[bool]:
    return (corrections.c.process == tx.process) & (corrections.c.id == id)


def add(tx: Transaction, correction: Correction, author: str | None = None) -> str:
    """Store one that is not stored yet, and return its id, which follows from its content."""
    id, body = id_of(correction), encode(correction.to_data())
    row = {"process": tx.process, "id": id, "author": author or tx.actor, "stored_at": now(), "body": body}
    tx.db.execute(corrections.insert(), row)
    return id


def remove(tx: Transaction, removal: Removal) -> None:
    tx.db.execute(corrections.delete().where(_row(tx, removal.correction)))
    audit.record(tx, ACTION, removal.correction, to=removal.how, successor=removal.successor)


def _rows(tx: Transaction) -> list[StoredCorrection]:
    rows = tx.db.execute(select(corrections).where(corrections.c.process == tx.process).order_by(corrections.c.seq))
    return [
        StoredCorrection(
            r.id, Correction.of(json.loads(r.body)), r.author, r.stored_at, json.loads(r.verdict or "null")
        )
        for r in rows
    ]


def _outdated(rows: Iterable[StoredCorrection]) -> dict[str, Removal]:
    """Version 0.1 kept every correction of a step. The last one stands."""
    subjects = {row.id: subject_of(row.correction) for row in rows}
    last = {subject: id for id, subject in subjects.items()}
    return {id: Removal(id, "replaced", last[subject]) for id, subject in subjects.items() if last[subject] != id}


def every(tx: Transaction) -> list[StoredCorrection]:
    """Those that stand, oldest first."""
    outdated = _outdated(rows := _rows(tx))
    return [row for row in rows if row.id not in outdated]


def past_the_last_call(tx: Transaction, ids: Collection[str]) -> list[StoredCorrection]:
    """Those that name the step after their episode's last call, in any attempt under these ids."""
    query = select(corrections.c.body).where(corrections.c.process == tx.process)
    given = map(json.loads, tx.db.scalars(query.where(corrections.c.body.contains('"instead"'))).all())
    steps = {(each["wrong"], each.get("step")) for each in given}
    named = {wrong for wrong, _ in steps if wrong in ids or wrong.rpartition("~")[0] in ids}
    lengths = select(tables.episodes.c.id, tables.episodes.c.calls).where(tables.episodes.c.process == tx.process)
    ends = {tuple(row) for test in among(tables.episodes.c.id, named) for row in tx.db.execute(lengths.where(test))}
    return [row for row in every(tx) if subject_of(row.correction) in ends] if ends & steps else []


def subjects(tx: Transaction, seen: dict[str, Subject]) -> dict[str, Subject]:
    """By id, oldest first, what each stored one is about. Only those not `seen` are read, and are added to it."""
    own = corrections.c.process == tx.process
    ids = tx.db.scalars(select(corrections.c.id).where(own).order_by(corrections.c.seq)).all()
    for test in among(corrections.c.id, [id for id in ids if id not in seen]):
        for id, body in tx.db.execute(select(corrections.c.id, corrections.c.body).where(own, test)):
            seen[id] = subject_of(Correction.of(json.loads(body)))
    return {id: seen[id] for id in ids}


def remove_outdated(tx: Transaction) -> None:
    """Do this before any other change, or an earlier correction of a step would come back when the later one goes."""
    for removal in _outdated(_rows(tx)).values():
        remove(tx, removal)


def removals(tx: Transaction) -> dict[str, Removal]:
    """By id, each correction that stood once and does not now. Those erased with their episodes are not among them."""
    log = tables.audit.c
    query = select(log.subject, log.detail).where(log.process == tx.process, log.action == ACTION).order_by(log.seq)
    details = {id: json.loads(detail) for id, detail in tx.db.execute(query)}
    rows = _rows(tx)
    for row in rows:
        details.pop(row.id, None)
    return {id: Removal(id, detail["to"], detail.get("successor")) for id, detail in details.items()} | _outdated(rows)


def set_verdict(tx: Transaction, id: str, verdict: dict[str, Any]) -> None:
    """It is stored with the latest version number of each covering patch, to tell later edits by."""
    latest = select(func.coalesce(func.max(patches.c.version), 0)).where(patches.c.process == tx.process)
    versions = {patch: tx.db.scalar(latest.where(patches.c.id == patch)) for patch in verdict["covered_by"]}
    tx.db.execute(corrections.update().where(_row(tx, id)).values(verdict=encode(verdict | {"versions": versions})))


def drop_recorded_calls(tx: Transaction, episodes: set[str]) -> None:
    """Take the calls of these episodes out of the readings of every verdict."""
    for row in _rows(tx):
        readings = row.verdict.get("readings", []) if row.verdict else []
        kept = [r | {"calls": [call for call in r["calls"] if call["episode"] not in episodes]} for r in readings]
        if row.verdict and kept != readings:
            verdict = encode(row.verdict | {"readings": kept})
            tx.db.execute(corrections.update().where(_row(tx, row.id)).values(verdict=verdict))
