"""Both arms over time, for a plot. No decision rests on these intervals."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from anneal.govern.rollout.comparison import Observation

POINTS = 60
Z = 1.96  # a 95% interval


@dataclass(frozen=True)
class Arm:
    runs: int
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Point:
    """The runs with an outcome from the start of a stage up to `time`. Pooling stages would bias the picture."""

    time: float
    percent: float
    patched: Arm | None
    control: Arm | None


def series(observations: Sequence[Observation], value_of: Callable[[float], float] = float) -> list[Point]:
    """Oldest first, and each stage to its last outcome. `value_of` turns a score back into the metric's own units."""
    stages: dict[float, list[tuple[Observation, float]]] = {}
    for run in observations:
        if run.chance and run.score is not None:
            stages.setdefault(run.percent, []).append((run, run.score))
    points = []
    for percent, scored in stages.items():
        step = math.ceil(len(scored) / max(1, POINTS // len(stages)))
        totals: dict[bool, tuple[int, float]] = {}
        for seen, (run, score) in enumerate(scored, 1):
            runs, total = totals.get(run.patched, (0, 0))
            totals[run.patched] = runs + 1, total + score
            if seen % step == 0 or seen == len(scored):
                tallies = (totals.get(patched) for patched in (True, False))
                points.append(Point(run.time, percent, *(tally and _arm(*tally, value_of) for tally in tallies)))
    return sorted(points, key=lambda point: point.time)


def _arm(runs: int, total: float, value_of: Callable[[float], float]) -> Arm:
    """Wilson's interval, which errs on the wide side for scores between 0 and 1."""
    mean = total / runs
    centre = (total + Z**2 / 2) / (runs + Z**2)
    radius = Z * math.sqrt(total * (1 - mean) + Z**2 / 4) / (runs + Z**2)
    return Arm(runs, value_of(mean), *sorted((value_of(max(0, centre - radius)), value_of(min(1, centre + radius)))))
