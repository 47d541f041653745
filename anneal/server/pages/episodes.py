"""Finding an episode, reading it and labelling it. An id may hold anything, so it goes in the query, not the path."""

from typing import Any

from fastapi import Response

from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import catalog, corrections, episodes, explanations
from anneal.services.workspace import WorkspaceTransaction

routes = PageRouter()
PAGE = 40
OUTCOMES = {"": "All", "failure": "Failed", "success": "Succeeded", "none": "Not labelled"}


@routes.page("/episodes")
def episodes_page(visit: PageRequest) -> Response:
    page, outcome = visit.number("page", 1) or 1, visit.asked("outcome")
    with visit.reading() as tx:
        found = episodes.search(
            tx, outcome=outcome, containing=visit.asked("q").strip(), limit=PAGE + 1, skip=(page - 1) * PAGE
        )
        rows = [(row, episodes.trajectory(tx, row["id"])) for row in found[:PAGE]]
        return visit.show("episodes.html", tx, rows=rows, outcomes=OUTCOMES, page=page, more=len(found) > PAGE)


@routes.page("/episode")
def episode_page(visit: PageRequest) -> Response:
    with visit.reading() as tx:
        episode = episodes.trajectory(tx, visit.asked("id"))
        corrected = corrections.stored(tx, of_episode=episode.id)
        return visit.show("episode.html", tx, episode=episode, corrected=corrected, **_explained(visit, tx, episode.id))


def _explained(visit: PageRequest, tx: WorkspaceTransaction, id: str) -> dict[str, Any]:
    if not explanations.is_live_run(tx, id):
        return {"account": None}
    absence = explanations.why_not(tx, id, visit.asked("not"), exact=True) if visit.asked("not") else None
    ids = sorted({version.id for version in catalog.current(tx)})
    return {"account": explanations.why(tx, id, exact=True), "absence": absence, "patch_ids": ids}


@routes.action("/episode/label", role="contributor", back=episode_page)
def label(visit: PageRequest) -> Response:
    outcome = visit.form.get("outcome", "")
    with visit.writing() as tx:
        episodes.label(tx, visit.asked("id"), outcome)
    return visit.go(visit.url("episode", id=visit.asked("id")), f"Labelled as a {outcome}.")
