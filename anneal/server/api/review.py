"""The routes that people use. Each is named after a command, and answers with what that prints under `--json`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import AfterValidator, Field

from anneal.errors import InputError
from anneal.model.episode import Correction
from anneal.model.formats import Name
from anneal.model.patch import Patch
from anneal.model.versions import PatchStatus, Provenance, Version
from anneal.server.api.bodies import Body, Reason
from anneal.server.api.callers import Caller, Contributor, Reviewer
from anneal.services import catalog, proposals, releases, reviews
from anneal.services import corrections as correcting
from anneal.services import lessons as learning
from anneal.services.assessments import Assessment

routes = APIRouter(tags=["review"])
Data = dict[str, Any]


def _exact(name: str) -> str:
    if not name.partition("@")[2].isdecimal():
        hint = "give ID@VERSION, so that what you approve is what you read"
        raise InputError(f"{name!r} does not name a version", hint=hint)
    return name


class Corrections(Body):
    corrections: list[Correction] = Field(min_length=1)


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
    reason: Reason = None


class Rejection(Body):
    patch: Name
    reason: Reason = None


class Withdrawal(Rejection):
    with_dependants: bool = False


def _summaries(versions: Sequence[Version]) -> list[Data]:
    return [version.to_data() for version in versions]


def _assessed(assessments: Sequence[Assessment]) -> list[Data]:
    return [assessment.to_data() for assessment in assessments]


@routes.get("/patches")
def patches(caller: Contributor) -> list[Data]:
    """The latest version of each patch, and any earlier one that is still approved or released."""
    with caller.reading() as tx:
        return _summaries(catalog.current(tx))


@routes.get("/patches/{name}")
def show(caller: Contributor, name: str) -> Data:
    """One patch, as `id` or `id@version`, with its findings, evidence and history."""
    with caller.reading() as tx:
        return catalog.dossier(tx, name).to_data()


@routes.post("/correct")
def correct(caller: Contributor, given: Corrections) -> Data:
    """Store corrections, all or none."""
    with caller.writing() as tx:
        return asdict(correcting.correct(tx, [(f"corrections[{at}]", c) for at, c in enumerate(given.corrections)]))


@routes.post("/learn")
def learn(caller: Contributor) -> Data:
    """Learn patches from what is stored, and put them up for review."""
    with caller.reading() as tx:
        lessons, _ = learning.study(tx)
    with caller.writing() as tx:
        proposed, verdicts = learning.adopt(tx, lessons)
    return {"proposed": _assessed(proposed), "corrections": [asdict(verdict) for verdict in verdicts]}


@routes.post("/propose")
def propose(caller: Contributor, given: ProposalBody) -> Data:
    """Put written patches up for review. A known id gets a new version."""
    if len({patch.id for patch in given.patches}) < len(given.patches):
        raise InputError("two of the patches have the same id", hint="give each its own")
    with caller.writing() as tx:
        if (named := proposals.process_named_in(given.patches)) not in (None, tx.process):
            raise InputError(f"the patches are for {named!r}, not {tx.process!r}", hint=f"add ?process={named}")
        new, unchanged = proposals.propose(tx, [(patch, Provenance()) for patch in given.patches], draft=given.draft)
    return {"proposed": _assessed(new), "unchanged": _summaries(unchanged)}


@routes.post("/approve")
def approve(caller: Reviewer, given: Approval) -> Data:
    """Approve these exact versions, all or none, checking them against all that is approved by now."""
    with caller.writing() as tx:
        return {"approved": _assessed(reviews.approve(tx, given.patches, waive=given.waive, note=given.reason)[0])}


@routes.post("/reject")
def reject(caller: Reviewer, given: Rejection) -> Data:
    """Reject a patch. It is not learned again without new evidence."""
    with caller.writing() as tx:
        return reviews.reject(tx, given.patch, given.reason).to_data()


@routes.post("/rollout")
def rollout(caller: Reviewer, given: Rollout) -> Data:
    """Release approved patches to a share of runs."""
    with caller.writing() as tx:
        plan = releases.plan_rollout(tx, given.patches, given.percent)
        moved = releases.rollout(tx, plan.versions, given.percent, reason=given.reason)
    return {"released": _summaries(moved), "findings": [finding.to_data() for finding in plan.warnings]}


@routes.post("/rollback")
def rollback(caller: Reviewer, given: Withdrawal) -> Data:
    """Take a patch out of force, and restore what it replaced."""
    return _withdraw(caller, given, PatchStatus.ROLLED_BACK)


@routes.post("/retire")
def retire(caller: Reviewer, given: Withdrawal) -> Data:
    """Take a patch that is no longer needed out of force."""
    return _withdraw(caller, given, PatchStatus.RETIRED)


def _withdraw(caller: Caller, given: Withdrawal, status: PatchStatus) -> Data:
    with caller.writing() as tx:
        plan = releases.plan_withdrawal(tx, given.patch, status, with_dependants=given.with_dependants)
        moved, restored = releases.withdraw(tx, plan.versions, status, reason=given.reason)
    findings = [finding.to_data() for finding in plan.warnings]
    return {status: _summaries(moved), "restored": _summaries(restored), "findings": findings}
