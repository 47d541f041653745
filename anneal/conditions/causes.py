"""Why a condition came out as it did, in words: the tests that decided it with their values, or what was missing."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.english import ARGS, CONTEXT, OPPOSITES, Narrator, value_phrase
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts
from anneal.conditions.values import MISSING, ORDERS, UNKNOWN, is_gap, is_number, truth
from anneal.text import listed

_LONGEST_VALUE = 100  # a longer one is left out whole: a secret that has been cut short could not be masked


class Cause(NamedTuple):
    text: str
    term: c.Expr
    """The test that decided, or the fact or look-up that was missing."""
    is_missing_step: bool = False
    """The test asks for a call that has not been made."""


def causes(condition: c.Expr, facts: Facts, names: c.Names = ()) -> list[Cause]:
    reporter = _Reporter(condition, facts, names)
    answer = reporter.truth(condition)
    found = reporter.lacking(condition) if answer is UNKNOWN else reporter.deciding(condition)
    return list({cause.text: cause for cause in found}.values())


class _Reporter(Narrator):
    """A narrator that knows the facts, and gives the value of each side of a test."""

    def __init__(self, condition: c.Expr, facts: Facts, names: c.Names) -> None:
        super().__init__([condition], names)
        self._facts = facts
        self._variables: dict[str, Any] = {}
        orders = [part for part in c.walk(condition) if isinstance(part, c.Compare) and part.op in ORDERS]
        self._limits = {side for order in orders for side in c.parts(order)}

    def value(self, expr: c.Expr) -> Any:
        try:
            return evaluate(expr, self._facts, self._variables)
        except KeyError:  # it reads the variable of a loop that is told as a whole
            return UNKNOWN

    def truth(self, expr: c.Expr) -> Any:
        return truth(self.value(expr))

    def operand(self, expr: c.Expr) -> str:
        value, phrase = self.value(expr), self.phrase(expr)
        # The model has not seen the context, which may hold the very answer that a test asks for.
        is_hidden = CONTEXT in c.walk(expr) and not (is_number(value) and expr in self._limits)
        shown = None if is_hidden or isinstance(expr, c.Const | c.Items) or isinstance(value, bool) else _shown(value)
        return f"{phrase} ({shown})" if shown else phrase

    def deciding(self, expr: c.Expr) -> Iterator[Cause]:
        answer = self.truth(expr)
        match expr:
            case c.Not(operand):
                yield from self.deciding(operand)
            case c.And(operands) | c.Or(operands):
                needed = [operand for operand in operands if self.truth(operand) is answer]
                for operand in needed if isinstance(expr, c.And) == answer else needed[:1]:
                    yield from self.deciding(operand)
            case c.Over(c.Fold.ANY | c.Fold.ALL as fold, element, _, _, keep) if (fold == c.Fold.ANY) == answer:
                with closing(self._each_member(expr)) as places:
                    place = next(
                        p for p in places if self.truth(keep or c.TRUE) is True and self.truth(element) is answer
                    )
                    tests = [*(self.deciding(keep) if keep else ()), *self.deciding(element)]
                yield Cause(f"in {place}, {listed(test.text for test in tests) or 'it holds'}", expr)
            case c.Const():
                pass
            case _:
                yield Cause(
                    self._statement(expr, answer),
                    expr,
                    isinstance(expr, c.Past) and expr.question == c.Query.CALLED and not answer,
                )

    def _statement(self, test: c.Expr, answer: bool) -> str:
        match test:
            case c.Compare("==" | "!=" | "in" | "not in" as op, c.Get() as fact, c.Const() | c.Items() as wanted):
                if shown := _shown(self.value(fact)):
                    choices = (
                        listed(map(self.phrase, wanted.items), "or")
                        if isinstance(wanted, c.Items)
                        else self.phrase(wanted)
                    )
                    differs = (op if answer else OPPOSITES[op]) in ("!=", "not in")
                    return f"{self.phrase(fact)} is {shown}{f', not {choices}' if differs else ''}"
        return self.claim(test, denied=not answer)

    def lacking(self, expr: c.Expr) -> Iterator[Cause]:
        """The innermost parts of `expr` that have no value, or have one of the wrong type."""
        if not is_gap(value := self.value(expr)):
            return
        if isinstance(expr, c.Over) and isinstance(self.value(expr.source), list | tuple | dict):
            body = [expr.keep or c.TRUE, expr.element]
            inner = [cause for _ in self._each_member(expr) for part in body for cause in self.lacking(part)]
        else:
            parts = c.parts(expr)[:1] if isinstance(expr, c.Over) else c.parts(expr)
            inner = [cause for part in parts for cause in self.lacking(part)]
        if inner:
            yield from inner
        elif value is MISSING and isinstance(expr, c.Record | c.Past):
            keys = listed(f"{name} {_shown(self.value(part)) or '...'}" for name, part in expr.where)
            if isinstance(expr, c.Record):
                yield Cause(f"nothing with {keys} has been looked up", expr)
            else:
                yield Cause(f"`{expr.tool}` has not been called{f' with {keys}' if keys else ''}", expr)
        elif expr == ARGS:
            yield Cause("the arguments are not a JSON object", expr)
        elif value is MISSING:
            yield Cause(f"{self.phrase(expr)} is missing", expr)
        elif isinstance(expr, c.Compare | c.Apply):
            yield Cause(f"{listed(map(self.operand, c.parts(expr)))} cannot be read or compared", expr)
        else:
            yield Cause(f"{self.phrase(expr)} cannot be worked out", expr)

    def _each_member(self, over: c.Over) -> Generator[str, None, None]:
        """Bind the loop's variable to each member in turn, and say which it is."""
        outer, source = self._variables, self.phrase(over.source)
        members = self.value(over.source)
        try:
            with self.inside(over):
                for number, member in enumerate(members, 1):
                    self._variables = {**outer, over.var: member}
                    yield f"entry {number} of {source}"
        finally:
            self._variables = outer


def _shown(value: Any) -> str | None:
    if is_gap(value) or isinstance(value, dict):
        return None
    if isinstance(value, float):
        value = int(value) if value.is_integer() else round(value, 4)
    text = (
        json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | tuple) else value_phrase(value)
    )
    return text if len(text) <= _LONGEST_VALUE else None
