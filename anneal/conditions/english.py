"""A condition in plain English."""

from collections.abc import Iterable

from anneal.conditions import tree as c
from anneal.conditions.functions import function_named
from anneal.conditions.printer import spell
from anneal.text import listed

_FACTS = {
    "args": "the arguments",
    "context": "the context",
    "state": "the state",
    "user_text": "the user's message",
    "reply": "the reply",
    "now": "now",
}
_RELATIONS = {
    "==": ("is", "is not"),
    "!=": ("is not", "is"),
    "<": ("is less than", "is at least"),
    "<=": ("is at most", "is more than"),
    ">": ("is more than", "is at most"),
    ">=": ("is at least", "is less than"),
    "in": ("is among", "is not among"),
    "not in": ("is not among", "is among"),
}
_ARITHMETIC = {"+": "plus", "-": "minus", "*": "times", "/": "divided by", "//": "whole-divided by", "%": "modulo"}


def claim(expr: c.Expr, denied: bool = False) -> str:
    """A condition as a clause. Negations are pushed inwards, which three-valued logic allows."""
    match expr:
        case c.Not(operand):
            return claim(operand, not denied)
        case c.And(operands) | c.Or(operands):
            clauses = [f"({claim(p, denied)})" if _is_compound(p) else claim(p, denied) for p in operands]
            return (" and " if isinstance(expr, c.And) != denied else " or ").join(clauses)
        case c.Compare(op, left, right):
            return f"{phrase(left)} {_RELATIONS[op][denied]} {phrase(right)}"
        case c.Past(c.Query.CALLED, tool, where):
            return f"{call_phrase(tool, where)} has {'not ' if denied else ''}been called"
        case c.Apply(name, operands) if (function := function_named(name)).denial:
            return (function.denial if denied else function.wording).format(*map(phrase, operands))
        case c.Over(c.Fold.ANY | c.Fold.ALL, element):
            some = (expr.fold == c.Fold.ANY) != denied
            return f"for {'some' if some else 'every'} {_range(expr)}, {claim(element, denied)}"
    return f"{phrase(expr)} is {'false' if denied else 'true'}"


def _is_compound(expr: c.Expr) -> bool:
    return _is_compound(expr.operand) if isinstance(expr, c.Not) else isinstance(expr, c.And | c.Or | c.Over)


def phrase(expr: c.Expr) -> str:
    match expr:
        case c.Const(None | bool() as value):
            return "empty" if value is None else str(value).lower()
        case c.Const() | c.Var() | c.Object():
            return spell(expr)
        case c.Fact(name):
            return _FACTS[name]
        case c.Items(items):
            return f"[{', '.join(map(phrase, items))}]"
        case c.Get():
            return _field(expr)
        case c.Arith(op, left, right):
            sides = [f"({phrase(side)})" if isinstance(side, c.Arith) else phrase(side) for side in (left, right)]
            return f" {_ARITHMETIC[op]} ".join(sides)
        case c.Past(c.Query.RESULT, tool, where):
            return f"the result of {call_phrase(tool, where)}"
        case c.Past(c.Query.COUNT, tool, where):
            return f"the number of earlier calls of {call_phrase(tool, where)}"
        case c.Apply(name, operands) if not (function := function_named(name)).denial:
            return function.wording.format(*map(phrase, operands))
        case c.Over(c.Fold.SUM, element):
            return f"the sum of {phrase(element)} over each {_range(expr)}"
    return f"whether {claim(expr)}"


def _field(expr: c.Get) -> str:
    root, keys = c.path_of(expr)
    path = "".join(f".{key.value}" if isinstance(key, c.Const) else f"[{phrase(key)}]" for key in keys).lstrip(".")
    if root == c.Fact("args"):
        return f"the call's {path}"
    return f"{phrase(root)}'s {path}" if isinstance(root, c.Fact | c.Var) else f"the {path} in {phrase(root)}"


def _range(over: c.Over) -> str:
    return f"{over.var} in {phrase(over.source)}" + (f" where {claim(over.keep)}" if over.keep else "")


def call_phrase(tool: str | None, args: Iterable[tuple[str, c.Expr]]) -> str:
    pairs = [f"the same {k}" if value == c.at(c.Fact("args"), k) else f"{k} = {phrase(value)}" for k, value in args]
    return f"{tool} (with {listed(pairs)})" if pairs else str(tool)
