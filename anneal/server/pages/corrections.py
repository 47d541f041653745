"""The list of corrections, and the forms that change one or learn from them."""

import re
from collections.abc import Sequence
from typing import Any

from fastapi import Response

from anneal.errors import InputError
from anneal.model.versions import APPROVED, PatchStatus
from anneal.server.pages.correction import correction_page
from anneal.server.pages.decisions import approve_as_seen
from anneal.server.pages.long_actions import Destination, carry_out
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import corrections, lessons, reviews, sightings, teaching
from anneal.services.correction_diffs import replaced_calls
from anneal.services.correction_links import Flag
from anneal.services.unlocked import Transactions
from anneal.services.workspace import WorkspaceTransaction
from anneal.text import counted, listed

routes = PageRouter()
PAGE = 40


@routes.page("/corrections")
def corrections_page(request: PageRequest) -> Response:
    page = request.number("page", 1) or 1
    with request.reading() as tx:
        every = corrections.stored(tx)[::-1]
        if not (shown := every[(page - 1) * PAGE : page * PAGE]):
            request.require_first_page()
        return request.render(
            "corrections.html",
            tx,
            corrections=shown,
            replaced=replaced_calls(tx, shown),
            waiting=sum(stored.verdict is None for stored in every),
            page=page,
            more=len(every) > page * PAGE,
        )


@routes.action("/corrections/{key}/edit", role="contributor", back=correction_page)
def edit_correction(request: PageRequest) -> Response:
    changes = reasons_given(request) | ({"right": request.field("right")} if "right" in request.form else {})
    changes |= {"when": None, "facts": []} if request.field("afresh") else {}
    with request.writing() as tx:
        changed = corrections.edit(tx, request.key, changes)
    return _after_change(request, changed, "Correction changed." if changed.removed else "Nothing was changed.")


@routes.action("/corrections/{key}/choose", role="contributor", back=correction_page)
def choose_reading(request: PageRequest) -> Response:
    if not re.fullmatch("[0-9]{1,9}", number := request.form.get("reading", "")):
        raise InputError("choose one of the readings")
    with request.writing() as tx:
        changed = corrections.choose(tx, request.key, int(number), request.field("condition"))
    return _after_change(request, changed, "Reading chosen.")


@routes.action("/corrections/{key}/mean", role="contributor", back=correction_page)
def choose_alternative(request: PageRequest) -> Response:
    if not (when := request.field("condition")):
        raise InputError("choose one of the readings")
    with request.writing() as tx:
        changed = corrections.edit(tx, request.key, {"when": when})
    return _after_change(request, changed, "Reading chosen.")


@routes.action("/corrections/{key}/facts", role="contributor", back=correction_page)
def pick_facts(request: PageRequest) -> Response:
    form, names = request.form, [name.removeprefix("fact:") for name in request.form if name.startswith("fact:")]
    picked = {name: (form.get(f"test:{name}", ""), form.get(f"text:{name}", "")) for name in names}
    with request.writing() as tx:
        changed = teaching.pick_facts(tx, request.key, picked)
    return _after_change(request, changed, "Facts saved." if changed.removed else "Nothing was changed.")


@routes.action("/corrections/{key}/withdraw", role="contributor", back=correction_page)
def withdraw_correction(request: PageRequest) -> Response:
    with request.writing() as tx:
        changed = corrections.withdraw(tx, request.key)
    return _after_change(request, changed, "Correction withdrawn.")


def _after_change(request: PageRequest, changed: corrections.CorrectionChanged, notice: str) -> Response:
    if not changed.id:
        return request.redirect(request.url("corrections"), notice + flagged_notice(changed.flagged))
    decided = [flag for flag in changed.flagged if flag.status in APPROVED]  # its page learns the others afresh
    return request.redirect(request.url("corrections", changed.id), notice + flagged_notice(decided))


def flagged_notice(flags: Sequence[Flag]) -> str:
    return f" Flagged for another look: {listed((flag.patch for flag in flags), limit=4)}." if flags else ""


@routes.action("/learn", role="contributor", back=corrections_page)
def learn(request: PageRequest) -> Response:
    """From everything, or with `correction` from that one again."""
    id = request.field("correction")
    back = request.url("corrections", id) if id else request.url("corrections")

    def act(db: Transactions) -> Destination:
        if not (proposed := lessons.learn_patches(db, id).proposed):
            return Destination(back, "Nothing new was learned.")
        return Destination(
            back if id else request.url(), f"Learned {counted(len(proposed), 'patch')}, now up for review."
        )

    return carry_out(request, "learn", back, act)


def reasons_given(request: PageRequest) -> dict[str, Any]:
    """The fields that say why a step is wrong."""
    facts = [line for line in request.form.get("facts", "").splitlines() if line.strip()]
    return {name: request.field(name) for name in ("note", "when", "since")} | {"facts": facts}


@routes.action("/corrections/{key}/approve", role="reviewer", back=correction_page)
def approve_rule(request: PageRequest) -> Response:
    with request.reading() as tx:
        key = _pending_rule(request, tx)
    approve_as_seen(request, key)
    return request.redirect(request.url("corrections", request.key), "Approved. It takes effect once you release it.")


@routes.action("/corrections/{key}/reject", role="reviewer", back=correction_page)
def reject_rule(request: PageRequest) -> Response:
    with request.writing() as tx:
        reviews.reject(tx, _pending_rule(request, tx), request.field("reason"))
    return request.redirect(request.url("corrections", request.key), "Rejected.")


def _pending_rule(request: PageRequest, tx: WorkspaceTransaction) -> str:
    if not (key := request.form.get("patch", "")).partition("@")[2]:
        raise InputError("a decision must name one version of the rule", hint="use the buttons on this page")
    return sightings.expect_status(tx, key, request.field("seen_status") or PatchStatus.PENDING).key
