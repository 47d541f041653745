"""Trying a correction on the episode that it corrects: what it calls right, its condition and its facts."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate, holds
from anneal.conditions.facts import Facts
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.conditions.values import MISSING, is_gap, same
from anneal.errors import InputError, Spot, did_you_mean
from anneal.govern.explanation import sources
from anneal.learn.evidence.alignment import differences
from anneal.model.episode import Correction
from anneal.model.machine import Machine
from anneal.model.trajectory import Attempt, Event, Trajectory, trajectory_of
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import episodes, graphs
from anneal.text import listed

SHOWN_VALUES = 6
VALUE_WIDTH = 60


@dataclass
class EpisodesAtHand:
    """The stored episodes, and those that came whole inside a correction and have yet to be stored."""

    tx: WorkspaceTransaction
    new: dict[str, dict[str, Any]] = field(default_factory=dict)

    def get(self, id: str) -> dict[str, Any]:
        return self.new.get(id) or episodes.get(self.tx, id)

    def digest(self, id: str) -> str | None:
        """Of its content, or None where the id is free."""
        if id in self.new:
            return episodes.content_digest(self.new[id])
        return known[0] if (known := episodes.known(self.tx, [id]).get(id)) else None

    def trajectory(self, id: str) -> Trajectory:
        return trajectory_of(self.get(id), self.tx.settings.error_pattern)

    @cached_property
    def machine(self) -> Machine | None:
        return graph.machine if (graph := graphs.current(self.tx)) else None


def check_right(at_hand: EpisodesAtHand, correction: Correction) -> None:
    """Refuse a right episode that failed, and a call instead that is the very call which was made."""
    if isinstance(right := correction.right, str) and at_hand.get(right).get("outcome") == "failure":
        hint = "choose an episode that succeeded, or label this one a success first"
        raise InputError(f"{right} failed, so it cannot show what is right", hint=hint, spot=Spot(right, 0, len(right)))
    if correction.step is not None and correction.instead and len(correction.instead) == 1:
        [call] = correction.instead
        for made in at_hand.trajectory(str(correction.wrong)).calls[correction.step : correction.step + 1]:
            if made.tool == call.tool and same(made.args, call.args):
                message = f"that is the call that the agent made at step {correction.step}, with the same values"
                raise InputError(message, hint="change a value, or choose another tool")


def check_expressions(at_hand: EpisodesAtHand, correction: Correction) -> None:
    """Refuse a `when` that is not true where the episode went wrong, and a fact that has no value there."""
    if not (correction.when or correction.facts):
        return
    place, moments = _corrected_moments(at_hand, correction)
    if correction.when:
        when = parse(correction.when)
        if not any(holds(when, facts) is True for facts in moments):
            raise _not_true(when, place, moments, Spot(correction.when, 0, len(correction.when)))
    for text in correction.facts:
        fact = parse(text)
        if all(is_gap(evaluate(fact, facts)) for facts in moments):
            hint = _advice(fact, moments[0]) or f"`anneal episodes {correction.wrong}` shows what was known by then"
            raise InputError(f"the fact `{spell(fact)}` has no value {place}", hint=hint, spot=Spot(text, 0, len(text)))


def _corrected_moments(at_hand: EpisodesAtHand, correction: Correction) -> tuple[str, list[Facts]]:
    """The moments that the correction may be about, and how to say where they are."""
    wrong, machine = at_hand.trajectory(str(correction.wrong)), at_hand.machine
    *replies, end = _at_replies_and_end(wrong, machine)
    steps = [*(facts for _, facts in wrong.moments(machine)), end]
    if correction.step is not None:
        return f"at step {correction.step} of {wrong.id}", [steps[correction.step]]
    right = None if correction.right is None else at_hand.trajectory(str(correction.right))
    if right and (places := sorted({each.position for each in differences(wrong.calls, right.calls)})):
        return f"at step {listed(map(str, places), 'or', limit=SHOWN_VALUES)} of {wrong.id}", [steps[p] for p in places]
    return f"anywhere in {wrong.id}", [*reversed(steps[:-1]), end, *replies]


def _at_replies_and_end(episode: Trajectory, machine: Machine | None) -> Iterator[Facts]:
    """The facts at each of the agent's messages, and last at the finish. They are read off a call that is put there."""
    marker = Event("call", Attempt(-1, "", MISSING))
    events = [each for event in episode.events for each in ((event, marker) if event.kind == "agent" else (event,))]
    for call, facts in replace(episode, events=[*events, marker]).moments(machine):
        if call is marker.what:
            yield replace(facts, reply=facts.agent_text)


def _not_true(when: c.Expr, place: str, moments: list[Facts], spot: Spot) -> InputError:
    facts = next((facts for facts in moments if holds(when, facts) is False), moments[0])
    values = {spell(source): evaluate(source, facts) for source in sources(when)}
    read = listed((f"{name} is {_shown(value)}" for name, value in values.items()), limit=SHOWN_VALUES)
    hint = _advice(when, facts) or "give the condition under which the agent is wrong, so that it is true of this case"
    return InputError(f"`when` is not true {place}{f': {read}' if read else ''}", hint=hint, spot=spot)


def _shown(value: object) -> str:
    text = "missing" if is_gap(value) else json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= VALUE_WIDTH else f"{text[: VALUE_WIDTH - 3]}..."


def _advice(expr: c.Expr, facts: Facts) -> str | None:
    """What to do about the first fact that `expr` lacks."""
    for source in sources(expr):
        if not is_gap(evaluate(source, facts)):
            continue
        if source == c.Fact("now"):
            return "the episode has no time: `anneal ingest FILE --time TIME` gives it one"
        holder, _, name = spell(source).rpartition(".")
        if holder and name.isidentifier() and isinstance(fields := evaluate(parse(holder), facts), dict) and fields:
            return did_you_mean(name, fields)
    return None
