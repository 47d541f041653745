"""The reference evaluator: the specification that the matcher and the solver are tested against."""

from collections.abc import Callable, Mapping
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions import values as v
from anneal.conditions.facts import Facts
from anneal.conditions.values import UNKNOWN, Truth
from anneal.features.coding import functions

PURE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "len": v.length,
    "abs": v.absolute,
    "has": v.has,
    "values": v.values_of,
    "matches": v.matches,
    "days_between": v.days_between,
    "runs": functions.runs,
    "writes": functions.writes,
    "glob": functions.glob,
}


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
        case c.Apply(function, operands):
            return apply(function, facts, *map(value, operands))
        case c.Over(kind, element, var, source, keep):

            def row(member: Any) -> tuple[Any, Any]:
                scope = {**variables, var: member}
                return evaluate(keep or c.TRUE, facts, scope), evaluate(element, facts, scope)

            return fold(kind, value(source), row)


def apply(function: str, facts: Facts, *operands: Any) -> Any:
    if function in PURE_FUNCTIONS:
        return PURE_FUNCTIONS[function](*operands)
    text, other = operands
    if not (v.is_text(text) and v.is_text(other)):
        return UNKNOWN
    if function == "is_a":
        return text == other or text in facts.classes.get(other, ())
    return facts.similar(text, other) if facts.similar else UNKNOWN


def fold(kind: str, source: Any, row: Callable[[Any], tuple[Any, Any]]) -> Any:
    """`any`, `all` or `sum`; `row` gives for each member whether it is kept, and its element."""
    if not isinstance(source, list | tuple | dict):
        return UNKNOWN
    rows = map(row, source)
    if kind == "any":
        return v.some(map(v.every, rows))
    if kind == "all":
        return v.every(v.some((v.negate(kept), element)) for kept, element in rows)
    return v.total(element if kept is True else UNKNOWN for kept, element in rows if kept is not False)
