"""The page of recurring problems, where teaching starts."""

from typing import Any

from fastapi import Response

from anneal.model.progress import Progress
from anneal.server.pages.jobs import in_background, jobs_of, working
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import READER, PageRouter
from anneal.services import corrections, insights

routes = PageRouter()
SHOWN = 30


@routes.page("/insights")
def insights_page(request: PageRequest) -> Response:
    """A decision starts the work afresh. New episodes only offer to, as on a live server they never stop coming."""
    workspace = request.workspace
    with request.reading() as tx:
        process, (decisions, episodes) = tx.process, insights.grounds(tx)

        def work(progress: Progress) -> tuple[dict[str, Any], object]:
            with workspace.reading(process, progress=progress) as tx:
                return insights.Report(tx, insights.analyse(tx)).to_data(SHOWN), insights.grounds(tx)[1]

        job = in_background(request, ("insights", process), work, basis=decisions)
        if not job.result:
            return working(request, tx, job, "Looking for recurring problems", "Insights")
        report, episodes_then = job.result
        corrected = {(each.correction.wrong, each.correction.step): each for each in corrections.stored(tx)}
        return request.render(
            "insights.html", tx, report=report, corrected=corrected, is_outdated=episodes != episodes_then
        )


@routes.action("/insights/renew", role=READER, back=insights_page)
def renew_insights(request: PageRequest) -> Response:
    with request.reading() as tx:
        jobs_of(request).discard(("insights", tx.process))
    return request.redirect(request.url("insights"))
