"""The routes for contributors and reviewers. Each answers as the command of its name does under `--json`."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import AfterValidator, Field

from anneal.errors import InputError
from anneal.model.formats import Name
from anneal.model.patch import Patch
from anneal.model.versions import PatchStatus, Provenance
from anneal.server.api.bodies import Body, Reason
from anneal.server.api.callers import AsContributor, AsReviewer
from anneal.services import catalog, lessons, proposals, releases, reviews, sightings, withdrawals
from anneal.services.patch_details import patch_details
from anneal.services.workspace import WorkspaceTransaction

routes = APIRouter(tags=["review"])
Data = dict[str, Any]


def _exact(name: str) -> str:
    if not name.partition("@")[2].isdecimal():
        hint = "give ID@VERSION, so that what you approve is what you read"
        raise InputError(f"{name!r} does not name a version", hint=hint)
    return name


class ProposalBody(Body):
    patches: list[Patch] = Field(min_length=1)
    draft: bool = False


class Approval(Body):
    patches: list[Annotated[Name, AfterValidator(_exact)]] = Field(min_length=1, description="Each as `id@version`.")
    reason: Reason = None
    waive: Reason = None


class Rollout(Body):
    patches: list[Name] = Field(min_length=1)
    percent: float = Field(ge=0, le=100, description="0 is shadow.")
    status: PatchStatus | None = Field(default=None, description="Refuse unless each still has this status.")
    from_percent: float | None = Field(
        default=None, ge=0, le=100, description="Refuse unless each still has this share."
    )
    reason: Reason = None


class Rejection(Body):
    patch: Name
    reason: Reason = None


class GuardedRejection(Rejection):
    status: PatchStatus | None = Field(default=None, description="Refuse unless it still has this status.")


class Withdrawal(Rejection):
    with_dependants: bool = False


@routes.get("/patches")
def patches(caller: AsContributor) -> list[Data]:
    """The latest version of each patch, and any earlier one that is still approved or released."""
    with caller.reading() as tx:
        return catalog.listing(tx, catalog.current(tx))


@routes.get("/patches/{name}")
def show(caller: AsContributor, name: str) -> Data:
    """One patch, as `id` or `id@version`, with its findings, evidence and history."""
    with caller.reading() as tx:
        return patch_details(tx, name).to_data()


@routes.post("/learn")
def learn(caller: AsContributor) -> Data:
    """Learn patches from what is stored, and put them up for review."""
    return lessons.learn_patches(caller).to_data()


@routes.post("/propose")
def propose(caller: AsContributor, given: ProposalBody) -> Data:
    """Put written patches up for review. A known id gets a new version."""
    if len({patch.id for patch in given.patches}) < len(given.patches):
        raise InputError("two of the patches have the same id", hint="give each its own")
    with caller.writing() as tx:
        if (named := proposals.process_named_in(given.patches)) not in (None, tx.process):
            raise InputError(f"the patches are for {named!r}, not {tx.process!r}", hint=f"add ?process={named}")
        submitted = proposals.submit(tx, [(patch, Provenance()) for patch in given.patches], draft=given.draft)
    return proposals.assessed(caller, submitted).to_data()


@routes.post("/approve")
def approve(caller: AsReviewer, given: Approval) -> Data:
    """Approve these exact versions, all or none, checking them against all that is approved by now."""
    review = reviews.approve(caller, given.patches, waive=given.waive, note=given.reason)
    return {"approved": [each.to_data() for each in review.approved]}


@routes.post("/reject")
def reject(caller: AsReviewer, given: GuardedRejection) -> Data:
    """Reject a patch. It is not learned again without new evidence."""
    with caller.writing() as tx:
        if given.status:
            sightings.expect_status(tx, given.patch, given.status)
        return reviews.reject(tx, given.patch, given.reason).to_data()


@routes.post("/rollout")
def rollout(caller: AsReviewer, given: Rollout) -> Data:
    """Release approved patches to a share of runs."""

    def as_expected(tx: WorkspaceTransaction, _: object = None) -> None:
        sightings.expect_stage(tx, given.patches, given.status, given.from_percent)

    with caller.reading() as tx:
        as_expected(tx)
    return releases.release(caller, given.patches, given.percent, confirm=as_expected, reason=given.reason).to_data()


@routes.post("/rollback")
def rollback(caller: AsReviewer, given: Withdrawal) -> Data:
    """Take a patch out of force, and restore what it replaced."""
    done = withdrawals.roll_back(caller, given.patch, with_dependants=given.with_dependants, reason=given.reason)
    return done.to_data()


@routes.post("/retire")
def retire(caller: AsReviewer, given: Withdrawal) -> Data:
    """Take a patch that is no longer needed out of force."""
    return withdrawals.retire(caller, given.patch, with_dependants=given.with_dependants, reason=given.reason).to_data()
