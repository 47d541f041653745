"""The state of a patch's rollout, in figures and in words."""

import time
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

from anneal.govern.rollout import ArmComparison, Observation, Point, Policy, compare, series
from anneal.model.versions import IN_ROLLOUT, PatchStatus, Version
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches, processes, rollouts
from anneal.text import counted

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def in_words(seconds: float) -> str:
    name, size = next((unit for unit in _UNITS if seconds >= 2 * unit[1]), _UNITS[-1])
    return counted(max(0, round(seconds / size)), name)


@dataclass(frozen=True)
class RolloutStatus:
    version: Version
    policy: Policy
    comparison: ArmComparison
    series: list[Point]
    seconds_in_stage: float

    @property
    def metric(self) -> str:
        return self.version.patch.watch.metric or "success"

    @property
    def seconds_to_stay(self) -> float:
        return max(0, self.policy.min_minutes * 60 - self.seconds_in_stage)

    @property
    def seconds_to_verdict(self) -> float | None:
        """A forecast, from the rate at which outcomes have come in this stage."""
        needed, seen = self.comparison.outcomes_needed, self.comparison.outcomes_in_stage
        return needed * self.seconds_in_stage / seen if needed is not None and seen else None

    def effect(self) -> str:
        found, watch = self.comparison, self.version.patch.watch
        changes = [watch.value_of(effect) - watch.value_of(0) for effect in (found.effect, found.low, found.high)]
        effect, *bounds = (f"{change:+.3g}" if watch.metric else f"{change * 100:+.1f}" for change in changes)
        low, high = sorted(bounds, key=float)
        return f"{self.metric} {effect}{'' if watch.metric else ' points'} with the patch (between {low} and {high})"

    def summary(self) -> list[str]:
        found = self.comparison
        if self.version.status == PatchStatus.SHADOW:
            return [f"It would have matched in {counted(found.control.runs, 'run')}. A shadow gives no verdict."]
        if not (found.patched.runs or found.control.runs):
            return ["No run has met it in a canary."]
        lines = [f"Outcomes: {found.patched} patched runs, {found.control} control runs."]
        if found.patched.outcomes and found.control.outcomes:
            lines.append(f"Effect: {self.effect()}.")
        return [*lines, self._outlook()] if self.version.status == PatchStatus.CANARY else lines

    def _outlook(self) -> str:
        match self.comparison.verdict:
            case "harmful":
                alert_only = self.version.patch.watch.alert_only
                return "It does harm. It is alert-only, so a person decides." if alert_only else "It does harm."
            case "uneven":
                return "One arm reports outcomes more often than the other, so it will not advance by itself."
            case "safe":
                wait = f" The stage lasts another {in_words(self.seconds_to_stay)}." if self.seconds_to_stay else ""
                return f"Harm beyond the margin is ruled out.{wait}"
        if (seconds := self.seconds_to_verdict) is None:
            return "No verdict yet, and too few outcomes to forecast one."
        needed = self.comparison.outcomes_needed
        return f"No verdict yet: expect one in about {in_words(seconds)}, after {needed:,} more outcomes."

    def numbers(self) -> dict[str, Any]:
        """What the audit log keeps of a move."""
        found = self.comparison
        arms = {"patched": found.patched._asdict(), "control": found.control._asdict()}
        return asdict(found) | arms | {"metric": self.metric, "margin": self.policy.margin, "alpha": self.policy.alpha}

    def to_data(self) -> dict[str, Any]:
        return {
            "patch": self.version.key,
            "status": self.version.status,
            "percent": self.version.percent,
            **self.numbers(),
            "seconds_to_verdict": self.seconds_to_verdict,
            "summary": self.summary(),
            "series": [asdict(point) for point in self.series],
        }


def rollout_status(tx: WorkspaceTransaction, version: Version) -> RolloutStatus:
    watch, policy = version.patch.watch, tx.settings.rollout
    observations = [
        Observation(started, percent, enforced, None if value is None else watch.score_of(value))
        for started, percent, enforced, value in rollouts.samples(tx, version.key, watch.metric)
    ]
    comparison = compare(observations, version.percent, policy)
    age = time.time() - datetime.fromisoformat(version.changed_at).timestamp()
    return RolloutStatus(version, policy, comparison, series(observations, watch.value_of), age)


def in_progress(tx: WorkspaceTransaction) -> list[RolloutStatus]:
    return [rollout_status(tx, version) for version in patches.having(tx, IN_ROLLOUT)]


def in_progress_by_process(tx: WorkspaceTransaction) -> dict[str, list[RolloutStatus]]:
    return {name: in_progress(replace(tx, process=name)) for name in processes.names(tx.db)}
