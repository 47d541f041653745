"""Comparing a canary's patched runs with its control runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from anneal.govern.rollout.sequential_test import ABOVE, BELOW, Bets
from anneal.model.formats import Format

Verdict = Literal["harmful", "safe", "uneven", "open"]


class Policy(Format):
    """When the monitor moves a canary."""

    stages: list[Annotated[float, Field(gt=0, le=100)]] = Field(
        default=[10, 50, 100], description="The shares to step through. Leave out 100 to keep the last step manual."
    )
    margin: float = Field(default=0.05, gt=0, lt=1, description="Harm beyond this must be ruled out before a step.")
    alpha: float = Field(default=0.05, gt=0, lt=0.5, description="The chance of each wrong verdict, over all looks.")
    min_runs: int = Field(default=100, ge=1, description="Patched runs with an outcome that each stage must see.")
    min_minutes: float = Field(default=0, ge=0, description="How long each stage lasts at least.")

    def stage_after(self, percent: float) -> float | None:
        return min((stage for stage in self.stages if stage > percent), default=None)

    def verdict(self, scores: Bets, reported: Bets, patched_in_stage: int) -> Verdict:
        """`scores` tests the outcomes; `reported` tests whether the arms report outcomes equally often."""
        if scores.shows(BELOW, 0, self.alpha):
            return "harmful"
        # Outcomes that one arm lacks could all be failures, so a gap this wide could hide harm beyond the margin.
        is_wide = abs(reported.estimate) > self.margin * scores.runs / max(reported.runs, 1)
        if is_wide and any(reported.shows(side, 0, self.alpha / 2) for side in (BELOW, ABOVE)):
            return "uneven"
        return "safe" if patched_in_stage >= self.min_runs and scores.shows(ABOVE, -self.margin, self.alpha) else "open"


class Observation(NamedTuple):
    """A run in which the patch matched, or would have."""

    time: float
    percent: float
    patched: bool
    score: float | None
    """From 0 for the worst to 1 for the best; None until an outcome comes."""
    ceded: float = 0
    """The percent of runs that a newer version takes out of this one's share. This run is not one of those."""

    @property
    def chance(self) -> float:
        """Of being patched. At 0 or 1 the run's arm is not random, and it says nothing of the effect."""
        return max(0, self.percent - self.ceded) / (100 - self.ceded)


class Coverage(NamedTuple):
    runs: int
    outcomes: int

    def __str__(self) -> str:
        return f"{self.outcomes:,} of {self.runs:,}"


@dataclass(frozen=True)
class ArmComparison:
    verdict: Verdict
    patched: Coverage
    control: Coverage
    shadow_runs: int
    """Runs that it would have matched in shadow. They belong to neither arm."""
    effect: float
    """Patched minus control, as a share of the metric's range. Above 0 is better."""
    low: float
    high: float
    outcomes_in_stage: int
    outcomes_needed: int | None
    """A forecast of how many more, in both arms together, will bring a verdict."""


def compare(observations: Sequence[Observation], percent: float, policy: Policy) -> ArmComparison:
    """`observations` come oldest first, and `percent` is the present stage."""
    scores, reported = Bets(), Bets()
    counted = [run for run in observations if run.chance]
    drawn = [run for run in counted if run.chance < 1]
    for run in drawn:
        reported.add(run.chance, run.patched, run.score is not None)
        if run.score is not None:
            scores.add(run.chance, run.patched, run.score)
    in_stage = [run.patched for run in counted if run.percent == percent and run.score is not None]
    verdict = policy.verdict(scores, reported, sum(in_stage))
    needed = math.inf
    if verdict == "open" and percent:
        to_fill_stage = (policy.min_runs - sum(in_stage)) * 100 / percent
        to_advance = max(to_fill_stage, scores.runs_to_show(ABOVE, -policy.margin, policy.alpha))
        needed = min(to_advance, scores.runs_to_show(BELOW, 0, policy.alpha))
    return ArmComparison(
        verdict,
        patched=_coverage([run for run in counted if run.patched]),
        control=_coverage([run for run in counted if not run.patched]),
        shadow_runs=sum(not run.percent for run in observations),
        effect=_difference(drawn),
        low=scores.bound(ABOVE, policy.alpha),
        high=scores.bound(BELOW, policy.alpha),
        outcomes_in_stage=len(in_stage),
        outcomes_needed=math.ceil(needed) if needed < math.inf else None,
    )


def _difference(runs: Sequence[Observation]) -> float:
    """The difference of the arms' means within each stage, averaged over the stages by their precision."""
    stages: dict[float, tuple[list[float], list[float]]] = {}
    for run in runs:
        if run.score is not None:
            stages.setdefault(run.chance, ([], []))[run.patched].append(run.score)
    compared = [(off, on) for off, on in stages.values() if off and on]
    weights = [len(off) * len(on) / (len(off) + len(on)) for off, on in compared]
    return fmean([fmean(on) - fmean(off) for off, on in compared], weights) if compared else 0


def _coverage(runs: Sequence[Observation]) -> Coverage:
    return Coverage(len(runs), sum(run.score is not None for run in runs))
