"""What the model is told when a rule stops it. It is made from the condition as it now stands."""

import re
from enum import StrEnum

from anneal.conditions import tree as c
from anneal.conditions.causes import Cause, causes
from anneal.conditions.english import ARGS, CONTEXT
from anneal.conditions.evaluator import holds
from anneal.conditions.facts import Facts
from anneal.conditions.values import UNKNOWN, is_number
from anneal.model.effects import EffectKind
from anneal.model.rule import WHY, Rule

_MAX_CAUSES = 6
_UNKNOWN, _FORBIDDEN = "This cannot be checked", "This is not allowed"
_NO_WAY_ROUND = "Do not split the request or change other data to get past this."


class NextStep(StrEnum):
    """None of these says which values would pass."""

    WAIT = "A person will decide."
    GO_ON = "Go on without this call."
    LOOK_UP = "Look it up first, then try again."
    CALL_FIRST = "Do that first, then try again."
    REWRITE = "Write the reply again."
    KEEP_WORKING = "Put that right before you finish."
    CORRECT = f"Correct the call if it is not what the user asked for; otherwise tell the user why not. {_NO_WAY_ROUND}"
    DECLINE = f"Tell the user why this cannot be done. {_NO_WAY_ROUND}"


def reason(rule: Rule, facts: Facts, condition: c.Expr | None = None) -> str:
    """The rule's text, with the failed test and the next step in place of `{why}`. No text counts as `{why}`."""
    text, condition = rule.text or WHY, condition or rule.when
    if WHY not in text:
        return text
    found, unknown = causes(condition, facts, rule.names), holds(condition, facts) is UNKNOWN
    return text.replace(WHY, f"{_finding(found, unknown)} {_next_step(rule, found, unknown)}")


def reason_ends(guard: Rule) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
    """For each kind of reason that a guard words anew for each call: how it may open, and how it may close."""
    why = tuple(lead + mark for lead in (_UNKNOWN, _FORBIDDEN) for mark in ":."), tuple(NextStep)
    firsts = [((f"Call {guard.target} first", f"Call {guard.target} with {{"), (" first.",))] if guard.target else []
    before, *after = (guard.text or WHY).split(WHY)
    return firsts + [
        (tuple(before + opening for opening in openings), tuple(closing + after[-1] for closing in closings))
        for openings, closings in ([why, *firsts] if after else [])
    ]


def gives_next_step(text: str) -> bool:
    return any(step in text for step in NextStep)


def failed_test(rule: Rule, facts: Facts) -> str:
    """A sentence to follow a reason in the author's own words.

    There is none for a condition that reads the context, which the host may be keeping from the model.
    """
    condition = rule.expect or rule.when
    if WHY in (rule.text or WHY) or CONTEXT in c.walk(condition):
        return ""
    answer = holds(condition, facts)
    found = causes(condition, facts, rule.names) if answer is not bool(rule.expect) else []
    return _finding(found, answer is UNKNOWN) if found else ""


def stale_numbers(rule: Rule) -> list[str]:
    """The numbers in the rule's text, where it has some and none of them is a threshold of the rule."""
    tests = [part for tree in rule.trees for part in c.walk(tree) if isinstance(part, c.Compare)]
    sides = [side.value for test in tests for side in c.parts(test) if isinstance(side, c.Const)]
    limits = {abs(value) * unit for value in sides if is_number(value) and value for unit in (1, 24, 100)}
    written = numbers_in(rule.text)
    return list(written) if limits and limits.isdisjoint(written.values()) else []


def numbers_in(text: str) -> dict[str, float]:
    """Each number as it is written, with its value. Dates and ids are passed over."""
    written = re.findall(r"(?<![\w.-])(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?\b(?!-\d)", text)
    return {number: float(number.replace(",", "")) for number in written}


def _finding(found: list[Cause], unknown: bool) -> str:
    lead = _UNKNOWN if unknown else _FORBIDDEN
    return f"{lead}: {'; '.join(cause.text for cause in found[:_MAX_CAUSES])}." if found else f"{lead}."


def _next_step(rule: Rule, found: list[Cause], unknown: bool) -> NextStep:
    if rule.effect in (EffectKind.ESCALATE, EffectKind.SKIP):
        return NextStep.WAIT if rule.effect == EffectKind.ESCALATE else NextStep.GO_ON
    if unknown and any(isinstance(cause.term, c.Lookup) for cause in found):
        return NextStep.LOOK_UP
    if rule.moment != "tool":
        return NextStep.REWRITE if rule.moment == "reply" else NextStep.KEEP_WORKING
    if found and all(cause.is_missing_step for cause in found):
        return NextStep.CALL_FIRST
    return NextStep.CORRECT if any(_tests_argument(cause.term) for cause in found) else NextStep.DECLINE


def _tests_argument(term: c.Expr) -> bool:
    """Whether it reads an argument for more than finding a record."""
    return term == ARGS or (not isinstance(term, c.Lookup) and any(map(_tests_argument, c.parts(term))))
