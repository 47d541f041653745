"""From the rules that match to one decision. Engines differ only in how they find the matches."""

import json
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate, holds
from anneal.conditions.facts import Facts, fits
from anneal.conditions.tree import Query
from anneal.conditions.values import UNKNOWN, Truth, compare, every, is_gap, same
from anneal.model.effects import REWRITES, STOPS, DecisionKind, EffectKind
from anneal.model.reasons import reason
from anneal.model.rule import WHY, Rule


@dataclass(slots=True)
class Decision:
    """What the agent should do. `tool` and `args` are the call to make, or else the call that was stopped."""

    kind: DecisionKind
    tool: str | None = None
    args: dict[str, Any] | None = None
    reason: str | None = None
    hints: list[str] = field(default_factory=list)
    patches: list[str] = field(default_factory=list)
    """The ids of all patches in force that matched."""
    by: list[str] = field(default_factory=list)
    """Those of `patches` that settled `kind`."""
    unknown: list[str] = field(default_factory=list)
    """The ids of the patches whose condition was unknown, whether or not that made them match."""
    approval: str | None = field(default=None, compare=False)
    """Of an escalated call: the id that `Run.approve` and `Run.deny` take."""


class Matches(NamedTuple):
    rules: Sequence[Rule]
    """In bundle order."""
    unknown: Sequence[str]


Finder = Callable[[str, str | None, Facts], Matches]
Reader = Callable[[str, Any], Any]


def applies(rule: Rule, facts: Facts) -> Truth:
    """The state in the scope, and the condition, before `if_unknown` has its say."""
    return every((rule.state is None or compare("==", facts.state, rule.state), holds(rule.when, facts)))


def scan(rules: Sequence[Rule]) -> Finder:
    """The reference finder, which tries each rule in turn."""

    def find(moment: str, tool: str | None, facts: Facts) -> Matches:
        answers = [(rule, applies(rule, facts)) for rule in rules if rule.covers(moment, tool)]
        return Matches(
            [rule for rule, answer in answers if answer is True or (answer is UNKNOWN and rule.fires_if_unknown)],
            [rule.id for rule, answer in answers if answer is UNKNOWN],
        )

    return find


def decide(find: Finder, moment: str, tool: str | None, facts: Facts, typed: Reader = lambda _, a: a) -> Decision:
    """Judge one moment. `facts.args` is as the model sent it; `typed` reads arguments as their tool would."""
    sent = facts.args if isinstance(facts.args, dict) else None
    facts = replace(facts, args=typed(tool, facts.args)) if tool else facts
    found, unknown = find(moment, tool, facts)
    ranked = _ranked(found)
    decision = _stop(ranked, tool, sent, facts, typed) or _rewrite(ranked, tool, sent, facts)
    if decision.kind == DecisionKind.REWRITE:
        assert decision.tool is not None
        after = replace(facts, args=typed(decision.tool, decision.args))
        again, unknown_after = find("tool", decision.tool, after)
        guards = [rule for rule in again if rule.effect in STOPS]
        decision = _stop(_ranked(guards), decision.tool, decision.args, after, typed) or decision
        found, unknown = [*found, *guards], [*unknown, *unknown_after]
    decision.hints = list(dict.fromkeys(rule.text for rule in ranked if rule.effect == EffectKind.HINT))
    decision.patches = list(dict.fromkeys(rule.id for rule in found))
    decision.unknown = list(dict.fromkeys(unknown))
    return decision


def _ranked(rules: Sequence[Rule]) -> list[Rule]:
    return sorted(rules, key=lambda rule: rule.rank)[::-1]


def _stop(
    ranked: list[Rule], tool: str | None, sent: dict[str, Any] | None, facts: Facts, typed: Reader
) -> Decision | None:
    stops = []
    for rule in ranked:
        if rule.effect == EffectKind.REQUIRE:
            stops += _requirement(rule, tool, sent, facts, typed)
        elif rule.effect in STOPS:
            stops.append(Decision(DecisionKind(rule.effect), tool, sent, reason(rule, facts), by=[rule.id]))
    return min(stops, key=lambda stop: STOPS.index(stop.kind), default=None)


def _requirement(
    rule: Rule, tool: str | None, sent: dict[str, Any] | None, facts: Facts, typed: Reader
) -> list[Decision]:
    assert rule.target is not None
    known = {name: value for name, part in rule.args if not is_gap(value := evaluate(part, facts))}
    wanted = typed(rule.target, known)
    if not rule.tools and tool == rule.target and fits(facts.args, wanted) is True:
        return []  # a whole state's requirement must let the required call itself through
    # Broken JSON would otherwise turn "log this user in" into "log anyone in".
    dodged = facts.args is UNKNOWN and len(known) < len(rule.args)
    if dodged or facts.history.ask(Query.CALLED, rule.target, wanted) is not True:
        first = f"Call {rule.target}{f' with {_shown(known)}' if known else ''} first."
        text = (rule.text or WHY).replace(WHY, first)
        return [Decision(DecisionKind.REQUIRE, rule.target, deepcopy(known), text, by=[rule.id])]
    if rule.expect is None or holds(rule.expect, facts) is True:
        return []
    return [Decision(DecisionKind.BLOCK, tool, sent, reason(rule, facts, rule.expect), by=[rule.id])]


def _rewrite(ranked: list[Rule], tool: str | None, sent: dict[str, Any] | None, facts: Facts) -> Decision:
    rewrites = [rule for rule in ranked if rule.effect in REWRITES]
    if not rewrites:
        return Decision(DecisionKind.ALLOW, tool, sent)
    first = rewrites[0]
    if first.effect == EffectKind.REPLACE:
        rewrites, args = [first], {}
    elif sent is None:
        return Decision(
            DecisionKind.BLOCK, tool, sent, "The arguments are not a JSON object. Send them again.", by=[first.id]
        )
    else:
        rewrites, args = [rule for rule in rewrites if rule.effect == EffectKind.SET_ARGS], dict(sent)
    winners = {name: (rule, part) for rule in reversed(rewrites) for name, part in rule.args}
    for name, (rule, part) in winners.items():
        if is_gap(value := evaluate(part, facts)):
            text = reason(replace(rule, text=""), facts, c.Compare("==", part, part))
            return Decision(
                DecisionKind.BLOCK, tool, sent, f"The argument {name} is not known yet. {text}", by=[rule.id]
            )
        args[name] = deepcopy(value)
    target = first.target or tool
    if target == tool and same(args, sent):
        return Decision(DecisionKind.ALLOW, tool, sent)
    by = list(dict.fromkeys([first.id, *(rule.id for rule, _ in winners.values())]))
    return Decision(DecisionKind.REWRITE, target, args, first.text.replace(WHY, "").strip() or None, by=by)


def _shown(args: dict[str, Any]) -> str:
    return json.dumps(args, ensure_ascii=False, default=str)
