"""The recorded calls that a patch would stop, each with its facts, in the order that teaches a reviewer most."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.causes import causes
from anneal.conditions.evaluator import evaluate, holds
from anneal.conditions.facts import Facts
from anneal.conditions.values import MISSING, is_gap, is_number
from anneal.govern.explanation import reasoning
from anneal.govern.replay.playback import script_of, step_names
from anneal.govern.replay.trials import Moment, Run, TrialAnswer
from anneal.model.calls import call_text
from anneal.model.decision import Decision, decide, scan
from anneal.model.machine import Machine
from anneal.model.rule import Rule
from anneal.model.trajectory import Attempt, Event, Trajectory

ORDERS = ("<", "<=", ">", ">=")


@dataclass(frozen=True, eq=False)
class Stop:
    rule: Rule
    run: Run
    moment: Moment
    answer: TrialAnswer
    facts: Facts
    mark: bool | None

    @property
    def name(self) -> str:
        return f"{self.run.id}:{self.moment.step}"

    @property
    def helps(self) -> bool:
        """Whether history by itself speaks for the stop."""
        return self.answer.bears or self.moment.erred

    @cached_property
    def reason(self) -> tuple[object, ...]:
        """The answer of each simple test in the patch, which tells apart its ways of firing."""
        return self.moment.tool, *(holds(test, self.facts) for test, _ in self._tests)

    @cached_property
    def margin(self) -> float:
        """How far it is from the nearest threshold, from 0 to 1."""
        pairs = [
            (evaluate(test.left, self.facts), evaluate(test.right, self.facts))
            for test, _ in self._tests
            if isinstance(test, c.Compare) and test.op in ORDERS
        ]
        return min((abs(a - b) / (abs(a) + abs(b) or 1) for a, b in pairs if is_number(a) and is_number(b)), default=1)

    @property
    def _tests(self) -> list[tuple[c.Expr, bool]]:
        return [*simple_tests(self.rule.when), *simple_tests(self.rule.expect or c.TRUE)]

    def to_data(self) -> dict[str, Any]:
        made, facts = decision_at(self.rule, self.moment, self.facts), self.facts
        checked = replace(self.rule, when=self.rule.expect or c.TRUE, state=None)
        terms = [*reasoning(self.rule, facts).terms, *reasoning(checked, facts).terms]
        trees = [self.rule.when, *([self.rule.expect] if self.rule.expect and made.kind == "block" else [])]
        keeps_tool = made.kind == "rewrite" and made.tool == self.moment.tool
        return {
            "stop": self.name,
            "episode": self.run.id,
            "step": self.moment.step,
            "task": self.run.task,
            "run": self.run.label,
            "tool": self.moment.tool,
            "text": call_text(self.moment.tool, facts.args) if self.moment.tool else facts.reply,
            "erred": self.moment.erred,
            "user_text": None if is_gap(facts.user_text) else facts.user_text,
            "decision": None if self.rule.edits else made.kind,
            "instead": call_text(made.tool, made.args) if made.kind in ("rewrite", "require") else None,
            "old_args": facts.args if keeps_tool and not is_gap(facts.args) else None,
            "new_args": made.args if keeps_tool else None,
            "reason": made.reason,
            "causes": [cause.text for tree in trees for cause in causes(tree, facts, self.rule.names)],
            "terms": [{"claim": term.claim, "answer": term.answer, "values": term.shown} for term in terms],
            "mark": None if self.mark is None else "right" if self.mark else "wrong",
        }


def decision_at(rule: Rule, moment: Moment, facts: Facts) -> Decision:
    return decide(scan([rule]), moment.kind, moment.tool, facts)


def simple_tests(condition: c.Expr, positive: bool = True) -> Iterator[tuple[c.Expr, bool]]:
    """What `and`, `or` and `not` join, each with whether its being true speaks for the whole."""
    if isinstance(condition, c.And | c.Or | c.Not):
        for part in c.parts(condition):
            yield from simple_tests(part, positive != isinstance(condition, c.Not))
    else:
        yield condition, positive


def facts_by_step(episode: Trajectory, machine: Machine | None) -> dict[str, Facts]:
    """The facts at every call, every reply and the finish."""
    script = script_of(episode)
    names, events, spoken = step_names(script), [], {}
    for kind, what, at in script:
        if at and not at.call:
            # `moments` gives facts only at calls, so one that errs, and thus leaves no trace, stands in here.
            stand_in = Attempt(-1, "", {}, error=True)
            spoken[stand_in] = names[at], what
            events += [Event("call", stand_in), Event("result", stand_in)]
        if kind != "finish":
            events.append(Event(kind, what))
    found = {}
    for call, facts in replace(episode, events=events).moments(machine):
        step, reply = spoken.get(call, (str(call.index), MISSING))
        found[step] = replace(facts, args=MISSING, reply=reply) if call in spoken else facts
    return found


def most_informative_first(stops: Sequence[Stop]) -> list[Stop]:
    """Unmarked before marked, and those that history does not explain first; then new tasks, reasons, near misses."""
    tasks = Counter(stop.run.task for stop in stops if stop.mark is not None)
    reasons = Counter(stop.reason for stop in stops if stop.mark is not None)

    def rank(stop: Stop) -> tuple[bool, int, int, bool, float]:
        explained = stop.moment.erred or stop.run.label == "failed"
        return explained, tasks[stop.run.task], reasons[stop.reason], stop.run.label != "good", stop.margin

    left, ordered = [stop for stop in stops if stop.mark is None], []
    while left:
        ordered.append(best := min(left, key=rank))
        left.remove(best)
        tasks[best.run.task] += 1
        reasons[best.reason] += 1
    return ordered + [stop for stop in stops if stop.mark is not None]
