"""Watching what is released, and changing it. A change is shown as a plan first, with its warnings."""

from collections.abc import Callable

from fastapi import Response

from anneal.errors import AnnealError, InputError, RefusedError
from anneal.model.versions import IN_ROLLOUT, PatchStatus
from anneal.server.pages.chart import chart
from anneal.server.pages.decisions import exact
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import catalog, emergencies, releases, status
from anneal.services.releases import ReleasePlan
from anneal.services.rollouts import rollout_status
from anneal.services.workspace import WorkspaceTransaction

routes = PageRouter()
TRIALS = 10  # on one page, since each reads all its runs
LISTED = 10


@routes.page("/rollouts")
def rollouts_page(visit: PageRequest) -> Response:
    page = visit.number("page", 1) or 1
    with visit.reading() as tx:
        on_trial = catalog.page(tx, IN_ROLLOUT, limit=TRIALS + 1, skip=(page - 1) * TRIALS)
        trials = [(version, rollout_status(tx, version)) for version in on_trial[:TRIALS]]
        return visit.show(
            "rollouts.html",
            tx,
            trials=[(version, trial, chart(trial)) for version, trial in trials],
            lists={
                name: catalog.page(tx, [name], limit=LISTED)
                for name in (PatchStatus.APPROVED, PatchStatus.ACTIVE, PatchStatus.ROLLED_BACK)
            },
            alerts=status.latest_alerts(tx),
            page=page,
            more=len(on_trial) > TRIALS,
        )


@routes.page("/patches/{key}/release", role="reviewer")
def release_page(visit: PageRequest) -> Response:
    return _confirmation(visit, "release.html", _plan_release)


@routes.action("/patches/{key}/release", role="reviewer", back=release_page)
def release(visit: PageRequest) -> Response:
    percent = _percent(visit)
    with visit.writing() as tx:
        moved = releases.rollout(tx, _as_seen(visit, _plan_release(tx, visit)).versions, percent)
    reach = f"in force for {percent:g}% of runs" if percent else "in shadow, where it only logs"
    return visit.go(visit.url("rollouts"), f"{moved[0].id} is {reach}." if moved else "Nothing was changed.")


@routes.page("/patches/{key}/rollback", role="reviewer")
def rollback_page(visit: PageRequest) -> Response:
    return _confirmation(visit, "rollback.html", _plan_rollback)


@routes.action("/patches/{key}/rollback", role="reviewer", back=rollback_page)
def roll_back(visit: PageRequest) -> Response:
    with visit.writing() as tx:
        plan = _as_seen(visit, _plan_rollback(tx, visit))
        _, moved, restored, _ = releases.withdraw(tx, plan, PatchStatus.ROLLED_BACK, reason=visit.typed("reason"))
    back = f" {restored[0].key} is back as it stood." if restored else ""
    return visit.go(visit.url("rollouts"), f"Rolled back {moved[0].id}.{back}")


@routes.action("/pause", role="reviewer", back=rollouts_page)
def pause(visit: PageRequest) -> Response:
    with visit.writing() as tx:
        emergencies.pause(tx, visit.typed("reason"))
    return visit.go(visit.url("rollouts"))


@routes.action("/resume", role="reviewer", back=rollouts_page)
def resume(visit: PageRequest) -> Response:
    with visit.writing() as tx:
        emergencies.resume(tx)
    return visit.go(visit.url("rollouts"), "The patches are in force again.")


def _percent(visit: PageRequest) -> float:
    try:
        return float(visit.asked("percent"))
    except ValueError:
        raise InputError("give the share of runs as a number from 0 to 100") from None


def _plan_release(tx: WorkspaceTransaction, visit: PageRequest) -> ReleasePlan:
    return releases.plan_rollout(tx, [exact(visit)], _percent(visit))


def _plan_rollback(tx: WorkspaceTransaction, visit: PageRequest) -> ReleasePlan:
    """What requires the patch cannot stay without it, and the plan lists it before anything is changed."""
    return releases.plan_withdrawal(tx, exact(visit), PatchStatus.ROLLED_BACK, with_dependants=True)


def _confirmation(
    visit: PageRequest, template: str, planner: Callable[[WorkspaceTransaction, PageRequest], ReleasePlan]
) -> Response:
    with visit.reading() as tx:
        try:
            plan = planner(tx, visit)
        except AnnealError as refusal:
            return visit.show("refusal.html", tx, status=409, refusal=refusal)
        return visit.show(template, tx, plan=plan, seal=plan.digest)


def _as_seen(visit: PageRequest, plan: ReleasePlan) -> ReleasePlan:
    if visit.typed("seal") != plan.digest:
        raise RefusedError("the plan has changed since you saw it", hint="read it again")
    return plan
