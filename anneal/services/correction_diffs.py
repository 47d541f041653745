"""A correction as two columns of calls, for a person to read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from anneal.conditions.values import MISSING, same
from anneal.learn.evidence.alignment import differences
from anneal.model.trajectory import Attempt, Trajectory
from anneal.model.versions import Version
from anneal.services.episodes import trajectory
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, episodes
from anneal.store.corrections import StoredCorrection


class DiffRow(NamedTuple):
    wrong: Attempt | None
    right: Attempt | None
    differs: bool

    @property
    def changed_args(self) -> set[str]:
        """Where both sides call one tool, the arguments on which they disagree."""
        if not (self.wrong and self.right and self.wrong.tool == self.right.tool):
            return set()
        one, other = (side.args if isinstance(side.args, dict) else {} for side in (self.wrong, self.right))
        return {name for name in {*one, *other} if not same(one.get(name, MISSING), other.get(name, MISSING))}


class CorrectionDiff(NamedTuple):
    stored: StoredCorrection
    wrong: Trajectory
    right: Trajectory | None
    rows: list[DiffRow]

    @property
    def in_words_only(self) -> bool:
        return self.right is None and self.stored.correction.instead is None


def corrections_behind(tx: WorkspaceTransaction, version: Version) -> list[StoredCorrection]:
    """The corrections that a version was learned from, and whose episodes are still stored."""
    ids = set(version.provenance.corrections)
    behind = [stored for stored in corrections.every(tx) if stored.id in ids] if ids else []
    sides = {s.id: {str(side) for side in (s.correction.wrong, s.correction.right) if side} for s in behind}
    kept = episodes.known(tx, set().union(*sides.values())).keys()
    return [stored for stored in behind if sides[stored.id] <= kept]


def replaced_calls(tx: WorkspaceTransaction, stored: Sequence[StoredCorrection]) -> dict[str, Attempt]:
    """By correction, the call that it replaces, where its episode is still stored."""
    kept = episodes.known(tx, {str(each.correction.wrong) for each in stored})
    return {
        each.id: call
        for each in stored
        if each.correction.instead and str(each.correction.wrong) in kept
        for call in trajectory(tx, str(each.correction.wrong)).calls
        if call.index == each.correction.step
    }


def compare(tx: WorkspaceTransaction, stored: StoredCorrection) -> CorrectionDiff:
    correction = stored.correction
    wrong, step = trajectory(tx, str(correction.wrong)), correction.step
    if correction.right is not None:
        right = trajectory(tx, str(correction.right))
        return CorrectionDiff(stored, wrong, right, list(aligned(wrong.calls, right.calls)))
    if step is None or correction.instead is None:
        return CorrectionDiff(stored, wrong, None, [DiffRow(call, None, call.index == step) for call in wrong.calls])
    # Nobody has said what should follow the corrected step, so both columns end there.
    shown = [Attempt(step + offset, call.tool, dict(call.args)) for offset, call in enumerate(correction.instead)]
    before = [DiffRow(call, call, False) for call in wrong.calls[:step]]
    return CorrectionDiff(stored, wrong, None, [*before, *aligned(wrong.calls[step : step + 1], shown)])


def aligned(wrong: Sequence[Attempt], right: Sequence[Attempt]) -> Iterator[DiffRow]:
    """The learner's own alignment, with the calls that agree put back in."""
    i = j = 0
    for difference in differences(wrong, right):
        while i < difference.position:
            yield DiffRow(wrong[i], right[j], False)
            i, j = i + 1, j + 1
        yield DiffRow(difference.wrong, difference.right, True)
        if difference.wrong:
            i += 1
        if difference.right:
            j += 1
    yield from (DiffRow(one, other, False) for one, other in zip(wrong[i:], right[j:], strict=True))
