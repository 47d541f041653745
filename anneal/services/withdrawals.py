"""Taking patches out of force. A rollback is an emergency: it commits first, and is checked afterwards."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from anneal.govern.checks import check, check_removal
from anneal.govern.checks.dependencies import stranded
from anneal.govern.solver.smt import OutOfTimeError, time_limit
from anneal.model.findings import Finding, FindingsError
from anneal.model.versions import RELEASED, PatchStatus, Version, lasting
from anneal.services.assessments import effective, errors
from anneal.services.bundles import published
from anneal.services.grounds import release_grounds
from anneal.services.older_interceptors import plan_warnings
from anneal.services.releases import Confirm, ReleasePlan
from anneal.services.side_effects import SideEffect, of_withdrawal
from anneal.services.unlocked import Transactions, from_snapshot
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import fleet, graphs, patches, processes

ROLLBACK_CHECK_SECONDS = 0.5  # of the processor's time
Checks = Callable[[], list[Finding]]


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


def roll_back(
    db: Transactions, name: str, *, with_dependants: bool = False, confirm: Confirm = lambda *_: None, **why: Any
) -> Withdrawn:
    """The bundle is published before the first check begins."""
    with db.writing() as tx:
        plan, checks = unchecked_plan(tx, name, PatchStatus.ROLLED_BACK, with_dependants=with_dependants)
        confirm(tx, plan)
        withdrawn = withdraw(tx, plan, PatchStatus.ROLLED_BACK, **why)
    return withdrawn._replace(warnings=[*_briefly(checks, plan), *plan.warnings])


def retire(
    db: Transactions, name: str, *, with_dependants: bool = False, confirm: Confirm = lambda *_: None, **why: Any
) -> Withdrawn:
    def work(tx: WorkspaceTransaction) -> ReleasePlan:
        return plan_withdrawal(tx, name, PatchStatus.RETIRED, with_dependants=with_dependants)

    def commit(tx: WorkspaceTransaction, plan: ReleasePlan) -> Withdrawn:
        confirm(tx, plan)
        return withdraw(tx, plan, PatchStatus.RETIRED, **why)

    return from_snapshot(db, work, commit, rests_on=release_grounds)


def plan_withdrawal(
    tx: WorkspaceTransaction, name: str, status: PatchStatus, *, with_dependants: bool = False
) -> ReleasePlan:
    """`status` is `rolled_back` or `retired`. This runs the checks, so call it in a reading transaction."""
    plan, checks = unchecked_plan(tx, name, status, with_dependants=with_dependants)
    return plan._replace(warnings=[*(_briefly(checks, plan) if plan.is_urgent else checks()), *plan.warnings])


def _briefly(checks: Checks, plan: ReleasePlan) -> list[Finding]:
    try:
        with time_limit(ROLLBACK_CHECK_SECONDS):
            return checks()
    except OutOfTimeError:
        text = "The checks of what stays in force were cut short, so as not to hold up the rollback."
        ids = tuple(version.id for version in plan.versions)
        return [Finding("unchecked", "warning", ids, text, hint="run `anneal check` afterwards")]


def unchecked_plan(
    tx: WorkspaceTransaction, name: str, status: PatchStatus, *, with_dependants: bool = False
) -> tuple[ReleasePlan, Checks]:
    """All of the plan that needs no solver; and the rest, which needs no transaction."""
    versions = [patches.find(tx, name, prefer=RELEASED)]
    patches.expect_move(versions[0], status)
    released = patches.having(tx, RELEASED)
    restored = [key for key, *_ in versions[0].displaced] if status == PatchStatus.ROLLED_BACK else []
    while True:
        staying = [version for version in released if version not in versions]
        kept = {v.id for v in staying if v.percent == 100} | {key.partition("@")[0] for key in restored}
        gone = {version.id for version in versions} - kept
        dependants = [version for version in staying if gone.intersection(version.patch.requires)]
        if not (dependants and with_dependants):
            break
        versions += dependants
    in_force = effective([version for version in lasting(released) if version.percent or version in dependants])
    if dependants:
        message = f"{', '.join(version.id for version in dependants)} would be left without {versions[0].id}"
        raise FindingsError(message, list(stranded(sorted(gone), in_force)), "--with-dependants takes them out too")
    graph, returning = graphs.current(tx), [patches.find(tx, key) for key in restored]

    def checks() -> list[Finding]:
        findings = check_removal(sorted(gone), in_force, graph) if gone else []
        # What comes back was approved beside other patches than those that stand now.
        if back := effective(lasting(returning)):
            findings += errors(check(back, effective(lasting(staying)), graph))
        return findings

    warnings = plan_warnings(tx, published(tx, [*staying, *returning]))
    side_effects = of_withdrawal(tx, versions, status, _returning(tx, versions, status))
    is_urgent = status == PatchStatus.ROLLED_BACK
    return ReleasePlan(versions, warnings, side_effects, processes.is_paused(tx), is_urgent), checks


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
