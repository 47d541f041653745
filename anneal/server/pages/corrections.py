"""The pages for changing a correction, and for learning from corrections."""

import re
from collections.abc import Sequence
from typing import Any

from fastapi import Response

from anneal.errors import InputError
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import corrections, episodes, lessons
from anneal.services.correction_links import Flag
from anneal.text import counted, listed

routes = PageRouter()
PAGE = 40


@routes.page("/corrections")
def corrections_page(request: PageRequest) -> Response:
    page = request.number("page", 1) or 1
    with request.reading() as tx:
        every = corrections.stored(tx)[::-1]
        return request.render(
            "corrections.html",
            tx,
            corrections=every[(page - 1) * PAGE : page * PAGE],
            waiting=sum(stored.verdict is None for stored in every),
            page=page,
            more=len(every) > page * PAGE,
        )


@routes.page("/corrections/{key}")
def correction_page(request: PageRequest) -> Response:
    with request.reading() as tx:
        stored = corrections.find(tx, request.key)
        calls = episodes.trajectory(tx, str(stored.correction.wrong)).calls
        call = next((call for call in calls if call.index == stored.correction.step), None)
        return request.render("correction.html", tx, stored=stored, call=call)


@routes.action("/corrections/{key}/edit", role="contributor", back=correction_page)
def edit_correction(request: PageRequest) -> Response:
    changes = reasons_given(request) | ({"right": request.field("right")} if "right" in request.form else {})
    with request.writing() as tx:
        changed = corrections.edit(tx, request.key, changes)
    return _after_change(request, changed, "Correction changed." if changed.removed else "Nothing was changed.")


@routes.action("/corrections/{key}/choose", role="contributor", back=correction_page)
def choose_reading(request: PageRequest) -> Response:
    if not re.fullmatch("[0-9]{1,9}", number := request.form.get("reading", "")):
        raise InputError("choose one of the readings")
    with request.writing() as tx:
        changed = corrections.choose(tx, request.key, int(number), request.field("condition"))
    return _after_change(request, changed, "Reading chosen. Learn now to get its patch.")


@routes.action("/corrections/{key}/withdraw", role="contributor", back=correction_page)
def withdraw_correction(request: PageRequest) -> Response:
    with request.writing() as tx:
        changed = corrections.withdraw(tx, request.key)
    return _after_change(request, changed, "Correction withdrawn.")


def _after_change(request: PageRequest, changed: corrections.CorrectionChanged, notice: str) -> Response:
    url = request.url("corrections", changed.id) if changed.id else request.url("corrections")
    return request.redirect(url, notice + flagged_notice(changed.flagged))


def flagged_notice(flags: Sequence[Flag]) -> str:
    return f" Flagged for another look: {listed((flag.patch for flag in flags), limit=4)}." if flags else ""


@routes.action("/learn", role="contributor", back=corrections_page)
def learn(request: PageRequest) -> Response:
    with request.reading() as tx:
        found, _ = lessons.run_learner(tx)
    with request.writing() as tx:
        proposed = lessons.propose_lessons(tx, found).proposed
    if not proposed:
        return request.redirect(request.url("corrections"), "Nothing new was learned.")
    return request.redirect(request.url(), f"Learned {counted(len(proposed), 'patch')}, now up for review.")


def reasons_given(request: PageRequest) -> dict[str, Any]:
    """The fields that say why a step is wrong."""
    facts = [line for line in request.form.get("facts", "").splitlines() if line.strip()]
    return {name: request.field(name) for name in ("note", "when", "since")} | {"facts": facts}
