"""Storing what agents report of escalated calls. Events come at least once, late and in any order."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from anneal.errors import InputError
from anneal.model.events import AnswerEvent, EscalationEvent, FreedEvent
from anneal.model.versions import RELEASED
from anneal.services import answer_files, run_secrets
from anneal.services.approval_log import note_answer, note_use
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import approvals, fleet, patches
from anneal.store.approvals import EscalatedCall

CallEvent = EscalationEvent | AnswerEvent | FreedEvent


def store(tx: WorkspaceTransaction, events: Iterable[CallEvent], *, is_spooled: bool) -> None:
    """Events that were spooled in the workspace's folder come from agents that look for their answers there."""
    if not (ordered := sorted(events, key=lambda event: event.time or 0)):
        return
    answer_files.note_uses(tx)
    for event in (_without_secrets(tx, each) for each in ordered):
        if isinstance(event, AnswerEvent):
            _store_answer(tx, event)
        elif isinstance(event, FreedEvent):
            _store_freeing(tx, event)
        elif not (event.approval and event.tool and event.time is not None):
            _alert(tx, event)
        else:
            _store_ask(tx, event, event.approval, event.time, is_spooled)


def _without_secrets(tx: WorkspaceTransaction, event: CallEvent) -> CallEvent:
    said = {name: value for name in ("reason", "args") if (value := getattr(event, name, None))}
    return event.model_copy(update=run_secrets.hidden(tx, event.id, said))


def _alert(tx: WorkspaceTransaction, event: EscalationEvent, **call: object) -> None:
    detail = {"run": event.id, "reason": event.reason, "patches": event.patches, **call}
    fleet.raise_alert(tx, f"escalation {event.uid}", "escalation", detail)


def _store_ask(tx: WorkspaceTransaction, event: EscalationEvent, id: str, at: float, is_spooled: bool) -> None:
    here = answer_files.folder_id(tx, create=is_spooled)
    ask = EscalatedCall(
        id=id,
        run=event.id,
        run_uid=event.run or "",
        patch=_patch_of(tx, event),
        tool=event.tool,
        args=event.args,
        reason=event.reason,
        asked=at,
        last_asked=at,
        expires=min(at, time.time()) + tx.settings.approval_seconds,
        folder=here if is_spooled else None,
    )
    calls = approvals.with_id(tx, id)
    if not (known := next((call for call in calls if at <= _accounts_until(call, here)), None)):
        approvals.put(tx, ask)
        _alert(tx, event, approval=id)
    elif known.tool is None:
        call = {name: getattr(ask, name) for name in ("patch", "tool", "args", "reason", "asked")}
        approvals.put(tx, replace(known, **call))
        _alert(tx, event, approval=id)
    elif at > known.last_asked and known.approved is not None:
        approvals.put(tx, replace(known, last_asked=at, folder=known.folder or ask.folder))
    elif at > known.last_asked and not any(call.approved is None and call.seq > known.seq for call in calls):
        # The arguments stay those that a person may be looking at.
        renewed = {name: getattr(ask, name) for name in ("run_uid", "last_asked", "expires", "folder")}
        approvals.put(tx, replace(known, **renewed))


def _accounts_until(call: EscalatedCall, here: str | None) -> float:
    """An ask up to this time is the same question. A later one shows that the run has no answer that it could use."""
    if call.used is not None:
        return max(call.used, call.last_asked)
    if call.by_host:
        return max(call.answered or 0, call.last_asked)
    if call.is_overruled or (call.approved is not None and call.folder not in (None, here)):
        return call.last_asked
    return max(call.expires, call.last_asked)


def _patch_of(tx: WorkspaceTransaction, event: EscalationEvent) -> str | None:
    for name in (*event.versions, *event.patches):
        with suppress(InputError):
            return patches.find(tx, name, prefer=RELEASED).key
    return None


def _store_freeing(tx: WorkspaceTransaction, event: FreedEvent) -> None:
    for call in approvals.with_id(tx, event.approval):
        if call.approved is None and call.used is None and call.last_asked <= event.time:
            approvals.put(tx, replace(call, used=event.time))


def _store_answer(tx: WorkspaceTransaction, event: AnswerEvent) -> None:
    """An answer is known by its expiry, which the report of its use repeats."""
    calls = approvals.with_id(tx, event.approval)
    known = next((call for call in calls if call.approved is not None and call.expires == event.expires), None)
    call = known or _store_hosts_answer(tx, event, calls)
    if event.used and call.approved:
        note_use(tx, call, event.time)


def _store_hosts_answer(tx: WorkspaceTransaction, event: AnswerEvent, calls: list[EscalatedCall]) -> EscalatedCall:
    at = event.time
    blank = EscalatedCall(id=event.approval, run=event.id, run_uid=event.run, asked=at, last_asked=at, expires=at)
    asked = next((call for call in reversed(calls) if call.asked <= at), calls[0] if calls else blank)
    if asked.open_answer:  # the run goes by its host's, and must not pass a second time on this one
        approvals.put(tx, replace(asked, is_overruled=True))
    if asked.approved is not None or asked.used is not None or asked.last_asked > at:
        about = {name: getattr(asked, name) for name in ("patch", "tool", "args", "reason")}
        asked = replace(blank, **about)
    asked = replace(asked, approved=event.approved, answered=at, expires=event.expires, by_host=True)
    return note_answer(tx, replace(asked, answered_by=event.by, answer_reason=event.reason))
