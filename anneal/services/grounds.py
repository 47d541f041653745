"""What an assessment rests on, so that a stored one can be told from a current one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from anneal.govern.upkeep.merges import SOURCE
from anneal.model.versions import APPROVED, UNDECIDED, PatchStatus, Version
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import grounds, marks, processes
from anneal.store.database import digest

Part = Literal["findings", "evidence", "episodes"]


class Grounds(NamedTuple):
    """A digest for each part. None stands for one that was worked out for a set of patches, and holds only for that."""

    findings: str | None
    """Of the graph, and the approved and the pending patches."""
    evidence: str | None
    """Of the graph with its approved edits, the corrections, the marks, the evaluation and the settings."""
    episodes: str
    """Apart from the other evidence, since on a live server it changes all the time."""

    def differ_from(self, stored: dict[str, Any] | None) -> list[Part]:
        """The parts of a stored assessment that rest on something else."""
        then = (stored or {}).get("grounds", {})
        parts: tuple[Part, ...] = ("findings", "evidence", "episodes")
        return [part for part in parts if then.get(part) != getattr(self, part)]


def is_self_contained(version: Version) -> bool:
    """Whether its replay is the same beside other candidates as alone, and leaves theirs the same."""
    patch = version.patch
    return not (patch.requires or patch.supersedes or patch.rule.edits)


@dataclass(frozen=True)
class GroundsReader:
    """Reads the workspace once, so make a new one after a change."""

    tx: WorkspaceTransaction

    def of(self, version: Version) -> Grounds:
        return Grounds(*self.decided(version), self._episodes)

    def of_approval(self, versions: Sequence[Version]) -> object:
        """What a decision on these rests on. Other pending patches and new episodes are no part of it."""
        approved, _, _ = self._serials
        undecided = set(grounds.stages(self.tx, UNDECIDED))
        own = [
            ((v.seq, v.status, v.percent) in undecided, self._marks.of(v), self._evaluations.get(v.seq))
            for v in versions
        ]
        return self._shared, approved, own

    def decided(self, version: Version) -> tuple[str, str]:
        """The two digests that only a decision changes. A version's own move changes neither, if it has no rival."""
        approved, editors, pending = ([seq for seq in seqs if seq != version.seq] for seqs in self._serials)
        evidence = [
            self._shared,
            approved if version.provenance.source == SOURCE else editors,
            sorted(self._marks.of(version).items()),
            self._evaluations.get(version.seq),
        ]
        return digest([self._graph, approved, pending if version.status in UNDECIDED else []]), digest(evidence)

    @cached_property
    def _serials(self) -> tuple[list[int], list[int], list[int]]:
        approved, editors = (grounds.serials(self.tx, APPROVED, graph_edits=only) for only in (False, True))
        return approved, editors, grounds.serials(self.tx, [PatchStatus.PENDING])

    @cached_property
    def _graph(self) -> int:
        return grounds.graph_version(self.tx)

    @cached_property
    def _shared(self) -> str:
        settings = self.tx.settings.model_dump(mode="json", include={"gate", "error_pattern", "scorecard_episodes"})
        return digest([self._graph, grounds.correction_ids(self.tx), settings])

    @cached_property
    def _marks(self) -> marks.MarkReader:
        return marks.MarkReader(self.tx)

    @cached_property
    def _evaluations(self) -> dict[int, int]:
        return grounds.latest_evaluations(self.tx)

    @cached_property
    def _episodes(self) -> str:
        return grounds.episodes_digest(self.tx, self.tx.settings.scorecard_episodes)


def release_grounds(tx: WorkspaceTransaction, _: object = None) -> object:
    """What a plan to release or retire rests on."""
    return grounds.graph_version(tx), grounds.stages(tx, APPROVED), processes.is_paused(tx)
