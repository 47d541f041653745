"""The state of a patch's rollout, in figures and in words."""

import time
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

from anneal.govern.rollout import Arm, ArmComparison, Observation, Point, Policy, compare, series
from anneal.model.versions import IN_ROLLOUT, PatchStatus, Version
from anneal.services.reach import Reach, Reaches
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches, processes, rollouts
from anneal.text import counted, figure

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
    reach: Reach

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
        return needed * self.seconds_in_stage / seen if needed is not None and seen and self.reach.percent else None

    @property
    def stages(self) -> list[Point]:
        """The latest figures of each stage that has an outcome."""
        return list({point.percent: point for point in self.series}.values())

    @property
    def compared_stages(self) -> int:
        return sum(bool(stage.patched and stage.control) for stage in self.stages)

    def effect(self) -> str:
        found, watch = self.comparison, self.version.patch.watch
        changes = [watch.value_of(effect) - watch.value_of(0) for effect in (found.effect, found.low, found.high)]
        effect, low, high = (
            figure(change, signed=True) if watch.metric else figure(round(change * 100, 1), 4, signed=True)
            for change in (changes[0], *sorted(changes[1:]))
        )
        unit = "" if watch.metric else " points"
        over = f", over {counted(self.compared_stages, 'stage')}" if self.compared_stages > 1 else ""
        return f"{self.metric} {effect}{unit} with the patch{over} (the true effect is likely between {low} and {high})"

    def result(self, arm: Arm | None) -> str:
        if not arm:
            return "no outcome yet"
        if self.version.patch.watch.metric:
            return f"a mean {self.metric} of {figure(arm.mean)} in {counted(arm.runs, 'run')}"
        share = figure(arm.mean * 100, 6 if arm.mean > 0.999 else 3)  # one failure must not be rounded away
        return f"{round(arm.mean * arm.runs):,} of {counted(arm.runs, 'run')} succeeded ({share}%)"

    def summary(self) -> list[str]:
        """All that there is to say, for where no plot is drawn."""
        stages = [
            f"At {figure(stage.percent)}%: with the patch, {self.result(stage.patched)}; "
            f"without it, {self.result(stage.control)}."
            for stage in self.stages
        ]
        return [*filter(None, [self.reach.sentence]), *stages, *self.conclusions()]

    def conclusions(self) -> list[str]:
        found = self.comparison
        if self.version.status == PatchStatus.SHADOW:
            return [f"It would have matched in {counted(found.shadow_runs, 'run')}. A shadow gives no verdict."]
        lines = [f"Effect: {self.effect()}."] if self.compared_stages else []
        if not (found.patched.runs or found.control.runs):
            lines.append("No run has met it in a canary.")
        else:
            lines += [self._outlook()] if self.version.status == PatchStatus.CANARY else []
            lines.append(f"Reports: {self.coverage()}.")
        if found.shadow_runs:
            lines.append(f"Left out: {counted(found.shadow_runs, 'run')} from its time in shadow.")
        return lines

    def coverage(self) -> str:
        found, what = self.comparison, self.version.patch.watch.metric or "outcome"
        return f"the {what} is known for {found.patched} runs with the patch, and {found.control} without it"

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
        if not self.reach.percent:
            return "No verdict yet, and none will come while it acts in no run."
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
            "acts_in_percent": self.reach.percent,
            **self.numbers(),
            "seconds_to_verdict": self.seconds_to_verdict,
            "summary": self.summary(),
            "series": [asdict(point) for point in self.series],
        }


def rollout_status(tx: WorkspaceTransaction, version: Version, reaches: Reaches | None = None) -> RolloutStatus:
    watch, policy, reaches = version.patch.watch, tx.settings.rollout, reaches or Reaches(tx)
    samples = rollouts.samples(tx, version.key, watch.metric, reaches.successor_keys(version))
    observations = [
        Observation(started, percent, enforced, None if value is None else watch.score_of(value), ceded)
        for started, percent, enforced, value, ceded in samples
    ]
    comparison = compare(observations, version.percent, policy)
    age = time.time() - datetime.fromisoformat(version.changed_at).timestamp()
    return RolloutStatus(version, policy, comparison, series(observations, watch.value_of), age, reaches.of(version))


def in_progress(tx: WorkspaceTransaction) -> list[RolloutStatus]:
    reaches = Reaches(tx)
    return [rollout_status(tx, version, reaches) for version in patches.having(tx, IN_ROLLOUT)]


def in_progress_by_process(tx: WorkspaceTransaction) -> dict[str, list[RolloutStatus]]:
    return {name: in_progress(replace(tx, process=name)) for name in processes.names(tx.db)}
