"""Why a patch did or did not match, term by term."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate, holds
from anneal.conditions.facts import Facts
from anneal.conditions.printer import spell
from anneal.conditions.values import UNKNOWN, Truth, is_gap
from anneal.model.decision import applies
from anneal.model.rule import Rule


@dataclass(frozen=True)
class ExplainedTerm:
    text: str
    answer: str
    """`true`, `false` or `unknown`."""
    facts: dict[str, Any]
    """The value of each fact that the term reads."""
    missing: list[str]


@dataclass(frozen=True)
class MatchExplanation:
    patch: str
    matched: bool
    answer: str
    terms: list[ExplainedTerm]


def reasoning(rule: Rule, facts: Facts) -> MatchExplanation:
    answer = applies(rule, facts)
    matched = answer is True or (answer is UNKNOWN and rule.fires_if_unknown)
    return MatchExplanation(rule.id, matched, _word(answer), [_term(term, facts) for term in rule.terms])


def _word(answer: Truth) -> str:
    return str(answer).lower() if isinstance(answer, bool) else "unknown"


def _term(term: c.Expr, facts: Facts) -> ExplainedTerm:
    read = {spell(source): evaluate(source, facts) for source in sources(term) if source != term}
    present = {name: value for name, value in read.items() if not is_gap(value)}
    return ExplainedTerm(
        spell(term), _word(holds(term, facts)), present, [name for name in read if name not in present]
    )


def sources(expr: c.Expr) -> Iterator[c.Expr]:
    """The largest parts of `expr` that read a fact or the history, and depend on no loop variable."""
    root, _ = c.path_of(expr)
    if isinstance(root, c.Fact | c.Lookup) and not any(isinstance(part, c.Var) for part in c.walk(expr)):
        yield expr
    else:
        for part in c.parts(expr):
            yield from sources(part)
