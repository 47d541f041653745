"""The list of episodes."""

from fastapi import Response

from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import episodes

routes = PageRouter()
PAGE = 40
OUTCOMES = {"": "All", "failure": "Failed", "success": "Succeeded", "none": "Not labelled"}


@routes.page("/episodes")
def episodes_page(request: PageRequest) -> Response:
    page, outcome = request.number("page", 1) or 1, request.query("outcome")
    with request.reading() as tx:
        found = episodes.search(
            tx, outcome=outcome, containing=request.query("q").strip(), limit=PAGE + 1, skip=(page - 1) * PAGE
        )
        rows = [(row, episodes.trajectory(tx, row["id"])) for row in found[:PAGE]]
        return request.render("episodes.html", tx, rows=rows, outcomes=OUTCOMES, page=page, more=len(found) > PAGE)
