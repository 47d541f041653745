"""The share of runs in which a version really acts, which a pause, a successor or a holdout makes less than it says."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from anneal.model.versions import ENFORCED, RELEASED, EmergencyBlock, Version
from anneal.services.bundles import held_out_keys, published
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import graphs, patches, processes, release_log
from anneal.text import figure, listed


class Reach(NamedTuple):
    percent: float
    cause: str | None = None
    """Why that is not what the version's status says."""

    @property
    def sentence(self) -> str | None:
        runs = f"{figure(self.percent)}% of runs" if self.percent else "no run"
        return self.cause and f"It acts in {runs}: {self.cause}."


def beside(percent: float, version: Version, successors: Sequence[Version]) -> Reach:
    """What is left of a share. Versions of one patch draw the same runs first; other patches draw independently."""
    shares: dict[str, float] = {}
    for successor in successors:
        shares[successor.id] = max(successor.percent, shares.get(successor.id, 0))
    left = max(0, percent - shares.pop(version.id, 0)) * math.prod(1 - share / 100 for share in shares.values())
    if left == percent:
        return Reach(percent)
    names = listed(f"{successor.key} (at {figure(successor.percent)}%)" for successor in successors)
    verb = "takes" if len(successors) == 1 else "take"
    return Reach(left, f"{names} {verb} its place" + (" in the rest of its share" if left else ""))


class Reaches:
    """The reach of any version, for as long as the transaction lasts. It reads only what it is asked about."""

    def __init__(self, tx: WorkspaceTransaction) -> None:
        self._tx = tx

    def of(self, version: Version) -> Reach:
        if version.status in RELEASED and self.is_paused(version):
            return Reach(0, "the process is paused")
        if version.status not in ENFORCED:
            return Reach(0)
        if isinstance(version, EmergencyBlock) and version.has_expired:
            return Reach(0, "it has expired")
        holdout = self._tx.settings.tidy.holdout_percent if version.key in self._held_out else 0
        reach = beside(version.percent - holdout, version, self.successors(version))
        return Reach(reach.percent, "the others are its holdout") if holdout and not reach.cause else reach

    def is_paused(self, version: Version) -> bool:
        return self._exempt is not None and version.key not in self._exempt

    def successors(self, version: Version) -> list[Version]:
        """Those that now take its place in some runs."""
        found = [patches.find(self._tx, key) for key in self.successor_keys(version)]
        return [successor for successor in found if successor.status in ENFORCED and not self.is_paused(successor)]

    def successor_keys(self, version: Version) -> list[str]:
        """Of those that take its place, or may have done so."""
        candidates = self._successors.get(version.id, ())
        return sorted(f"{id}@{number}" for id, number in candidates if id != version.id or number > version.version)

    @cached_property
    def _successors(self) -> dict[str, list[tuple[str, int]]]:
        return release_log.successors(self._tx)

    @cached_property
    def _exempt(self) -> set[str] | None:
        return {version.key for version in published(self._tx)} if processes.is_paused(self._tx) else None

    @cached_property
    def _held_out(self) -> set[str]:
        tx = self._tx
        return (
            held_out_keys(published(tx), graphs.current(tx), tx.settings) if tx.settings.tidy.holdout_percent else set()
        )
