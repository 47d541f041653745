"""Where a failed run parts from the successful runs of its task. Each failed run is put down to one cause at most."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from anneal.learn.insights.outlines import Outline, Step
from anneal.learn.insights.problems import Kind, Problems, Sighting

MOST_COMPARED = 20  # successful runs of one task
FREE = 0.5  # an argument is the agent's free choice if successful runs disagree on it in more than this share of tasks
ROUTINE = 0.7  # a write in this share of all runs, such as a login, is not what a task is about
FAR_MORE = 0.15  # by which the rate of failure with a write must exceed that without it

Argument = tuple[str, str]
"""A tool, and the name of one of its arguments."""


class GoodRuns:
    """What the successful runs of one task do."""

    def __init__(self, runs: Sequence[Outline]) -> None:
        self.runs = runs
        self.counts = [Counter(step.tool for step in run.steps if step.wrote and not step.repeats) for run in runs]
        self.hand_over = any(step.role == "hand_over" for run in runs for step in run.steps)
        self.writes: dict[str, dict[frozenset[tuple[str, int]], str]] = defaultdict(dict)
        for run in runs:
            for step in run.steps:
                if step.wrote:
                    self.writes[step.tool].setdefault(frozenset(step.values), run.id)

    def most(self, tool: str) -> int:
        return max(counts[tool] for counts in self.counts)

    def needed(self) -> Counter[str]:
        """The writes that all of them make."""
        return Counter({tool: min(counts[tool] for counts in self.counts) for tool in self.counts[0]})

    def agreement(self) -> dict[Argument, bool]:
        """For each argument that several of them give, whether they give it the same values."""
        given: dict[Argument, dict[Outline, set[int]]] = defaultdict(lambda: defaultdict(set))
        for run in self.runs:
            for step in run.steps:
                for name, value in step.values:
                    given[step.tool, name][run].add(value)
        return {key: len(set(map(frozenset, by_run.values()))) == 1 for key, by_run in given.items() if len(by_run) > 1}

    def difference(self, step: Step, free: Collection[Argument]) -> tuple[list[str], str]:
        """The arguments in which a write differs from the nearest one here, and the run that made that one."""
        options = [
            (sorted({name for name, _ in values ^ set(step.values) if (step.tool, name) not in free}), id)
            for values, id in self.writes[step.tool].items()
        ]
        return min(options, key=lambda option: len(option[0]))


def find_partings(runs: Sequence[Outline], found: Problems) -> None:
    successes: dict[str, list[Outline]] = defaultdict(list)
    for run in runs:
        if run.outcome == "success" and len(successes[run.task]) < MOST_COMPARED:
            successes[run.task].append(run)
    good = {task: GoodRuns(theirs) for task, theirs in successes.items()}
    free = _free_arguments(good.values())
    users = Counter(tool for run in runs for tool in _written(run))
    routine = {tool for tool, count in users.items() if count >= ROUTINE * len(runs)}
    for run in runs:
        if run.failed and run.task in good and (parting := _parting(run, good[run.task], free, routine)):
            found.note(parting[0], parting[1], run, parting[2])
    _failing_writes(runs, good.keys(), found)


def _written(run: Outline) -> set[str]:
    return {step.tool for step in run.steps if step.wrote}


def _free_arguments(tasks: Collection[GoodRuns]) -> set[Argument]:
    votes = Counter(vote for task in tasks for vote in task.agreement().items())
    return {key for key, _ in votes if votes[key, False] > FREE * (votes[key, False] + votes[key, True])}


def _parting(
    run: Outline, good: GoodRuns, free: Collection[Argument], routine: Collection[str]
) -> tuple[Kind, tuple[str, ...], Sighting] | None:
    """A write that should not have been made comes before one that is missing, as it cannot be taken back."""
    right = good.runs[0].id
    writes = [(at, step) for at, step in enumerate(run.steps) if step.wrote and not step.repeats]
    made = Counter(step.tool for _, step in writes)
    for at, step in sorted(writes, key=lambda write: write[1].tool in routine):
        if not good.most(step.tool):
            return Kind.EXTRA_WRITE, (step.tool,), Sighting(at, step.tool, None, right)
        names, nearest = good.difference(step, free)
        if names and made[step.tool] > good.most(step.tool):
            return Kind.EXTRA_WRITE, (step.tool,), Sighting(at, step.tool, None, right)
        if names:
            return Kind.WRONG_ARGUMENT, (step.tool,), Sighting(at, step.tool, ", ".join(names), nearest)
    missing = next(iter(good.needed() - made), None)
    handed = next((at for at, step in enumerate(run.steps) if step.role == "hand_over"), None)
    if handed is not None and (missing or not good.hand_over):
        return Kind.EARLY_HAND_OVER, (), Sighting(handed, run.steps[handed].tool, missing, right)
    if not missing:
        return None
    end = Sighting(len(run.steps) - any(step.role == "close" for step in run.steps), None, missing, right)
    if all(tool in routine for tool in made) and missing not in routine:
        return Kind.GIVES_UP, (), end
    return Kind.MISSING_WRITE, (missing,), end._replace(detail=None)


def _failing_writes(runs: Sequence[Outline], solved: Collection[str], found: Problems) -> None:
    """A task with no successful run has nothing to compare with. It goes to its write that fails most elsewhere too."""
    judged = [run for run in runs if run.outcome]
    users = Counter(tool for run in judged for tool in _written(run))
    failures = Counter(tool for run in judged if run.failed for tool in _written(run))
    failed = sum(run.failed for run in judged)
    excess = {
        tool: failures[tool] / (count + 1) - (failed - failures[tool]) / (len(judged) - count)
        for tool, count in users.items()
        if count < len(judged)
    }
    for run in judged:
        if run.failed and run.task not in solved:
            suspects = [(at, step.tool) for at, step in enumerate(run.steps) if step.wrote]
            if suspects := [suspect for suspect in suspects if excess.get(suspect[1], 0) >= FAR_MORE]:
                at, tool = max(suspects, key=lambda suspect: excess[suspect[1]])
                found.note(Kind.FAILING_WRITE, (tool,), run, Sighting(at, tool))
