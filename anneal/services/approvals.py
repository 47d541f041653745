"""The inbox: the calls that wait for a person, and answering them."""

import time
from dataclasses import dataclass, replace
from typing import Any

from anneal.errors import InputError, RefusedError
from anneal.model.english import sentence
from anneal.model.trajectory import Trajectory, trajectory_of
from anneal.model.versions import Version
from anneal.runtime.approvals import Answer
from anneal.services import answer_files, run_secrets
from anneal.services.approval_log import note_answer, note_use
from anneal.services.events import collect
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import approvals, episodes, patches
from anneal.store.approvals import EscalatedCall

MAX_REASON = 2000
ARRIVAL_SECONDS = 3.0  # an interceptor writes out and uploads its events every second
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class InboxItem:
    call: EscalatedCall
    rule: Version | None
    episode: str | None
    """None while the run's record has not arrived."""

    def to_data(self) -> dict[str, Any]:
        call = self.call
        answer = {"approved": call.approved, "by": call.answered_by, "reason": call.answer_reason}
        return {
            "id": call.id,
            "number": call.seq,
            "status": call.status,
            **{name: getattr(call, name) for name in ("run", "tool", "args", "reason", "patch", "asked", "expires")},
            "rule": self.rule and sentence(self.rule.patch.rule),
            "episode": self.episode,
            "answer": call.answered and answer | {"time": call.answered, "by_host": call.by_host, "used": call.used},
        }

    def in_full(self, tx: WorkspaceTransaction) -> dict[str, Any]:
        episode = episodes.get(tx, self.episode) if self.episode else {}
        return self.to_data() | {"context": episode.get("context", {}), "conversation": episode.get("messages", [])}

    def conversation(self, tx: WorkspaceTransaction) -> Trajectory | None:
        return trajectory_of(episodes.get(tx, self.episode), tx.settings.error_pattern) if self.episode else None


def _item(tx: WorkspaceTransaction, call: EscalatedCall) -> InboxItem:
    return InboxItem(call, patches.find(tx, call.patch) if call.patch else None, approvals.episode_of(tx, call))


def listing(tx: WorkspaceTransaction, *, waiting: bool | None = True, limit: int, skip: int = 0) -> list[InboxItem]:
    """Newest first: those that wait, those that no longer do, or with None all."""
    return [_item(tx, call) for call in approvals.latest(tx, waiting=waiting, limit=limit, skip=skip)]


def current(tx: WorkspaceTransaction, id: str) -> InboxItem | None:
    """Of the times that this id was put to a person, the one that waits, or else the latest."""
    calls = approvals.with_id(tx, id) if id.isascii() and id.isprintable() else []
    return _item(tx, max(calls, key=lambda call: (call.status == "waiting", call.seq))) if calls else None


def find(tx: WorkspaceTransaction, id: str) -> InboxItem:
    if not (item := current(tx, id)):
        raise InputError(f"no escalated call has the id {id[:60]!r}", hint="`anneal approvals` lists those that wait")
    return item


def await_arrival(workspace: Workspace, process: str | None, id: str, *, any_status: bool = False) -> None:
    """Wait a moment for the call to be one that waits, since its host has the id before the workspace hears of it."""
    deadline = time.monotonic() + ARRIVAL_SECONDS
    while True:
        collect(workspace, process)
        with workspace.reading(process) as tx:
            item = current(tx, id)
        if (
            item and (any_status or item.call.status == "waiting" or item.call.open_answer)
        ) or time.monotonic() >= deadline:
            return
        time.sleep(POLL_SECONDS)


def give_answer(
    workspace: Workspace,
    process: str | None,
    id: str,
    *,
    approved: bool,
    actor: str | None = None,
    reason: str | None = None,
    number: int | None = None,
) -> InboxItem:
    """With the `number` that the person saw, a later ask of the same id is not answered in its place."""
    if reason and len(reason) > MAX_REASON:
        raise InputError(f"a reason has at most {MAX_REASON:,} characters", place="reason")
    if number is None:
        await_arrival(workspace, process, id)
    else:
        collect(workspace, process)
    with workspace.writing_existing(process, actor=actor) as tx:
        item, now = find(tx, id), time.time()
        _expect_waiting(item.call, number)
        call = replace(
            item.call,
            approved=approved,
            answered=now,
            answered_by=tx.actor,
            answer_reason=run_secrets.hidden(tx, item.call.run, tx.masked({"reason": reason or None}))["reason"],
            expires=now + tx.settings.approval_seconds,
        )
        item = replace(item, call=note_answer(tx, call))
    answer_files.publish(workspace, process)
    return item


def _expect_waiting(call: EscalatedCall, number: int | None) -> None:
    if call.status == "expired":
        raise RefusedError("this call has expired unanswered", hint="it comes back if the agent asks again")
    if call.status == "freed":
        raise RefusedError("this call has gone ahead unanswered, as no patch escalated it any more")
    if call.status != "waiting":
        raise RefusedError(f"{call.answered_by} has {'approved' if call.approved else 'denied'} this call already")
    if number not in (None, call.seq):
        raise RefusedError("this call has been asked anew since you looked", hint="read it again before you answer")


class StoreInbox:
    """The runtime's `Inbox` on the database, for a server's agents."""

    def __init__(self, workspace: Workspace, process: str | None) -> None:
        self._workspace, self._process = workspace, process

    def answer(self, approval: str) -> Answer | None:
        with self._workspace.reading(self._process) as tx:
            calls = approvals.with_id(tx, approval)
        return next(filter(None, (call.open_answer for call in reversed(calls))), None)

    def use(self, approval: str, at: float | None = None, key: str | None = None) -> bool:
        """`at` is the time by the agent's clock. A request that is repeated with its `key` gets the same reply."""
        with self._workspace.writing_existing(self._process) as tx:
            answer_files.note_uses(tx)
            calls = approvals.with_id(tx, approval)
            if key and any(call.use_key == key for call in calls):
                return True
            call = next((call for call in reversed(calls) if call.open_answer), None)
            if not (call and call.approved and answer_files.take(tx, call)):
                return False
            note_use(tx, call, at or time.time(), key)
            return True
