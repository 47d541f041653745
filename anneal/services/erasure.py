"""Erasing one customer's data, or the episodes that have expired. The audit log keeps only how much went.

What must go is found on a snapshot, and goes in short transactions. An episode goes after what was derived from it, so
an erasure that was cut off is finished by asking for it again.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple, Self, TypeVar

from anneal.runtime.llm import AnswerCache
from anneal.services import answer_files, mentioning_files, mentions, quotes
from anneal.services.mentions import TextMatches
from anneal.services.sought_text import SoughtText, texts_in
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import approvals, audit, corrections, episodes, erasure, holdings, index_rewrite, runs
from anneal.store.database import chunks

T = TypeVar("T")
EXPIRED, ON_REQUEST = "expired", "on request"
ROWS_PER_TURN = 50
INDEX_PATIENCE = 30  # seconds
_OTHER_TABLES = [name for name in holdings.COLUMNS if name not in ("episodes", "runs", "patches")]


class ErasureResult(NamedTuple):
    episodes: int
    corrections: int
    still_in: list[str]
    """Where a search afterwards still finds the text in this process, or its bytes may linger."""
    records: dict[str, int]
    """By table, or under `files`, what else was erased or lost the text."""
    other_processes: dict[str, int]
    inside_words: int


def expired(tx: WorkspaceTransaction) -> list[str]:
    return erasure.stored_before(tx, since) if (since := _kept_since(tx)) else []


def _kept_since(tx: WorkspaceTransaction) -> str | None:
    days = tx.settings.keep_episodes_days
    return None if days is None else (datetime.now(UTC) - timedelta(days=days)).isoformat(timespec="milliseconds")


def expire(workspace: Workspace, process: str, ids: Sequence[str], actor: str) -> None:
    """Episodes expire all day long, so the index is written anew only when the last of a day's have gone."""
    job = _Erasure.of(workspace, process, actor)
    with job.reading() as tx:
        day = erasure.oldest_day(tx)
    job.run(ids, EXPIRED)
    with job.reading() as tx:
        is_day_over = erasure.oldest_day(tx) != day
    if is_day_over:
        index_rewrite.rewrite(workspace.database, patience=1)  # the monitor has rollbacks to make


def forget(
    workspace: Workspace,
    process: str | None,
    ids: Sequence[str],
    reason: str,
    sought: SoughtText | None = None,
    *,
    everywhere: bool = False,
) -> ErasureResult:
    """`sought` is what named the customer, and is never logged. With `everywhere`, all else that holds it goes too."""
    with workspace.reading(process) as tx:
        job = _Erasure.of(workspace, tx.process)
    job.run(ids, reason, sought, everywhere=everywhere)
    lingering = []
    if not index_rewrite.rewrite(workspace.database, INDEX_PATIENCE):
        lingering.append("the pages of the search index, which was in use (run this again)")
    if not workspace.database.scrub():
        lingering.append("the database's log, which was in use (run this again)")
    with job.reading() as tx:
        left = _left(tx, sought)
    still_in, removed = [*left.kept, *left.erasable, *lingering], job.gone.pop("corrections", 0)
    return ErasureResult(len(ids), removed, still_in, dict(+job.gone), dict(left.other_processes), left.inside_words)


def _left(tx: WorkspaceTransaction, sought: SoughtText | None) -> TextMatches:
    if sought and sought.is_telling:
        return mentions.everywhere(tx, sought)
    rows = holdings.holding(tx.db, sought.found_in_stored, ("patches", "graphs")) if sought else ()
    return TextMatches(kept=mentions.unchangeable(row for row in rows if row.process == tx.process))


