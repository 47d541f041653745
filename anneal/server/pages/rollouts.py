"""Watching what is released, and changing it. A change is shown as a plan first, with its warnings."""

from collections.abc import Callable

from fastapi import Response

from anneal.errors import AnnealError, InputError, RefusedError
from anneal.model.versions import IN_ROLLOUT, PatchStatus
from anneal.server.pages.chart import chart
from anneal.server.pages.decisions import exact_key
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import catalog, emergencies, releases, status
from anneal.services.older_interceptors import current_warnings
from anneal.services.releases import ReleasePlan
from anneal.services.rollouts import rollout_status
from anneal.services.workspace import WorkspaceTransaction

routes = PageRouter()
PAGE = 10  # few, since each rollout reads all its runs
LISTED = 10


@routes.page("/rollouts")
def rollouts_page(request: PageRequest) -> Response:
    page = request.number("page", 1) or 1
    with request.reading() as tx:
        versions = catalog.page(tx, IN_ROLLOUT, limit=PAGE + 1, skip=(page - 1) * PAGE)
        rollouts = [(version, rollout_status(tx, version)) for version in versions[:PAGE]]
        return request.render(
            "rollouts.html",
            tx,
            rollouts=[(version, rollout, chart(rollout)) for version, rollout in rollouts],
            lists={
                name: catalog.page(tx, [name], limit=LISTED)
                for name in (PatchStatus.APPROVED, PatchStatus.ACTIVE, PatchStatus.ROLLED_BACK)
            },
            warnings=current_warnings(tx),
            alerts=status.latest_alerts(tx),
            page=page,
            more=len(versions) > PAGE,
        )


@routes.page("/patches/{key}/release", role="reviewer")
def release_page(request: PageRequest) -> Response:
    return _confirmation(request, "release.html", _plan_release)


@routes.action("/patches/{key}/release", role="reviewer", back=release_page)
def release(request: PageRequest) -> Response:
    percent = _percent(request)
    with request.writing() as tx:
        moved = releases.rollout(tx, _expect_unchanged(request, _plan_release(tx, request)).versions, percent)
    reach = f"in force for {percent:g}% of runs" if percent else "in shadow, where it only logs"
    return request.redirect(request.url("rollouts"), f"{moved[0].id} is {reach}." if moved else "Nothing was changed.")


@routes.page("/patches/{key}/rollback", role="reviewer")
def rollback_page(request: PageRequest) -> Response:
    return _confirmation(request, "rollback.html", _plan_rollback)


@routes.action("/patches/{key}/rollback", role="reviewer", back=rollback_page)
def roll_back(request: PageRequest) -> Response:
    with request.writing() as tx:
        plan = _expect_unchanged(request, _plan_rollback(tx, request))
        _, moved, restored, _ = releases.withdraw(tx, plan, PatchStatus.ROLLED_BACK, reason=request.field("reason"))
    back = f" {restored[0].key} is back as it stood." if restored else ""
    return request.redirect(request.url("rollouts"), f"Rolled back {moved[0].id}.{back}")


@routes.action("/pause", role="reviewer", back=rollouts_page)
def pause(request: PageRequest) -> Response:
    with request.writing() as tx:
        emergencies.pause(tx, request.field("reason"))
    return request.redirect(request.url("rollouts"))


@routes.action("/resume", role="reviewer", back=rollouts_page)
def resume(request: PageRequest) -> Response:
    with request.writing() as tx:
        emergencies.resume(tx)
    return request.redirect(request.url("rollouts"), "The patches are in force again.")


def _percent(request: PageRequest) -> float:
    try:
        return float(request.query("percent"))
    except ValueError:
        raise InputError("give the share of runs as a number from 0 to 100") from None


def _plan_release(tx: WorkspaceTransaction, request: PageRequest) -> ReleasePlan:
    return releases.plan_rollout(tx, [exact_key(request)], _percent(request))


def _plan_rollback(tx: WorkspaceTransaction, request: PageRequest) -> ReleasePlan:
    """What requires the patch cannot stay without it, and the plan lists it before anything is changed."""
    return releases.plan_withdrawal(tx, exact_key(request), PatchStatus.ROLLED_BACK, with_dependants=True)


def _confirmation(
    request: PageRequest, template: str, planner: Callable[[WorkspaceTransaction, PageRequest], ReleasePlan]
) -> Response:
    with request.reading() as tx:
        try:
            plan = planner(tx, request)
        except AnnealError as refusal:
            return request.render("refusal.html", tx, status=409, refusal=refusal)
        return request.render(template, tx, plan=plan, seal=plan.digest)


def _expect_unchanged(request: PageRequest, plan: ReleasePlan) -> ReleasePlan:
    if request.field("seal") != plan.digest:
        raise RefusedError("the plan has changed since you saw it", hint="read it again")
    return plan
