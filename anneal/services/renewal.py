"""Keeping stored assessments true: reading them as they hold now, and renewing those whose grounds have changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from anneal.model.progress import Progress, quiet
from anneal.model.versions import PatchStatus, Version
from anneal.services.assessments import assess, errors, findings_alone, store_assessments
from anneal.services.grounds import GroundsReader, is_self_contained
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace, WorkspaceTransaction, local_user
from anneal.store import patches, processes

BATCH = 25
EPISODES_PATIENCE = timedelta(minutes=10)  # unasked, a replay follows new episodes no more often than this


def as_of_now(tx: WorkspaceTransaction, versions: Sequence[Version]) -> list[Version]:
    """The versions, with `outdated` in each one's assessment: the parts of `Grounds` that have changed since.

    Outdated findings are left out. Whoever shows the other parts must say if they are outdated.
    """
    reader = GroundsReader(tx)

    def marked(version: Version) -> Version:
        if not (stored := version.assessment):
            return version
        outdated = reader.of(version).differ_from(stored)
        findings = [] if "findings" in outdated else stored["findings"]
        return replace(version, assessment=stored | {"outdated": outdated, "findings": findings})

    return list(map(marked, versions))


def find_as_of_now(tx: WorkspaceTransaction, names: Sequence[str]) -> list[Version]:
    return as_of_now(tx, [patches.find(tx, name) for name in names])


def outdated_parts(version: Version) -> list[str]:
    """Of a version from `as_of_now`."""
    return version.assessment["outdated"] if version.assessment else ["findings", "evidence"]


def renew(
    workspace: Workspace, process: str, keys: Sequence[str], progress: Progress = quiet, *, episodes: bool = True
) -> None:
    """Work out what is outdated on a snapshot, and store it. Without `episodes`, new ones alone start no replay."""
    with workspace.reading(process, progress=progress) as tx:
        versions, reader = [patches.find(tx, key) for key in keys], GroundsReader(tx)
        replayed, rechecked = [], []
        for version in versions:
            parts = reader.of(version).differ_from(version.assessment)
            if "evidence" in parts or (episodes and "episodes" in parts):
                replayed.append(version)
            elif "findings" in parts:
                rechecked.append(version)
        results = list(_rechecked(tx, rechecked, reader))
        for batch in _batches(replayed):
            results += [(each.version, each.stored()) for each in assess(tx, batch, together=False)]
    store_assessments(JobTransactions(workspace, process, local_user()), results)


def _rechecked(
    tx: WorkspaceTransaction, versions: Sequence[Version], reader: GroundsReader
) -> Iterator[tuple[Version, dict[str, Any]]]:
    """Stored assessments with new findings. Their replays still hold."""
    for version, findings in zip(versions, findings_alone(tx, versions), strict=True):
        stored = version.assessment
        assert stored
        objections = [finding.message for finding in errors(findings)] + stored["scorecard"]["objections"]
        renewed = {
            "findings": [finding.to_data() for finding in findings],
            "objections": objections,
            "passes": not objections,
            "grounds": stored["grounds"] | {"findings": reader.of(version).findings},
        }
        yield version, stored | renewed


def _batches(versions: Sequence[Version]) -> list[list[Version]]:
    """Those that can share one replay do."""
    shared = {version.id: version for version in versions if is_self_contained(version)}
    return [list(shared.values()), *([version] for version in versions if shared.get(version.id) is not version)]


def renew_waiting(workspace: Workspace, progress: Progress = quiet) -> int:
    """Renew some of the pending versions of each process, the oldest first. Returns how many."""
    with workspace.reading() as tx:
        names = processes.names(tx.db)
    long_ago, count = (datetime.now(UTC) - EPISODES_PATIENCE).isoformat(), 0
    for process in names:
        with workspace.reading(process) as tx:
            waiting = as_of_now(tx, patches.having(tx, [PatchStatus.PENDING]))
        overtaken = [v.key for v in waiting if outdated_parts(v) not in ([], ["episodes"])]
        aged = [v.key for v in waiting if v.assessment and outdated_parts(v) and v.assessment.get("at", "") < long_ago]
        renew(workspace, process, keys := (overtaken or aged)[:BATCH], progress, episodes=not overtaken)
        count += len(keys)
    return count


def renew_exclusively(workspace: Workspace, progress: Progress = quiet) -> int:
    """As `renew_waiting`, unless another server of this workspace is at it."""
    with workspace.database.exclusively("renewal") as acquired:
        return renew_waiting(workspace, progress) if acquired else 0
