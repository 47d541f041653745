"""The lists of patches. They show stored assessments, and have those on the page renewed if they are outdated."""

from collections import Counter

from fastapi import Response

from anneal.model.versions import RELEASED, WITHDRAWN, PatchStatus
from anneal.server.pages.assessed import assessed
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import catalog, reviews, search
from anneal.services.correction_links import CorrectionLinks
from anneal.services.skipped_look_ups import LookUpTies

routes = PageRouter()
PAGE = 25
PATIENCE_SECONDS = 0.4
TABS = {
    "pending": ("To review", (PatchStatus.PENDING,)),
    "approved": ("Approved", (PatchStatus.APPROVED,)),
    "released": ("Released", RELEASED),
    "closed": ("Closed", (PatchStatus.REJECTED, *WITHDRAWN)),
    "draft": ("Drafts", (PatchStatus.DRAFT,)),
    "archived": ("Archived", (PatchStatus.ARCHIVED,)),
}
SEARCH_TABS = {"all": ("All", tuple(PatchStatus)), **TABS}


@routes.page("/")
def queue_page(request: PageRequest) -> Response:
    page, query = request.number("page", 1) or 1, request.query("q").strip()
    tabs, skip = SEARCH_TABS if query else TABS, (page - 1) * PAGE
    tab = request.query("status") if request.query("status") in tabs else next(iter(tabs))
    with request.reading() as tx:
        matches = catalog.matching(tx, query) if query else []
        in_tab = [version for version in matches if version.status in tabs[tab][1]]
        found = in_tab[skip : skip + PAGE + 1] if query else catalog.page(tx, tabs[tab][1], limit=PAGE + 1, skip=skip)
    checks = assessed(request, (tab, page, query), [version.key for version in found[:PAGE]], PATIENCE_SECONDS)
    with request.reading() as tx:
        return request.render(
            "queue.html",
            tx,
            tabs=tabs,
            tab=tab,
            versions=checks.versions,
            checks=checks,
            flags=CorrectionLinks(tx).flags(found),
            to_read={version.key: reviews.why_to_read(tx, version) for version in checks.versions},
            look_ups=LookUpTies(tx),
            query=query,
            matches=Counter(version.status for version in matches),
            total=len(in_tab),
            excerpts={version.key: search.patch_excerpt(version, query) for version in found if query},
            page=page,
            more=len(found) > PAGE,
        )
