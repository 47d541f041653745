"""Commands that change a patch's status."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, TypeVar

import typer
from typer import Argument, Option

from anneal.console import views
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.model.versions import PatchStatus
from anneal.services import releases, reviews, withdrawals
from anneal.services.releases import Confirm, PlanChangedError, ReleasePlan, ReleaseResult
from anneal.services.skipped_look_ups import gaps_of
from anneal.services.withdrawals import Withdrawn
from anneal.services.workspace import WorkspaceTransaction
from anneal.text import counted

app = new_app()
Done = TypeVar("Done", ReleaseResult, Withdrawn)
Ids = Annotated[list[str] | None, Argument(metavar="[ID]...", help="ID, or ID@VERSION.")]
Reason = Annotated[str | None, Option(help="Why; it goes into the audit log.")]
Dependants = Annotated[bool, Option("--with-dependants", help="Also take out the patches that require it.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not stop to ask about a warning or another patch.")]


def _share(text: str) -> float:
    return float(text.removesuffix("%"))


def _either(first: object, second: object, hint: str) -> None:
    if bool(first) == bool(second):
        raise InputError(f"give {hint}, but not both" if first else f"give {hint}")


def _asks(options: Options, yes: bool) -> bool:
    return sys.stdin.isatty() and not (yes or options.as_json)


def _show_plan(plan: ReleasePlan | ReleaseResult | Withdrawn) -> None:
    views.findings(plan.warnings)
    for each in plan.side_effects:
        say(("note ", "yellow"), each.text)
        if each.shows_rule:
            views.wording(each.version, indent=2)
        for change in (field.to_data() for field in each.changes if field.name != "rule"):
            say(f"{change['field']}: {change['old'] or '(not set)'} -> {change['new'] or '(not set)'}", indent=2)


def _carry_out(
    options: Options,
    yes: bool,
    planner: Callable[[WorkspaceTransaction], ReleasePlan],
    act: Callable[[Confirm], Done],
) -> Done:
    """Ask between two transactions, so that no lock is held meanwhile. A plan that has moved is put again."""
    seen: str | None = None
    while _asks(options, yes):
        with options.reading() as tx:
            plan = planner(tx)
        if seen:
            say(("The plan has changed since you saw it, so nothing was done.", "yellow"))
            for version in plan.versions:
                views.headline(version)
        _show_plan(plan)
        if seen or plan.warnings or any(each.shows_rule for each in plan.side_effects):
            typer.confirm("Go on?", abort=True)
        seen = plan.digest
        with suppress(PlanChangedError):
            return act(lambda _, now: now.confirmed(seen))  # noqa: B023
    done = act(lambda *_: None)
    if not options.as_json:
        _show_plan(done)
    return done


@command(app)
def approve(
    options: Options,
    ids: Ids = None,
    all_passing: Annotated[bool, Option("--all-passing", help="All pending that pass the checks and gate.")] = False,
    waive: Annotated[str | None, Option(metavar="REASON", help="Accept what the solver left undecided.")] = None,
    reason: Reason = None,
) -> None:
    """Approve patches, checking them again first. They take no effect until `rollout`."""
    _either(ids, all_passing, "patch ids or --all-passing")
    if waive and all_passing:
        raise InputError("a waiver is for patches that you name", hint="give their ids")
    review = reviews.approve(options, ids, waive=waive, note=reason) if ids else reviews.approve_passing(options)
    if not options.printed(
        {"approved": [each.to_data() for each in review.approved], "pending": [each.to_data() for each in review.left]}
    ):
        gaps = gaps_of(options, [each.version for each in review.approved])
        for assessment in review.approved:
            views.headline(assessment.version)
            views.gaps(gaps[assessment.version.key], 2)
            for objection in assessment.scorecard.objections:
                say(("gate overruled: ", "yellow"), objection, indent=2)
        for assessment in review.left:
            views.assessment(assessment)
        left = f"; {len(review.left):,} left pending" if review.left else ""
        advice = " Next: anneal rollout" if review.approved else ""
        say(f"Approved {counted(len(review.approved), 'patch')}{left}.{advice}")


@command(app)
def reject(options: Options, id: str, reason: Reason = None) -> None:
    """Reject a patch. It is not learned again without new evidence."""
    with options.writing() as tx:
        version = reviews.reject(tx, id, reason)
    if not options.printed(version.to_data()):
        views.headline(version)


@command(app)
def rollout(
    options: Options,
    ids: Ids = None,
    all_approved: Annotated[bool, Option("--all-approved", help="All that are approved and not yet out.")] = False,
    shadow: Annotated[bool, Option("--shadow", help="Log matches, and enforce nothing.")] = False,
    percent: Annotated[
        float | None, Option(parser=_share, metavar="N", help="The share of runs; 100 makes a patch active.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Release approved patches."""
    _either(ids, all_approved, "patch ids or --all-approved")
    _either(shadow, percent is not None, "--shadow or --percent N")
    released = _carry_out(
        options,
        yes,
        lambda tx: releases.plan_rollout(tx, ids or None, percent or 0),
        lambda confirm: releases.release(options, ids or None, percent or 0, confirm=confirm),
    )
    if not options.printed(released.to_data()):
        for version in released.versions:
            views.headline(version)
        if not released.versions:
            say("There is nothing to change.")


def _withdraw(
    options: Options, id: str, status: PatchStatus, reason: str | None, with_dependants: bool, yes: bool
) -> None:
    take_out = withdrawals.roll_back if status == PatchStatus.ROLLED_BACK else withdrawals.retire
    withdrawn = _carry_out(
        options,
        yes,
        lambda tx: withdrawals.plan_withdrawal(tx, id, status, with_dependants=with_dependants),
        lambda confirm: take_out(options, id, with_dependants=with_dependants, confirm=confirm, reason=reason),
    )
    if not options.printed(withdrawn.to_data()):
        for version in (*withdrawn.versions, *withdrawn.restored):
            views.headline(version)


@command(app)
def rollback(
    options: Options, id: str, reason: Reason = None, with_dependants: Dependants = False, yes: Yes = False
) -> None:
    """Take a patch out of force, and restore what it replaced."""
    _withdraw(options.in_emergency(), id, PatchStatus.ROLLED_BACK, reason, with_dependants, yes)


@command(app)
def retire(
    options: Options, id: str, reason: Reason = None, with_dependants: Dependants = False, yes: Yes = False
) -> None:
    """Take a patch that is no longer needed out of force."""
    _withdraw(options, id, PatchStatus.RETIRED, reason, with_dependants, yes)


@command(app)
def publish(options: Options) -> None:
    """Write the bundle again, as after a change of settings. Releases write it by themselves."""
    with options.writing() as tx:
        revision = releases.republish(tx)
    if not options.printed({"process": tx.process, "revision": revision}):
        say(f"Published revision {revision} of {tx.process}.")
