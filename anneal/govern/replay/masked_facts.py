"""Conditions that a replay cannot judge, since the record holds a hash where the live run saw the value."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate, holds
from anneal.conditions.facts import Facts
from anneal.conditions.values import MISSING, UNKNOWN, Masked
from anneal.model.rule import Rule


def without_guesses(rule: Rule, facts: Facts) -> Rule:
    """The rule, less each stop that it would make here only for want of a masked value."""
    if rule.fires_if_unknown and _is_hidden(rule.when, facts):
        rule = replace(rule, fires_if_unknown=False)
    return replace(rule, expect=None) if rule.expect and _is_hidden(rule.expect, facts) else rule


def _is_hidden(condition: c.Expr, facts: Facts) -> bool:
    """Whether it is unknown, with a test that has all its facts but cannot see into one of them."""
    if holds(condition, facts) is not UNKNOWN:
        return False
    if isinstance(condition, c.And | c.Or | c.Not):
        return any(_is_hidden(part, facts) for part in c.parts(condition))
    values = list(_values_behind(condition, facts, {}))
    return any(isinstance(value, Masked) for value in values) and all(value is not MISSING for value in values)


def _values_behind(expr: c.Expr, facts: Facts, variables: Mapping[str, Any]) -> Iterator[Any]:
    """Its value, or if that is unknown, the values that it was worked out from."""
    if (value := evaluate(expr, facts, variables)) is not UNKNOWN:
        yield value
    elif isinstance(expr, c.Over):
        yield from _values_behind(expr.source, facts, variables)
        for item in items if isinstance(items := evaluate(expr.source, facts, variables), list | tuple) else ():
            for part in (expr.element, expr.keep or c.TRUE):
                yield from _values_behind(part, facts, {**variables, expr.var: item})
    else:
        for part in c.parts(expr):
            yield from _values_behind(part, facts, variables)
