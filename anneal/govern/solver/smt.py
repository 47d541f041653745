"""A conversation with z3 in SMT-LIB.

Text is far cheaper to build than z3's Python objects. None of it comes from a patch: names are
numbered, and strings travel as numbers.
"""

import math
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import lru_cache
from typing import Any

import z3

from anneal.conditions.tree import Expr

BUDGET = 3_000_000
"""z3's resource units for one query. Unlike a timeout, it gives the same answer on a busy machine."""

_TOKEN = re.compile(r"[()]|[^\s()]+")
_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class OutOfBudgetError(Exception):
    """The question is too hard, or too large, to settle."""

    def __init__(self, terms: Iterable[Expr] = ()) -> None:
        self.terms = tuple(dict.fromkeys(terms))
        """Those that left it open, where that is known."""


class OutOfTimeError(Exception):
    """The `time_limit` has run out. Unlike a spent budget, it ends all the checks, and not one question."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Limit the processor time of this thread's checks. A query that has begun is bounded by its budget alone."""
    token = _deadline.set(time.thread_time() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def expect_time_left() -> None:
    if (deadline := _deadline.get()) is not None and time.thread_time() > deadline:
        raise OutOfTimeError


class Z3Session:
    """One z3 context, which belongs to one thread."""

    def __init__(self, preamble: str) -> None:
        self._context = z3.Context()
        self._pending = ["(set-option :produce-unsat-assumptions true)", f"(set-option :rlimit {BUDGET})", preamble]

    def say(self, command: str) -> None:
        self._pending.append(command)

    def require(self, term: str) -> None:
        self.say(f"(assert {term})")

    @contextmanager
    def scope(self) -> Iterator[None]:
        self.say("(push)")
        try:
            yield
        finally:
            self.say("(pop)")

    def satisfiable(self, assuming: Iterable[str] = ()) -> bool:
        answer = self._ask(f"(check-sat-assuming ({' '.join(assuming)}))").strip()
        if answer not in ("sat", "unsat"):
            raise OutOfBudgetError
        return answer == "sat"

    def culprits(self) -> list[str]:
        """The assumptions that made the last query unsatisfiable."""
        return list(_read(self._ask("(get-unsat-assumptions)")))

    def values(self, terms: Sequence[str]) -> dict[str, Any]:
        """Each term in the last model: a boolean, a fraction or a constructor's name."""
        rows = _read(self._ask(f"(get-value ({' '.join(terms)}))")) if terms else []
        return {term: _value(row[-1]) for term, row in zip(terms, rows, strict=True)}

    def _ask(self, command: str) -> str:
        expect_time_left()
        script, self._pending = "\n".join([*self._pending, command]), []
        try:
            return str(z3.Z3_eval_smtlib2_string(self._context.ref(), script))
        except z3.Z3Exception as error:
            if re.search("resource limit|canceled", str(error)):
                raise OutOfBudgetError from None
            raise


def _read(text: str) -> Any:
    stack: list[list[Any]] = [[]]
    for token in _TOKEN.findall(text):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    return stack[0][0]


def _value(tree: Any) -> Any:
    match tree:
        case ["-", operand]:
            return -_value(operand)
        case ["/", above, below]:
            return _value(above) / _value(below)
        case "true" | "false":
            return tree == "true"
        case str() if not tree[0].isdigit():
            return tree
        case str() if len(tree) < 4000:  # Python refuses to read a longer number
            return _fraction(tree)
    raise OutOfBudgetError


@lru_cache(maxsize=4096)
def _fraction(digits: str) -> Fraction:
    return Fraction(digits)


def real(number: int | float | Fraction) -> str:
    """A float stands for the decimal that its author wrote."""
    if isinstance(number, float) and not math.isfinite(number):  # as the text "1e999" is read
        raise OutOfBudgetError
    exact = Fraction(repr(number)) if isinstance(number, float) else Fraction(number)
    if max(exact.numerator.bit_length(), exact.denominator.bit_length()) > 4000:
        raise OutOfBudgetError
    size = f"{abs(exact.numerator)}.0"
    size = size if exact.denominator == 1 else f"(/ {size} {exact.denominator}.0)"
    return f"(- {size})" if exact < 0 else size


def conjoin(terms: Iterable[str]) -> str:
    return f"(and true {' '.join(terms)})"


def disjoin(terms: Iterable[str]) -> str:
    return f"(or false {' '.join(terms)})"
