"""The geometry of a rollout's plot: both arms over time, each with its interval. A template draws it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple

from anneal.govern.rollout import Arm
from anneal.services.rollouts import RolloutStatus

LEFT, RIGHT, TOP, BOTTOM = 48, 704, 22, 210  # the plot, within a view box of 720 by 240
HOUR = 3600


class Curve(NamedTuple):
    name: str
    line: str
    band: str
    end: tuple[float, float]
    latest: Arm


class Chart(NamedTuple):
    curves: list[Curve]
    levels: list[tuple[float, str]]
    times: list[tuple[float, str]]
    stages: list[tuple[float, str]]
    is_share: bool
    """A success rate, as opposed to a metric of the patch's own."""


def chart(rollout: RolloutStatus) -> Chart | None:
    """None until some run has an outcome."""
    series, is_share = rollout.series, not rollout.version.patch.watch.metric
    sides = {
        "control": [(point.time, point.control) for point in series if point.control],
        "patched": [(point.time, point.patched) for point in series if point.patched],
    }
    if not (arms := [arm for side in sides.values() for _, arm in side]):
        return None
    floor, ceiling = (0.0, 1.0) if is_share else (min(arm.low for arm in arms), max(arm.high for arm in arms))
    start, span = series[0].time, series[-1].time - series[0].time

    def x(time: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * ((time - start) / span if span else 0.5), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * min(1, max(0, (value - floor) / (ceiling - floor or 1))), 1)

    def curve(name: str, side: Sequence[tuple[float, Arm]]) -> Curve:
        outline = [*((time, arm.high) for time, arm in side), *((time, arm.low) for time, arm in reversed(side))]
        line = " ".join(f"{x(time)},{y(arm.mean)}" for time, arm in side)
        time, latest = side[-1]
        return Curve(name, line, " ".join(f"{x(t)},{y(v)}" for t, v in outline), (x(time), y(latest.mean)), latest)

    levels = [floor + (ceiling - floor) * quarter / 4 for quarter in range(5)]
    clock = "%d %b %H:%M" if span > HOUR else "%H:%M:%S"
    times = sorted({start + span * third / 3 for third in range(4)})
    changes = [next(points) for _, points in groupby(series, key=lambda point: point.percent)]
    return Chart(
        [curve(name, side) for name, side in sides.items() if side],
        [(y(level), f"{level:.0%}" if is_share else f"{level:.3g}") for level in levels],
        [(x(time), datetime.fromtimestamp(time, UTC).strftime(clock)) for time in times],
        [(x(point.time), f"{point.percent:g}% of runs" if point.percent else "shadow") for point in changes],
        is_share,
    )
