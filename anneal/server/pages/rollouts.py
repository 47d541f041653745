"""Watching what is released, and changing it. A change is shown as a plan first, with its warnings."""

from collections.abc import Callable

from fastapi import Response

from anneal.model.errors import AnnealError, InputError, RefusedError
from anneal.server.pages.chart import chart
from anneal.server.pages.deciding import exact
from anneal.server.pages.routing import Routes
from anneal.server.pages.visit import Visit
from anneal.store import fleet
from anneal.store.database import digest
from anneal.workspace import alerting, browsing, emergencies, releasing
from anneal.workspace.desk import Desk
from anneal.workspace.monitoring import trial_of
from anneal.workspace.releasing import Plan

routes = Routes()
TRIALS = 10  # on one page, since each reads all its runs
LISTED = 10


@routes.page("/rollouts")
def rollouts_page(visit: Visit) -> Response:
    page = visit.number("page", 1) or 1
    with visit.reading() as desk:
        on_trial = browsing.page(desk, ["shadow", "canary"], limit=TRIALS + 1, skip=(page - 1) * TRIALS)
        trials = [(version, trial_of(desk, version)) for version in on_trial[:TRIALS]]
        return visit.show(
            "rollouts.html",
            desk,
            trials=[(version, trial, chart(trial)) for version, trial in trials],
            lists={name: browsing.page(desk, [name], limit=LISTED) for name in ("approved", "active", "rolled_back")},
            alerts=[(alert, alerting.message(alert)) for alert in fleet.latest_alerts(desk)],
            page=page,
            more=len(on_trial) > TRIALS,
        )


@routes.page("/patches/{key}/release", role="reviewer")
def release_page(visit: Visit) -> Response:
    return _confirmation(visit, "release.html", _plan_release)


@routes.action("/patches/{key}/release", role="reviewer", back=release_page)
def release(visit: Visit) -> Response:
    percent = _percent(visit)
    with visit.writing() as desk:
        moved = releasing.rollout(desk, _as_seen(visit, _plan_release(desk, visit)).versions, percent)
    reach = f"in force for {percent:g}% of runs" if percent else "in shadow, where it only logs"
    return visit.go(visit.url("rollouts"), f"{moved[0].id} is {reach}." if moved else "Nothing was changed.")


@routes.page("/patches/{key}/rollback", role="reviewer")
def rollback_page(visit: Visit) -> Response:
    return _confirmation(visit, "rollback.html", _plan_rollback)


@routes.action("/patches/{key}/rollback", role="reviewer", back=rollback_page)
def roll_back(visit: Visit) -> Response:
    with visit.writing() as desk:
        plan = _as_seen(visit, _plan_rollback(desk, visit))
        moved, restored = releasing.withdraw(desk, plan.versions, "rolled_back", reason=visit.typed("reason"))
    back = f" {restored[0].key} is back as it stood." if restored else ""
    return visit.go(visit.url("rollouts"), f"Rolled back {moved[0].id}.{back}")


@routes.action("/pause", role="reviewer", back=rollouts_page)
def pause(visit: Visit) -> Response:
    with visit.writing() as desk:
        emergencies.pause(desk, visit.typed("reason"))
    return visit.go(visit.url("rollouts"))


@routes.action("/resume", role="reviewer", back=rollouts_page)
def resume(visit: Visit) -> Response:
    with visit.writing() as desk:
        emergencies.resume(desk)
    return visit.go(visit.url("rollouts"), "The patches are in force again.")


def _percent(visit: Visit) -> float:
    try:
        return float(visit.asked("percent"))
    except ValueError:
        raise InputError("give the share of runs as a number from 0 to 100") from None


def _plan_release(desk: Desk, visit: Visit) -> Plan:
    return releasing.plan_rollout(desk, [exact(visit)], _percent(visit))


def _plan_rollback(desk: Desk, visit: Visit) -> Plan:
    """What requires the patch cannot stay without it, and the plan lists it before anything is changed."""
    return releasing.plan_withdrawal(desk, exact(visit), "rolled_back", with_dependants=True)


def _confirmation(visit: Visit, template: str, planner: Callable[[Desk, Visit], Plan]) -> Response:
    with visit.reading() as desk:
        try:
            plan = planner(desk, visit)
        except AnnealError as refusal:
            return visit.show("refusal.html", desk, status=409, refusal=refusal)
        return visit.show(template, desk, plan=plan, seal=_seal(plan))


def _seal(plan: Plan) -> str:
    """Leaves out the messages, whose witnesses may differ from one run of the solver to the next."""
    return digest([[v.key for v in plan.versions], sorted([w.check, *w.patches] for w in plan.warnings)])


def _as_seen(visit: Visit, plan: Plan) -> Plan:
    if visit.typed("seal") != _seal(plan):
        raise RefusedError("the plan has changed since you saw it", hint="read it again")
    return plan
