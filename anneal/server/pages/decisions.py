"""The forms of a patch's page: approve, reject, check, edit, resolve and answer."""

from typing import cast, get_args

from fastapi import Response

from anneal.errors import InputError, RefusedError
from anneal.model.versions import APPROVED, PatchStatus, Version, standing
from anneal.server.pages import patch_forms
from anneal.server.pages.long_actions import Destination, carry_out
from anneal.server.pages.patch import patch_page
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import catalog, proposals, questions, reviews, sightings
from anneal.services.assessments import Assessment, assess_and_store
from anneal.services.unlocked import Transactions
from anneal.services.workspace import WorkspaceTransaction

routes = PageRouter()


def exact_key(request: PageRequest) -> str:
    """The `id@version` in the path. A bare id could mean a version that was proposed after the person looked."""
    if not request.key.partition("@")[2]:
        raise InputError("a decision must name one version of the patch", hint="use the buttons on this page")
    return request.key


def as_seen(request: PageRequest, tx: WorkspaceTransaction) -> Version:
    """The version in the path, unless it has been decided on or followed by another since the form was shown."""
    if seen := request.field("seen_status"):
        return sightings.expect_status(tx, exact_key(request), seen)
    return catalog.with_versions(tx, exact_key(request))[0]


def approve_as_seen(request: PageRequest, key: str) -> None:
    def confirm(tx: WorkspaceTransaction, assessment: Assessment) -> None:
        if "seen_concerns" in request.form:
            sightings.expect_no_new_concern(tx, assessment, request.form["seen_concerns"])

    reviews.approve(request, [key], waive=request.field("waive"), note=request.field("reason"), confirm=confirm)


@routes.action("/patches/{key}/approve", role="reviewer", back=patch_page)
def approve(request: PageRequest) -> Response:
    with request.reading() as tx:
        key = as_seen(request, tx).key
    approve_as_seen(request, key)
    return request.redirect(request.url("patches", request.key), "Approved. It takes effect once you release it.")


@routes.action("/patches/{key}/reject", role="reviewer", back=patch_page)
def reject(request: PageRequest) -> Response:
    with request.writing() as tx:
        version = as_seen(request, tx)
        if version.status == PatchStatus.APPROVED and not request.field("seen_status"):
            sightings.expect_status(tx, version.key, PatchStatus.PENDING)  # only a form that saw an approval undoes it
        reviews.reject(tx, version.key, request.field("reason"))
    return request.redirect(request.url(), f"Rejected {version.id}.")


@routes.action("/patches/{key}/check", role="contributor", back=patch_page)
def check_again(request: PageRequest) -> Response:
    with request.reading() as tx:
        version, _ = catalog.with_versions(tx, exact_key(request))
    assess_and_store(request, [version])
    return request.redirect(request.url("patches", request.key), "Checked against today's patches and episodes.")


@routes.action("/patches/{key}/edit", role="contributor", back=patch_page)
def edit(request: PageRequest) -> Response:
    with request.writing() as tx:
        version = catalog.editable(tx, as_seen(request, tx).key)
        submitted = proposals.revise(tx, version, patch_forms.edited(version.patch, request.form))
    return request.redirect(*_to_version(request, proposals.assessed(request, submitted)))


@routes.action("/patches/{key}/resolve", role="contributor", back=patch_page)
def resolve(request: PageRequest) -> Response:
    if (way := request.field("way")) not in get_args(proposals.Resolution):
        raise InputError("choose a way out of the conflict")
    with request.writing() as tx:
        version = catalog.editable(tx, as_seen(request, tx).key)
        other, _ = catalog.with_versions(tx, request.field("other") or "")
        if other.status not in (PatchStatus.PENDING, *APPROVED):
            raise RefusedError(f"{other.key} {standing(other)} since you looked", hint=sightings.AGAIN)
        submitted = proposals.resolve(tx, version.key, other.key, cast(proposals.Resolution, way))
    return request.redirect(*_to_version(request, proposals.assessed(request, submitted)))


@routes.action("/patches/{key}/answer", role="contributor", back=patch_page)
def answer(request: PageRequest) -> Response:
    if (reply := request.field("answer")) not in ("yes", "no"):
        raise InputError("answer yes or no")
    with request.reading() as tx:
        key = as_seen(request, tx).key

    def act(db: Transactions) -> Destination:
        with db.reading() as tx:
            asked = next(questions.questions(tx, [key]), None)
        if not asked or asked.token != request.field("question"):
            raise RefusedError("the question has changed since it was put", hint="read it again")
        return _to_version(request, questions.answer(db, asked, reply == "yes"), ask="1", at="questions")

    return carry_out(request, "answer", request.url("patches", key, ask=1, at="questions"), act)


def _to_version(request: PageRequest, proposed: proposals.Proposed, **where: str) -> Destination:
    if not proposed.new:
        return Destination(request.url("patches", proposed.unchanged[0].key), "Nothing was changed.")
    version = proposed.new[0].version
    return Destination(
        request.url("patches", version.key, **where), f"Version {version.version} is checked and up for review."
    )
