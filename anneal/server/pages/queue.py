"""The lists of patches. They show stored assessments, and so replay nothing."""

from fastapi import Response

from anneal.model.versions import RELEASED, WITHDRAWN, PatchStatus
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import catalog

routes = PageRouter()
PAGE = 25
SHELVES = {
    "pending": ("To review", (PatchStatus.PENDING,)),
    "approved": ("Approved", (PatchStatus.APPROVED,)),
    "released": ("Released", RELEASED),
    "closed": ("Closed", (PatchStatus.REJECTED, *WITHDRAWN)),
    "draft": ("Drafts", (PatchStatus.DRAFT,)),
    "archived": ("Archived", (PatchStatus.ARCHIVED,)),
}


@routes.page("/")
def queue_page(visit: PageRequest) -> Response:
    shelf = visit.asked("status") if visit.asked("status") in SHELVES else PatchStatus.PENDING
    page = visit.number("page", 1) or 1
    with visit.reading() as tx:
        found = catalog.page(
            tx, SHELVES[shelf][1], containing=visit.asked("q").strip(), limit=PAGE + 1, skip=(page - 1) * PAGE
        )
        return visit.show(
            "queue.html", tx, shelves=SHELVES, shelf=shelf, versions=found[:PAGE], page=page, more=len(found) > PAGE
        )
