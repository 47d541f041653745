"""What a person can do about a patch that is up for review."""

from dataclasses import replace
from typing import cast, get_args

from fastapi import Response

from anneal.model.errors import InputError, RefusedError
from anneal.server.pages import editing
from anneal.server.pages.patch import patch_page
from anneal.server.pages.routing import Routes
from anneal.server.pages.visit import Visit
from anneal.store import patches
from anneal.store.patches import Version
from anneal.workspace import asking, assessing, proposing, reviewing
from anneal.workspace.desk import Desk

routes = Routes()


def exact(visit: Visit) -> str:
    """A bare id could mean a version that was proposed after the person looked."""
    if not visit.key.partition("@")[2]:
        raise InputError("a decision must name one version of the patch", hint="use the buttons on this page")
    return visit.key


@routes.action("/patches/{key}/approve", role="reviewer", back=patch_page)
def approve(visit: Visit) -> Response:
    with visit.writing() as desk:
        reviewing.approve(desk, [exact(visit)], waive=visit.typed("waive"), note=visit.typed("reason"))
    return visit.go(visit.url("patches", visit.key), "Approved. It takes effect once you release it.")


@routes.action("/patches/{key}/reject", role="reviewer", back=patch_page)
def reject(visit: Visit) -> Response:
    with visit.writing() as desk:
        version = reviewing.reject(desk, exact(visit), visit.typed("reason"))
    return visit.go(visit.url(), f"Rejected {version.id}.")


@routes.action("/patches/{key}/check", role="contributor", back=patch_page)
def check_again(visit: Visit) -> Response:
    with visit.reading() as desk:  # the long part keeps no writer waiting
        assessments = assessing.assess(desk, [patches.find(desk, exact(visit))])
    with visit.writing() as desk:
        assessing.remember(desk, assessments)
    return visit.go(visit.url("patches", visit.key), "Checked against today's patches and episodes.")


@routes.action("/patches/{key}/edit", role="contributor", back=patch_page)
def edit(visit: Visit) -> Response:
    with visit.writing() as desk:
        version = _latest(desk, visit)
        origin = replace(version.provenance, alternatives=(), note=f"made from version {version.version}")
        proposed = proposing.propose(desk, [(editing.edited(version.patch, visit.form), origin)])
    return _go_to(visit, proposed)


@routes.action("/patches/{key}/resolve", role="contributor", back=patch_page)
def resolve(visit: Visit) -> Response:
    if (way := visit.typed("way")) not in get_args(proposing.Way):
        raise InputError("choose a way out of the conflict")
    with visit.writing() as desk:
        other = visit.typed("other") or ""
        proposed = proposing.resolve(desk, _latest(desk, visit).key, other, cast(proposing.Way, way))
    return _go_to(visit, proposed)


@routes.action("/patches/{key}/answer", role="contributor", back=patch_page)
def answer(visit: Visit) -> Response:
    if (reply := visit.typed("answer")) not in ("yes", "no"):
        raise InputError("answer yes or no")
    with visit.reading() as desk:
        asked = next(asking.questions(desk, [exact(visit)]), None)
    if not asked or asked.token != visit.typed("question"):
        raise RefusedError("the question has changed since it was put", hint="read it again")
    with visit.writing() as desk:
        proposed = asking.answer(desk, asked, reply == "yes")
    return _go_to(visit, proposed, ask="1", at="questions")


def _latest(desk: Desk, visit: Visit) -> Version:
    """Changing an earlier version would silently undo what someone else has done since."""
    version = patches.find(desk, exact(visit))
    if (latest := patches.find(desk, version.id)).key != version.key:
        raise RefusedError(f"{latest.author} has proposed version {latest.version} since", hint="change that one")
    return version


def _go_to(visit: Visit, proposed: proposing.Proposed, **where: str) -> Response:
    if not proposed.new:
        return visit.go(visit.url("patches", proposed.unchanged[0].key), "Nothing was changed.")
    version = proposed.new[0].version
    return visit.go(
        visit.url("patches", version.key, **where), f"Version {version.version} is checked and up for review."
    )
