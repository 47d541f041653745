"""The monitor: one pass looks at every rollout, and moves those that have earned it.

Evidence is weighed in a reading transaction. A move is made in a writing one, and only if the patch still stands as it
did, so two monitors at once make each move once.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from anneal.model.errors import AnnealError, RefusedError
from anneal.store import audit, fleet, patches, processes
from anneal.store.patches import Version
from anneal.workspace import emergencies, forgetting, releasing
from anneal.workspace.alerting import deliver
from anneal.workspace.assessing import errors
from anneal.workspace.collecting import collect
from anneal.workspace.desk import Desk, Workspace
from anneal.workspace.trials import Trial, trial_of
from anneal.workspace.tripwires import Trip, tripped

__all__ = ["Move", "Trial", "trial_of", "watch"]

ACTOR = "monitor"
REPEAT_SECONDS = 3600  # a wire that stays tripped alerts again after this much traffic

Kind = Literal["advanced", "rolled_back", "held", "harm", "tripwire", "expired", "fault"]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Move:
    """Something that the monitor did, or that went wrong."""

    process: str
    kind: Kind
    patch: str | None
    text: str

    def to_data(self) -> dict[str, Any]:
        return asdict(self)


def watch(workspace: Workspace) -> list[Move]:
    """One pass over every process. A step that fails is reported as a `fault`, and the other steps go on."""
    with workspace.reading() as desk:
        names = processes.names(desk.db)
    steps = [(step, name) for name in names for step in (collect, _expire, _forget, _judge)]
    moves: list[Move] = []
    for step, process in [*steps, *((deliver, name) for name in names)]:
        moves += _guarded(step, workspace, process)
    return moves


def _guarded(step: Callable[..., object], workspace: Workspace, process: str, *more: object) -> Iterator[Move]:
    try:
        if isinstance(made := step(workspace, process, *more), Iterator):
            yield from made
    except (AnnealError, OSError) as error:
        yield Move(process, "fault", None, str(error))
    except Exception as error:
        log.exception("The monitor failed on the process %s", process)
        yield Move(process, "fault", None, repr(error))


def _expire(workspace: Workspace, process: str) -> Iterator[Move]:
    with workspace.reading(process) as desk:
        expired = emergencies.expired(desk)
    for version in expired:
        yield from _act(workspace, process, version, _retire, version)


def _forget(workspace: Workspace, process: str) -> Iterator[Move]:
    with workspace.reading(process) as desk:
        ids = forgetting.expired(desk)
    if ids:
        with workspace.writing(process, actor=ACTOR) as desk:
            forgetting.forget(desk, ids, "expired")
        yield Move(process, "expired", None, f"{len(ids):,} episodes have expired, and were erased.")


def _judge(workspace: Workspace, process: str) -> Iterator[Move]:
    with workspace.reading(process) as desk:
        trips, canaries = list(tripped(desk)), patches.having(desk, ["canary"])
    for trip in trips:
        yield from _guarded(_act, workspace, process, trip.version, _sound, trip)
    alarmed = {trip.version and trip.version.key for trip in trips}
    for version in canaries:
        yield from _guarded(_steer, workspace, process, version, not alarmed & {version.key, None})


def _steer(workspace: Workspace, process: str, version: Version, is_calm: bool) -> Iterator[Move]:
    with workspace.reading(process) as desk:
        trial = trial_of(desk, version)
    verdict = trial.comparison.verdict
    if verdict == "harmful":
        yield from _act(workspace, process, version, _stop, trial)
    elif verdict == "uneven":
        yield from _act(workspace, process, version, _hold_uneven, trial)
    elif verdict == "safe" and is_calm and not trial.seconds_to_stay:
        yield from _act(workspace, process, version, _advance, trial)


def _act(
    workspace: Workspace, process: str, seen: Version | None, action: Callable[[Desk, Any], Move | None], cause: object
) -> Iterator[Move]:
    with workspace.writing(process, actor=ACTOR) as desk:
        if seen and ((now := patches.find(desk, seen.key)).status, now.percent) != (seen.status, seen.percent):
            return
        move = action(desk, cause)
    if move:
        yield move


def _retire(desk: Desk, version: Version) -> Move:
    patches.move(desk, version, "retired", reason="expired")
    return Move(desk.process, "expired", version.key, f"The emergency block {version.key} has expired.")


def _sound(desk: Desk, trip: Trip) -> Move | None:
    version = trip.version
    numbers = {"wire": trip.wire, "recent": trip.recent._asdict(), "before": trip.before._asdict()}
    move = Move(desk.process, "tripwire", version.key if version else None, str(trip))
    if version and desk.settings.tripwire.roll_back and not (version.patch.essential or version.patch.watch.alert_only):
        return _roll_back(desk, version, f"Tripwire: {trip}", numbers)
    return _alert(desk, move, f"{trip.wire} {trip.time // REPEAT_SECONDS:.0f}", numbers)


def _stop(desk: Desk, trial: Trial) -> Move | None:
    version, reason = trial.version, f"It does harm: {trial.effect()}."
    if not version.patch.watch.alert_only:
        return _roll_back(desk, version, reason, trial.numbers())
    move = Move(desk.process, "harm", version.key, f"{version.key} is alert-only, and stays in force. {reason}")
    return _alert(desk, move, f"{version.percent:g}", trial.numbers())


def _roll_back(desk: Desk, version: Version, reason: str, numbers: dict[str, Any]) -> Move:
    plan = releasing.plan_withdrawal(desk, version.key, "rolled_back", with_dependants=True)
    withdrawn = releasing.withdraw(desk, plan.versions, "rolled_back", reason=reason, numbers=numbers)
    return Move(desk.process, "rolled_back", version.key, withdrawn.told(reason))


def _advance(desk: Desk, trial: Trial) -> Move | None:
    version = trial.version
    percent = trial.policy.stage_after(version.percent)
    if percent is None or processes.is_paused(desk):
        return None
    try:
        plan = releasing.plan_rollout(desk, [version.key], percent)
    except RefusedError as refusal:
        return _hold(desk, trial, "refused", f"{refusal}.")
    if faults := errors(plan.warnings):
        return _hold(desk, trial, "findings", faults[0].message)
    reason = f"Harm beyond the margin is ruled out: {trial.effect()}."
    releasing.rollout(desk, plan.versions, percent, reason=reason, numbers=trial.numbers())
    return Move(desk.process, "advanced", version.key, f"{version.key} went to {percent:g}%. {reason}")


def _hold_uneven(desk: Desk, trial: Trial) -> Move | None:
    found = trial.comparison
    return _hold(desk, trial, "uneven", f"outcomes came for {found.patched} patched runs, but {found.control} others.")


def _hold(desk: Desk, trial: Trial, cause: str, why: str) -> Move | None:
    key, percent = trial.version.key, trial.version.percent
    move = Move(desk.process, "held", key, f"{key} stays at {percent:g}%: {why}")
    return _alert(desk, move, f"{percent:g} {cause}", trial.numbers())


def _alert(desk: Desk, move: Move, occasion: str, numbers: dict[str, Any]) -> Move | None:
    """Tell of something once for each occasion."""
    detail = {"text": move.text, "patches": [move.patch] if move.patch else [], "numbers": numbers}
    if not fleet.raise_alert(desk, f"{move.kind} {move.patch} {occasion}", move.kind, detail):
        return None
    audit.record(desk, move.kind, move.patch or "(interceptor)", reason=move.text, numbers=numbers)
    return move
