"""A recurring problem, and the places at which it was seen."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from anneal.learn.insights.outlines import Outline


class Kind(StrEnum):
    TOOL_ERROR = "tool_error"
    LOOP = "loop"
    REPEAT = "repeat"
    NO_LOOK_UP = "no_look_up"
    SKIPPED_STEP = "skipped_step"
    NO_CONFIRMATION = "no_confirmation"
    EXTRA_WRITE = "extra_write"
    WRONG_ARGUMENT = "wrong_argument"
    MISSING_WRITE = "missing_write"
    GIVES_UP = "gives_up"
    EARLY_HAND_OVER = "early_hand_over"
    FAILING_WRITE = "failing_write"
    BREACH = "breach"


OF_FAILED_RUNS = frozenset(
    {Kind.EXTRA_WRITE, Kind.WRONG_ARGUMENT, Kind.MISSING_WRITE, Kind.GIVES_UP, Kind.EARLY_HAND_OVER, Kind.FAILING_WRITE}
)
"""These are looked for in failed runs only, so their rate of failure says nothing."""


class Sighting(NamedTuple):
    step: int
    """One past the last call, for a call that was never made."""
    tool: str | None
    detail: str | None = None
    """What the problem's sightings differ in, such as the argument that was wrong."""
    right: str | None = None
    """A successful run of the same task."""


@dataclass(eq=False)
class Problem:
    kind: Kind
    subject: tuple[str, ...]
    """What tells it from others of its kind: a tool, an error's cause, a patch's key."""
    sightings: dict[Outline, Sighting] = field(default_factory=dict)
    """The first in each run."""

    @property
    def tasks(self) -> int:
        return len({run.task for run in self.sightings})

    @property
    def tools(self) -> list[str]:
        """The most frequent first."""
        return [tool for tool, _ in Counter(each.tool for each in self.sightings.values()).most_common() if tool]

    @property
    def details(self) -> list[tuple[str, int]]:
        counts = Counter(each.detail for each in self.sightings.values())
        return [(detail, count) for detail, count in counts.most_common() if detail]


class Problems(dict[tuple[str, ...], Problem]):
    def note(self, kind: Kind, subject: tuple[str, ...], run: Outline, sighting: Sighting) -> None:
        if (problem := self.get(key := (kind, *subject))) is None:
            problem = self[key] = Problem(kind, subject)
        problem.sightings.setdefault(run, sighting)
