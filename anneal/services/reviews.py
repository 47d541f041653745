"""Approving and rejecting patches. Approval checks again, against what is approved by the time that it commits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from anneal.errors import RefusedError
from anneal.model.findings import FindingsError
from anneal.model.progress import Progress, quiet
from anneal.model.versions import UNDECIDED, PatchStatus, Version
from anneal.services import renewal
from anneal.services.assessments import (
    Assessment,
    approved_patches,
    assess,
    errors,
    evaluation_objections,
    findings_for,
    save_assessments,
)
from anneal.services.grounds import GroundsReader
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import graphs, patches

ATTEMPTS = 5


class Review(NamedTuple):
    approved: list[Assessment]
    left: list[Assessment]


def may_approve(tx: WorkspaceTransaction, version: Version) -> bool:
    return tx.settings.self_approval or version.author != tx.actor


def approve(
    tx: WorkspaceTransaction, names: Sequence[str], *, waive: str | None = None, note: str | None = None
) -> Review:
    """Approve all of these or none. A person may overrule the gate, which is logged, but never an error finding.

    Nor can a demand for an evaluation be overruled. `waive` is the reason for accepting what the solver left undecided.
    """
    _expect_sound(assessments := assess(tx, _approvable(tx, names)), waive)
    return Review([_approve(tx, assessment, waive, note) for assessment in assessments], [])


def approve_from_snapshot(
    workspace: Workspace,
    process: str | None,
    names: Sequence[str],
    *,
    actor: str,
    waive: str | None = None,
    note: str | None = None,
    progress: Progress = quiet,
    confirm: Callable[[WorkspaceTransaction, Assessment], None] = lambda *_: None,
) -> Review:
    """As `approve`, but checks and replays without the write lock, and again if a decision comes in between.

    Episodes that arrive meanwhile do not start it over. `confirm` may refuse a version in the writing transaction.
    """
    for _ in range(ATTEMPTS):
        with workspace.reading(process, progress=progress) as tx:
            process, versions = tx.process, _approvable(replace(tx, actor=actor), names)
            assessments, grounds = assess(tx, versions), list(map(GroundsReader(tx).decided, versions))
        try:
            with workspace.writing(process, actor=actor) as tx:
                same = [version.key for version in _approvable(tx, names)] == [version.key for version in versions]
                if same and grounds == list(map(GroundsReader(tx).decided, versions)):
                    _expect_sound(assessments, waive)
                    for assessment in assessments:
                        confirm(tx, assessment)
                    return Review([_approve(tx, assessment, waive, note) for assessment in assessments], [])
        except RefusedError:
            renewal.store(workspace, process, [(each.version, each.stored()) for each in assessments])
            raise
    raise RefusedError("other decisions kept coming in while this was checked", hint="nothing was approved; try again")


def _approvable(tx: WorkspaceTransaction, names: Sequence[str]) -> list[Version]:
    versions = [patches.find(tx, name, prefer=UNDECIDED) for name in dict.fromkeys(names)]
    for version in versions:
        patches.expect_move(version, PatchStatus.APPROVED)
        if not may_approve(tx, version):
            raise RefusedError(f"{version.key} is your own, and self_approval is off", hint="ask another reviewer")
        for objection in evaluation_objections(tx, version):
            hint = f"anneal eval --agent MODULE:FUNCTION --tasks FILE --candidate {version.key}"
            raise RefusedError(objection, place=version.key, hint=hint)
    return versions


def _expect_sound(assessments: Sequence[Assessment], waive: str | None) -> None:
    faults = errors(list({id(f): f for assessment in assessments for f in assessment.findings}.values()))
    if blocking := [fault for fault in faults if not (waive and fault.check == "undecided")]:
        only_undecided = all(fault.check == "undecided" for fault in blocking)
        hint = "--waive REASON accepts what is undecided" if only_undecided else "nothing was approved"
        raise FindingsError("a patch with an error finding cannot be approved", blocking, hint)


def approve_passing(tx: WorkspaceTransaction) -> Review:
    """Approve, oldest first, each pending patch that has no error finding and meets the gate."""
    pending = patches.having(tx, [PatchStatus.PENDING])
    review = _approve_passing(tx, [version for version in pending if may_approve(tx, version)])
    own = assess(tx, [version for version in pending if not may_approve(tx, version)])
    return Review(review.approved, [*review.left, *own])


def _approve_passing(tx: WorkspaceTransaction, versions: Sequence[Version]) -> Review:
    assessments = assess(tx, versions)
    if not any(assessment.objections for assessment in assessments):
        return Review([_approve(tx, assessment) for assessment in assessments], [])
    # Some will stay out, so the findings for the whole set do not apply. Each is checked against those before it,
    # and again after any approval, since it may require a later one.
    graph, approved, left = graphs.current(tx), list[Assessment](), assessments
    while True:
        waiting, left, count = left, [], len(approved)
        standing = approved_patches(tx)
        for done, assessment in enumerate(waiting):
            tx.progress("Checking one by one", done, len(waiting))
            if assessment.scorecard.passes:
                findings = findings_for([assessment.version.patch], standing, graph)
                assessment = replace(assessment, findings=findings, grounds=assessment.grounds._replace(findings=None))
            if assessment.objections:
                left.append(assessment)
            else:
                approved.append(_approve(tx, assessment))
                standing = approved_patches(tx)
        if len(approved) == count:
            save_assessments(tx, left)
            return Review(approved, left)


def _approve(
    tx: WorkspaceTransaction, assessment: Assessment, waive: str | None = None, note: str | None = None
) -> Assessment:
    waived = [finding.message for finding in errors(assessment.findings)]
    save_assessments(tx, [assessment])
    version = patches.move(
        tx,
        assessment.version,
        PatchStatus.APPROVED,
        reason=note,
        waived={"findings": waived, "reason": waive} if waived else None,
        overruled=list(assessment.scorecard.objections) or None,
    )
    return replace(assessment, version=version)


def reject(tx: WorkspaceTransaction, name: str, reason: str | None = None) -> Version:
    version = patches.find(tx, name, prefer=(*UNDECIDED, PatchStatus.APPROVED))
    return patches.move(tx, version, PatchStatus.REJECTED, reason=reason)
