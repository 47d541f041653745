"""A share of a count, and how far it can be trusted."""

from collections import defaultdict
from collections.abc import Iterable
from math import sqrt
from typing import Any, NamedTuple, Self

from anneal.text import counted

_Z = 1.959964  # the normal quantile that leaves 2.5% in each tail


class Rate(NamedTuple):
    part: int
    of: int

    @property
    def value(self) -> float | None:
        return self.part / self.of if self.of else None

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson interval, which unlike the normal one still has a width at 0 of 5."""
        return wilson(self.part, self.of)

    def to_data(self) -> dict[str, Any]:
        return {"count": self.part, "of": self.of, "rate": self.value, "interval": list(self.interval)}

    def told(self, noun: str) -> str:
        """Such as "3 of 40 good episodes (7.5%, 95% interval 2.6% to 19.9%)"."""
        low, high = self.interval
        share = f" ({self.value:.1%}, 95% interval {low:.1%} to {high:.1%})" if self.of else ""
        return f"{self.part:,} of {counted(self.of, noun)}{share}"


class TaskRate(NamedTuple):
    """A share of runs in which each task weighs the same, however often it was repeated."""

    part: int = 0
    of: int = 0
    part_tasks: int = 0
    tasks: int = 0
    share: float = 0.0
    """The mean, over the tasks, of the share of each one's runs."""

    @classmethod
    def among(cls, runs: Iterable[tuple[str, bool]]) -> Self:
        """Each run is given as its task, and whether it counts."""
        by_task = defaultdict(list)
        for task, counts in runs:
            by_task[task].append(counts)
        groups = by_task.values()
        share = sum(sum(group) / len(group) for group in groups) / len(groups) if groups else 0.0
        return cls(sum(map(sum, groups)), sum(map(len, groups)), sum(map(any, groups)), len(groups), share)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson interval with one trial for each task, as if its repeats always went alike."""
        return wilson(self.share * self.tasks, self.tasks)

    def to_data(self) -> dict[str, Any]:
        rate = {"rate": self.share if self.of else None, "interval": list(self.interval)}
        return {"count": self.part, "of": self.of, "tasks": self.part_tasks, "of_tasks": self.tasks} | rate

    def counts(self, noun: str) -> str:
        """Such as "3 of 40 good episodes in its scope, on 1 of 10 tasks"."""
        tasks = f", on {self.part_tasks:,} of {counted(self.tasks, 'task')}" if self.tasks < self.of else ""
        return f"{self.part:,} of {counted(self.of, noun)} in its scope{tasks}"

    def told(self, noun: str) -> str:
        low, high = self.interval
        weighed = " by task" if self.tasks < self.of else ""
        return self.counts(noun) + (
            f" ({self.share:.1%}{weighed}, 95% interval {low:.1%} to {high:.1%})" * bool(self.of)
        )


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def to_data(self) -> dict[str, Any]:
        return {"expected": self.value, "interval": [self.low, self.high]}


def wilson(part: float, of: int) -> tuple[float, float]:
    if not of:
        return 0.0, 1.0
    centre = part + _Z**2 / 2
    spread = _Z * sqrt(part * (of - part) / of + _Z**2 / 4)
    low, high = ((centre + side) / (of + _Z**2) for side in (-spread, spread))
    return low if part else 0.0, high if part < of else 1.0
