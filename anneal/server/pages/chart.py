"""The geometry of a rollout's plots: one for each stage, with both arms over time. A template draws them.

Coordinates are percentages of the plot, so that it fits any width while its text keeps its size.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from anneal.govern.rollout import Arm, Point
from anneal.services.rollouts import RolloutStatus
from anneal.text import figure

HOUR = 3600


class Curve(NamedTuple):
    name: str
    line: str
    band: str
    end: tuple[float, float]


class StagePlot(NamedTuple):
    title: str
    curves: list[Curve]
    times: list[str]
    """Of its first and its last point."""
    results: list[tuple[str, str, str | None]]
    """Each arm's name, its latest figures and their interval."""


class Chart(NamedTuple):
    plots: list[StagePlot]
    levels: list[str]
    """The scale that all stages share, from the top down."""
    is_share: bool
    """A success rate, as opposed to a metric of the patch's own."""


def chart(rollout: RolloutStatus) -> Chart | None:
    """None until some run of a canary has an outcome."""
    is_share = not rollout.version.patch.watch.metric
    if not (arms := [arm for point in rollout.series for arm in (point.patched, point.control) if arm]):
        return None
    floor, ceiling = (0.0, 1.0) if is_share else (min(arm.low for arm in arms), max(arm.high for arm in arms))

    def y(value: float) -> float:
        return round(100 - 100 * min(1, max(0, (value - floor) / (ceiling - floor or 1))), 1)

    def label(value: float) -> str:
        return f"{figure(value * 100)}%" if is_share else figure(value)

    plots = []
    for stage in rollout.stages:
        points = [point for point in rollout.series if point.percent == stage.percent]
        clock = "%d %b %H:%M" if stage.time - points[0].time > HOUR else "%d %b %H:%M:%S"
        times = [datetime.fromtimestamp(time, UTC).strftime(clock) for time in (points[0].time, stage.time)]
        results = [
            (name, rollout.result(arm), f"{label(arm.low)} to {label(arm.high)}" if arm else None)
            for name, arm in (("patched", stage.patched), ("control", stage.control))
        ]
        title = f"At {figure(stage.percent)}% of runs"
        plots.append(StagePlot(title, _curves(points, y), list(dict.fromkeys(times)), results))
    return Chart(plots, [label(ceiling - (ceiling - floor) * quarter / 4) for quarter in range(5)], is_share)


def _curves(points: Sequence[Point], y: Callable[[float], float]) -> list[Curve]:
    start, span = points[0].time, points[-1].time - points[0].time

    def curve(name: str, arms: Sequence[tuple[float, Arm]]) -> Curve:
        side = [(round(100 * (time - start) / span, 1) if span else 50, arm) for time, arm in arms]
        outline = [*((x, arm.high) for x, arm in side), *((x, arm.low) for x, arm in reversed(side))]
        line = " ".join(f"{x},{y(arm.mean)}" for x, arm in side)
        return Curve(name, line, " ".join(f"{x},{y(v)}" for x, v in outline), (side[-1][0], y(side[-1][1].mean)))

    sides = {
        "control": [(point.time, point.control) for point in points if point.control],
        "patched": [(point.time, point.patched) for point in points if point.patched],
    }
    return [curve(name, arms) for name, arms in sides.items() if arms]
