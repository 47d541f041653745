"""Where a wrong list of calls parts from a right one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from anneal.conditions.values import same
from anneal.learn.priors.words import tool_name_words
from anneal.model.trajectory import Attempt

SAME_CALL = 3  # one identical call anchors the alignment more firmly than one call with other arguments
SAME_TOOL = 2


@dataclass(frozen=True, slots=True)
class Difference:
    """A call changed (both sides), not to be made (only `wrong`) or missing (only `right`)."""

    position: int
    """The index in the wrong list at which it lies."""
    wrong: Attempt | None
    right: Attempt | None


def differences(wrong: Sequence[Attempt], right: Sequence[Attempt], looks: Collection[str] = ()) -> list[Difference]:
    """The fewest edits from one list to the other. A lone call facing others is changed into the most akin."""
    found: list[Difference] = []
    i = j = 0
    for next_i, next_j in [*_pairs(wrong, right), (len(wrong), len(right))]:
        extra, missing = wrong[i:next_i], right[j:next_j]
        if len(extra) == 1 and missing:
            place = max(range(len(missing)), key=lambda place: (*_kinship(extra[0], missing[place], looks), place))
            found += [Difference(i, None, call) for call in missing[:place]]
            found.append(Difference(i, extra[0], missing[place]))
            found += [Difference(i + 1, None, call) for call in missing[place + 1 :]]
        else:
            found += [Difference(i + offset, call, None) for offset, call in enumerate(extra)]
            found += [Difference(i, None, call) for call in missing]
        if next_i < len(wrong) and not same(wrong[next_i].args, right[next_j].args):
            found.append(Difference(next_i, wrong[next_i], right[next_j]))
        i, j = next_i + 1, next_j + 1
    return found


def _pairs(wrong: Sequence[Attempt], right: Sequence[Attempt]) -> list[tuple[int, int]]:
    """The heaviest common subsequence, as pairs of indices."""
    best = [[0] * (len(right) + 1) for _ in range(len(wrong) + 1)]
    for i in reversed(range(len(wrong))):
        for j in reversed(range(len(right))):
            best[i][j] = max(best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + _likeness(wrong[i], right[j]))
    pairs, i, j = [], 0, 0
    while i < len(wrong) and j < len(right):
        likeness = _likeness(wrong[i], right[j])
        if likeness and best[i][j] == best[i + 1][j + 1] + likeness:
            pairs.append((i, j))
            i, j = i + 1, j + 1
        elif best[i][j] == best[i + 1][j]:
            i += 1
        else:
            j += 1
    return pairs


def _kinship(wrong: Attempt, right: Attempt, looks: Collection[str]) -> tuple[bool, int]:
    """How likely one call is to stand in for another: both act or both look, and their names share words."""
    return (wrong.tool in looks) == (right.tool in looks), len(
        {*tool_name_words(wrong.tool)} & {*tool_name_words(right.tool)}
    )


def _likeness(wrong: Attempt, right: Attempt) -> int:
    if wrong.tool != right.tool:
        return 0
    return SAME_CALL if same(wrong.args, right.args) else SAME_TOOL
