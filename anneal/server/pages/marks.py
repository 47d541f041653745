"""The forms that refine a patch with no expression: marking a stop, and changing its values.

Both stand on the patch's page and on the page of a correction, and lead back to where they were sent from.
"""

from fastapi import Response

from anneal.errors import InputError
from anneal.server.pages import patch_forms
from anneal.server.pages.correction import show_correction
from anneal.server.pages.decisions import exact_key
from anneal.server.pages.long_actions import Destination, carry_out
from anneal.server.pages.patch import patch_page
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import adjusting, catalog, marks
from anneal.services.unlocked import Transactions

routes = PageRouter()
_MARKS = {"right": True, "wrong": False, "clear": None}


def _origin_page(request: PageRequest) -> Response:
    return show_correction(request, request.query("from")) if request.query("from") else patch_page(request)


def _origin_url(request: PageRequest, key: str, *, at: str = "", **params: object) -> str:
    if correction := request.query("from"):
        return request.url("corrections", correction, at=at)
    return request.url("patches", key, at=at, **params)


@routes.action("/patches/{key}/mark", role="reviewer", back=_origin_page)
def mark(request: PageRequest) -> Response:
    if (word := request.field("mark") or "") not in _MARKS:
        raise InputError("mark the stop right or wrong")
    key = exact_key(request)

    def act(db: Transactions) -> Destination:
        marked = marks.mark(db, key, {request.form.get("stop", ""): _MARKS[word]})
        if marked.narrowed:
            return Destination(_origin_url(request, marked.narrowed.version.key, stops=1), marked.message)
        at = "" if marked.assessment.scorecard.evidence.marked_wrong else "stops"  # the notice at the top says why
        return Destination(_origin_url(request, key, stops=1, at=at), marked.message)

    return carry_out(request, "mark", _origin_url(request, key, stops=1), act)


@routes.action("/patches/{key}/adjust", role="contributor", back=_origin_page)
def adjust(request: PageRequest) -> Response:
    key = exact_key(request)
    with request.reading() as tx:  # a refusal from the job could come too late to give the form back
        patch_forms.check_values(catalog.editable(tx, key).patch, request.form)

    def act(db: Transactions) -> Destination:
        if not (new := adjusting.adjust(db, key, request.form).new):
            return Destination(_origin_url(request, key), "Nothing was changed.")
        version = new[0].version
        return Destination(
            _origin_url(request, version.key), f"Version {version.version} is checked and up for review."
        )

    return carry_out(request, "adjust", _origin_url(request, key), act)
