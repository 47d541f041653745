"""The form that marks one of a patch's stops."""

from fastapi import Response

from anneal.errors import InputError
from anneal.server.pages.decisions import exact_key
from anneal.server.pages.patch import patch_page
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import marks

routes = PageRouter()
_MARKS = {"right": True, "wrong": False, "clear": None}


@routes.action("/patches/{key}/mark", role="reviewer", back=patch_page)
def mark(request: PageRequest) -> Response:
    if (word := request.field("mark") or "") not in _MARKS:
        raise InputError("mark the stop right or wrong")
    with request.writing() as tx:
        marked = marks.mark(tx, exact_key(request), {request.form.get("stop", ""): _MARKS[word]})
    if marked.narrowed:
        return request.redirect(request.url("patches", marked.narrowed.version.key, stops=1), marked.message)
    at = "" if marked.assessment.scorecard.evidence.marked_wrong else "stops"  # the notice at the top says why
    return request.redirect(request.url("patches", request.key, stops=1, at=at), marked.message)
