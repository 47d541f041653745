"""Reading an episode and labelling it. An id may hold anything, so it goes in the query, not the path."""

from typing import Any

from fastapi import Response

from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import catalog, corrections, episodes, explanations, handovers
from anneal.services.workspace import WorkspaceTransaction

routes = PageRouter()


@routes.page("/episode")
def episode_page(request: PageRequest) -> Response:
    with request.reading() as tx:
        episode = episodes.trajectory(tx, request.query("id"))
        return request.render(
            "episode.html",
            tx,
            episode=episode,
            corrected=corrections.stored(tx, of_episode=episode.id),
            attempts=handovers.attempts_of(tx, episode.id),
            **_explained(request, tx, episode.id),
        )


def _explained(request: PageRequest, tx: WorkspaceTransaction, id: str) -> dict[str, Any]:
    if not explanations.is_live_run(tx, id):
        return {"explanation": None}
    non_match = explanations.why_not(tx, id, request.query("not"), exact=True) if request.query("not") else None
    ids = sorted({version.id for version in catalog.current(tx)})
    return {"explanation": explanations.why(tx, id, exact=True), "non_match": non_match, "patch_ids": ids}


@routes.action("/episode/label", role="contributor", back=episode_page)
def label(request: PageRequest) -> Response:
    with request.writing() as tx:
        outcome = episodes.label(tx, request.query("id"), request.form.get("outcome", ""))
    notice = f"Labelled as a {outcome}." if outcome else "The label is taken off."
    return request.redirect(request.url("episode", id=request.query("id")), notice)
