"""Putting problems in order of how much they matter: the tasks that they reach, times the harm that they do there."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from math import sqrt

from anneal.learn.insights.outlines import Outline
from anneal.learn.insights.problems import OF_FAILED_RUNS, Kind, Problem

PRESUMED_HARM = {Kind.BREACH: 0.5, Kind.LOOP: 0.4, Kind.TOOL_ERROR: 0.3, Kind.REPEAT: 0.2}
"""By how much a problem is taken to raise the chance of failure, until outcomes say otherwise."""
OTHER_HARM = 0.2
LOOK_UP = 0.25  # the share of that for a call that changes nothing
PRESUMPTION = 3  # the number of tasks with outcomes that count for as much as the presumption
FLOOR = 0.1  # the share of the presumed harm that stays, whatever the outcomes
POOLED = 2  # the number of a task's own runs that count for as much as the overall rate of failure
UNCOMPARED = 0.5  # the weight of a suspicion that no successful run of the task bears out
CLAIMED = 0.3  # the weight of a run that a greater problem has been seen in
SAME = 0.7  # a problem with this share of its runs inside a greater one, at the same tool, is a side of that one
MOST_RANKED = 200
PRECAUTIONS = (Kind.NO_LOOK_UP, Kind.SKIPPED_STEP, Kind.NO_CONFIRMATION)


@dataclass
class Ranked:
    problem: Problem
    score: float
    failure_rate: float | None
    """Of its runs that have an outcome. None if there are none, or if it is looked for in failed runs only."""
    usual_rate: float | None
    """What the other runs of the same tasks, and of all tasks, would lead one to expect."""
    typical: Outline
    sides: list[Problem] = field(default_factory=list)


class _Outcomes:
    def __init__(self, runs: Sequence[Outline]) -> None:
        self.runs = Counter(run.task for run in runs)
        self.judged = Counter(run.task for run in runs if run.outcome)
        self.failed = Counter(run.task for run in runs if run.failed)
        self.with_outcome = {run for run in runs if run.outcome}
        self.writers: dict[str, set[Outline]] = defaultdict(set)
        for run in self.with_outcome:
            for step in run.steps:
                if step.wrote:
                    self.writers[step.tool].add(run)

    def _rate_without(self, problem: Problem) -> float | None:
        """A write made without a precaution is compared with the same write made with it: writes are risky as such."""
        if problem.kind in PRECAUTIONS:
            peers = set[Outline]().union(*(self.writers[tool] for tool in problem.tools)) - problem.sightings.keys()
            return sum(run.failed for run in peers) / len(peers) if peers else None
        others = self.judged.total() - len(self.with_outcome.intersection(problem.sightings))
        return (self.failed.total() - sum(run.failed for run in problem.sightings)) / others if others else None

    def weigh(self, problem: Problem, claimed: Collection[Outline]) -> Ranked:
        by_task: dict[str, list[Outline]] = defaultdict(list)
        for run in problem.sightings:
            by_task[run.task].append(run)
        judged = sum(bool(run.outcome) for run in problem.sightings)
        failed = sum(run.failed for run in problem.sightings)
        overall = self._rate_without(problem)
        reach, excess, weight, expected = 0.0, 0.0, 0.0, 0.0
        for task, runs in by_task.items():
            # Repeats of a task add less than new tasks do.
            share = sqrt(len(runs) / self.runs[task])
            reach += share * sum(CLAIMED if run in claimed else 1 for run in runs) / len(runs)
            known, bad = sum(bool(run.outcome) for run in runs), sum(run.failed for run in runs)
            if known and overall is not None:
                usual = (self.failed[task] - bad + POOLED * overall) / (self.judged[task] - known + POOLED)
                excess += share * (bad / known - usual)
                weight += share
                expected += known * usual
        presumed = _presumed_harm(problem)
        harm = max((excess + PRESUMPTION * presumed) / (weight + PRESUMPTION), FLOOR * presumed)
        score = reach * harm * (UNCOMPARED if problem.kind == Kind.FAILING_WRITE else 1)
        if not weight or problem.kind in OF_FAILED_RUNS:
            return Ranked(problem, score, None, None, _typical(problem, claimed))
        return Ranked(problem, score, failed / judged, expected / judged, _typical(problem, claimed))


def rank(problems: Iterable[Problem], runs: Sequence[Outline]) -> list[Ranked]:
    """Greatest first. What was seen in one run only does not recur, and is left out unless a patch speaks of it."""
    outcomes = _Outcomes(runs)
    recurring = [problem for problem in problems if len(problem.sightings) > 1 or problem.kind == Kind.BREACH]
    scores = {problem: outcomes.weigh(problem, ()).score for problem in recurring}
    ranked: list[Ranked] = []
    claimed: set[Outline] = set()
    for problem in sorted(recurring, key=lambda problem: -scores[problem])[:MOST_RANKED]:
        if greater := next((each for each in ranked if _is_side(problem, each.problem)), None):
            greater.sides.append(problem)
        else:
            ranked.append(outcomes.weigh(problem, claimed))
            claimed.update(problem.sightings)
    return sorted(ranked, key=lambda each: -each.score)


def _presumed_harm(problem: Problem) -> float:
    reads = sum(
        seen.step < len(run.steps) and run.steps[seen.step].role == "read" for run, seen in problem.sightings.items()
    )
    only_reads = problem.kind != Kind.BREACH and 2 * reads > len(problem.sightings)
    return PRESUMED_HARM.get(problem.kind, OTHER_HARM) * (LOOK_UP if only_reads else 1)


def _is_side(problem: Problem, greater: Problem) -> bool:
    """A patch is never hidden under another problem, since it is the remedy."""
    shared = problem.sightings.keys() & greater.sightings.keys()
    same = sum(problem.sightings[run].tool == greater.sightings[run].tool for run in shared)
    return problem.kind != Kind.BREACH and same >= SAME * len(problem.sightings)


def _typical(problem: Problem, claimed: Collection[Outline]) -> Outline:
    """A failed run if there is one, with the commonest form of the problem and no greater one, of middling length."""
    forms = Counter((seen.tool, seen.detail) for seen in problem.sightings.values())
    merits = {run: (run.failed, forms[at.tool, at.detail], run not in claimed) for run, at in problem.sightings.items()}
    best = max(merits.values())
    runs = sorted((run for run, merit in merits.items() if merit == best), key=lambda run: len(run.steps))
    return runs[(len(runs) - 1) // 2]
