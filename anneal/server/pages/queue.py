"""The lists of patches. They show stored assessments, and so replay nothing."""

from fastapi import Response

from anneal.model.versions import RELEASED, WITHDRAWN, PatchStatus
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import catalog
from anneal.services.correction_links import CorrectionLinks

routes = PageRouter()
PAGE = 25
TABS = {
    "pending": ("To review", (PatchStatus.PENDING,)),
    "approved": ("Approved", (PatchStatus.APPROVED,)),
    "released": ("Released", RELEASED),
    "closed": ("Closed", (PatchStatus.REJECTED, *WITHDRAWN)),
    "draft": ("Drafts", (PatchStatus.DRAFT,)),
    "archived": ("Archived", (PatchStatus.ARCHIVED,)),
}


@routes.page("/")
def queue_page(request: PageRequest) -> Response:
    tab = request.query("status") if request.query("status") in TABS else PatchStatus.PENDING
    page = request.number("page", 1) or 1
    with request.reading() as tx:
        found = catalog.page(
            tx, TABS[tab][1], containing=request.query("q").strip(), limit=PAGE + 1, skip=(page - 1) * PAGE
        )
        flags = CorrectionLinks(tx).flags(found)
        return request.render(
            "queue.html", tx, tabs=TABS, tab=tab, versions=found[:PAGE], flags=flags, page=page, more=len(found) > PAGE
        )
