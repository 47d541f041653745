"""Proposing what could be merged or retired, and carrying out the retirements when a person says so."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from anneal.errors import RefusedError
from anneal.govern.checks import check_removal
from anneal.govern.upkeep.merges import SOURCE, Merge, merges, subsumed
from anneal.govern.upkeep.proof import Prover
from anneal.model.versions import (
    APPROVED,
    RELEASED,
    UNDECIDED,
    EmergencyBlock,
    PatchStatus,
    Provenance,
    Version,
    lasting,
)
from anneal.services import answer_evidence, patch_usage
from anneal.services.answer_evidence import AnswerEvidence
from anneal.services.assessments import Assessment, approved_patches, effective, errors
from anneal.services.grounds import release_grounds
from anneal.services.patch_usage import UsageFinding
from anneal.services.proposals import Submitted, assessed, submit
from anneal.services.releases import ReleasePlan
from anneal.services.unlocked import Transactions, from_snapshot
from anneal.services.withdrawals import withdraw
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, graphs, patches, usage

PROPOSED, KEPT = "retirement proposed", "kept"
"""Actions in the audit log, which is the only record of a proposed retirement."""


class UpkeepReport(NamedTuple):
    active: int
    merges: list[Merge]
    outdated: list[Version]
    """Earlier merges that still wait for review, and whose proof no longer holds."""
    retirements: list[UsageFinding]
    flags: list[UsageFinding]
    answers: dict[str, AnswerEvidence]
    """For each active version that has put calls to a person."""


class UpkeepProposals(NamedTuple):
    merges: list[Assessment]
    retirements: list[UsageFinding]
    """Only those that are new."""
    pending: list[str]
    """The keys of all merges that await review, earlier ones included."""


class Retired(NamedTuple):
    retired: list[UsageFinding]
    left: list[str]
    """The keys of those that were proposed, and that the checks would not let go now."""


class _ActivePatches(NamedTuple):
    steady: list[Version]
    """Active with no expiry, and with no change under way."""
    free: list[Version]
    """Those of them that tidy may touch: not managed, not named by another patch, and not kept by a person."""


def survey(tx: WorkspaceTransaction) -> UpkeepReport:
    """This is slow and only reads, so call it in a reading transaction."""
    prover, active = _prover(tx), patches.having(tx, [PatchStatus.ACTIVE])
    outdated = [version for version in _pending_merges(tx) if not prover.is_equivalent(version.patch)]
    candidates, flags = _active_patches(tx, outdated), list(patch_usage.often_unknown(tx, active))
    unused = _unused(tx, candidates.free)
    # A part that is unknown would make the whole merged condition unknown, and hide which part needs fixing.
    excluded = {finding.version.id for finding in (*unused, *flags)}
    found = merges([version.patch for version in candidates.free if version.id not in excluded], prover, tx.progress)
    merged = {part.id for merge in found for part in merge.parts}
    rest = _ActivePatches(*([version for version in versions if version.id not in merged] for versions in candidates))
    flags += answer_evidence.always_approved(tx, active)
    evidence = answer_evidence.by_version(tx)
    answers = {version.key: evidence[version.key] for version in active if version.key in evidence}
    return UpkeepReport(len(active), found, outdated, unused + _subsumed(tx, rest, unused, prover), flags, answers)


def tidy(db: Transactions) -> tuple[UpkeepReport, UpkeepProposals]:
    """Survey the active patches, and propose what could be merged or retired."""

    def rests_on(tx: WorkspaceTransaction, _: UpkeepReport) -> object:
        return release_grounds(tx), [version.seq for version in _pending_merges(tx)]

    found, (submitted, retirements, pending) = from_snapshot(
        db, survey, lambda tx, found: (found, _submit_all(tx, found)), rests_on=rests_on
    )
    return found, UpkeepProposals(assessed(db, submitted).new, retirements, pending)


def _submit_all(tx: WorkspaceTransaction, found: UpkeepReport) -> tuple[Submitted, list[UsageFinding], list[str]]:
    for version in found.outdated:
        patches.move(tx, version, PatchStatus.ARCHIVED, reason="it is no longer equivalent to what it would replace")
    free = {version.id: version for version in _active_patches(tx).free}
    # Someone may have changed a part since the survey.
    standing = [m for m in found.merges if all(p.id in free and free[p.id].patch.is_same_as(p) for p in m.parts)]
    given = [(merge.patch, _provenance([free[part.id] for part in merge.parts])) for merge in standing]
    known = usage.logged(tx, PROPOSED)
    new = [finding for finding in found.retirements if finding.version.key not in known]
    for finding in new:
        audit.record(tx, PROPOSED, finding.version.key, reason=finding.reason)
    return submit(tx, given), new, [version.key for version in _pending_merges(tx)]


def retire_proposed(db: Transactions) -> Retired:
    """Retire what was proposed earlier and would be proposed again now."""

    def rests_on(tx: WorkspaceTransaction, retiring: Sequence[UsageFinding]) -> object:
        free = {version.key for version in _active_patches(tx).free}
        return release_grounds(tx), [finding.version.key in free for finding in retiring]

    return from_snapshot(db, _still_dispensable, _retire, rests_on=rests_on)


def _still_dispensable(tx: WorkspaceTransaction) -> list[UsageFinding]:
    candidates, known = _active_patches(tx), usage.logged(tx, PROPOSED)
    candidates = candidates._replace(free=[version for version in candidates.free if version.key in known])
    retiring = _unused(tx, candidates.free)
    retiring += _subsumed(tx, candidates, retiring, _prover(tx))
    in_force, graph = effective([v for v in lasting(patches.having(tx, RELEASED)) if v.percent]), graphs.current(tx)
    while retiring and (faults := errors(check_removal([finding.version.id for finding in retiring], in_force, graph))):
        blamed = {id for fault in faults for id in fault.patches}
        cleared = [finding for finding in retiring if finding.version.id not in blamed]
        retiring = cleared if len(cleared) < len(retiring) else []
    return retiring


def _retire(tx: WorkspaceTransaction, retiring: Sequence[UsageFinding]) -> Retired:
    retired = [
        finding._replace(
            version=withdraw(
                tx, ReleasePlan([finding.version], []), PatchStatus.RETIRED, reason=finding.reason
            ).versions[0]
        )
        for finding in retiring
    ]
    open_keys = usage.logged(tx, PROPOSED) - usage.logged(tx, KEPT)
    return Retired(
        retired, [version.key for version in patches.having(tx, [PatchStatus.ACTIVE]) if version.key in open_keys]
    )


def keep(tx: WorkspaceTransaction, names: Sequence[str]) -> list[Version]:
    """Have tidy leave these versions alone from now on."""
    versions = [patches.find(tx, name, prefer=[PatchStatus.ACTIVE]) for name in dict.fromkeys(names)]
    for version in versions:
        if version.status != PatchStatus.ACTIVE:
            hint = f"`anneal reject {version.key}` turns it down" if version.status in UNDECIDED else None
            raise RefusedError(f"{version.key} is {version.status}, and only an active patch can be kept", hint=hint)
        audit.record(tx, KEPT, version.key)
    return versions


def _pending_merges(tx: WorkspaceTransaction) -> list[Version]:
    return [version for version in patches.having(tx, [PatchStatus.PENDING]) if version.provenance.source == SOURCE]


def _prover(tx: WorkspaceTransaction) -> Prover:
    return Prover(approved_patches(tx), graphs.current(tx))


def _active_patches(tx: WorkspaceTransaction, ignored: Collection[Version] = ()) -> _ActivePatches:
    versions = [version for version in patches.having(tx) if version not in ignored]
    live = [version for version in versions if version.status in (*UNDECIDED, *APPROVED)]
    changing = {id for v in live if v.status != PatchStatus.ACTIVE for id in (v.id, *v.patch.supersedes)}
    changing |= {id for v in live for id in v.patch.supersedes if id != v.id}
    named = {id for version in live for id in (*version.patch.requires, *version.patch.excludes)}
    refused = [
        v
        for v in versions
        if v.provenance.source == SOURCE and v.status in (PatchStatus.REJECTED, PatchStatus.ROLLED_BACK)
    ]
    refused_at = {id: merge.seq for merge in refused for id in (merge.id, *merge.patch.supersedes)}
    kept = usage.logged(tx, KEPT)
    active = [v for v in live if v.status == PatchStatus.ACTIVE and not isinstance(v, EmergencyBlock)]
    steady = [v for v in active if not (v.id in changing or v.patch.rule.edits)]
    free = [
        v
        for v in steady
        if not (v.provenance.managed or v.id in named or v.key in kept or v.seq < refused_at.get(v.id, 0))
    ]
    return _ActivePatches(steady, free)


def _unused(tx: WorkspaceTransaction, free: Sequence[Version]) -> list[UsageFinding]:
    dispensable = [version for version in free if not version.patch.essential]
    return [*patch_usage.idle(tx, dispensable), *patch_usage.unneeded(tx, dispensable)]


def _subsumed(
    tx: WorkspaceTransaction, candidates: _ActivePatches, retiring: Iterable[UsageFinding], prover: Prover
) -> list[UsageFinding]:
    gone = {finding.version.id for finding in retiring}
    free = {
        version.id: version for version in candidates.free if version.id not in gone and not version.patch.essential
    }
    staying = [version.patch for version in candidates.steady if version.id not in gone]
    found = subsumed([version.patch for version in free.values()], staying, prover, tx.progress)
    reason = "Wherever it fires, {} fires too, and does the same or wins."
    return [UsageFinding(free[weak], "subsumed", reason.format(strong)) for weak, strong in found.items()]


def _provenance(parts: Sequence[Version]) -> Provenance:
    keys = ", ".join(part.key for part in sorted(parts, key=lambda part: part.seq))
    return Provenance(
        SOURCE,
        corrections=sorted({id for part in parts for id in part.provenance.corrections}),
        episodes=sorted({id for part in parts for id in part.provenance.episodes}),
        note=f"proved to decide as {keys}",
    )
