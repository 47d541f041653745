"""How often a problem occurs over time. The order in which runs were stored says nothing, so only their times count."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import sqrt

from anneal.learn.insights.outlines import Outline

PERIODS = 8
FEWEST_RUNS = 5  # in a period
CLEAR = 3  # standard errors between the halves; many problems are tested, so two would show trends by chance


@dataclass(frozen=True)
class Trend:
    direction: str | None
    """`rising` or `falling`; None where the difference could be chance."""
    shares: list[float]
    """Of the runs in each period, oldest first. The periods hold equally many runs."""


class Timeline:
    def __init__(self, runs: Sequence[Outline]) -> None:
        dated = sorted((run for run in runs if run.time is not None), key=lambda run: run.time or 0)
        times = Counter(run.time for run in dated)
        # Runs that share one time are in no order, so they must not fill a period.
        usable = len(dated) >= PERIODS * FEWEST_RUNS and max(times.values()) <= len(dated) / PERIODS
        self.period = {run: at * PERIODS // len(dated) for at, run in enumerate(dated)} if usable else {}
        self.sizes = Counter(self.period.values())

    def trend(self, runs: Collection[Outline]) -> Trend | None:
        if not (dated := [run for run in runs if run in self.period]):
            return None
        counts = Counter(self.period[run] for run in dated)
        shares = [counts[period] / self.sizes[period] for period in range(PERIODS)]
        return Trend(self._direction(dated), [round(share, 4) for share in shares])

    def _direction(self, runs: Sequence[Outline]) -> str | None:
        """Each task's later runs less its earlier ones, so that a burst of retries of one task is no trend."""
        change = Counter[str]()
        for run in runs:
            change[run.task] += 1 if 2 * self.period[run] >= PERIODS else -1
        if abs(change.total()) <= CLEAR * sqrt(sum(count**2 for count in change.values())):
            return None
        return "rising" if change.total() > 0 else "falling"
