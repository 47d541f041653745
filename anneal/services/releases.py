"""Putting approved patches in force, and taking them out again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from anneal.errors import InputError, RefusedError
from anneal.govern.checks import check, check_removal
from anneal.govern.upkeep.merges import SOURCE
from anneal.model.findings import Finding, FindingsError
from anneal.model.versions import APPROVED, ENFORCED, RELEASED, WITHDRAWN, PatchStatus, Version
from anneal.services.assessments import effective, errors
from anneal.services.bundles import published
from anneal.services.older_interceptors import plan_warnings
from anneal.services.side_effects import SideEffect, of_rollout, of_withdrawal, trial_warnings
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import fleet, graphs, patches, processes
from anneal.store.database import digest
from anneal.text import figure


class ReleasePlan(NamedTuple):
    """A change that has been checked, and what a person should know before it is made."""

    versions: list[Version]
    warnings: list[Finding]
    side_effects: Sequence[SideEffect] = ()
    paused: bool = False

    @property
    def digest(self) -> str:
        """Identifies the plan and the state that it starts from.

        It leaves out the warnings' messages, whose witnesses and figures may differ from one look to the next.
        """
        touched = [*self.versions, *(each.version for each in self.side_effects)]
        return digest(
            [
                [[version.key, version.status, version.percent] for version in touched],
                sorted([warning.check, *warning.patches] for warning in self.warnings),
                [each.text for each in self.side_effects],
                self.paused,
            ]
        )

    def confirmed(self, seen: str | None) -> "ReleasePlan":
        """This plan, if `seen` is its digest."""
        if self.digest != seen:
            raise RefusedError("the plan has changed since you saw it, so nothing was done", hint="read it again")
        return self


class ReleaseResult(NamedTuple):
    versions: list[Version]
    warnings: list[Finding]
    side_effects: Sequence[SideEffect] = ()

    def to_data(self) -> dict[str, Any]:
        return {
            "released": [version.to_data() for version in self.versions],
            "findings": [finding.to_data() for finding in self.warnings],
            "side_effects": [each.to_data() for each in self.side_effects],
        }


class Withdrawn(NamedTuple):
    status: PatchStatus
    versions: list[Version]
    restored: list[Version]
    warnings: list[Finding]
    side_effects: Sequence[SideEffect] = ()

    def rollback_message(self, reason: str | None) -> str:
        first, *dependants = (version.key for version in self.versions)
        also = f" So was what requires it: {', '.join(dependants)}." if dependants else ""
        back = f" Back in force: {', '.join(version.key for version in self.restored)}." if self.restored else ""
        return f"{first} was rolled back.{also}{back} {reason or ''}".rstrip()

    def to_data(self) -> dict[str, Any]:
        return {
            self.status: [version.to_data() for version in self.versions],
            "restored": [version.to_data() for version in self.restored],
            "side_effects": [each.to_data() for each in self.side_effects],
            "findings": [finding.to_data() for finding in self.warnings],
        }


def _stage(percent: float) -> PatchStatus:
    if percent == 0:
        return PatchStatus.SHADOW
    return PatchStatus.ACTIVE if percent == 100 else PatchStatus.CANARY


def plan_rollout(tx: WorkspaceTransaction, names: Sequence[str] | None, percent: float) -> ReleasePlan:
    """`names` is None for all that is approved and waiting. `percent` is 0 for shadow."""
    if not 0 <= percent <= 100:
        raise InputError(f"{figure(percent, 6)} is not a percentage", hint="give one from 0 to 100")
    if names is None:
        waiting = patches.having(tx, [PatchStatus.APPROVED])
        versions = [v for v in waiting if not any(other.replaces(v) for other in waiting)]
    else:
        named = [patches.find(tx, name, prefer=APPROVED) for name in dict.fromkeys(names)]
        versions = [v for v in named if (v.status, v.percent) != (_stage(percent), percent)]
    for version in versions:
        patches.expect_move(version, _stage(percent))
    if not versions:
        return ReleasePlan(versions, [])
    warnings = [*trial_warnings(tx, versions, percent), *_check_rollout(tx, versions, percent)]
    return ReleasePlan(versions, warnings, of_rollout(tx, versions, percent), processes.is_paused(tx))


def _check_rollout(tx: WorkspaceTransaction, versions: Sequence[Version], percent: float) -> list[Finding]:
    after = [*(old for old in patches.having(tx, RELEASED) if old not in versions), *versions]
    after = [old for old in after if percent < 100 or not any(version.replaces(old) for version in versions)]
    unreadable = plan_warnings(tx, after)  # a pause is left aside, since its end would bring this about
    if percent == 0:
        return unreadable
    _expect_unchanged_parts(tx, [version for version in versions if version.provenance.source == SOURCE])
    enforced = patches.having(tx, ENFORCED)
    everywhere = {patch.id for patch in effective([*(v for v in enforced if v.percent == 100), *versions])}
    if percent < 100:
        everywhere &= {version.id for version in enforced if version.percent == 100}
    for version in versions:
        if lacking := [id for id in version.patch.requires if id not in everywhere]:
            message = f"{version.id} requires {lacking[0]}, which would not be in force for all of its runs"
            raise RefusedError(message, hint=f"roll {lacking[0]} out to 100% first")
    findings = check(effective(versions), effective(enforced), graphs.current(tx), progress=tx.progress)
    return [f for f in findings if f.severity == "error" or f.check == "unsafe_mix"] + unreadable


def _expect_unchanged_parts(tx: WorkspaceTransaction, merges: Sequence[Version]) -> None:
    """A merge stands for its parts as they were when it was proved, and would silently undo a later change."""
    versions = patches.having(tx) if merges else []
    for merge in merges:
        for part in (version for version in versions if version.id in (merge.id, *merge.patch.supersedes)):
            is_newer = part.seq > merge.seq and part.id != merge.id and part.status in APPROVED
            is_withdrawn = part.status in WITHDRAWN and part.changed_at > merge.stored_at
            if is_newer or is_withdrawn:
                hint = f"`anneal reject {merge.key}`, or roll it back if it is out"
                raise RefusedError(f"{part.id} has changed since {merge.key} was proved to stand for it", hint=hint)


def rollout(tx: WorkspaceTransaction, versions: Sequence[Version], percent: float, **why: Any) -> list[Version]:
    """At 100% a patch retires what it replaces; until then that stays in force for the other runs."""
    moved = [patches.move(tx, version, _stage(percent), percent, **why) for version in versions]
    if percent == 100:
        standing = patches.having(tx, APPROVED)
        for version in moved:
            if replaced := [old for old in standing if version.replaces(old)]:
                patches.displace(tx, version, replaced)
                standing = [kept for kept in standing if kept not in replaced]
    return moved


def release(tx: WorkspaceTransaction, names: Sequence[str] | None, percent: float, **why: Any) -> ReleaseResult:
    """Plan a rollout and carry it out."""
    return carry_out(tx, plan_rollout(tx, names, percent), percent, **why)


def carry_out(tx: WorkspaceTransaction, plan: ReleasePlan, percent: float, **why: Any) -> ReleaseResult:
    return ReleaseResult(rollout(tx, plan.versions, percent, **why), plan.warnings, plan.side_effects)


def plan_withdrawal(
    tx: WorkspaceTransaction, name: str, status: PatchStatus, *, with_dependants: bool = False
) -> ReleasePlan:
    """`status` is `rolled_back` or `retired`."""
    versions = [patches.find(tx, name, prefer=RELEASED)]
    patches.expect_move(versions[0], status)
    released = patches.having(tx, RELEASED)
    restored = [key for key, *_ in versions[0].displaced] if status == PatchStatus.ROLLED_BACK else []
    while True:
        staying = [version for version in released if version not in versions]
        lasting = {v.id for v in staying if v.percent == 100} | {key.partition("@")[0] for key in restored}
        gone = {version.id for version in versions} - lasting
        dependants = [version for version in staying if gone.intersection(version.patch.requires)]
        if not (dependants and with_dependants):
            break
        versions += dependants
    in_force = effective([version for version in released if version.percent or version in dependants])
    findings = check_removal(sorted(gone), in_force, graphs.current(tx)) if gone else []
    if dependants:
        message = f"{', '.join(version.id for version in dependants)} would be left without {versions[0].id}"
        raise FindingsError(message, errors(findings), hint="--with-dependants takes them out too")
    # What comes back was approved beside other patches than those that stand now.
    returning = [patches.find(tx, key) for key in restored]
    if back := effective(returning):
        findings += errors(check(back, effective(staying), graphs.current(tx)))
    findings += plan_warnings(tx, published(tx, [*staying, *returning]))
    side_effects = of_withdrawal(tx, versions, status, _returning(tx, versions, status))
    return ReleasePlan(versions, findings, side_effects, processes.is_paused(tx))


def _returning(tx: WorkspaceTransaction, versions: Sequence[Version], status: PatchStatus) -> list[Version]:
    """What a rollback of these restores, each as it will stand."""
    displaced = [each for version in versions for each in version.displaced if status == PatchStatus.ROLLED_BACK]
    return [
        replace(old, status=PatchStatus(was), percent=percent)
        for key, was, percent in displaced
        if (old := patches.find(tx, key)).status == PatchStatus.RETIRED
    ]


def withdraw(tx: WorkspaceTransaction, plan: ReleasePlan, status: PatchStatus, **why: Any) -> Withdrawn:
    """A rollback restores exactly what stood before, a superseded version included. Retiring restores nothing."""
    moved = [patches.move(tx, version, status, **why) for version in plan.versions]
    restored = [old for version in moved if status == PatchStatus.ROLLED_BACK for old in patches.restore(tx, version)]
    withdrawn = Withdrawn(status, moved, restored, plan.warnings, plan.side_effects)
    if moved and status == PatchStatus.ROLLED_BACK:
        detail = {
            "text": withdrawn.rollback_message(why.get("reason")),
            "patches": [v.key for v in moved],
            "by": tx.actor,
        }
        fleet.raise_alert(tx, f"rollback {moved[0].key}", "rollback", why | detail)
    return withdrawn


def republish(tx: WorkspaceTransaction) -> int:
    """Have the bundle written again when the transaction commits. Returns its new revision."""
    processes.touch(tx)
    return processes.revision(tx)
