"""Finding an episode, reading it and labelling it. An id may hold anything, so it goes in the query, not the path."""

from typing import Any

from fastapi import Response

from anneal.server.pages.routing import Routes
from anneal.server.pages.visit import Visit
from anneal.store import corrections, episodes, patches, runs
from anneal.workspace import explaining, history
from anneal.workspace.desk import Desk

routes = Routes()
PAGE = 40
OUTCOMES = {"": "All", "failure": "Failed", "success": "Succeeded", "none": "Not labelled"}


@routes.page("/episodes")
def episodes_page(visit: Visit) -> Response:
    page, outcome = visit.number("page", 1) or 1, visit.asked("outcome")
    with visit.reading() as desk:
        found = episodes.latest(
            desk, outcome=outcome, containing=visit.asked("q").strip(), limit=PAGE + 1, skip=(page - 1) * PAGE
        )
        rows = [(row, history.trajectory(desk, row["id"])) for row in found[:PAGE]]
        return visit.show("episodes.html", desk, rows=rows, outcomes=OUTCOMES, page=page, more=len(found) > PAGE)


@routes.page("/episode")
def episode_page(visit: Visit) -> Response:
    with visit.reading() as desk:
        episode = history.trajectory(desk, visit.asked("id"))
        corrected = [stored for stored in corrections.every(desk) if stored.correction.wrong == episode.id]
        return visit.show(
            "episode.html", desk, episode=episode, corrected=corrected, **_explained(visit, desk, episode.id)
        )


def _explained(visit: Visit, desk: Desk, id: str) -> dict[str, Any]:
    if not runs.of_episode(desk, id):
        return {"account": None}
    absence = explaining.why_not(desk, id, visit.asked("not"), exact=True) if visit.asked("not") else None
    ids = sorted({version.id for version in patches.having(desk)})
    return {"account": explaining.why(desk, id, exact=True), "absence": absence, "patch_ids": ids}


@routes.action("/episode/label", role="contributor", back=episode_page)
def label(visit: Visit) -> Response:
    outcome = visit.form.get("outcome", "")
    with visit.writing() as desk:
        history.label(desk, visit.asked("id"), outcome)
    return visit.go(visit.url("episode", id=visit.asked("id")), f"Labelled as a {outcome}.")
