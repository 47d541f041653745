"""Putting approved patches in force."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from anneal.errors import InputError, RefusedError
from anneal.govern.checks import check, with_predecessors
from anneal.govern.upkeep.merges import SOURCE
from anneal.model.findings import Finding
from anneal.model.versions import APPROVED, ENFORCED, RELEASED, WITHDRAWN, PatchStatus, Version, lasting
from anneal.services.assessments import bundles_of, effective
from anneal.services.grounds import release_grounds
from anneal.services.older_interceptors import plan_warnings
from anneal.services.side_effects import SideEffect, of_rollout, trial_warnings
from anneal.services.unlocked import Transactions, from_snapshot
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import graphs, patches, processes
from anneal.store.database import digest
from anneal.text import figure


class PlanChangedError(RefusedError):
    """The plan is no longer the one that a person saw."""


class ReleasePlan(NamedTuple):
    """A change that has been checked, and what a person should know before it is made."""

    versions: list[Version]
    warnings: list[Finding]
    side_effects: Sequence[SideEffect] = ()
    paused: bool = False
    is_urgent: bool = False
    """Whether it goes ahead whatever the checks say, so that their warnings are no part of what is confirmed."""

    @property
    def digest(self) -> str:
        """Identifies the plan and the state that it starts from.

        It leaves out the warnings' messages, whose witnesses and figures may differ from one look to the next.
        """
        touched = [*self.versions, *(each.version for each in self.side_effects)]
        return digest(
            [
                [[version.key, version.status, version.percent] for version in touched],
                sorted([warning.check, *warning.patches] for warning in self.warnings if not self.is_urgent),
                [each.text for each in self.side_effects],
                self.paused,
            ]
        )

    def confirmed(self, seen: str | None) -> "ReleasePlan":
        """This plan, if `seen` is its digest."""
        if self.digest != seen:
            raise PlanChangedError("the plan has changed since you saw it, so nothing was done", hint="read it again")
        return self


Confirm = Callable[[WorkspaceTransaction, ReleasePlan], object]
"""May refuse a plan, in the transaction that would carry it out."""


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
    enforced = lasting(patches.having(tx, ENFORCED))
    everywhere = {patch.id for patch in effective([*(v for v in enforced if v.percent == 100), *versions])}
    if percent < 100:
        everywhere &= {version.id for version in enforced if version.percent == 100}
    for version in versions:
        if lacking := [id for id in version.patch.requires if id not in everywhere]:
            message = f"{version.id} requires {lacking[0]}, which would not be in force for all of its runs"
            raise RefusedError(message, hint=f"roll {lacking[0]} out to 100% first")
    arriving, bundles, graph = effective(versions), bundles_of(enforced), graphs.current(tx)
    findings = check(arriving, bundles[0], graph, progress=tx.progress, redundancy=False)
    findings += with_predecessors(arriving, bundles, graph, findings)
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
        standing: dict[str, dict[int, Version]] = defaultdict(dict)
        for old in patches.having(tx, APPROVED):
            standing[old.id][old.seq] = old
        for version in moved:
            named = {seq: old for id in (version.id, *version.patch.supersedes) for seq, old in standing[id].items()}
            if replaced := [named[seq] for seq in sorted(named) if version.replaces(named[seq])]:
                patches.displace(tx, version, replaced)
                for old in replaced:
                    del standing[old.id][old.seq]
    return moved


def release(
    db: Transactions,
    names: Sequence[str] | None,
    percent: float,
    *,
    confirm: Confirm = lambda *_: None,
    **why: Any,
) -> ReleaseResult:
    """Plan a rollout on a snapshot, and carry it out."""

    def commit(tx: WorkspaceTransaction, plan: ReleasePlan) -> ReleaseResult:
        confirm(tx, plan)
        return ReleaseResult(rollout(tx, plan.versions, percent, **why), plan.warnings, plan.side_effects)

    return from_snapshot(db, lambda tx: plan_rollout(tx, names, percent), commit, rests_on=release_grounds)


def republish(tx: WorkspaceTransaction) -> int:
    """Have the bundle written again when the transaction commits. Returns its new revision."""
    processes.touch(tx)
    return processes.revision(tx)
