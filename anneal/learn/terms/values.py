"""Where the value in a corrected call may have come from."""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.values import MISSING, is_number, same
from anneal.learn.evidence.moments import Moment
from anneal.learn.priors import names
from anneal.learn.priors.words import likeness, name_words
from anneal.learn.terms import numbers
from anneal.learn.terms.grammar import Grammar
from anneal.learn.terms.term import ARGS, Kind, Term
from anneal.learn.weights import WEIGHTS

LONGEST_AFFIX = 4  # a sigil or a short code; longer text around a value is another value
MOST_OPERANDS = 14


def sources(name: str, value: Any, moment: Moment, grammar: Grammar) -> list[Term]:
    """The terms that give `value` for the argument `name`, the likeliest first. A constant comes last."""
    own, old = c.at(ARGS, name), moment.args.get(name, MISSING)

    def made(expr: c.Expr) -> Term:
        return Term(expr, Kind.NULL, "args", name, ())

    if same(old, value):
        return [made(own)]
    is_plain = isinstance(value, bool) or value is None
    terms = [] if is_plain else [*grammar.terms, *(_formulas(own, grammar) if is_number(value) else ())]
    copies = [term for term in terms if not term.loop and same(evaluate(term.expr, moment.facts), value)]
    copies.sort(key=lambda term: (term.cost + bool(term.parts) - _kinship(name, term), term.origin != "args"))
    found = [*map(made, _reshaped(own, old, value)), *{term.expr: term for term in copies}.values()]
    is_constant = (is_plain or is_number(value) or names.is_label(value)) and not names.is_personal(name)
    return [*found, made(c.Const(value))] if is_constant or value in grammar.schemas.choices(own) else found


def _kinship(name: str, term: Term) -> float:
    return max((likeness(word, other) for word in name_words(name) for other in term.name), default=0)


def _formulas(own: c.Expr, grammar: Grammar) -> Iterator[Term]:
    """Sums, products and differences, the smaller of two numbers, and a stated multiple of one."""
    operands = [term for term in grammar.numbers() if not term.loop and term.expr != own and term.cue != "again"][
        :MOST_OPERANDS
    ]
    yield from operands
    for one, other in combinations(operands, 2):
        for term in numbers.combinations_of([one, other]):
            is_rest = term.cue == "difference"
            yield (
                numbers.derived(
                    c.over_members(c.Fold.MAX, c.Items((c.Const(0), term.expr))),
                    term.cue,
                    *term.parts,
                    cost=WEIGHTS.relation,
                )
                if is_rest
                else term
            )
    for _, factor in grammar.note.factors() if grammar.note else ():
        for term in operands:
            yield numbers.derived(c.Arith("*", c.Const(factor), term.expr), None, term, cost=WEIGHTS.step)


def _reshaped(own: c.Expr, old: Any, value: Any) -> Iterator[c.Expr]:
    """The argument itself in another format."""
    if isinstance(old, str) and value == [old]:
        yield c.Items((own,))
    elif isinstance(old, str) and isinstance(value, str) and old and old in value:
        before, _, after = value.partition(old)
        if len(before + after) <= LONGEST_AFFIX and not re.search(r"\d", before + after):
            prefixed = c.Arith("+", c.Const(before), own) if before else own
            yield c.Arith("+", prefixed, c.Const(after)) if after else prefixed
    elif isinstance(old, str) and value == old.lower():
        yield c.Apply("lower", (own,))
    elif is_number(old) and is_number(value):
        yield from (
            c.Arith(op, own, c.Const(100)) for op, made in (("*", old * 100), ("/", old / 100)) if made == value
        )
