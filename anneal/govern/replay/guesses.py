"""The clauses of a patch that nobody stated: they were added because they fit a reviewer's marks."""

from typing import NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.english import claim
from anneal.conditions.parser import parse
from anneal.conditions.values import is_number
from anneal.model.rule import Rule
from anneal.model.versions import Provenance


class GuessedClause(NamedTuple):
    text: str
    objection: str | None


def guessed_clauses(rule: Rule, origin: Provenance) -> list[GuessedClause]:
    """Those that the condition still has. Another threshold leaves a clause as much of a guess as it was."""
    doubts = {_without_numbers(term): doubt for text, doubt in origin.guesses.items() for term in _terms(parse(text))}
    return [
        GuessedClause(
            f"Guessed from marks: it acts only if {claim(term)}. Every other call goes through.",
            f"a clause that was guessed from marks may be a coincidence: {doubt}" if doubt else None,
        )
        for term in (_terms(rule.when) if doubts else ())
        if (doubt := doubts.get(_without_numbers(term))) is not None
    ]


def _terms(expr: c.Expr) -> tuple[c.Expr, ...]:
    return expr.operands if isinstance(expr, c.And) else (expr,)


def _without_numbers(expr: c.Expr) -> c.Expr:
    numbers = (part for part in c.walk(expr) if isinstance(part, c.Const) and is_number(part.value))
    return c.substituted(expr, dict.fromkeys(numbers, c.Const(0)))
