"""Conditions with something put in place of their facts."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts
from anneal.conditions.values import MISSING, UNKNOWN

ARGS = c.Fact("args")
# The language has no words for the two gaps, but these evaluate to them.
UNKNOWABLE = c.Arith("/", c.Const(0), c.Const(0))
ABSENT = c.Get(c.Object(()), c.Const(""))


def literal(value: Any) -> c.Expr:
    if value is UNKNOWN or value is MISSING:
        return UNKNOWABLE if value is UNKNOWN else ABSENT
    if isinstance(value, dict):
        return c.Object(tuple((key, literal(part)) for key, part in value.items()))
    return c.Items(tuple(map(literal, value))) if isinstance(value, list) else c.Const(value)


@lru_cache(maxsize=65536)
def reads(expr: c.Expr) -> frozenset[str]:
    """The facts that `expr` depends on; `history` for a question about it, and `$x` for a free variable."""
    if isinstance(expr, c.Fact | c.Var):
        return frozenset([expr.name if isinstance(expr, c.Fact) else f"${expr.name}"])
    if isinstance(expr, c.Over):
        return reads(expr.source) | ((reads(expr.element) | reads(expr.keep or c.TRUE)) - {f"${expr.var}"})
    return frozenset(["history"] if isinstance(expr, c.Lookup) else []).union(*map(reads, c.parts(expr)))


def substitute(expr: c.Expr, swap: Callable[[c.Expr], c.Expr | None]) -> c.Expr:
    """Replace the outermost parts for which `swap` has an answer."""
    if (swapped := swap(expr)) is not None:
        return swapped
    return c.with_parts(expr, tuple(substitute(part, swap) for part in c.parts(expr)))


def bind(expr: c.Expr, var: str, value: c.Expr) -> c.Expr:
    def swap(part: c.Expr) -> c.Expr | None:
        if isinstance(part, c.Over) and part.var == var:  # the inner variable hides the outer
            return replace(part, source=substitute(part.source, swap))
        if isinstance(value, c.Items) and ", " in var and part in (pair := list(c.loop_names(var).values())):
            return value.items[pair.index(part)]
        return value if part == c.Var(var) else None

    return substitute(expr, swap)


def with_terms(condition: c.Expr, change: Callable[[c.Expr], c.Expr]) -> c.Expr:
    """Change each term under the `and`, `or` and `not` of a condition, and drop what no longer matters."""
    if isinstance(condition, c.Not):
        inner = with_terms(condition.operand, change)
        return c.Const(not inner.value) if isinstance(inner, c.Const) and type(inner.value) is bool else c.Not(inner)
    if not isinstance(condition, c.And | c.Or):
        return change(condition)
    neutral, rest = isinstance(condition, c.And), []
    for operand in condition.operands:
        changed = with_terms(operand, change)
        if not (isinstance(changed, c.Const) and type(changed.value) is bool):
            rest.append(changed)
        elif changed.value is not neutral:
            return changed
    return type(condition)(tuple(rest)) if rest else c.Const(neutral)


def given(expr: c.Expr, facts: Facts, known: set[str]) -> c.Expr:
    """Work out the parts that read only the `known` facts."""

    def swap(part: c.Expr) -> c.Expr | None:
        return literal(evaluate(part, facts)) if reads(part) <= known else None

    return with_terms(expr, lambda term: substitute(term, swap))


def with_args(expr: c.Expr, args: Mapping[str, c.Expr], others: c.Expr | None) -> c.Expr:
    """`expr` for a call with these arguments; `others` stands for each of the rest, which None leaves alone."""

    def swap(part: c.Expr) -> c.Expr | None:
        match part:
            case c.Get(c.Fact("args"), c.Const(str(name))):
                return args.get(name, others or part)
            case c.Compare("in" | "not in" as op, c.Const(str(name)), c.Fact("args")) if name in args or not others:
                return c.Const(op == "in") if name in args else part
            case c.Fact("args"):
                return c.Object(tuple(args.items())) if others == ABSENT else UNKNOWABLE
        return None

    return substitute(expr, swap)
