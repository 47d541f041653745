"""Approving and rejecting patches. Approval checks again, against what is approved by the time that it commits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from anneal.errors import RefusedError
from anneal.model.findings import FindingsError
from anneal.model.project_paths import commands_run
from anneal.model.versions import APPROVED, UNDECIDED, PatchStatus, Version, lasting
from anneal.services.assessments import Assessment, assess, errors, evaluation_objections, store_assessments, weigh
from anneal.services.grounds import GroundsReader
from anneal.services.sifting import Sieve
from anneal.services.unlocked import Transactions, from_snapshot
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, graphs, patches


class Review(NamedTuple):
    approved: list[Assessment]
    left: list[Assessment]


def may_approve(tx: WorkspaceTransaction, version: Version) -> bool:
    return tx.settings.self_approval or version.author != tx.actor


def approve(
    db: Transactions,
    names: Sequence[str],
    *,
    waive: str | None = None,
    note: str | None = None,
    confirm: Callable[[WorkspaceTransaction, Assessment], None] = lambda *_: None,
) -> Review:
    """Approve all of these or none. A person may overrule the gate, which is logged, but never an error finding.

    Nor can a demand for an evaluation be overruled. `waive` is the reason for accepting what the solver left undecided.
    `confirm` may refuse a version in the writing transaction.
    """
    results: list[tuple[Version, dict[str, Any]]] = []

    def work(tx: WorkspaceTransaction) -> Review:
        # A second attempt keeps to the versions of the first, since nobody has read a later one.
        assessments = assess(tx, _approvable(tx, [version.key for version, _ in results] or names))
        results[:] = [(each.version, each.stored()) for each in assessments]
        _expect_sound(assessments, waive)
        return Review(assessments, [])

    def commit(tx: WorkspaceTransaction, review: Review) -> Review:
        for assessment in review.approved:
            confirm(tx, assessment)
        return _commit(tx, review, waive, note)

    try:
        review = from_snapshot(db, work, commit, rests_on=_grounds)
    except RefusedError:
        store_assessments(db, results)  # so that the queue shows why
        raise
    store_assessments(db, results)
    return review


def _grounds(tx: WorkspaceTransaction, review: Review) -> object:
    return GroundsReader(tx).of_approval([each.version for each in review.approved])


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


def approve_passing(db: Transactions) -> Review:
    """Approve, oldest first, each pending patch that has no error finding and meets the gate.

    One that a person has to read is left, with the reason among its objections.
    """
    to_read: dict[str, list[str]] = {}

    def work(tx: WorkspaceTransaction) -> Review:
        pending = patches.having(tx, [PatchStatus.PENDING])
        to_read.update({version.key: why_to_read(tx, version) for version in pending})
        held = {version.key for version in pending if to_read[version.key] or not may_approve(tx, version)}
        review = _passing(tx, [version for version in pending if version.key not in held])
        return Review(review.approved, [*review.left, *assess(tx, [v for v in pending if v.key in held])])

    review = from_snapshot(db, work, _commit, rests_on=_grounds)
    store_assessments(db, [(each.version, each.stored()) for each in (*review.approved, *review.left)])
    # These reasons are not stored: they say nothing of the evidence, and naming the patch overrules nothing.
    return review._replace(left=[_objecting(each, to_read[each.version.key]) for each in review.left])


def why_to_read(tx: WorkspaceTransaction, version: Version) -> list[str]:
    """Why an undecided version is never approved in bulk.

    It runs a command, or it was `held` when its rule file was read. Such a file's words may be a stranger's.
    """
    if version.status not in UNDECIDED:
        return []
    reasons = [f"It lets ANNEAL run `{command}` in the project." for command in commands_run(version.patch.rule)]
    if version.provenance.file and not reasons:
        reasons = [held for entry in audit.entries(tx, [version.key]) if (held := entry["detail"].get("held"))][-1:]
    return reasons


def _objecting(assessment: Assessment, reasons: Sequence[str]) -> Assessment:
    card, key = assessment.scorecard, assessment.version.key
    objections = [f"{reason} Read it, and approve it by name: anneal approve {key}" for reason in reasons]
    return replace(assessment, scorecard=replace(card, objections=[*card.objections, *objections]))


def _passing(tx: WorkspaceTransaction, versions: Sequence[Version]) -> Review:
    """Which of these can be approved together."""
    weighed = weigh(tx, versions)
    sieve = Sieve(lasting(patches.having(tx, APPROVED)), graphs.current(tx), tx.progress)
    passing = {version.id for version in sieve.sift([each.version for each in weighed if each.scorecard.passes])}
    sieve.check([each.version for each in weighed if not each.scorecard.passes])
    assessments = [replace(each, findings=sieve.findings[each.version.id]) for each in weighed]
    return Review(
        [each for each in assessments if each.version.id in passing],
        [each for each in assessments if each.version.id not in passing],
    )


def _commit(tx: WorkspaceTransaction, review: Review, waive: str | None = None, note: str | None = None) -> Review:
    return Review([_approve(tx, assessment, waive, note) for assessment in review.approved], review.left)


def _approve(tx: WorkspaceTransaction, assessment: Assessment, waive: str | None, note: str | None) -> Assessment:
    waived = [finding.message for finding in errors(assessment.findings)]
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
