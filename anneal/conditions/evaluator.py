"""The reference evaluator: the specification that the matcher and the solver are tested against."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, assert_never

from anneal.conditions import tree as c
from anneal.conditions import values as v
from anneal.conditions.facts import Facts
from anneal.conditions.functions import function_named
from anneal.conditions.values import UNKNOWN, Truth


def holds(condition: c.Expr, facts: Facts) -> Truth:
    """True, False or UNKNOWN."""
    return v.truth(evaluate(condition, facts))


def evaluate(expr: c.Expr, facts: Facts, variables: Mapping[str, Any] = {}) -> Any:
    """The value of `expr`, which may be a `Gap`."""

    def value(part: c.Expr) -> Any:
        return evaluate(part, facts, variables)

    match expr:
        case c.Const(constant):
            return constant
        case c.Fact(name):
            return getattr(facts, name)
        case c.Var(name):
            return variables[name]
        case c.Get(base, key):
            return v.get(value(base), value(key))
        case c.Compare(op, left, right):
            return v.compare(op, value(left), value(right))
        case c.Arith(op, left, right):
            return v.calculate(op, value(left), value(right))
        case c.Not(operand):
            return v.negate(value(operand))
        case c.And(operands):
            return v.every(map(value, operands))
        case c.Or(operands):
            return v.some(map(value, operands))
        case c.Items(items):
            members = [value(item) for item in items]
            return UNKNOWN if any(map(v.is_gap, members)) else members
        case c.Object(fields):
            record = {key: value(part) for key, part in fields}
            return UNKNOWN if any(map(v.is_gap, record.values())) else record
        case c.Past(question, tool, where):
            wanted = value(c.Object(where))
            return UNKNOWN if wanted is UNKNOWN else facts.history.ask(question, tool, wanted)
        case c.Record(where):
            wanted = value(c.Object(where))
            return UNKNOWN if wanted is UNKNOWN else facts.history.record(wanted)
        case c.IfElse(test, then, otherwise):
            answer = v.truth(value(test))
            return UNKNOWN if answer is UNKNOWN else value(then if answer else otherwise)
        case c.Apply(name, operands):
            function, given = function_named(name), map(value, operands)
            return function.compute(facts, *given) if function.needs_facts else function.compute(*given)
        case c.Over(kind, element, var, source, keep):

            def row(member: Any) -> tuple[Any, Any]:
                scope = {**variables, var: member}
                return evaluate(keep or c.TRUE, facts, scope), evaluate(element, facts, scope)

            return fold(kind, value(source), row)


def fold(kind: c.Fold, source: Any, row: Callable[[Any], tuple[Any, Any]]) -> Any:
    """Combine the members of `source`. `row` gives for each whether it is kept, and its element."""
    if not isinstance(source, list | tuple | dict):
        return UNKNOWN
    rows = map(row, source)
    match kind:
        case c.Fold.ANY:
            return v.some(map(v.every, rows))
        case c.Fold.ALL:
            return v.every(v.some((v.negate(kept), element)) for kept, element in rows)
        case c.Fold.SUM:
            return v.total(_kept(rows))
        case c.Fold.MIN:
            return v.extreme(min, _kept(rows))
        case c.Fold.MAX:
            return v.extreme(max, _kept(rows))
    assert_never(kind)


def _kept(rows: Iterable[tuple[Any, Any]]) -> list[Any]:
    return [element if kept is True else UNKNOWN for kept, element in rows if kept is not False]
