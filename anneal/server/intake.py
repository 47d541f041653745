"""Events over HTTP. A batch is acknowledged only when it is committed, and one bad line costs only that line."""

import asyncio
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy.exc import DataError
from starlette.concurrency import run_in_threadpool

from anneal.model.errors import InputError
from anneal.model.events import Event, event_from
from anneal.runtime.masking import Masker
from anneal.server.metrics import Counters
from anneal.store.database import StoreError
from anneal.workspace.collecting import take
from anneal.workspace.desk import Workspace

BYTES_PER_TRANSACTION = 2 * 2**20  # a rollback waits for the transaction in progress, so that must be short
MAX_REPORTED = 20
UNFIT = (ValueError, TypeError, OverflowError, RecursionError)

log = logging.getLogger("anneal")


@dataclass
class Receipt:
    accepted: int = 0
    """Events that are stored now, whether or not they were before."""
    rejected: int = 0
    errors: list[dict[str, Any]] = field(default_factory=list)
    """The `line` and `error` of the first few that were rejected."""

    def reject(self, line: int, error: str) -> None:
        self.rejected += 1
        self.errors += [{"line": line, "error": error}] * (self.rejected <= MAX_REPORTED)


@dataclass(eq=False)
class _Batch:
    process: str | None
    body: bytes
    receipt: Receipt | None = None


class _Line(NamedTuple):
    event: Event
    number: int
    receipt: Receipt


class Intake:
    """Batches that arrive during one commit share the next. They wait on the event loop, so they hold no thread."""

    def __init__(self, workspace: Workspace, counters: Counters) -> None:
        self._workspace, self._counters, self._turn = workspace, counters, asyncio.Lock()
        self._waiting: list[_Batch] = []

    async def take(self, process: str | None, body: bytes) -> Receipt:
        self._waiting.append(batch := _Batch(process, body))
        try:
            async with self._turn:
                if batch.receipt is None:
                    await run_in_threadpool(_commit, self._workspace, self._group_of(batch))
        finally:
            self._waiting.remove(batch)
        assert batch.receipt is not None
        self._counters.events["accepted",] += batch.receipt.accepted
        self._counters.events["rejected",] += batch.receipt.rejected
        return batch.receipt

    def _group_of(self, first: _Batch) -> list[_Batch]:
        group, size = [first], len(first.body)
        for batch in self._waiting:
            if batch is not first and batch.receipt is None and batch.process == first.process:
                if (size := size + len(batch.body)) > BYTES_PER_TRANSACTION:
                    break
                group.append(batch)
        return group


def _commit(workspace: Workspace, group: Sequence[_Batch]) -> None:
    with workspace.reading(group[0].process) as desk:  # which refuses a process that is not there
        process, masker = desk.process, desk.masker
    receipts, lines = [Receipt() for _ in group], []
    for batch, receipt in zip(group, receipts, strict=True):
        for number, text in enumerate(batch.body.splitlines(), 1):
            try:
                if text.strip():
                    lines.append(_Line(_event(text.decode(), masker), number, receipt))
            except UNFIT as error:
                receipt.reject(number, str(error) if isinstance(error, InputError) else f"not readable JSON: {error}")
    _store(workspace, process, lines)
    for batch, receipt in zip(group, receipts, strict=True):
        batch.receipt = receipt


def _event(text: str, masker: Masker) -> Event:
    """Python's interceptor has masked its events already; a sender in another language has not."""
    event = event_from(data := json.loads(text))
    return event_from(masker.masked(data)) if masker.may_concern(text) else event


def _store(workspace: Workspace, process: str, lines: Sequence[_Line]) -> None:
    """A valid event may still hold what a database cannot, such as a NUL in an id. Halving finds it."""
    if not lines:
        return
    try:
        with workspace.writing(process) as desk:
            take(desk, [line.event for line in lines])
    except UNFIT as error:
        if isinstance(error, StoreError) and not isinstance(error.__cause__, DataError):
            raise  # no fault of the events, so their sender must keep them
        if half := len(lines) // 2:
            _store(workspace, process, lines[:half])
            _store(workspace, process, lines[half:])
        else:
            log.warning("rejected an event that cannot be stored: %s", type(error).__name__)
            lines[0].receipt.reject(lines[0].number, f"it holds a value that cannot be stored ({type(error).__name__})")
    else:
        for line in lines:
            line.receipt.accepted += 1
