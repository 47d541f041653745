"""From the decisions in one episode to counts that add up over many, in bounded memory."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import islice

from anneal.conditions.values import instant, same
from anneal.govern.replay.failure_point import CorrectedEpisode, FailurePoint, Lookups, failure_point
from anneal.govern.replay.impact import MAX_TASKS, Flip, Impact
from anneal.govern.replay.playback import DecisionPoint, Decisions
from anneal.model.decision import Decision
from anneal.model.effects import DecisionKind
from anneal.model.trajectory import Trajectory

_SHOWN = 5  # flips, and episodes of each kind: enough to start reading, few enough for one screen
_ALLOW = Decision(DecisionKind.ALLOW)


@dataclass(frozen=True)
class LabelledEpisode:
    """One episode, with what is known about how it went."""

    episode: Trajectory
    correction: CorrectedEpisode | None
    lookups: Lookups
    since: Mapping[str, date]

    @cached_property
    def label(self) -> str | None:
        """`good`, `failed`, or None for evidence neither way."""
        if self.correction or self.episode.outcome == "failure":
            return "failed"
        return "good" if self.episode.outcome == "success" else None

    @cached_property
    def failure(self) -> FailurePoint:
        return failure_point(self.episode, self.correction, self.lookups)

    def is_caught_by(self, interventions: Decisions) -> bool:
        return any(self.failure.is_met_by(moment, made) for moment, made in interventions.items())

    def is_in_time(self, interventions: Decisions) -> bool:
        return any(self.failure.is_ahead_of(moment.calls_made, made) for moment, made in interventions.items())

    def predates(self, decision: Decision) -> bool:
        """Whether the episode ran under an older policy than the decision's. One with no time is taken to have."""
        days = [self.since[id] for id in decision.by if id in self.since]
        if not days:
            return False
        time = instant(self.episode.time)
        return time is None or time.date() < max(days)


@dataclass(slots=True)
class Tally:
    """Running counts for an `Impact`. Merged in episode order, they do not depend on the batch size."""

    counts: Counter[str] = field(default_factory=Counter)
    tasks: set[str] = field(default_factory=set)
    flips: list[Flip] = field(default_factory=list)
    to_open: dict[str, list[str]] = field(default_factory=dict)

    def add(self, case: LabelledEpisode, before: Decisions, after: Decisions, candidates: frozenset[str]) -> None:
        matched = unknown = 0
        for decision in after.values():
            matched += not candidates.isdisjoint(decision.patches)
            unknown += not candidates.isdisjoint(decision.unknown)
        self.counts["matched"] += matched
        if unknown:
            self._note("unknown", case, unknown)
        old, new = _interventions(before), _interventions(after)
        if not (old or new):
            return
        if flipped := sorted(at for at in old | new if _differ(old.get(at, _ALLOW), new.get(at, _ALLOW))):
            self.counts["flipped"] += len(flipped)
            self.counts["changed"] += 1
            for at in flipped[: _SHOWN - len(self.flips)]:
                self.flips.append(_flip(case, at, old.get(at, _ALLOW), new.get(at, _ALLOW)))
            self._classify(case, old, new)

    def _classify(self, case: LabelledEpisode, old: Decisions, new: Decisions) -> None:
        added = {at: decision for at, decision in new.items() if at not in old}
        caught = False
        if case.label == "failed":
            was, now = case.is_caught_by(old), case.is_caught_by(new)
            caught = now and not was
            if was != now:
                self._note("caught" if now else "lost", case)
            elif added and not now:
                self._note("unrelated" if case.is_in_time(added) else "late", case)
        elif case.label == "good":
            if disturbances := [decision for at, decision in added.items() if not _erred(at)]:
                self._note("intended" if all(map(case.predates, disturbances)) else "disturbed", case)
            elif all(map(_erred, new)) and not all(map(_erred, old)):
                self._note("relieved", case)
        if errors := sum(map(_erred, added)):
            self._note("errors_stopped", case, errors)
        if caught or errors:
            self.counts["helped"] += 1
            if len(self.tasks) < MAX_TASKS:
                self.tasks.add(case.episode.task or case.episode.id)

    def _note(self, kind: str, case: LabelledEpisode, count: int = 1) -> None:
        self.counts[kind] += count
        if len(ids := self.to_open.setdefault(kind, [])) < _SHOWN:
            ids.append(case.episode.id)

    def merge(self, later: "Tally") -> None:
        self.counts.update(later.counts)
        self.tasks.update(islice(later.tasks - self.tasks, MAX_TASKS - len(self.tasks)))
        self.flips = (self.flips + later.flips)[:_SHOWN]
        for kind, ids in later.to_open.items():
            self.to_open[kind] = (self.to_open.get(kind, []) + ids)[:_SHOWN]

    def impact(self, totals: Mapping[str, int]) -> Impact:
        """`totals` has the counts that do not depend on what was decided."""
        to_open = {kind: tuple(ids) for kind, ids in self.to_open.items()}
        return Impact(**totals, **self.counts, tasks=len(self.tasks), flips=tuple(self.flips), to_open=to_open)


def _interventions(decisions: Decisions) -> Decisions:
    return {at: decision for at, decision in decisions.items() if decision.kind != DecisionKind.ALLOW}


def _erred(moment: DecisionPoint) -> bool:
    return moment.call is not None and moment.call.error


def _differ(old: Decision, new: Decision) -> bool:
    """Whether the decision flips. A different call to make counts; a different reason for a stop does not."""
    if old.kind != new.kind:
        return True
    if new.kind not in (DecisionKind.REWRITE, DecisionKind.REQUIRE):
        return False
    return old.tool != new.tool or not same(old.args, new.args)


def _flip(case: LabelledEpisode, at: DecisionPoint, old: Decision, new: Decision) -> Flip:
    index = at.call.index if at.call else None
    return Flip(case.episode.id, at.kind, index, at.tool, old.kind, new.kind, tuple(new.by or old.by))
