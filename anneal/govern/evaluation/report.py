"""An evaluation: the trials of each arm, and the figures computed from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

from anneal.govern.evaluation.comparison import PairedComparison, compare, expect_same_tasks, failures, measure, named
from anneal.govern.evaluation.reliability import MAX_K, Estimate, Results, pass_hat_k
from anneal.text import counted, figure


@dataclass(frozen=True)
class Evaluation:
    """Its fields are plain data, and are what is stored."""

    arms: Mapping[str, Results]
    """An arm is one way to run the agent. Each is compared with the one before it, and the last is the subject."""
    patches: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """What was in force in each arm, where that is known."""
    agent: str | None = None
    task_set: str | None = None
    """A digest of the tasks."""
    notes: Sequence[str] = ()
    metrics: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """For each arm, the sum over its trials of each metric that the agent reported."""

    def __post_init__(self) -> None:
        expect_same_tasks(self.arms)

    @property
    def subject(self) -> str:
        return list(self.arms)[-1]

    @cached_property
    def curves(self) -> dict[str, dict[int, Estimate]]:
        return {name: pass_hat_k(results) for name, results in self.arms.items()}

    @cached_property
    def trial_counts(self) -> list[int]:
        return sorted({len(trials) for results in self.arms.values() for trials in results.values()})

    @cached_property
    def ks(self) -> list[int]:
        """The two measures that are compared: 1, and the largest k that every task has the trials for."""
        return sorted({1, min(self.trial_counts[0], MAX_K)})

    @cached_property
    def comparisons(self) -> list[PairedComparison]:
        return [compare(self.arms, before, after, self.ks) for before, after in pairwise(self.arms)]

    @property
    def headline(self) -> str:
        fewest, most = self.trial_counts[0], self.trial_counts[-1]
        trials = counted(most, "trial") if fewest == most else f"{fewest:,} to {most:,} trials"
        tasks = counted(len(self.arms[self.subject]), "task")
        return f"{self.agent} on {tasks}, {trials} each" if self.agent else f"{tasks}, {trials} each"

    def losses(self) -> list[str]:
        """How the subject falls short of the arm before it, as observed."""
        if not self.curves[self.subject][1].value:  # or an agent that cannot start would prove any patch harmless
            return ["no trial succeeded"]
        if not self.comparisons:
            return []
        last = self.comparisons[-1]
        return [
            f"{measure(k)} fell from {self.curves[last.before][k].value:.3f} to {self.curves[last.after][k].value:.3f}"
            for k, change in last.change.items()
            if change.value < 0
        ]

    def table(self) -> list[list[str]]:
        """A header, and a row for each k."""

        def cell(curve: Mapping[int, Estimate], k: int) -> str:
            if k not in curve:
                return ""
            return curve[k].text() + (f" on {counted(curve[k].tasks, 'task')}" if k > self.trial_counts[0] else "")

        ks = range(1, max(map(len, self.curves.values())) + 1)
        rows = [[measure(k), *(cell(curve, k) for curve in self.curves.values())] for k in ks]
        for name in dict.fromkeys(name for totals in self.metrics.values() for name in totals):
            rows.append([f"{name}, in all", *(figure(self.metrics[arm].get(name, 0)) for arm in self.arms)])
        return [["(95% interval)", *self.arms], *rows]

    def remarks(self) -> list[str]:
        """All that the table leaves out."""
        lines = [f'The arm "{name}" has {named(keys)}' for name, keys in self.patches.items() if keys]
        for each in self.comparisons:
            if self.patches and self.patches[each.before] == self.patches[each.after]:
                lines.append(f"{each.after} is the same as {each.before}, and shares its trials.")
            else:
                lines += each.summary()
        if len(self.trial_counts) > 1:
            lines.append("Trial counts are uneven, so pass^k covers only the tasks with k trials or more.")
        return [*lines, *self.notes]

    def summary(self) -> list[str]:
        figures = [
            f"{name}: " + ", ".join(f"{measure(k)} {curve[k].text()}" for k in self.ks)
            for name, curve in self.curves.items()
        ]
        return [f"{self.headline}.", *figures, *self.remarks()]

    def to_data(self) -> dict[str, Any]:
        """The subject's figures come first, so that a script reads them the same way whatever was compared."""
        return self._arm_data(self.subject) | {
            "agent": self.agent,
            "task_set": self.task_set,
            "arms": {name: self._arm_data(name) for name in self.arms},
            "comparisons": [comparison.to_data() for comparison in self.comparisons],
            "notes": list(self.notes),
        }

    def _arm_data(self, name: str) -> dict[str, Any]:
        curve, results = self.curves[name], self.arms[name]
        return {
            "pass_hat_k": {str(k): estimate.value for k, estimate in curve.items()},
            "intervals": {str(k): [estimate.low, estimate.high] for k, estimate in curve.items()},
            "tasks_with_k_trials": {str(k): estimate.tasks for k, estimate in curve.items()},
            "mean_success": curve[1].value,
            "tasks": len(results),
            "trials": sum(map(len, results.values())),
            "failures": failures(results),
            "patches": list(self.patches.get(name, ())),
            "metrics": dict(self.metrics.get(name, {})),
        }
