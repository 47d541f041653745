"""Where a failed episode went wrong, so that a stop gets credit only if it is in time and bears on the failure.

No record says which call did the harm. If the evidence points at one call, that call is taken. If it leaves several,
the last is taken: placing the harm too early would reject a correct patch, whereas a wrong patch that gets the benefit
of the doubt is still checked against the good episodes that it disturbs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from anneal.conditions.values import MISSING, same
from anneal.govern.replay.playback import DecisionPoint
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
    guessed: frozenset[str] = frozenset()
    """Tools that seem to change nothing. They are unlikely culprits, but do not move the point of the harm."""

    @classmethod
    def of(cls, graph: Graph | None, guessed: frozenset[str] = frozenset()) -> "Lookups":
        if graph is None:
            return cls(frozenset(), declared=False, guessed=guessed)
        return cls(graph.machine.read_only, declared=bool(graph.machine.read_only) and not graph.mined, guessed=guessed)

    def writes(self, calls: Sequence[Attempt]) -> list[Attempt]:
        return [call for call in calls if call.tool not in self.tools]

    def likely_writes(self, calls: Sequence[Attempt]) -> list[Attempt]:
        return [call for call in self.writes(calls) if call.tool not in self.guessed]


class FailurePoint(NamedTuple):
    call: int | None
    """The index of the last call at which a stop is in time; None if it is in time up to the finish."""
    culprits: frozenset[int] = frozenset()
    """The calls that may be the mistake."""
    omitted: frozenset[str] = frozenset()
    """Tools that the right run went on to call, and this one never did. Requiring one is in time at any point."""
    skipped: frozenset[str] = frozenset()
    """All the tools that only the right run called. Requiring one bears on the failure."""

    def is_met_by(self, moment: DecisionPoint, decision: Decision) -> bool:
        """Whether an intervention is in time, and bears on the failure."""
        if not self.is_ahead_of(moment.calls_made, decision):
            return False
        if moment.calls_made in self.culprits or (moment.call is None and self.call is None):
            return True
        return decision.kind == DecisionKind.REQUIRE and decision.tool in self.skipped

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
    if not writes:
        return FailurePoint(None, _indexes(effective[-1:]))
    harm = writes[0 if lookups.declared else -1]
    return FailurePoint(harm.index, _indexes([harm, *lookups.likely_writes(writes)]))


def _indexes(calls: Sequence[Attempt]) -> frozenset[int]:
    return frozenset(call.index for call in calls)


def _effective(episode: Trajectory) -> list[Attempt]:
    """The calls that may have had an effect: all that did not err, but for a last one with no args or result."""
    calls = episode.calls
    if calls and calls[-1].result is MISSING and not calls[-1].args:
        calls = calls[:-1]
    return [call for call in calls if not call.error]


def _at_step(wrong: Trajectory, step: int, effective: list[Attempt], lookups: Lookups) -> FailurePoint:
    if step >= len(wrong.calls):
        return FailurePoint(None)
    harm = step
    if lookups.declared or wrong.calls[step].tool in lookups.guessed:
        # A wrong look-up can still be corrected, up to the write that it leads to.
        harm = next((call.index for call in lookups.likely_writes(effective) if call.index >= step), step)
    return FailurePoint(harm, frozenset({step, harm}))


def _by_contrast(wrong: list[Attempt], right: list[Attempt], lookups: Lookups) -> FailurePoint:
    extra, premature, ahead = _differences(wrong, right)
    suspects = sorted(extra + premature, key=lambda call: call.index)
    omitted = frozenset(call.tool for call in lookups.writes(ahead)) - {call.tool for call in wrong}
    writes, extra_writes = lookups.writes(suspects), lookups.writes(extra)
    culprits, skipped = _indexes(suspects), frozenset(call.tool for call in right) - {call.tool for call in wrong}
    if lookups.declared and extra_writes:
        return FailurePoint(extra_writes[0].index, culprits, skipped=skipped)
    if not suspects or (omitted and not writes):
        return FailurePoint(None, culprits, skipped=skipped)
    # A look-up can be the harm, and a tool that both runs use may be just a log-in. So later look-ups are ruled out
    # only by a write with a tool that the right run never uses.
    needless_tools = {call.tool for call in extra_writes} - {call.tool for call in right}
    return FailurePoint((writes if needless_tools else suspects)[-1].index, culprits, omitted, skipped)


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
