"""The typed tree of a condition, and its spelling as text."""

from __future__ import annotations

import json
import keyword
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from anneal.conditions.values import same

FACTS = ("args", "context", "state", "user_text", "reply", "now")
ARITY = {"len": 1, "abs": 1, "has": 1, "values": 1, "matches": 2, "days_between": 2, "is_a": 2, "similar": 2}
ARITY |= {"runs": 2, "writes": 2, "glob": 2}


@dataclass(frozen=True, slots=True, eq=False)
class Const:
    value: bool | int | float | str | None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and same(self.value, other.value)

    def __hash__(self) -> int:
        return hash(self.value)


@dataclass(frozen=True, slots=True)
class Items:
    """A list literal."""

    items: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Object:
    """An object literal."""

    fields: tuple[tuple[str, Expr], ...]


@dataclass(frozen=True, slots=True)
class Fact:
    name: str


@dataclass(frozen=True, slots=True)
class Var:
    """The variable of an enclosing `Over`."""

    name: str


@dataclass(frozen=True, slots=True)
class Get:
    base: Expr
    key: Expr


@dataclass(frozen=True, slots=True)
class Compare:
    op: str
    left: Expr
    right: Expr


@dataclass(frozen=True, slots=True)
class Arith:
    op: str
    left: Expr
    right: Expr


@dataclass(frozen=True, slots=True)
class Not:
    operand: Expr


@dataclass(frozen=True, slots=True)
class And:
    operands: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Or:
    operands: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Apply:
    """One of the functions in `ARITY`."""

    function: str
    operands: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Over:
    """`fold(element for var in source if keep)`."""

    fold: Literal["any", "all", "sum"]
    element: Expr
    var: str
    source: Expr
    keep: Expr | None = None


@dataclass(frozen=True, slots=True)
class Past:
    """A question about earlier calls of `tool` whose arguments equal `where`, which is sorted by name."""

    question: Literal["called", "result", "count"]
    tool: str
    where: tuple[tuple[str, Expr], ...] = ()


Expr = Const | Items | Object | Fact | Var | Get | Compare | Arith | Not | And | Or | Apply | Over | Past
TRUE = Const(True)


def parts(expr: Expr) -> tuple[Expr, ...]:
    match expr:
        case Items(operands) | And(operands) | Or(operands) | Apply(_, operands):
            return operands
        case Object(pairs) | Past(_, _, pairs):
            return tuple(value for _, value in pairs)
        case Get(left, right) | Compare(_, left, right) | Arith(_, left, right):
            return left, right
        case Not(operand):
            return (operand,)
        case Over(_, element, _, source, keep):
            return (source, element) if keep is None else (source, element, keep)
    return ()


def walk(expr: Expr) -> Iterator[Expr]:
    yield expr
    for part in parts(expr):
        yield from walk(part)


def path_of(expr: Expr) -> tuple[Expr, tuple[Expr, ...]]:
    """Split `root.a[b]` into the root and its keys."""
    keys: list[Expr] = []
    while isinstance(expr, Get):
        keys.append(expr.key)
        expr = expr.base
    return expr, tuple(reversed(keys))


def at(root: Expr, *keys: str | int) -> Expr:
    """The tree of `root.a.b`."""
    for key in keys:
        root = Get(root, Const(key))
    return root


def both(left: Expr, right: Expr) -> Expr:
    """The flat conjunction of two conditions."""
    terms = [term for side in (left, right) for term in (side.operands if isinstance(side, And) else [side])]
    kept = tuple(dict.fromkeys(term for term in terms if term != TRUE)) or (TRUE,)
    return And(kept) if len(kept) > 1 else kept[0]


def substituted(expr: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    def rebuilt(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(rebuilt, part))
        if not isinstance(part, Expr):
            return part
        return replacements.get(part) or type(part)(*(rebuilt(getattr(part, name)) for name in part.__match_args__))

    result: Expr = rebuilt(expr)
    return result


def spell(expr: Expr) -> str:
    """Text that parses back to `expr`, with no more brackets than it needs."""
    match expr:
        case Const(value):
            return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
        case Items(items):
            return f"[{', '.join(map(spell, items))}]"
        case Object(fields):
            return "{" + ", ".join(f"{spell(Const(key))}: {spell(value)}" for key, value in fields) + "}"
        case Fact(name) | Var(name):
            return name
        case Get(base, Const(str(key))) if _is_name(key):
            return f"{_inside(base, expr, 0)}.{key}"
        case Get(base, key):
            return f"{_inside(base, expr, 0)}[{spell(key)}]"
        case Compare(op, left, right):
            return f"{_inside(left, expr)} {op} {_inside(right, expr)}"
        case Arith(op, left, right):
            return f"{_inside(left, expr, 0)} {op} {_inside(right, expr)}"
        case Not(operand):
            return f"not {_inside(operand, expr, 0)}"
        case And(operands) | Or(operands):
            return (" and " if isinstance(expr, And) else " or ").join(_inside(part, expr) for part in operands)
        case Apply(function, operands):
            return f"{function}({', '.join(map(spell, operands))})"
        case Over(fold, element, var, source, keep):
            return f"{fold}({spell(element)} for {var} in {spell(source)}{f' if {spell(keep)}' if keep else ''})"
        case Past(question, tool, where):
            pairs = [f"{k}={spell(v)}" if _is_name(k) else f"**{spell(Object(((k, v),)))}" for k, v in where]
            return f"{question}({', '.join([spell(Const(tool)), *pairs])})"


def _is_name(key: str) -> bool:
    # Python normalises other scripts' identifiers, which would change the key.
    return key.isascii() and key.isidentifier() and not keyword.iskeyword(key)


def _binding(expr: Expr) -> int:
    if isinstance(expr, Arith):
        return 5 if expr.op in "+-" else 6
    return {Or: 1, And: 2, Not: 3, Compare: 4}.get(type(expr), 7)


def _inside(part: Expr, whole: Expr, margin: int = 1) -> str:
    return spell(part) if _binding(part) >= _binding(whole) + margin else f"({spell(part)})"
