"""What each patch set would have decided in one recorded episode.

`play` takes one patch set through a real `Run`, and is the definition. `Playback` gives the same answers for all patch
sets in one pass. It can, because replay never changes what happened: the facts at each moment are the same whichever
patches are in force, so each condition is evaluated once. It has two exceptions, which it hands to `play`: a patch set
that walks a graph of its own, and one that counts calls in flight after it has stopped or changed one of them.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

from anneal.conditions.facts import Facts, Step, updated
from anneal.conditions.values import MISSING
from anneal.govern.replay.masked_facts import without_guesses
from anneal.govern.replay.patch_sets import PatchSet, PatchSets
from anneal.model.decision import Decision, Matches, decide, scan
from anneal.model.effects import REWRITES
from anneal.model.rule import Rule
from anneal.model.trajectory import Attempt, Trajectory
from anneal.runtime.history import Flying, IndexedHistory
from anneal.runtime.matcher import Hits
from anneal.runtime.route import Route
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.run import replaying


class DecisionPoint(NamedTuple):
    """A point in an episode at which a run asks for a decision."""

    order: int
    kind: str
    """`tool`, `reply` or `finish`."""
    calls_made: int
    """How many calls came before it, which for a call is its index."""
    call: Attempt | None = None

    @property
    def tool(self) -> str | None:
        return self.call.tool if self.call else None


Decisions = dict[DecisionPoint, Decision]
"""Only the moments at which some patch matched or was unknown."""
Script = list[tuple[str, Any, DecisionPoint | None]]
"""An episode's events and then its finish, each with its moment if it is judged."""


def script_of(episode: Trajectory) -> Script:
    script: Script = []
    calls, reply = 0, ""
    for kind, what in episode.events:
        moment = None
        if kind == "call":
            moment, calls = DecisionPoint(len(script), "tool", calls, what), calls + 1
        elif kind == "agent":
            moment, reply = DecisionPoint(len(script), "reply", calls), what
        script.append((kind, what, moment))
    return [*script, ("finish", reply, DecisionPoint(len(script), "finish", calls))]


def step_names(script: Script) -> dict[DecisionPoint, str]:
    """What a person calls each moment: a call's index, `reply-N` (from 0) or `finish`."""
    replies = count()
    return {
        at: str(at.calls_made) if at.call else f"reply-{next(replies)}" if at.kind == "reply" else at.kind
        for _, _, at in script
        if at
    }


def play(book: Rulebook, episode: Trajectory, script: Script) -> Decisions:
    run = replaying(book, episode.id, episode.context, episode.time or MISSING)
    decisions: Decisions = {}
    handlers: dict[str, Any] = {"user": run.user_said, "context": run.update_context, "enter": run.enter}
    for kind, what, moment in script:
        if kind in handlers:
            handlers[kind](what)
        elif moment is None:
            # A run reads text as JSON, and this result has been read already.
            result = json.dumps(what.result) if isinstance(what.result, str) else what.result
            run.after_tool(what.tool, what.args, result, what.error, call_id=str(what.index))
        else:
            if kind == "call":
                decision = run.before_tool(what.tool, what.args, call_id=str(what.index))
            else:
                decision = run.before_reply(what) if kind == "agent" else run.before_finish(what)
            if decision.patches or decision.unknown:
                decisions[moment] = decision
            if kind == "agent":
                run.agent_said(what)
    return decisions


