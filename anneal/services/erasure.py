"""Erasing one customer's episodes, or those that have expired. The audit log keeps only how many went."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from anneal.conditions.values import get
from anneal.errors import InputError
from anneal.runtime.llm import AnswerCache
from anneal.services import answer_files, quotes
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import approvals, audit, episodes, erasure, graphs, patches, runs, search
from anneal.store.approvals import EscalatedCall
from anneal.store.database import encode

EXPIRED = "expired"
MIN_TEXT = 3  # anything shorter is in most episodes by chance


class ErasureResult(NamedTuple):
    episodes: int
    corrections: int
    still_in: list[str]
    """Patches and graphs that hold the text. They never change, so a person must replace them."""


def with_context(tx: WorkspaceTransaction, path: str, value: str) -> list[str]:
    """The episodes whose context ever had this value at this dotted path."""
    keys = path.removeprefix("context.").split(".")

    def has(context: Any) -> bool:
        for key in keys:
            context = get(context, key)
        return isinstance(context, str | int) and str(context) == value

    found = (json.loads(body) for body in episodes.bodies(tx))
    return [e["id"] for e in found if any(has(part.get("context")) for part in (e, *e["messages"]))]


def mentioning(tx: WorkspaceTransaction, text: str) -> list[str]:
    """The episodes that hold `text` anywhere as a whole word, in any letter case."""
    if len(text.strip()) < MIN_TEXT:
        raise InputError(
            f"{text!r} is too short to tell whose episodes are meant", hint=f"give {MIN_TEXT} characters or more"
        )
    found = (json.loads(body) for body in episodes.bodies(tx))
    ids = [episode["id"] for episode in found if _mentions(episode, text)]
    asking = filter(None, (approvals.episode_of(tx, call) for call in _calls_mentioning(tx, text)))
    return list(dict.fromkeys([*ids, *erasure.stopped_calls(tx, encode(text)), *asking]))


def _calls_mentioning(tx: WorkspaceTransaction, text: str) -> list[EscalatedCall]:
    calls = approvals.every(tx)
    return [
        call for call in calls if _mentions([call.run, call.args, call.reason or "", call.answer_reason or ""], text)
    ]


def _mentions(value: Any, text: str) -> bool:
    if isinstance(value, dict | list):
        return any(_mentions(part, text) for part in ([*value, *value.values()] if isinstance(value, dict) else value))
    # Arguments and results are JSON text, in which the same words may stand escaped.
    forms = "|".join(map(re.escape, {text, encode(text)[1:-1]}))
    return re.search(rf"(?:(?<!\w)|(?<=\\[nt]))(?:{forms})(?!\w)", str(value), re.IGNORECASE) is not None


def expired(tx: WorkspaceTransaction) -> list[str]:
    return erasure.stored_before(tx, since) if (since := _kept_since(tx)) else []


def _kept_since(tx: WorkspaceTransaction) -> str | None:
    days = tx.settings.keep_episodes_days
    return None if days is None else (datetime.now(UTC) - timedelta(days=days)).isoformat(timespec="milliseconds")


def forget(tx: WorkspaceTransaction, ids: Sequence[str], reason: str, text: str | None = None) -> ErasureResult:
    """`text` is what named the customer. It is looked for in what cannot be erased, and is never logged."""
    _erase_quotes(tx, ids, text)
    day = erasure.oldest_day(tx)
    corrections = erasure.erase(tx, ids)
    _erase_calls(tx, reason, text)
    # Episodes expire all day long, so for them the index is written anew only when the last of a day's have gone.
    if reason != EXPIRED or erasure.oldest_day(tx) != day:
        search.purge(tx.db)
    if ids or text:
        AnswerCache(tx.folder).clear()  # a model's answer may repeat anything that it was shown
    if ids:
        audit.record(tx, "forget", f"{len(ids)} episodes", reason=reason, corrections=corrections)
    still_in = []
    if text:
        still_in = [v.key for v in patches.having(tx) if _mentions([v.patch.to_data(), v.provenance.note], text)]
        latest = graphs.get(tx)
        versions = (graphs.get(tx, number) for number in range(1, latest.version + 1 if latest else 0))
        still_in += [f"graph version {v.version}" for v in versions if v and _mentions(v.graph.to_data(), text)]
    return ErasureResult(len(ids), corrections, still_in)


def _erase_calls(tx: WorkspaceTransaction, reason: str, text: str | None) -> None:
    """Escalated calls go with their runs. These are the ones whose run's record never came."""
    if reason == EXPIRED and (since := _kept_since(tx)):
        approvals.erase_before(tx, since)
    if calls := _calls_mentioning(tx, text) if text else []:
        ids = {call.run for call in calls}
        erasure.erase(tx, ids - {*runs.latest_by_id(tx, ids), *episodes.known(tx, ids)})
    answer_files.withdraw_stale(tx)


def _erase_quotes(tx: WorkspaceTransaction, ids: Sequence[str], text: str | None) -> None:
    taken = quotes.taken_from(tx, ids)
    for version in patches.having(tx) if taken or text else ():
        naming = {quote for quote in version.provenance.quotes if text and _mentions(quote, text)}
        if gone := naming | taken.get(version.key, set()):
            patches.erase_quotes(tx, version, gone)


def forget_and_scrub(
    workspace: Workspace, process: str | None, ids: Sequence[str], reason: str, text: str | None
) -> ErasureResult:
    """Erase the episodes, and then clear them from the database's log too."""
    with workspace.writing(process) as tx:
        erased = forget(tx, ids, reason, text)
        if reason == EXPIRED:
            search.purge(tx.db)
    workspace.database.scrub()
    return erased
