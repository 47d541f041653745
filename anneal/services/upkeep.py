"""Proposing what could be merged or retired, and carrying out the retirements when a person says so."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from anneal.errors import RefusedError
from anneal.govern.checks import check_removal
from anneal.govern.upkeep.merges import SOURCE, Merge, merges, subsumed
from anneal.govern.upkeep.proof import Prover
from anneal.model.versions import APPROVED, RELEASED, UNDECIDED, EmergencyBlock, PatchStatus, Provenance, Version
from anneal.services import patch_usage
from anneal.services.assessments import Assessment, approved_patches, effective, errors
from anneal.services.patch_usage import UsageFinding
from anneal.services.proposals import propose
from anneal.services.releases import ReleasePlan, withdraw
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, graphs, patches, usage

PROPOSED, KEPT = "retirement proposed", "kept"
"""The actions in the audit log, which is all the memory that a proposed retirement has."""


class UpkeepReport(NamedTuple):
    active: int
    merges: list[Merge]
    outdated: list[Version]
    """Earlier merges that still wait for review, and whose proof no longer holds."""
    retirements: list[UsageFinding]
    flags: list[UsageFinding]


class Proposals(NamedTuple):
    merges: list[Assessment]
    retirements: list[UsageFinding]
    """Only those that are new."""
    pending: list[str]
    """The keys of all merges that await review, earlier ones included."""


class Retired(NamedTuple):
    retired: list[UsageFinding]
    left: list[str]
    """The keys of those that were proposed, and that the checks would not let go now."""


class _Shelf(NamedTuple):
    steady: list[Version]
    """Active for good, with no change under way."""
    free: list[Version]
    """Those of them that nothing else names, and that nobody has asked to keep."""


def survey(tx: WorkspaceTransaction) -> UpkeepReport:
    """The long part, which only reads, so that it keeps no writer waiting."""
    prover, active = _prover(tx), patches.having(tx, [PatchStatus.ACTIVE])
    outdated = [version for version in _pending_merges(tx) if not prover.is_equivalent(version.patch)]
    shelf, flags = _shelf(tx, outdated), list(patch_usage.blind(tx, active))
    unused = _unused(tx, shelf.free)
    # A blind patch would make the whole of a merged condition unknown, and hide which part needs mending.
    apart = {remark.version.id for remark in (*unused, *flags)}
    found = merges([version.patch for version in shelf.free if version.id not in apart], prover, tx.progress)
    merged = {part.id for merge in found for part in merge.parts}
    rest = _Shelf(*([version for version in versions if version.id not in merged] for versions in shelf))
    return UpkeepReport(len(active), found, outdated, unused + _subsumed(tx, rest, unused, prover), flags)


def propose_all(tx: WorkspaceTransaction, found: UpkeepReport) -> Proposals:
    for version in found.outdated:
        patches.move(tx, version, PatchStatus.ARCHIVED, reason="it is no longer equivalent to what it would replace")
    free = {version.id: version for version in _shelf(tx).free}
    # Someone may have changed a part since the survey.
    standing = [m for m in found.merges if all(p.id in free and free[p.id].patch.is_same_as(p) for p in m.parts)]
    given = [(merge.patch, _provenance([free[part.id] for part in merge.parts])) for merge in standing]
    known = usage.logged(tx, PROPOSED)
    new = [remark for remark in found.retirements if remark.version.key not in known]
    for remark in new:
        audit.record(tx, PROPOSED, remark.version.key, reason=remark.reason)
    return Proposals(propose(tx, given).new, new, [version.key for version in _pending_merges(tx)])


def retire_proposed(tx: WorkspaceTransaction) -> Retired:
    """Retire what was proposed earlier and would be proposed again now."""
    shelf, known = _shelf(tx), usage.logged(tx, PROPOSED)
    shelf = shelf._replace(free=[version for version in shelf.free if version.key in known])
    going = _unused(tx, shelf.free)
    going += _subsumed(tx, shelf, going, _prover(tx))
    in_force, graph = effective([v for v in patches.having(tx, RELEASED) if v.percent]), graphs.current(tx)
    while going and (faults := errors(check_removal([remark.version.id for remark in going], in_force, graph))):
        blamed = {id for fault in faults for id in fault.patches}
        cleared = [remark for remark in going if remark.version.id not in blamed]
        going = cleared if len(cleared) < len(going) else []
    retired = [
        remark._replace(
            version=withdraw(tx, ReleasePlan([remark.version], []), PatchStatus.RETIRED, reason=remark.reason).versions[
                0
            ]
        )
        for remark in going
    ]
    open_keys = known - usage.logged(tx, KEPT)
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


def _shelf(tx: WorkspaceTransaction, ignored: Collection[Version] = ()) -> _Shelf:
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
    return _Shelf(steady, free)


def _unused(tx: WorkspaceTransaction, free: Sequence[Version]) -> list[UsageFinding]:
    dispensable = [version for version in free if not version.patch.essential]
    return [*patch_usage.idle(tx, dispensable), *patch_usage.unneeded(tx, dispensable)]


def _subsumed(
    tx: WorkspaceTransaction, shelf: _Shelf, going: Iterable[UsageFinding], prover: Prover
) -> list[UsageFinding]:
    gone = {remark.version.id for remark in going}
    free = {version.id: version for version in shelf.free if version.id not in gone and not version.patch.essential}
    staying = [version.patch for version in shelf.steady if version.id not in gone]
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
