"""The typed tree of a condition."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from anneal.conditions.values import same

FACTS = ("args", "context", "state", "user_text", "agent_text", "reply", "now")


class Fold(StrEnum):
    """A way to combine the elements of a generator."""

    ANY = "any"
    ALL = "all"
    SUM = "sum"
    MIN = "min"
    MAX = "max"


class Query(StrEnum):
    """A question about the earlier calls of a tool."""

    CALLED = "called"
    RESULT = "result"
    COUNT = "count"
    RESULTS = "results"
    POSITION = "position"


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
    """`fold(element for var in source if keep)`.

    A loop over pairs, `for a, b in zip(x, y)`, has the one variable `"a, b"`, whose items are `a` and `b`.
    `min(a, b)` is a fold over a list literal.
    """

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


@dataclass(frozen=True, slots=True)
class Record:
    """What earlier results have told of the thing whose fields equal `where`, which is sorted by name."""

    where: tuple[tuple[str, Expr], ...]


@dataclass(frozen=True, slots=True)
class IfElse:
    test: Expr
    then: Expr
    otherwise: Expr


Lookup = Past | Record
"""The terms that read the history."""
Expr = Const | Items | Object | Fact | Var | Get | Compare | Arith | Not | And | Or | IfElse | Apply | Over | Lookup
Names = tuple[tuple[str, Expr], ...]
"""A patch's `let`. The parser puts each value in place of its name, so no engine meets a name."""
TRUE = Const(True)


def parts(expr: Expr) -> tuple[Expr, ...]:
    match expr:
        case Items(operands) | And(operands) | Or(operands) | Apply(_, operands):
            return operands
        case Object(pairs) | Past(_, _, pairs) | Record(pairs):
            return tuple(value for _, value in pairs)
        case Get(left, right) | Compare(_, left, right) | Arith(_, left, right):
            return left, right
        case Not(operand):
            return (operand,)
        case IfElse(test, then, otherwise):
            return test, then, otherwise
        case Over(_, element, _, source, keep):
            return (source, element) if keep is None else (source, element, keep)
    return ()


def with_parts(expr: Expr, new: tuple[Expr, ...]) -> Expr:
    """The same node over other parts, given in the order of `parts`."""
    match expr:
        case Items() | And() | Or():
            return type(expr)(new)
        case Get() | Not() | IfElse():
            return type(expr)(*new)
        case Compare(op) | Arith(op):
            return type(expr)(op, *new)
        case Apply(function):
            return Apply(function, new)
        case Object(pairs) | Record(pairs):
            return type(expr)(tuple(zip((name for name, _ in pairs), new, strict=True)))
        case Past(question, tool, pairs):
            return Past(question, tool, tuple(zip((name for name, _ in pairs), new, strict=True)))
        case Over(fold, _, var):
            return Over(fold, new[1], var, new[0], *new[2:])
    return expr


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


def over_members(fold: Fold, source: Expr) -> Over:
    """The tree of `sum(source)` and its like."""
    return Over(fold, Var("x"), "x", source)


def loop_names(var: str) -> dict[str, Expr]:
    """What each name of a loop's target stands for."""
    names = var.split(", ")
    return {name: at(Var(var), index) for index, name in enumerate(names)} if len(names) > 1 else {var: Var(var)}


def both(left: Expr, right: Expr) -> Expr:
    """The flat conjunction of two conditions."""
    terms = [term for side in (left, right) for term in (side.operands if isinstance(side, And) else [side])]
    kept = tuple(dict.fromkeys(term for term in terms if term != TRUE)) or (TRUE,)
    return And(kept) if len(kept) > 1 else kept[0]


def substituted(expr: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    return replacements.get(expr) or with_parts(expr, tuple(substituted(part, replacements) for part in parts(expr)))
