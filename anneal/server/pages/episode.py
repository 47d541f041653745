"""Reading an episode and labelling it. An id may hold anything, so it goes in the query, not the path."""

from typing import Any

from fastapi import Response

from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import catalog, corrections, episodes, explanations
from anneal.services.workspace import WorkspaceTransaction

routes = PageRouter()


@routes.page("/episode")
def episode_page(request: PageRequest) -> Response:
    with request.reading() as tx:
        episode = episodes.trajectory(tx, request.query("id"))
        corrected = corrections.stored(tx, of_episode=episode.id)
        return request.render(
            "episode.html", tx, episode=episode, corrected=corrected, **_explained(request, tx, episode.id)
        )


def _explained(request: PageRequest, tx: WorkspaceTransaction, id: str) -> dict[str, Any]:
    if not explanations.is_live_run(tx, id):
        return {"explanation": None}
    non_match = explanations.why_not(tx, id, request.query("not"), exact=True) if request.query("not") else None
    ids = sorted({version.id for version in catalog.current(tx)})
    return {"explanation": explanations.why(tx, id, exact=True), "non_match": non_match, "patch_ids": ids}


@routes.action("/episode/label", role="contributor", back=episode_page)
def label(request: PageRequest) -> Response:
    outcome = request.form.get("outcome", "")
    with request.writing() as tx:
        episodes.label(tx, request.query("id"), outcome)
    return request.redirect(request.url("episode", id=request.query("id")), f"Labelled as a {outcome}.")
