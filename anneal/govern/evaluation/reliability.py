"""pass^k, the chance that k trials of a task all succeed. A task's trials are correlated, so tasks are the unit."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import comb, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

Failure = str | None
"""How a trial ended: the kind of its failure, or None for a success."""
Results = Mapping[str, Sequence[Failure]]
"""The trials of each task."""

MAX_K = 16  # a production log can hold thousands of trials of one task, and nobody reads that many rows
_Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """A mean over tasks, with its 95% interval."""

    value: float
    low: float
    high: float
    tasks: int

    def to_data(self) -> dict[str, Any]:
        return {"value": self.value, "interval": [self.low, self.high], "tasks": self.tasks}

    def text(self, sign: str = "") -> str:
        return f"{self.value:{sign}.3f} ({self.low:{sign}.3f} to {self.high:{sign}.3f})"


def all_succeed(trials: Sequence[Failure], k: int) -> Fraction:
    """The share of the ways to pick k of these trials in which none failed. Exact, so that a tie is a tie."""
    return Fraction(comb(trials.count(None), k), comb(len(trials), k))


def pass_hat_k(results: Results) -> dict[int, Estimate]:
    """For each k, over the tasks that have at least k trials. At k = 1 this is mean success."""
    most = min(max(map(len, results.values())), MAX_K)
    return {
        k: _mean([all_succeed(trials, k) for trials in results.values() if len(trials) >= k], floor=0, padding=2)
        for k in range(1, most + 1)
    }


def difference(before: Results, after: Results, k: int) -> Estimate:
    """The change in pass^k, task by task, so that the spread between easy and hard tasks cancels out."""
    return _mean([all_succeed(after[task], k) - all_succeed(before[task], k) for task in before], floor=-1, padding=1)


def _mean(values: Sequence[Fraction], floor: int, padding: int) -> Estimate:
    """A normal interval, taken after adding `padding` imaginary tasks at each end of the range.

    Without them, five tasks that agree would give an interval of no width, as a bootstrap does. With one trial a
    task, this is Agresti and Coull's interval for a share, and Bonett and Price's for a paired difference.
    """
    value = float(sum(values) / len(values))
    padded = [*map(float, values), *[floor, 1] * padding]
    centre = sum(padded) / len(padded)
    spread = _Z * sqrt(sum((each - centre) ** 2 for each in padded)) / len(padded)
    return Estimate(value, min(value, max(floor, centre - spread)), max(value, min(1, centre + spread)), len(values))
