"""The moments of one tool, with conditions evaluated over all of them at once.

A set of moments is an int, with one bit for each. The operations on values are those of the reference evaluator.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions import values as v
from anneal.conditions.functions import function_named
from anneal.learn.evidence.moments import Moment
from anneal.runtime.codegen import compiled

Column = dict[int, Any]
"""An expression's value at each row where it has one."""


class TruthTable:
    def __init__(self, tool: str, moments: Sequence[Moment]) -> None:
        self.tool = tool
        self.moments = moments
        self.everything = (1 << len(moments)) - 1
        self._columns: dict[c.Expr, Column] = {}

    def where(self, test: Callable[[Moment], bool]) -> int:
        return self._mask(row for row, moment in enumerate(self.moments) if test(moment))

    def at(self, mask: int) -> list[Moment]:
        return [self.moments[row] for row in rows_of(mask)]

    def tasks_in(self, rows: int, most: int) -> int:
        """The number of tasks among some rows, counted no further than `most`."""
        tasks = set()
        for row in rows_of(rows):
            tasks.add(self.moments[row].task)
            if len(tasks) == most:
                break
        return len(tasks)

    def split(self, condition: c.Expr) -> tuple[int, int]:
        """The rows where a condition is true, and those where it is false. Elsewhere it is unknown."""
        if isinstance(condition, c.Not):
            false, true = self.split(condition.operand)
            return true, false
        column = self._compute(condition)
        return (
            self._mask(row for row, value in column.items() if value is True),
            self._mask(row for row, value in column.items() if value is False),
        )

    def column(self, expr: c.Expr) -> Column:
        if expr not in self._columns:
            self._columns[expr] = self._compute(expr)
        return self._columns[expr]

    def _compute(self, expr: c.Expr) -> Column:
        match expr:
            case c.Const(value):
                return dict.fromkeys(range(len(self.moments)), value)
            case c.Get(base, key):
                return self._zip(v.get, base, key)
            case c.Compare(op, left, right):
                return self._zip(partial(v.compare, op), left, right)
            case c.Arith(op, left, right):
                return self._zip(partial(v.calculate, op), left, right)
            case c.Apply(name, (left, right)) if not (function := function_named(name)).needs_facts:
                return self._zip(function.compute, left, right)
            case c.Apply("len", (operand,)):
                return _known((row, v.length(value)) for row, value in self.column(operand).items())
        source = expr.source if isinstance(expr, c.Over) else None
        rows, compute = self.column(source) if source else range(len(self.moments)), compiled(expr)
        return _known((row, compute(self.moments[row].facts)) for row in rows)

    def _zip(self, operation: Callable[[Any, Any], Any], left: c.Expr, right: c.Expr) -> Column:
        first, second = self.column(left), self.column(right)
        rows = min(first, second, key=len)
        return _known((row, operation(first[row], second[row])) for row in rows if row in first and row in second)

    def _mask(self, rows: Iterable[int]) -> int:
        bits = bytearray(len(self.moments) // 8 + 1)
        for row in rows:
            bits[row >> 3] |= 1 << (row & 7)
        return int.from_bytes(bits, "little")


def rows_of(mask: int) -> Iterator[int]:
    digits = bin(mask)[:1:-1]
    row = digits.find("1")
    while row >= 0:
        yield row
        row = digits.find("1", row + 1)


def _known(cells: Iterable[tuple[int, Any]]) -> Column:
    return {row: value for row, value in cells if value is not v.MISSING and value is not v.UNKNOWN}
