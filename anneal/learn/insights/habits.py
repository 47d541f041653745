"""The problems that a run shows whatever its outcome: errors, loops, repeats, and writes made without the usual care.

What care a write needs is read from the runs themselves: a step counts as left out only where most runs take it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from anneal.learn.insights.outlines import Outline, Step
from anneal.learn.insights.problems import Kind, Problems, Sighting

LOOP = 3  # errors of one tool, with no success of it in between
USUAL = 0.7  # the share of calls that make a precaution the custom
FEW = 5  # fewer calls show no custom


def find_habits(runs: Sequence[Outline], found: Problems) -> None:
    for run in runs:
        _errors_and_repeats(run, found)
    _careless_writes(runs, found)
    _skipped_steps(runs, found)


def _errors_and_repeats(run: Outline, found: Problems) -> None:
    failing: dict[str, int] = {}
    for at, step in enumerate(run.steps):
        if step.cause is None:
            failing.pop(step.tool, None)
        else:
            found.note(Kind.TOOL_ERROR, (step.cause,), run, Sighting(at, step.tool))
            failing[step.tool] = failing.get(step.tool, 0) + 1
            if failing[step.tool] == LOOP:
                found.note(Kind.LOOP, (step.tool,), run, Sighting(at, step.tool))
        if step.repeats:
            found.note(Kind.REPEAT, (step.tool,), run, Sighting(at, step.tool))


def _precautions(step: Step) -> Iterator[tuple[Kind, tuple[str, ...], bool]]:
    yield Kind.NO_CONFIRMATION, (step.tool,), step.confirmed
    for name, looked_up in step.looked_up:
        yield Kind.NO_LOOK_UP, (step.tool, name), looked_up


def _careless_writes(runs: Sequence[Outline], found: Problems) -> None:
    writes = [(run, at, step) for run in runs for at, step in enumerate(run.steps) if step.wrote]
    counts = Counter(precaution for *_, step in writes for precaution in _precautions(step))
    for run, at, step in writes:
        for kind, subject, taken in _precautions(step):
            if not taken and _is_custom(kept := counts[kind, subject, True], kept + counts[kind, subject, False]):
                found.note(kind, subject, run, Sighting(at, step.tool))


def _skipped_steps(runs: Sequence[Outline], found: Problems) -> None:
    """Failed runs have no say in what the custom is."""
    firsts = [(run, at, tool, before) for run in runs for at, tool, before in _first_writes(run)]
    calls, preceded = Counter[str](), defaultdict[str, Counter[str]](Counter)
    for run, _, tool, before in firsts:
        if not run.failed:
            calls[tool] += 1
            preceded[tool].update(before)
    usual = {tool: {step for step, n in preceded[tool].items() if _is_custom(n, calls[tool])} for tool in calls}
    for run, at, tool, before in firsts:
        for skipped in sorted(usual.get(tool, set()).difference(before)):
            found.note(Kind.SKIPPED_STEP, (skipped,), run, Sighting(at, tool, tool))


def _first_writes(run: Outline) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    """The first write with each tool, and the tools that had been called by then."""
    before: dict[str, None] = {}
    for at, step in enumerate(run.steps):
        if step.cause is None:
            if step.wrote and step.tool not in before:
                yield at, step.tool, tuple(before)
            before[step.tool] = None


def _is_custom(kept: int, calls: int) -> bool:
    return calls >= FEW and kept >= USUAL * calls
