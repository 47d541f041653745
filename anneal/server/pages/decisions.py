"""What a person can do about a patch that is up for review."""

from typing import cast, get_args

from fastapi import Response

from anneal.errors import InputError, RefusedError
from anneal.server.pages import patch_forms
from anneal.server.pages.patch import patch_page
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import assessments, catalog, proposals, questions, reviews

routes = PageRouter()


def exact(visit: PageRequest) -> str:
    """A bare id could mean a version that was proposed after the person looked."""
    if not visit.key.partition("@")[2]:
        raise InputError("a decision must name one version of the patch", hint="use the buttons on this page")
    return visit.key


@routes.action("/patches/{key}/approve", role="reviewer", back=patch_page)
def approve(visit: PageRequest) -> Response:
    with visit.writing() as tx:
        reviews.approve(tx, [exact(visit)], waive=visit.typed("waive"), note=visit.typed("reason"))
    return visit.go(visit.url("patches", visit.key), "Approved. It takes effect once you release it.")


@routes.action("/patches/{key}/reject", role="reviewer", back=patch_page)
def reject(visit: PageRequest) -> Response:
    with visit.writing() as tx:
        version = reviews.reject(tx, exact(visit), visit.typed("reason"))
    return visit.go(visit.url(), f"Rejected {version.id}.")


@routes.action("/patches/{key}/check", role="contributor", back=patch_page)
def check_again(visit: PageRequest) -> Response:
    with visit.reading() as tx:  # the long part keeps no writer waiting
        version, _ = catalog.with_versions(tx, exact(visit))
        assessed = assessments.assess(tx, [version])
    with visit.writing() as tx:
        assessments.remember(tx, assessed)
    return visit.go(visit.url("patches", visit.key), "Checked against today's patches and episodes.")


@routes.action("/patches/{key}/edit", role="contributor", back=patch_page)
def edit(visit: PageRequest) -> Response:
    with visit.writing() as tx:
        version = catalog.editable(tx, exact(visit))
        proposed = proposals.revise(tx, version, patch_forms.edited(version.patch, visit.form))
    return _go_to(visit, proposed)


@routes.action("/patches/{key}/resolve", role="contributor", back=patch_page)
def resolve(visit: PageRequest) -> Response:
    if (way := visit.typed("way")) not in get_args(proposals.Way):
        raise InputError("choose a way out of the conflict")
    with visit.writing() as tx:
        other = visit.typed("other") or ""
        proposed = proposals.resolve(tx, catalog.editable(tx, exact(visit)).key, other, cast(proposals.Way, way))
    return _go_to(visit, proposed)


@routes.action("/patches/{key}/answer", role="contributor", back=patch_page)
def answer(visit: PageRequest) -> Response:
    if (reply := visit.typed("answer")) not in ("yes", "no"):
        raise InputError("answer yes or no")
    with visit.reading() as tx:
        asked = next(questions.questions(tx, [exact(visit)]), None)
    if not asked or asked.token != visit.typed("question"):
        raise RefusedError("the question has changed since it was put", hint="read it again")
    with visit.writing() as tx:
        proposed = questions.answer(tx, asked, reply == "yes")
    return _go_to(visit, proposed, ask="1", at="questions")


def _go_to(visit: PageRequest, proposed: proposals.Proposed, **where: str) -> Response:
    if not proposed.new:
        return visit.go(visit.url("patches", proposed.unchanged[0].key), "Nothing was changed.")
    version = proposed.new[0].version
    return visit.go(
        visit.url("patches", version.key, **where), f"Version {version.version} is checked and up for review."
    )
