"""Making the workspace follow a folder of patch files. A sync only proposes: what is in force waits for a person."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from anneal.govern.checks import check_removal
from anneal.govern.checks.dependencies import stranded
from anneal.model.documents import Located
from anneal.model.findings import FindingsError
from anneal.model.versions import ENFORCED, PatchStatus, Provenance, Version, lasting
from anneal.services.assessments import approved_patches, effective, errors
from anneal.services.folder_log import SYNCED
from anneal.services.grounds import release_grounds
from anneal.services.proposals import Submitted, submit
from anneal.services.releases import ReleasePlan
from anneal.services.sync_plans import PatchFolder, SyncPlan, SyncStep, plan_sync
from anneal.services.transfer import imported
from anneal.services.unlocked import Transactions, from_snapshot
from anneal.services.withdrawals import withdraw
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, fleet, graphs, patches
from anneal.text import listed

PROPOSED = "retirement proposed by sync"


class SyncRetirements(NamedTuple):
    retired: list[Version]
    left: list[SyncStep]
    """Those whose files are gone too, each with the reason why it stays for now."""


def apply(tx: WorkspaceTransaction, plan: SyncPlan) -> Submitted:
    """Carry out a plan that was made in this transaction. The new versions have yet to be `assessed`."""
    for step in plan.withdraw:
        patches.move(tx, patches.find(tx, step.label), PatchStatus.ARCHIVED, reason=step.reason)
    for step in (retiring := plan.new_retirements):
        audit.record(tx, PROPOSED, step.label, reason=step.reason, folder=plan.log.name)
    if keys := [step.label for step in retiring]:
        text = f"A sync of {plan.log.name} by {tx.actor} proposes to retire {listed(keys, limit=10)}."
        fleet.raise_alert(tx, f"retirement {audit.latest(tx)}", "retirement", {"text": text, "patches": keys})
    submitted = submit(tx, [(step.file.patch, _provenance(step.file)) for step in plan.propose if step.file])
    plan.log.record(
        SYNCED,
        plan.holds | {version.id: version.key for version in submitted.new},
        brought=[version.key for version in submitted.new],
        retiring=keys,
    )
    return submitted


def _provenance(file: Located) -> Provenance:
    return imported(file.patch) if file.patch.provenance else Provenance(note=f"from {Path(file.document.name).name}")


def retire_removed(db: Transactions, folder: PatchFolder) -> SyncRetirements:
    """Retire what an earlier sync proposed, and this one would propose again. An error finding stops all of it."""

    def work(tx: WorkspaceTransaction) -> SyncRetirements:
        due = _due(tx, folder)
        if ids := sorted({version.id for version in due.retired}):
            in_force = effective(lasting(patches.having(tx, ENFORCED)))
            faults = list(stranded(ids, approved_patches(tx))) or check_removal(ids, in_force, graphs.current(tx))
            if errors(faults):
                hint = "first release the changes that depend on it, or use `anneal retire ID`"
                raise FindingsError("what stays would have a fault, so nothing was retired", errors(faults), hint)
        return due

    def commit(tx: WorkspaceTransaction, due: SyncRetirements) -> SyncRetirements:
        reason = f"its file has left {folder.name}"
        withdrawn = withdraw(tx, ReleasePlan(due.retired, []), PatchStatus.RETIRED, reason=reason)
        return due._replace(retired=withdrawn.versions)

    def rests_on(tx: WorkspaceTransaction, _: SyncRetirements) -> object:
        return release_grounds(tx), [version.key for version in _due(tx, folder).retired]

    return from_snapshot(db, work, commit, rests_on=rests_on)


def _due(tx: WorkspaceTransaction, folder: PatchFolder) -> SyncRetirements:
    plan, due = plan_sync(tx, folder), SyncRetirements([], [])
    for step in plan.retire:
        if objection := _objection(tx, step, plan.log.retiring.get(step.label), plan.unchanged):
            due.left.append(step._replace(reason=objection))
        elif step.version:
            due.retired.append(step.version)
    return due


def _objection(tx: WorkspaceTransaction, step: SyncStep, by: str | None, unchanged: Sequence[SyncStep]) -> str | None:
    if by is None:
        return "its retirement has not been proposed yet: first sync without --retire"
    if by == tx.actor and not tx.settings.self_approval:
        return "you proposed its retirement, and self_approval is off: ask another reviewer"
    active = (each.id for each in unchanged if each.version and each.version.status == PatchStatus.ACTIVE)
    if step.successor and step.successor not in active:
        return f"{step.successor} takes its place, and is not active yet"
    return None
