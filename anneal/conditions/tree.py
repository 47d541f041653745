"""The typed tree of a condition."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from anneal.conditions.values import same

FACTS = ("args", "context", "state", "user_text", "reply", "now")


class Fold(StrEnum):
    """A way to combine the elements of a generator."""

    ANY = "any"
    ALL = "all"
    SUM = "sum"


class Query(StrEnum):
    """A question about the earlier calls of a tool."""

    CALLED = "called"
    RESULT = "result"
    COUNT = "count"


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
    """A call of a function from the table in `functions`."""

    function: str
    operands: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Over:
    """`fold(element for var in source if keep)`."""

    fold: Fold
    element: Expr
    var: str
    source: Expr
    keep: Expr | None = None


@dataclass(frozen=True, slots=True)
class Past:
    """A question about earlier calls of `tool` whose arguments equal `where`, which is sorted by name."""

    question: Query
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
