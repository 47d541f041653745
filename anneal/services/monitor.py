"""The monitor: one pass looks at every rollout, and advances, holds or rolls back each.

Evidence is weighed, and checks run, in a reading transaction. A move is made in a writing one, and only if the patch's
status is unchanged, so two monitors at once make each move once. Every rollback comes before the first check.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from anneal.errors import AnnealError, RefusedError
from anneal.model.versions import PatchStatus, Version
from anneal.services import emergencies, erasure, releases, withdrawals
from anneal.services.alerts import deliver
from anneal.services.assessments import errors
from anneal.services.events import collect
from anneal.services.grounds import release_grounds
from anneal.services.rollouts import RolloutStatus, rollout_status
from anneal.services.tripwires import TripwireAlert, tripped
from anneal.services.unlocked import JobTransactions, from_snapshot
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import audit, fleet, patches, processes

ACTOR = "monitor"
REPEAT_SECONDS = 3600  # a tripwire that stays tripped alerts again after this much traffic

ActionKind = Literal["advanced", "rolled_back", "held", "harm", "tripwire", "expired", "fault"]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MonitorAction:
    """Something that the monitor did, or that went wrong."""

    process: str
    kind: ActionKind
    patch: str | None
    text: str

    def to_data(self) -> dict[str, Any]:
        return asdict(self)


def watch(workspace: Workspace) -> list[MonitorAction]:
    """One pass over every process. A step that fails is reported as a `fault`, and the other steps go on."""
    with workspace.reading() as tx:
        names = processes.names(tx.db)
    moves: list[MonitorAction] = []
    safe: dict[str, list[RolloutStatus]] = {name: [] for name in names}
    for process in names:
        moves += _catching_faults(collect, workspace, process)
        moves += _catching_faults(_expire_blocks, workspace, process)
        moves += _catching_faults(_expire_episodes, workspace, process)
        moves += _catching_faults(_review_rollouts, workspace, process, safe[process])
    for process in names:
        for rollout in safe[process]:
            moves += _catching_faults(_advance, workspace, process, rollout)
    for process in names:
        moves += _catching_faults(deliver, workspace, process)
    return moves


def watch_exclusively(workspace: Workspace) -> list[MonitorAction] | None:
    """One pass; or None, if another server of this workspace is making one."""
    with workspace.database.exclusively("monitor") as acquired:
        return watch(workspace) if acquired else None


def _catching_faults(
    step: Callable[..., object], workspace: Workspace, process: str, *more: object
) -> Iterator[MonitorAction]:
    try:
        if isinstance(made := step(workspace, process, *more), Iterator):
            yield from made
    except (AnnealError, OSError) as error:
        yield MonitorAction(process, "fault", None, str(error))
    except Exception as error:
        log.exception("The monitor failed on the process %s", process)
        yield MonitorAction(process, "fault", None, repr(error))


def _expire_blocks(workspace: Workspace, process: str) -> Iterator[MonitorAction]:
    with workspace.reading(process) as tx:
        expired = emergencies.expired(tx)
    for version in expired:
        yield from _act(workspace, process, version, _retire, version)


def _expire_episodes(workspace: Workspace, process: str) -> Iterator[MonitorAction]:
    with workspace.reading(process) as tx:
        ids = erasure.expired(tx)
    if ids:
        erasure.expire(workspace, process, ids, ACTOR)
        yield MonitorAction(process, "expired", None, f"{len(ids):,} episodes have expired, and were erased.")


def _review_rollouts(workspace: Workspace, process: str, safe: list[RolloutStatus]) -> Iterator[MonitorAction]:
    """The canaries that may advance are added to `safe`."""
    with workspace.reading(process) as tx:
        trips, canaries = list(tripped(tx)), patches.having(tx, [PatchStatus.CANARY])
    for trip in trips:
        yield from _catching_faults(_act, workspace, process, trip.version, _handle_tripwire, trip)
    alarmed = {trip.version and trip.version.key for trip in trips}
    for version in canaries:
        may_advance = not alarmed & {version.key, None}
        yield from _catching_faults(_review_canary, workspace, process, version, may_advance, safe)


def _review_canary(
    workspace: Workspace, process: str, version: Version, may_advance: bool, safe: list[RolloutStatus]
) -> Iterator[MonitorAction]:
    with workspace.reading(process) as tx:
        rollout = rollout_status(tx, version)
    verdict = rollout.comparison.verdict
    if verdict == "harmful":
        yield from _act(workspace, process, version, _handle_harm, rollout)
    elif verdict == "uneven":
        yield from _act(workspace, process, version, _hold_uneven, rollout)
    elif verdict == "safe" and may_advance and rollout.reach.percent and not rollout.seconds_to_stay:
        safe.append(rollout)


def _act(
    workspace: Workspace,
    process: str,
    seen: Version | None,
    action: Callable[[WorkspaceTransaction, Any], MonitorAction | None],
    cause: object,
) -> Iterator[MonitorAction]:
    """Carry out `action` in a writing transaction, unless the version has moved since it was `seen`."""
    with workspace.writing(process, actor=ACTOR) as tx:
        if seen and _has_moved(tx, seen):
            return
        move = action(tx, cause)
    if move:
        yield move


def _has_moved(tx: WorkspaceTransaction, seen: Version) -> bool:
    now = patches.find(tx, seen.key)
    return (now.status, now.percent) != (seen.status, seen.percent)


def _retire(tx: WorkspaceTransaction, version: Version) -> MonitorAction:
    patches.move(tx, version, PatchStatus.RETIRED, reason="expired")
    return MonitorAction(tx.process, "expired", version.key, f"The emergency block {version.key} has expired.")


def _handle_tripwire(tx: WorkspaceTransaction, trip: TripwireAlert) -> MonitorAction | None:
    version = trip.version
    numbers = {"wire": trip.wire, "recent": trip.recent._asdict(), "before": trip.before._asdict()}
    move = MonitorAction(tx.process, "tripwire", version.key if version else None, str(trip))
    if version and tx.settings.tripwire.roll_back and not (version.patch.essential or version.patch.watch.alert_only):
        return _roll_back(tx, version, f"Tripwire: {trip}", numbers)
    return _alert(tx, move, f"{trip.wire} {trip.time // REPEAT_SECONDS:.0f}", numbers)


def _handle_harm(tx: WorkspaceTransaction, rollout: RolloutStatus) -> MonitorAction | None:
    version, reason = rollout.version, f"It does harm: {rollout.effect()}."
    if not version.patch.watch.alert_only:
        return _roll_back(tx, version, reason, rollout.numbers())
    move = MonitorAction(tx.process, "harm", version.key, f"{version.key} is alert-only, and stays in force. {reason}")
    return _alert(tx, move, f"{version.percent:g}", rollout.numbers())


def _roll_back(tx: WorkspaceTransaction, version: Version, reason: str, numbers: dict[str, Any]) -> MonitorAction:
    plan, _ = withdrawals.unchecked_plan(tx, version.key, PatchStatus.ROLLED_BACK, with_dependants=True)
    withdrawn = withdrawals.withdraw(tx, plan, PatchStatus.ROLLED_BACK, reason=reason, numbers=numbers)
    return MonitorAction(tx.process, "rolled_back", version.key, withdrawn.rollback_message(reason))


def _advance(workspace: Workspace, process: str, rollout: RolloutStatus) -> Iterator[MonitorAction]:
    if (percent := rollout.policy.stage_after(rollout.version.percent)) is None:
        return

    def work(tx: WorkspaceTransaction) -> releases.ReleasePlan | RefusedError | None:
        if _has_moved(tx, rollout.version) or processes.is_paused(tx):
            return None
        try:
            return releases.plan_rollout(tx, [rollout.version.key], percent)
        except RefusedError as refusal:
            return refusal

    def commit(tx: WorkspaceTransaction, plan: releases.ReleasePlan | RefusedError | None) -> MonitorAction | None:
        if isinstance(plan, RefusedError):
            return _hold(tx, rollout, "refused", f"{plan}.")
        return _move_on(tx, rollout, plan, percent) if plan else None

    if move := from_snapshot(JobTransactions(workspace, process, ACTOR), work, commit, rests_on=release_grounds):
        yield move


def _move_on(
    tx: WorkspaceTransaction, rollout: RolloutStatus, plan: releases.ReleasePlan, percent: float
) -> MonitorAction | None:
    version = rollout.version
    if faults := errors(plan.warnings):
        return _hold(tx, rollout, "findings", faults[0].message)
    reason = f"Harm beyond the margin is ruled out: {rollout.effect()}."
    releases.rollout(tx, plan.versions, percent, reason=reason, numbers=rollout.numbers())
    also = "".join(f" {each.text}" for each in plan.side_effects if each.kind == "retired")
    return MonitorAction(tx.process, "advanced", version.key, f"{version.key} went to {percent:g}%. {reason}{also}")


def _hold_uneven(tx: WorkspaceTransaction, rollout: RolloutStatus) -> MonitorAction | None:
    return _hold(tx, rollout, "uneven", f"the arms report unevenly, as {rollout.coverage()}.")


def _hold(tx: WorkspaceTransaction, rollout: RolloutStatus, cause: str, why: str) -> MonitorAction | None:
    key, percent = rollout.version.key, rollout.version.percent
    move = MonitorAction(tx.process, "held", key, f"{key} stays at {percent:g}%: {why}")
    return _alert(tx, move, f"{percent:g} {cause}", rollout.numbers())


def _alert(
    tx: WorkspaceTransaction, move: MonitorAction, occasion: str, numbers: dict[str, Any]
) -> MonitorAction | None:
    """Raise an alert, unless one has been raised for this occasion."""
    detail = {"text": move.text, "patches": [move.patch] if move.patch else [], "numbers": numbers}
    if not fleet.raise_alert(tx, f"{move.kind} {move.patch} {occasion}", move.kind, detail):
        return None
    audit.record(tx, move.kind, move.patch or "(interceptor)", reason=move.text, numbers=numbers)
    return move
