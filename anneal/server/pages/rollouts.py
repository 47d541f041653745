"""Watching what is released, and changing it. A change is shown as a plan first, with its warnings."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from fastapi import Response

from anneal.errors import AnnealError, InputError, RefusedError
from anneal.model.versions import IN_ROLLOUT, PatchStatus, Version
from anneal.server.pages.chart import chart
from anneal.server.pages.decisions import exact_key
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import catalog, emergencies, releases, status, withdrawals
from anneal.services.older_interceptors import current_warnings
from anneal.services.reach import Reaches
from anneal.services.releases import ReleasePlan
from anneal.services.rollouts import rollout_status
from anneal.services.workspace import WorkspaceTransaction
from anneal.text import figure, listed

routes = PageRouter()
PAGE = 10  # few, since each rollout reads all its runs
LISTED = 10


@routes.page("/rollouts")
def rollouts_page(request: PageRequest) -> Response:
    page, earlier = request.number("page", 1) or 1, request.number("earlier", 0)
    with request.reading() as tx:
        versions, reaches = catalog.page(tx, IN_ROLLOUT, limit=PAGE + 1, skip=(page - 1) * PAGE), Reaches(tx)
        rollouts = [rollout_status(tx, version, reaches) for version in versions[:PAGE]]
        rollbacks, present = status.rollbacks(tx, LISTED + 1, earlier), emergencies.present_pause(tx)
        return request.render(
            "rollouts.html",
            tx,
            rollouts=[(rollout.version, rollout, chart(rollout)) for rollout in rollouts],
            approved=catalog.page(tx, [PatchStatus.APPROVED], limit=LISTED),
            groups=_active_by_reach(tx, reaches, present),
            pause=present,
            rollbacks=[(entry, catalog.with_versions(tx, entry.patch)[0]) for entry in rollbacks[:LISTED]],
            earlier=earlier + LISTED if len(rollbacks) > LISTED else None,
            warnings=current_warnings(tx),
            alerts=[alert for alert in status.latest_alerts(tx) if alert["kind"] != "rollback"],
            page=page,
            more=len(versions) > PAGE,
        )


@routes.page("/patches/{key}/release", role="reviewer")
def release_page(request: PageRequest) -> Response:
    return _confirmation(request, "release.html", _plan_release)


@routes.action("/patches/{key}/release", role="reviewer", back=release_page)
def release(request: PageRequest) -> Response:
    percent = _percent(request)
    done = releases.release(request, [exact_key(request)], percent, confirm=_as_seen(request))
    if not (moved := done.versions):
        return request.redirect(request.url("rollouts"), f"{request.key} stood there already. Nothing was changed.")
    with request.reading() as tx:
        reach = Reaches(tx).of(moved[0])
    if reach.cause:
        notice = f"{moved[0].id} is released. {reach.sentence}"
    elif percent:
        notice = f"{moved[0].id} is in force for {figure(percent)}% of runs."
    else:
        notice = f"{moved[0].id} is in shadow, where it only logs."
    retired = [each.version.key for each in done.side_effects if each.kind == "retired"]
    return request.redirect(request.url("rollouts"), notice + _also("Retired", retired))


@routes.page("/patches/{key}/rollback", role="reviewer")
def rollback_page(request: PageRequest) -> Response:
    return _confirmation(request, "rollback.html", _plan_rollback)


@routes.action("/patches/{key}/rollback", role="reviewer", back=rollback_page)
def roll_back(request: PageRequest) -> Response:
    done = withdrawals.roll_back(
        request, exact_key(request), with_dependants=True, confirm=_as_seen(request), reason=request.field("reason")
    )
    first, *dependants = done.versions
    also = _also("With it", [v.key for v in dependants]) + _also("Restored", [v.key for v in done.restored])
    also += "".join(f" {finding.message}" for finding in done.warnings[:1])
    return request.redirect(request.url("rollouts"), f"Rolled back {first.id}.{also}")


@routes.action("/pause", role="reviewer", back=rollouts_page)
def pause(request: PageRequest) -> Response:
    with request.writing() as tx:
        if not emergencies.pause(tx, request.field("reason")):
            raise RefusedError("the process was paused already, so nothing was changed")
    return request.redirect(request.url("rollouts"))


@routes.action("/resume", role="reviewer", back=rollouts_page)
def resume(request: PageRequest) -> Response:
    with request.writing() as tx:
        if not (present := emergencies.present_pause(tx)):
            raise RefusedError("the process was resumed already, so nothing was changed")
        if request.field("seal") not in (None, present.digest):
            message = "the pause or what it holds back has changed since you saw it, so nothing was resumed"
            raise RefusedError(message, hint="read it again")
        emergencies.resume(tx)
    return request.redirect(request.url("rollouts"), "The patches are in force again.")


def _active_by_reach(
    tx: WorkspaceTransaction, reaches: Reaches, present: emergencies.Pause | None
) -> dict[str, list[Version]]:
    """The newest active versions, and during a pause first those that it spares."""
    spared = [v for v in reversed(present.exempt) if v.status == PatchStatus.ACTIVE][:LISTED] if present else []
    groups: dict[str, list[Version]] = {"everywhere": [], "partly": [], "off": []}
    for version in {v.key: v for v in (*spared, *catalog.page(tx, [PatchStatus.ACTIVE], limit=LISTED))}.values():
        share = reaches.of(version).percent
        groups["everywhere" if share == 100 else "partly" if share else "off"].append(version)
    return groups


def _also(label: str, keys: Sequence[str]) -> str:
    return f" {label}: {listed(keys, limit=LISTED)}." if keys else ""


def _as_seen(request: PageRequest) -> releases.Confirm:
    return lambda _, plan: plan.confirmed(request.field("seal"))


def _percent(request: PageRequest) -> float:
    try:
        return float(request.query("percent"))
    except ValueError:
        raise InputError("give the share of runs as a number from 0 to 100") from None


def _plan_release(tx: WorkspaceTransaction, request: PageRequest) -> ReleasePlan:
    return releases.plan_rollout(tx, [exact_key(request)], _percent(request))


def _plan_rollback(tx: WorkspaceTransaction, request: PageRequest) -> ReleasePlan:
    """What requires the patch cannot stay without it, and the plan lists it before anything is changed."""
    return withdrawals.plan_withdrawal(tx, exact_key(request), PatchStatus.ROLLED_BACK, with_dependants=True)


def _confirmation(
    request: PageRequest, template: str, planner: Callable[[WorkspaceTransaction, PageRequest], ReleasePlan]
) -> Response:
    with request.reading() as tx:
        change = status.last_change(tx, request.key)
        try:
            plan = planner(tx, request)
        except AnnealError as refusal:
            refused = replace(request, error=None)  # the page itself gives the reason
            return refused.render("refusal.html", tx, status=409, refusal=refusal, change=change)
        return request.render(template, tx, plan=plan, seal=plan.digest, change=change)
