"""Runs that were handed to a person, and the other attempts at the same case."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse, islice
from typing import Any

from anneal.model.effects import DecisionKind
from anneal.model.events import Decided
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import approvals, attempts, episodes, patches, runs


@dataclass(frozen=True)
class WaitingRun:
    id: str
    episode: str
    started: float
    reason: str | None
    by: list[str]
    """The patch versions that handed it over; none if the host did."""


def _last_escalation(run: Any) -> Mapping[str, Any] | None:
    return next((d for d in reversed(json.loads(run.decisions)) if d["kind"] == DecisionKind.ESCALATE), None)


def waits(run: Any, episode: Mapping[str, Any]) -> bool:
    """Whether the run is unfinished, has no outcome, and has made no call since it was last handed over."""
    if run.finished or run.outcome or not (escalation := _last_escalation(run)):
        return False
    return not any(message.get("tool_calls") for message in episode["messages"][escalation["after"] :])


def waiting(tx: WorkspaceTransaction, *, patch: str | None = None, limit: int, skip: int = 0) -> list[WaitingRun]:
    """Newest first. With a `patch`, only the runs that it handed over."""
    found = _waiting(tx)
    if patch:
        version = patches.find(tx, patch)
        keys = {version.key} if "@" in patch else {each.key for each in patches.versions_of(tx, version.id)}
        found = (run for run in found if keys.intersection(run.by))
    return list(islice(found, skip, skip + limit))


def not_in_inbox(tx: WorkspaceTransaction, *, limit: int, skip: int = 0) -> list[WaitingRun]:
    """Newest first, those whose hand-over is not a call that can be answered, or has been."""

    def is_in_inbox(run: Any) -> bool:
        id = (_last_escalation(run) or {}).get("approval")
        return isinstance(id, str) and any(call.status != "expired" for call in approvals.with_id(tx, id))

    return list(islice(_waiting(tx, is_in_inbox), skip, skip + limit))


def _waiting(tx: WorkspaceTransaction, leave_out: Callable[[Any], bool] = lambda run: False) -> Iterator[WaitingRun]:
    for run in filterfalse(leave_out, attempts.unfinished_escalations(tx)):
        is_kept = episodes.known(tx, [run.episode])
        if is_kept and (last := _last_escalation(run)) and waits(run, episodes.get(tx, run.episode)):
            yield WaitingRun(run.id, run.episode, run.started, last.get("reason"), last.get("by", []))


def unrecorded(tx: WorkspaceTransaction, run: Any, decisions: Sequence[Decided], end: int) -> list[Decided]:
    """The host's own escalations that an older interceptor sent only as alerts. They are placed at the run's `end`."""
    if any(decided.kind == DecisionKind.ESCALATE and not decided.by for decided in decisions):
        return []
    reasons = [alert["reason"] for alert in attempts.escalation_alerts(tx, run.uid) if not alert["patches"]]
    return [Decided(after=end, moment="model", kind=DecisionKind.ESCALATE, reason=reason) for reason in reasons]


def attempts_of(tx: WorkspaceTransaction, episode: str) -> list[dict[str, Any]]:
    """Every run that shares this episode's id, itself included, oldest first."""
    run = runs.of_episode(tx, episode)
    return [row._asdict() for row in attempts.with_id(tx, run.id if run else episode)]
