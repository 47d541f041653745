"""Storing the events that came over HTTP. A bad line is rejected, and the others are stored."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy.exc import DataError

from anneal.errors import InputError, StoreError
from anneal.model.events import Event, event_from
from anneal.services.events import prepared, store_events, weight
from anneal.services.turns import batches
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store.runs import RunRows

MAX_REPORTED = 20
LINES_PER_TURN, BYTES_PER_TURN = 2000, 2**20
BAD_DATA = (ValueError, TypeError, OverflowError, RecursionError)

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
        if self.rejected <= MAX_REPORTED:
            self.errors.append({"line": line, "error": error})


class _Line(NamedTuple):
    event: Event | RunRows
    number: int
    receipt: Receipt


def receive(workspace: Workspace, process: str | None, bodies: Sequence[bytes]) -> list[Receipt]:
    """Store several bodies of JSON Lines, in as few short turns as they need, and give a receipt for each."""
    with workspace.reading(process) as tx:  # which refuses a process that is not there
        process, read = tx.process, _reader(tx)
    receipts, lines = [Receipt() for _ in bodies], []
    for body, receipt in zip(bodies, receipts, strict=True):
        for number, text in enumerate(body.splitlines(), 1):
            try:
                if text.strip():
                    lines.append(_Line(prepared(read(text.decode())), number, receipt))
            except BAD_DATA as error:
                receipt.reject(number, str(error) if isinstance(error, InputError) else f"not readable JSON: {error}")
    for batch in batches(lines, lambda line: weight(line.event), LINES_PER_TURN, BYTES_PER_TURN):
        _store(workspace, process, batch)
    return receipts


def _reader(tx: WorkspaceTransaction) -> Callable[[str], Event]:
    """A parser that also masks events, since a sender in another language has not masked them."""
    masker = tx.masker

    def read(text: str) -> Event:
        event = event_from(data := json.loads(text))
        return event_from(masker.masked(data)) if masker.may_concern(text) else event

    return read


def _store(workspace: Workspace, process: str, lines: Sequence[_Line]) -> None:
    """A valid event may hold what a database cannot, such as a NUL in an id. Bisecting the batch isolates it."""
    if not lines:
        return
    try:
        with workspace.writing(process) as tx:
            store_events(tx, [line.event for line in lines])
    except BAD_DATA as error:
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
