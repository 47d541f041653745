"""The list of episodes."""

from fastapi import Response

from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import search

routes = PageRouter()
PAGE = 40
OUTCOMES = {"": "All", "failure": "Failed", "success": "Succeeded", "none": "Not labelled"}


@routes.page("/episodes")
def episodes_page(request: PageRequest) -> Response:
    page, query = request.number("page", 1) or 1, request.query("q").strip()
    outcome = request.query("outcome") if request.query("outcome") in OUTCOMES else ""
    with request.reading() as tx:
        found = search.find_episodes(tx, query, outcome=outcome, limit=PAGE, skip=(page - 1) * PAGE)
        return request.render(
            "episodes.html",
            tx,
            found=found,
            query=query,
            process=tx.process,
            outcomes=OUTCOMES,
            outcome=outcome,
            page=page,
            more=found.total > page * PAGE,
        )
