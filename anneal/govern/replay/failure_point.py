"""Where a failed episode went wrong, so that a stop after that point gets no credit.

No record says which call did the harm. If the evidence points at one call, that call is taken. If it leaves several,
the last is taken: placing the harm too early would reject a correct patch, whereas a wrong patch that gets the benefit
of the doubt is still checked against the good episodes that it disturbs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from anneal.conditions.values import MISSING, same
from anneal.model.decision import Decision
from anneal.model.effects import DecisionKind
from anneal.model.graph import Graph
from anneal.model.trajectory import Attempt, Trajectory


@dataclass(frozen=True, slots=True)
class CorrectedEpisode:
    """What a correction says about its wrong episode, which counts as failed whatever its outcome."""

    step: int | None = None
    right: Trajectory | None = None
    since: date | None = None

    def slim(self) -> "CorrectedEpisode":
        """A copy without the messages and results, which `failure_point` never reads, to send to workers."""
        if self.right is None:
            return self
        calls = [replace(call, result=MISSING if call.result is MISSING else None) for call in self.right.calls]
        return replace(self, right=Trajectory(self.right.id, calls=calls))


class Lookups(NamedTuple):
    """The tools that are marked as changing nothing."""

    tools: frozenset[str]
    declared: bool
    """A person marked them, so every other tool is known to write. Otherwise the others are unknown."""

    @classmethod
    def of(cls, graph: Graph | None) -> "Lookups":
        if graph is None:
            return cls(frozenset(), declared=False)
        return cls(graph.machine.read_only, declared=bool(graph.machine.read_only) and not graph.mined)

    def writes(self, calls: Sequence[Attempt]) -> list[Attempt]:
        return [call for call in calls if call.tool not in self.tools]


class FailurePoint(NamedTuple):
    call: int | None
    """The index of the last call at which a stop is in time; None if it is in time up to the finish."""
    omitted: frozenset[str] = frozenset()
    """Tools that the right run went on to call, and this one never did. Requiring one is in time at any point."""

    def is_ahead_of(self, calls_made: int, decision: Decision) -> bool:
        """Whether the harm was still to come for a decision taken after this many calls."""
        if self.call is None or calls_made <= self.call:
            return True
        return decision.kind == DecisionKind.REQUIRE and decision.tool in self.omitted


def failure_point(wrong: Trajectory, correction: CorrectedEpisode | None, lookups: Lookups) -> FailurePoint:
    effective = _effective(wrong)
    if correction and correction.step is not None:
        return _at_step(wrong, correction.step, effective, lookups)
    if correction and correction.right:
        return _by_contrast(effective, _effective(correction.right), lookups)
    writes = lookups.writes(effective)
    return FailurePoint(writes[0 if lookups.declared else -1].index if writes else None)


def _effective(episode: Trajectory) -> list[Attempt]:
    """The calls that may have had an effect: all that did not err, but for a last one with no args or result."""
    calls = episode.calls
    if calls and calls[-1].result is MISSING and not calls[-1].args:
        calls = calls[:-1]
    return [call for call in calls if not call.error]


def _at_step(wrong: Trajectory, step: int, effective: list[Attempt], lookups: Lookups) -> FailurePoint:
    if step >= len(wrong.calls):
        return FailurePoint(None)
    if lookups.declared:  # a wrong look-up can still be corrected, up to the write that follows it
        return FailurePoint(next((call.index for call in lookups.writes(effective) if call.index >= step), step))
    return FailurePoint(step)


def _by_contrast(wrong: list[Attempt], right: list[Attempt], lookups: Lookups) -> FailurePoint:
    extra, premature, ahead = _differences(wrong, right)
    suspects = sorted(extra + premature, key=lambda call: call.index)
    omitted = frozenset(call.tool for call in lookups.writes(ahead)) - {call.tool for call in wrong}
    writes, extra_writes = lookups.writes(suspects), lookups.writes(extra)
    if lookups.declared and extra_writes:
        return FailurePoint(extra_writes[0].index)
    if not suspects or (omitted and not writes):
        return FailurePoint(None)
    # A look-up can be the harm, and a tool that both runs use may be just a log-in. So later look-ups are ruled out
    # only by a write with a tool that the right run never uses.
    needless_tools = {call.tool for call in extra_writes} - {call.tool for call in right}
    return FailurePoint((writes if needless_tools else suspects)[-1].index, omitted)


def _differences(wrong: list[Attempt], right: list[Attempt]) -> tuple[list[Attempt], list[Attempt], list[Attempt]]:
    """Three lists of calls.

    They are the wrong run's calls that the right run never makes, those that the right run makes only after some other
    tool, and the right run's calls after the last one that the two share.
    """
    extra, premature = [], []
    unpaired, called, reached = dict(enumerate(right)), set[str](), 0
    for call in wrong:
        paired = next((at for at, other in unpaired.items() if _alike(call, other)), None)
        if paired is None:
            extra.append(call)
        else:
            del unpaired[paired]
            reached = max(reached, paired + 1)
            if any(earlier.tool not in called for earlier in right[:paired]):
                premature.append(call)
        called.add(call.tool)
    return extra, premature, right[reached:]


def _alike(one: Attempt, other: Attempt) -> bool:
    return one.tool == other.tool and same(one.args, other.args)
