"""Database queries for experiences, whose usage counts change, and for their fixes, which are immutable."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select

from anneal.store.database import Transaction, chunks, encode, now
from anneal.store.tables import experiences, fixes, patches, standings

MAX_PITFALLS = 20


@dataclass(frozen=True)
class Experience:
    seq: int
    id: str
    """Its hint patch has the same id."""
    tried: int
    worked: int
    pitfalls: Sequence[str]
    doubt: str | None
    """Why it needs another look."""
    fixes: Sequence[Mapping[str, Any]]

    @property
    def score(self) -> float:
        """The chance that it works next time, by the rule of succession: a half before any use."""
        return (self.worked + 1) / (self.tried + 2)


def _where(tx: Transaction, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Experience]:
    query = select(experiences).where(*conditions).order_by(experiences.c.seq.desc()).limit(limit)
    rows = tx.db.execute(query).all()
    bodies: dict[int, list[Any]] = {row.seq: [] for row in rows}
    for part in chunks(bodies):
        theirs = select(fixes.c.experience, fixes.c.body).where(fixes.c.experience.in_(part)).order_by(fixes.c.seq)
        for owner, body in tx.db.execute(theirs):
            bodies[owner].append(json.loads(body))
    return [Experience(r.seq, r.id, r.tried, r.worked, json.loads(r.pitfalls), r.doubt, bodies[r.seq]) for r in rows]


def latest(tx: Transaction, limit: int | None = None) -> list[Experience]:
    return _where(tx, experiences.c.process == tx.process, limit=limit)


def numbered(tx: Transaction, seqs: Collection[int]) -> list[Experience]:
    return _where(tx, experiences.c.seq.in_(seqs))


def named(tx: Transaction, ids: Collection[str]) -> list[Experience]:
    return _where(tx, experiences.c.process == tx.process, experiences.c.id.in_(ids))


def shaped(tx: Transaction, shape: str, limit: int) -> list[Experience]:
    return _where(tx, experiences.c.process == tx.process, experiences.c.shape == shape, limit=limit)


def with_patch(tx: Transaction, statuses: Collection[str], among: Collection[int] | None = None) -> set[int]:
    """The numbers of the experiences whose hint has a version with one of these statuses."""
    theirs = (patches.c.id == experiences.c.id) & (patches.c.process == experiences.c.process)
    having = select(standings.c.patch).where(standings.c.status.in_(statuses))
    # `|| ''` keeps SQLite from walking every experience of the process.
    query = select(experiences.c.seq).join(patches, theirs).where(patches.c.process + "" == tx.process)
    if among is None:
        return set(tx.db.scalars(query.where(patches.c.seq.in_(having))))
    query = query.join(standings).where(standings.c.status.in_(statuses))
    return {seq for part in chunks(among) for seq in tx.db.scalars(query.where(experiences.c.seq.in_(part)))}


def add(tx: Transaction, id: str, shape: str) -> int:
    row = {"process": tx.process, "id": id, "stored_at": now(), "shape": shape, "pitfalls": "[]"}
    return int(tx.db.scalar(experiences.insert().values(**row, tried=0, worked=0).returning(experiences.c.seq)) or 0)


def add_fix(tx: Transaction, experience: int, id: str, body: Mapping[str, Any], entry: str) -> None:
    row = {"process": tx.process, "id": id, "stored_at": now(), "body": encode(body), "entry": entry}
    tx.db.execute(fixes.insert().values(**row, experience=experience))


def knows_fix(tx: Transaction, id: str) -> bool:
    return tx.db.scalar(select(fixes.c.seq).where(fixes.c.process == tx.process, fixes.c.id == id)) is not None


def fix_id(tx: Transaction, seq: int) -> str | None:
    id: str | None = tx.db.scalar(select(fixes.c.id).where(fixes.c.seq == seq))
    return id


def entries(tx: Transaction, after: int) -> Iterable[Sequence[Any]]:
    """For the index: the number of each later fix, that of its experience, and its entry."""
    query = select(fixes.c.seq, fixes.c.experience, fixes.c.entry).where(fixes.c.process + "" == tx.process)
    return tx.db.execute(query.where(fixes.c.seq > after).order_by(fixes.c.seq))


def record_use(tx: Transaction, id: str, *, tried: int = 0, worked: int = 0, pitfalls: Sequence[str] = ()) -> None:
    for known in named(tx, [id]):
        kept = encode(list(dict.fromkeys([*known.pitfalls, *pitfalls]))[-MAX_PITFALLS:])
        change = experiences.update().where(experiences.c.seq == known.seq)
        tx.db.execute(change.values(tried=known.tried + tried, worked=known.worked + worked, pitfalls=kept))


def set_doubt(tx: Transaction, seq: int, doubt: str | None) -> None:
    tx.db.execute(experiences.update().where(experiences.c.seq == seq).values(doubt=doubt))
