"""Escalated calls and their answers. An id has a new row each time that it is put to a person anew."""

import json
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, func, select

from anneal.runtime.approvals import Answer
from anneal.store.database import Transaction, among, encode, now
from anneal.store.tables import approvals, runs


@dataclass(frozen=True, kw_only=True)
class EscalatedCall:
    """Times are in seconds since 1970. Those of asks and uses are by the agent's clock."""

    seq: int = 0
    id: str
    run: str
    run_uid: str
    patch: str | None = None
    tool: str | None = None
    """None where the host's answer has arrived, and the escalation has not."""
    args: Any = None
    reason: str | None = None
    asked: float
    last_asked: float
    expires: float
    """When it stops waiting, or once it is answered, when the answer lapses."""
    folder: str | None = None
    """The one workspace folder that hands the answer out as a file, if an agent has asked through one."""
    approved: bool | None = None
    answered: float | None = None
    answered_by: str | None = None
    answer_reason: str | None = None
    by_host: bool = False
    is_overruled: bool = False
    used: float | None = None
    """When the call went ahead: on its approval, or with no answer once no patch escalated it."""
    use_key: str | None = None

    @property
    def status(self) -> str:
        """`waiting`, `expired` or `freed`; `denied`; or `approved`, and then `used` or `lapsed`."""
        is_over = self.is_overruled or self.expires <= time.time()
        if self.approved is None:
            return "freed" if self.used is not None else "expired" if is_over else "waiting"
        if not self.approved:
            return "denied"
        return "used" if self.used is not None else "lapsed" if is_over else "approved"

    @property
    def open_answer(self) -> Answer | None:
        """A host's own answer is never handed out: any agent's token could report one, and its run may use it too."""
        is_over = self.is_overruled or self.used is not None or self.expires <= time.time()
        if self.approved is None or self.by_host or is_over:
            return None
        return Answer(self.approved, self.answered_by or "", self.answer_reason, self.expires)


class AnswerCounts(NamedTuple):
    approved: int = 0
    denied: int = 0


_IN_BODY = ("tool", "args", "reason")
_NOT_FIELDS = ("process", "stored_at", "body")


def _select(tx: Transaction, *tests: ColumnElement[bool], page: tuple[int, int] | None = None) -> list[EscalatedCall]:
    """Oldest first; or given a limit and an offset, newest first."""
    query = select(approvals).where(approvals.c.process == tx.process, *tests)
    query = query.order_by(approvals.c.seq.desc()).limit(page[0]).offset(page[1]) if page else query.order_by("seq")
    return [
        EscalatedCall(**{key: row[key] for key in row if key not in _NOT_FIELDS}, **json.loads(row["body"]))
        for row in tx.db.execute(query).mappings()
    ]


def _waits() -> ColumnElement[bool]:
    return and_(approvals.c.approved.is_(None), approvals.c.used.is_(None), approvals.c.expires > time.time())


def with_id(tx: Transaction, id: str) -> list[EscalatedCall]:
    return _select(tx, approvals.c.id == id)


def every(tx: Transaction) -> list[EscalatedCall]:
    return _select(tx)


def latest(tx: Transaction, *, waiting: bool | None, limit: int, skip: int = 0) -> list[EscalatedCall]:
    """Those that wait, those that no longer do, or with None all."""
    return _select(tx, *([] if waiting is None else [_waits() if waiting else ~_waits()]), page=(limit, skip))


def waiting_count(tx: Transaction) -> int:
    return tx.db.scalar(select(func.count()).where(approvals.c.process == tx.process, _waits())) or 0


def answered_through(tx: Transaction, folder: str) -> list[EscalatedCall]:
    """Those whose answers the folder should hold now."""
    unspent = approvals.c.expires > time.time(), approvals.c.approved.is_not(None), approvals.c.used.is_(None)
    return [call for call in _select(tx, approvals.c.folder == folder, *unspent) if call.open_answer]


def counts(tx: Transaction, patch: str | None = None) -> defaultdict[str, AnswerCounts]:
    """By patch version."""
    query = select(approvals.c.patch, func.count().filter(approvals.c.approved), func.count(approvals.c.approved))
    query = query.where(approvals.c.process == tx.process, *([approvals.c.patch == patch] if patch else []))
    rows = tx.db.execute(query.group_by(approvals.c.patch))
    return defaultdict(AnswerCounts, {key: AnswerCounts(yes, total - yes) for key, yes, total in rows})


def put(tx: Transaction, call: EscalatedCall) -> EscalatedCall:
    """Add the call, or if it has a `seq`, overwrite it."""
    values = dict(vars(call))
    values["body"] = encode({name: values.pop(name) for name in _IN_BODY})
    if reason := call.answer_reason:  # a database takes neither NUL nor half a surrogate pair
        values["answer_reason"] = reason.replace("\0", "").encode(errors="replace").decode()
    if values.pop("seq"):
        tx.db.execute(approvals.update().where(approvals.c.seq == call.seq).values(values))
        return call
    adding = approvals.insert().values(**values, process=tx.process, stored_at=now())
    return replace(call, seq=tx.db.execute(adding.returning(approvals.c.seq)).scalar_one())


def remove(tx: Transaction, seqs: Collection[int]) -> None:
    for test in among(approvals.c.seq, seqs):
        tx.db.execute(approvals.delete().where(test))


def episode_of(tx: Transaction, call: EscalatedCall) -> str | None:
    """That of the run which asked, or if its record has not come or has been replaced, the latest with its id."""
    query = select(runs.c.episode).where(runs.c.process == tx.process, runs.c.id == call.run)
    query = query.order_by(runs.c.uid != call.run_uid, runs.c.started.desc(), runs.c.seq.desc())
    return next(iter(tx.db.scalars(query.limit(1)).all()), None)


def erase_of_runs(tx: Transaction, uids: Collection[str], ids: Collection[str]) -> None:
    """Those of these runs, and those under these ids that no other run is left to account for."""
    ours = approvals.delete().where(approvals.c.process == tx.process)
    has_run = select(runs.c.seq).where(runs.c.process == tx.process, runs.c.id == approvals.c.run).exists()
    for test in (*among(approvals.c.run_uid, uids), *(test & ~has_run for test in among(approvals.c.run, ids))):
        tx.db.execute(ours.where(test))


def erase_before(tx: Transaction, stored: str) -> None:
    tx.db.execute(approvals.delete().where(approvals.c.process == tx.process, approvals.c.stored_at < stored))
