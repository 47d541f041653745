"""Two sets of results on the same tasks, paired by task."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from anneal.errors import InputError
from anneal.govern.evaluation.reliability import Estimate, Failure, Results, all_succeed, difference
from anneal.govern.replay.rate import Rate
from anneal.text import counted

MAX_NAMED = 8


class Shift(NamedTuple):
    """The successes of one task, before and after."""

    task: str
    before: Rate
    after: Rate

    def __str__(self) -> str:
        return f"{self.task} ({self.before.part}/{self.before.of} -> {self.after.part}/{self.after.of})"

    def to_data(self) -> dict[str, Any]:
        return {"task": self.task, "before": list(self.before), "after": list(self.after)}


@dataclass(frozen=True)
class PairedComparison:
    before: str
    after: str
    change: Mapping[int, Estimate]
    """In pass^k, for each k that was asked for."""
    worse: Sequence[Shift]
    """The largest loss first."""
    better: Sequence[Shift]
    new_failures: Mapping[str, int]
    """The kinds of failure that no trial had before, each with its number of trials."""

    def to_data(self) -> dict[str, Any]:
        return {
            "before": self.before,
            "after": self.after,
            "change": {str(k): estimate.to_data() for k, estimate in self.change.items()},
            "worse": [shift.to_data() for shift in self.worse],
            "better": [shift.to_data() for shift in self.better],
            "new_failures": dict(self.new_failures),
        }

    def summary(self) -> list[str]:
        lines = [f"{self.after} against {self.before}:"]
        for k, change in self.change.items():
            verdict = "better" if change.low > 0 else "worse" if change.high < 0 else "within chance"
            lines.append(f"  {measure(k)} {change.text('+')}, {verdict}")
        worse = f": {named(self.worse)}" if self.worse else ""
        lines.append(f"  {counted(len(self.better), 'task')} got better, and {len(self.worse):,} worse{worse}")
        return lines + [
            f"  new kind of failure, in {counted(count, 'trial')}: {kind}" for kind, count in self.new_failures.items()
        ]


def compare(arms: Mapping[str, Results], before: str, after: str, ks: Sequence[int]) -> PairedComparison:
    old, new = arms[before], arms[after]
    gains = {task: all_succeed(new[task], 1) - all_succeed(old[task], 1) for task in old}
    shifts = [Shift(task, _successes(old[task]), _successes(new[task])) for task in sorted(old, key=gains.__getitem__)]
    known = failures(old)
    return PairedComparison(
        before,
        after,
        change={k: difference(old, new, k) for k in ks},
        worse=[shift for shift in shifts if gains[shift.task] < 0],
        better=[shift for shift in reversed(shifts) if gains[shift.task] > 0],
        new_failures={kind: count for kind, count in failures(new).items() if kind not in known},
    )


def expect_same_tasks(arms: Mapping[str, Results]) -> None:
    """Comparing only what two sets share would hide the tasks that one side never finished."""
    every = {task for results in arms.values() for task in results}
    for name, results in arms.items():
        if lacking := sorted(every - results.keys()):
            message = f"the task sets differ: it has no outcome for {counted(len(lacking), 'task')}, {named(lacking)}"
            raise InputError(message, place=name, hint="run both sides on the same tasks")


def failures(results: Results) -> dict[str, int]:
    return dict(Counter(kind for trials in results.values() for kind in trials if kind).most_common())


def measure(k: int) -> str:
    return "mean success" if k == 1 else f"pass^{k}"


def named(things: Collection[object]) -> str:
    rest = len(things) - MAX_NAMED
    return ", ".join(map(str, islice(things, MAX_NAMED))) + (f" and {rest:,} more" if rest > 0 else "")


def _successes(trials: Sequence[Failure]) -> Rate:
    return Rate(trials.count(None), len(trials))