class Playback:
    """Decides for all patch sets in one pass. It keeps no state of an episode, so threads may share it."""

    def __init__(self, patch_sets: PatchSets) -> None:
        self.book = Rulebook(patch_sets.pool)
        all_sets = [patch_sets.before, patch_sets.after, *patch_sets.alone.values()]
        self.separate = [patch_set for patch_set in all_sets if patch_set.has_own_graph and patch_set.members]
        self.rewriting = {at for at, rule in enumerate(self.book.rules) if rule.effect in REWRITES}
        self.sets_with: dict[int, list[PatchSet]] = {position: [] for position in range(len(self.book.rules))}
        for patch_set in all_sets:
            if not patch_set.has_own_graph:
                for position in patch_set.members:
                    self.sets_with[position].append(patch_set)

    def decisions(
        self, episode: Trajectory, script: Script, states: dict[int, Any] | None = None
    ) -> dict[PatchSet, Decisions]:
        """The decisions of each patch set. A set in which no patch matched or was unknown may be left out.

        `states` is filled with the run's state at each moment, by the moment's order.
        """
        found: dict[PatchSet, Decisions] = defaultdict(dict)
        overlapped = False
        for moment, facts, calls_in_flight in self._moments(episode, script):
            overlapped |= calls_in_flight
            if states is not None:
                states[moment.order] = facts.state
            if hits := self.book.matcher.search(moment.kind, moment.tool)(facts):
                for patch_set, decision in self._decide_each(moment, facts, hits):
                    found[patch_set][moment] = decision
        diverged = [patch_set for patch_set in found if patch_set.counts_calls] if overlapped else []
        found = dict(found) | {
            patch_set: play(patch_set.book, episode, script) for patch_set in (*self.separate, *diverged)
        }
        if episode.masked and found:
            self._drop_guesses(episode, script, found)
        return found

    def _drop_guesses(self, episode: Trajectory, script: Script, found: Mapping[PatchSet, Decisions]) -> None:
        """A guard fires on what is unknown. But the live run knew a masked value, so that is no stop to count."""
        for moment, facts, _ in self._moments(episode, script):
            for patch_set, decisions in found.items():
                if not (made := decisions.get(moment)):
                    continue
                rules = list(patch_set.members.values())
                sure = [without_guesses(rule, facts) if rule.id in made.patches else rule for rule in rules]
                if sure != rules:
                    decisions[moment] = decide(scan(sure), moment.kind, moment.tool, facts, self._typed)

    def _decide_each(self, moment: DecisionPoint, facts: Facts, hits: Hits) -> Iterator[tuple[PatchSet, Decision]]:
        """The decision of each patch set that has any of the hits.

        Sets with the same hits decide alike, unless they rewrite the call: their other rules then judge the result.
        """
        hits_by_set: dict[PatchSet, Hits] = defaultdict(list)
        for position, answer in sorted(hits):
            for patch_set in self.sets_with[position]:
                hits_by_set[patch_set].append((position, answer is True))
        made: dict[tuple[tuple[int, bool], ...], Decision] = {}
        for patch_set, own_hits in hits_by_set.items():
            decision = made.get(key := tuple(own_hits)) or self._decide(patch_set, moment, facts, own_hits)
            if self.rewriting.isdisjoint([position for position, _ in own_hits]):
                made[key] = decision
            yield patch_set, decision

    def _moments(self, episode: Trajectory, script: Script) -> Iterator[tuple[DecisionPoint, Facts, bool]]:
        """Each moment with its facts, which are valid until the next, and whether any call is then in flight."""
        book, history = self.book, IndexedHistory()
        facts = Facts(context=episode.context, now=episode.time or MISSING, history=history, similar=book.similar)
        facts.classes = book.machine.classes if book.machine else {}
        route = Route(book.machine, None) if book.reads_state else None
        in_flight: dict[int, Flying] = {}
        for kind, what, moment in script:
            if kind == "user":
                facts.user_text = what
            elif kind == "context":
                facts.context = updated(facts.context, what)
            elif kind == "enter" and route:
                route.enter(what)
            if moment is None and kind != "result":
                continue
            if moment is None:
                facts.args, facts.reply = in_flight.pop(what.index)[2], MISSING
                history.in_flight = list(in_flight.values())
            elif kind == "call":
                facts.args, facts.reply = self._typed(what.tool, what.args), MISSING
            else:
                facts.args, facts.reply = MISSING, what
            if route:
                facts.state = route.state(facts)
            if moment:
                yield moment, facts, bool(in_flight)
                if kind == "agent":
                    facts.agent_text = what
                elif kind == "call":
                    in_flight[what.index] = None, what.tool, facts.args, None
                    history.in_flight.append(in_flight[what.index])
            elif not what.error:
                if route:
                    route.advance(what.tool, facts)
                history.add(Step(what.tool, facts.args, what.result))

    def _typed(self, tool: str, args: Any) -> Any:
        coerce = self.book.coercions.get(tool)
        return coerce(args) if coerce else args

    def _decide(self, patch_set: PatchSet, moment: DecisionPoint, facts: Facts, hits: Hits) -> Decision:
        read, sent = facts.args, moment.call.args if moment.call else MISSING

        def typed(tool: str, args: Any) -> Any:
            return read if args is sent else self._typed(tool, args)

        def find(kind: str, tool: str | None, asked: Facts) -> Matches:
            if asked.args is read:
                return _matches(patch_set.members, hits)
            return _matches(patch_set.members, sorted(self.book.matcher.search(kind, tool)(asked)))  # a rewritten call

        facts.args = sent  # as `decide` takes them; a copy of the facts for each decision would be slow
        decision = decide(find, moment.kind, moment.tool, facts, typed)
        facts.args = read
        return decision


def _matches(members: Mapping[int, Rule], hits: Hits) -> Matches:
    answers = [(members[position], answer is True) for position, answer in hits if position in members]
    return Matches(
        [rule for rule, holds in answers if holds or rule.fires_if_unknown],
        [rule.id for rule, holds in answers if not holds],
    )
