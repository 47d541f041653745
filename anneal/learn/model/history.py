"""Recorded moments at which a patch would have been asked, and what it would have decided."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date

from anneal.conditions.facts import Facts
from anneal.conditions.values import MISSING, instant
from anneal.learn.lessons import LearnerInput
from anneal.model.decision import Decision, decide, scan
from anneal.model.machine import Machine
from anneal.model.patch import Patch
from anneal.model.trajectory import Attempt, Event, Trajectory

MAX_RUNS = 1000  # the latest good ones in a scope; the review replays more
Place = tuple[str, str | None]
"""`tool` with a tool's name, or `reply` or `finish` with None."""


@dataclass(frozen=True, slots=True, eq=False)
class Moment:
    episode: Trajectory
    place: Place
    facts: Facts
    machine: Machine | None
    call: Attempt | None = None

    def decision(self, patch: Patch) -> Decision:
        typed = self.machine.typed if self.machine else lambda _, args: args
        return decide(scan([patch.rule]), *self.place, self.facts, typed)

    def is_changed_by(self, patch: Patch) -> bool:
        return self.decision(patch).kind != "allow"


def places_of(patch: Patch) -> list[Place]:
    return [("tool", tool) for tool in patch.rule.tools] or [(patch.rule.moment, None)]


def moments_of(episode: Trajectory, machine: Machine | None) -> Iterator[Moment]:
    """Each call and reply, and then the finish."""
    events, pauses = [], {}
    for event in [*episode.events, Event("finish", None)]:
        if event.kind in ("agent", "finish"):  # a call that errs leaves no trace, and yields the facts at its place
            pause = Attempt(-1, "", {}, error=True)
            pauses[pause] = event
            events += [Event("call", pause), Event("result", pause)]
        if event.kind != "finish":
            events.append(event)
    for call, facts in replace(episode, events=events).moments(machine):
        if call not in pauses:
            yield Moment(episode, ("tool", call.tool), facts, machine, call)
        elif pauses[call].kind == "agent":
            yield Moment(episode, ("reply", None), replace(facts, args=MISSING, reply=pauses[call].what), machine)
        else:
            yield Moment(episode, ("finish", None), replace(facts, args=MISSING, reply=facts.agent_text), machine)


class History:
    """The good runs: those that succeeded, and that nobody has corrected."""

    def __init__(self, given: LearnerInput) -> None:
        corrected = {shown.wrong.id for shown in given.demonstrations}
        self.runs = [run for run in given.episodes if run.outcome == "success" and run.id not in corrected]
        self.machine = given.graph.machine if given.graph else None
        self._moments: dict[Place, list[Moment]] = {}

    def at(self, places: Iterable[Place], since: date | None = None) -> list[Moment]:
        """The moments at these places, without calls that erred, and without runs under an older policy."""
        found = [moment for place in places for moment in self._at(place)]
        return [m for m in found if not since or ((time := instant(m.episode.time)) and time.date() >= since)]

    def _at(self, place: Place) -> list[Moment]:
        if place not in self._moments:
            runs = [run for run in self.runs if not place[1] or any(call.tool == place[1] for call in run.calls)]
            every = (moment for run in runs[-MAX_RUNS:] for moment in moments_of(run, self.machine))
            self._moments[place] = [m for m in every if m.place == place and not (m.call and m.call.error)]
        return self._moments[place]