@dataclass
class _Erasure:
    process: str
    reading: Callable[[], AbstractContextManager[WorkspaceTransaction]]
    writing: Callable[[], AbstractContextManager[WorkspaceTransaction]]
    gone: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, workspace: Workspace, process: str, actor: str | None = None) -> Self:
        return cls(process, partial(workspace.reading, process), partial(workspace.writing, process, actor=actor))

    def in_turns(self, erase: Callable[[WorkspaceTransaction, list[T]], object], items: Iterable[T]) -> None:
        for part in chunks(items, ROWS_PER_TURN):
            with self.writing() as tx:
                erase(tx, part)

    def run(self, ids: Sequence[str], reason: str, sought: SoughtText | None = None, everywhere: bool = False) -> None:
        if ids or sought:
            with self.reading() as tx:
                AnswerCache(tx.folder).clear()  # a model's answer may repeat anything that it was shown
        self._derived(set(ids), reason, sought, everywhere)
        self.in_turns(self._episodes, ids)
        if sought and sought.is_telling:
            self._rows(sought, _OTHER_TABLES if everywhere else ["standings"])
        if ids:
            self._assessments(set(ids))  # again, since one may have been stored meanwhile
        with self.writing() as tx:
            if reason == EXPIRED and (since := _kept_since(tx)):
                approvals.erase_before(tx, since)
            answer_files.withdraw_stale(tx)
            if ids or +self.gone:
                records = (self.gone.total() - self.gone["corrections"]) or None
                counts = {"corrections": self.gone["corrections"], "records": records}
                audit.record(tx, "forget", f"{len(ids)} episodes", reason=reason, **counts)
        with self.reading() as tx:
            if self.gone["fixes"]:
                mentioning_files.drop_repairs_index(tx)
            if sought and everywhere:
                self.gone["files"] += mentioning_files.erase(tx, sought)

    def _derived(self, ids: set[str], reason: str, sought: SoughtText | None, everywhere: bool) -> None:
        with self.reading() as tx:
            origins = quotes.origins_without(tx, ids, sought, whole=everywhere)
            unrecorded = _unrecorded_runs(tx, sought) if sought and sought.is_telling else set()
            alerts = erasure.alerts_of(tx, ids | unrecorded)
            fixes = erasure.fixes_from(tx, ids) if ids and reason != EXPIRED else []
        self.in_turns(quotes.store_origins, origins)
        self.in_turns(erasure.erase_alerts, alerts)
        self.in_turns(erasure.erase_fixes, fixes)
        self.in_turns(lambda tx, part: self._episodes(tx, list(_without_record(tx, set(part)))), unrecorded)
        self.gone.update(patches=len(origins), fixes=len(fixes), approvals=len(unrecorded))
        if ids:
            self._assessments(ids)
            with self.writing() as tx:
                corrections.drop_recorded_calls(tx, ids)

    def _episodes(self, tx: WorkspaceTransaction, ids: list[str]) -> None:
        self.gone["corrections"] += erasure.erase(tx, ids)

    def _assessments(self, ids: set[str]) -> None:
        """An assessment shows some of the calls that it replayed, each with its episode's id."""
        with self.reading() as tx:
            citing = [
                patch for patch, assessment in erasure.assessments(tx) if not ids.isdisjoint(texts_in(assessment))
            ]
        self.in_turns(erasure.erase_assessments, citing)

    def _rows(self, sought: SoughtText, tables: Sequence[str]) -> None:
        with self.reading() as tx:
            found = holdings.holding(tx.db, sought.found_in_stored, tables)
            rows = [row for row in found if row.process == self.process and row.erasable]
        for earlier in rows:  # one in each turn, since an assessment or an evaluation can be large
            with self.writing() as tx:
                row = holdings.as_of_now(tx.db, earlier, sought.found_in_stored)
                if row and row.erasable and row.process == self.process:
                    erasure.erase_text(tx, row, sought.is_in)
                    self.gone["verdicts" if row.erasable == {"verdict"} else row.table] += 1


def _unrecorded_runs(tx: WorkspaceTransaction, sought: SoughtText) -> set[str]:
    """Escalated calls go with their runs. These are the runs of those that hold the text, whose record never came."""
    rows = holdings.holding(tx.db, sought.found_in_stored, ["approvals"])
    return _without_record(tx, {row.names["run"] for row in rows if row.process == tx.process and row.erasable})


def _without_record(tx: WorkspaceTransaction, ids: set[str]) -> set[str]:
    return ids - {*runs.latest_by_id(tx, ids), *episodes.known(tx, ids)}
