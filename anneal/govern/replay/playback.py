"""What each patch set would have decided in one recorded episode.

`play` takes one patch set through a real `Run`, and is the definition. `Playback` gives the same answers for all patch
sets in one pass. It can, because replay never changes what happened: the facts at each moment are the same whichever
patches are in force, so each condition is evaluated once. It has two exceptions, which it hands to `play`: a patch set
that walks a graph of its own, and one that counts calls in flight after it has stopped or changed one of them.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from anneal.conditions.facts import Facts, Step, updated
from anneal.conditions.values import MISSING
from anneal.govern.replay.patch_sets import PatchSet, PatchSets
from anneal.model.decision import Decision, Matches, decide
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


def play(book: Rulebook, episode: Trajectory, script: Script) -> Decisions:
    run = replaying(book, episode.id, episode.context, episode.time or MISSING)
    decisions: Decisions = {}
    told: dict[str, Any] = {"user": run.user_said, "context": run.update_context, "enter": run.enter}
    for kind, what, moment in script:
        if kind in told:
            told[kind](what)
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
    return decisions


class Playback:
    """Holds nothing of any episode, so threads may share it."""

    def __init__(self, patch_sets: PatchSets) -> None:
        self.book = Rulebook(patch_sets.pool)
        everyone = [patch_sets.before, patch_sets.after, *patch_sets.alone.values()]
        self.apart = [patch_set for patch_set in everyone if patch_set.apart and patch_set.members]
        self.rewriting = {at for at, rule in enumerate(self.book.rules) if rule.effect in REWRITES}
        self.sharing: dict[int, list[PatchSet]] = {position: [] for position in range(len(self.book.rules))}
        for patch_set in everyone:
            for position in () if patch_set.apart else patch_set.members:
                self.sharing[position].append(patch_set)

    def decisions(self, episode: Trajectory, script: Script) -> dict[PatchSet, Decisions]:
        """Leaves out the patch sets that had nothing to say."""
        found: dict[PatchSet, Decisions] = defaultdict(dict)
        overlapped = False
        for moment, facts, calls_in_flight in self._moments(episode, script):
            overlapped |= calls_in_flight
            if hits := self.book.matcher.search(moment.kind, moment.tool)(facts):
                for patch_set, decision in self._share_out(moment, facts, hits):
                    found[patch_set][moment] = decision
        diverged = [patch_set for patch_set in found if patch_set.counts_calls] if overlapped else []
        return dict(found) | {
            patch_set: play(patch_set.book, episode, script) for patch_set in (*self.apart, *diverged)
        }

    def _share_out(self, moment: DecisionPoint, facts: Facts, hits: Hits) -> Iterator[tuple[PatchSet, Decision]]:
        """The decision of each patch set that has any of the hits.

        Lineups with the same hits decide alike, unless they rewrite the call: their other rules then judge the result.
        """
        shares: dict[PatchSet, Hits] = defaultdict(list)
        for position, answer in sorted(hits):
            for patch_set in self.sharing[position]:
                shares[patch_set].append((position, answer is True))
        made: dict[tuple[tuple[int, bool], ...], Decision] = {}
        for patch_set, share in shares.items():
            decision = made.get(key := tuple(share)) or self._decide(patch_set, moment, facts, share)
            if self.rewriting.isdisjoint([position for position, _ in share]):
                made[key] = decision
            yield patch_set, decision

    def _moments(self, episode: Trajectory, script: Script) -> Iterator[tuple[DecisionPoint, Facts, bool]]:
        """Each moment with its facts, which last until the next, and whether any call is then in flight."""
        book, history = self.book, IndexedHistory()
        facts = Facts(context=episode.context, now=episode.time or MISSING, history=history, similar=book.similar)
        facts.classes = book.machine.classes if book.machine else {}
        route = Route(book.machine, None) if book.reads_state else None
        flying: dict[int, Flying] = {}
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
                facts.args, facts.reply = flying.pop(what.index)[2], MISSING
                history.in_flight = list(flying.values())
            elif kind == "call":
                facts.args, facts.reply = self._typed(what.tool, what.args), MISSING
            else:
                facts.args, facts.reply = MISSING, what
            if route:
                facts.state = route.state(facts)
            if moment:
                yield moment, facts, bool(flying)
                if kind == "call":
                    flying[what.index] = None, what.tool, facts.args, None
                    history.in_flight.append(flying[what.index])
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
            rewritten = asked.args is not read
            return _matches(
                patch_set.members, sorted(self.book.matcher.search(kind, tool)(asked)) if rewritten else hits
            )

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
