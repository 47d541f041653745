"""A value that a condition can speak of, with its type and the words for it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.values import is_number
from anneal.learn.priors.names import is_date
from anneal.learn.priors.words import Words, cues

ARGS, CONTEXT, NOW = c.Fact("args"), c.Fact("context"), c.Fact("now")
Seen = Mapping[int, Sequence[Any]]
"""The values at each row of a sample: one, or inside a loop one for each member."""


class Kind(StrEnum):
    FLAG = "flag"
    NUMBER = "number"
    DATE = "date"
    TEXT = "text"
    LIST = "list"
    OBJECT = "object"
    TABLE = "table"
    """An object whose keys are data, such as ids."""
    NULL = "null"


@dataclass(frozen=True, eq=False)
class Loop:
    var: str
    source: c.Expr
    holder: Term
    """The list or table that it goes through."""
    is_menu: bool = False
    """The call picks one of the members, so a rule is more likely about that one than about any."""

    def over(self, fold: c.Fold, element: c.Expr, keep: c.Expr | None = None) -> c.Over:
        return c.Over(fold, element, self.var, self.source, keep)


@dataclass(frozen=True, eq=False)
class Term:
    expr: c.Expr
    kind: Kind
    origin: str
    """`args`, `context`, `now` or `result`."""
    key: str
    """Its last key, or else the tool that returned it."""
    name: Words
    holders: Words = ()
    """The words for the records, lists and tools on the way to it."""
    cost: float = 0
    seen: Seen = field(default_factory=dict)
    loop: Loop | None = None
    """Set where it is about one member of a list."""
    unit: str | None = None
    """`day` for a span of time, `count` for a number of things, `character` for the length of a text."""
    parts: tuple[Term, ...] = ()
    """The terms that it is computed from. Their names stand for it."""
    cue: str | None = None
    """The kind of word that asks for that computation."""
    label: str | None = None
    """For a count or a sum of some members, the value that picks them."""

    @property
    def root(self) -> c.Expr:
        return c.path_of(self.expr)[0]

    @property
    def values(self) -> Iterator[Any]:
        return (value for values in self.seen.values() for value in values)

    @property
    def leaves(self) -> list[Term]:
        return [leaf for part in self.parts for leaf in part.leaves] if self.parts else [self]

    @property
    def says(self) -> frozenset[str]:
        """The cues in its own name."""
        return cues(*self.name)


def kind_of(seen: Seen) -> Kind:
    """What it mostly holds."""
    kinds = Counter(_kind(value) for values in seen.values() for value in values if value is not None)
    return max(kinds, key=kinds.__getitem__, default=Kind.NULL)


def _kind(value: Any) -> Kind:
    if isinstance(value, str):
        return Kind.DATE if is_date(value) else Kind.TEXT
    if is_number(value):
        return Kind.NUMBER
    return {bool: Kind.FLAG, list: Kind.LIST, dict: Kind.OBJECT}.get(type(value), Kind.NULL)


def shared_loop(*terms: Term) -> tuple[bool, Loop | None]:
    """Whether the terms can stand in one expression, and the loop that it is then in."""
    loops = {term.loop for term in terms if term.loop}
    return len(loops) < 2, next(iter(loops), None)


def with_plain_names(expr: c.Expr, bound: frozenset[str] = frozenset()) -> c.Expr:
    """Give each loop variable the shortest name that hides no other."""
    if not isinstance(expr, c.Over):
        return c.with_parts(expr, tuple(with_plain_names(part, bound) for part in c.parts(expr)))
    names: list[str] = []
    for old in expr.var.split(", "):
        name = old.partition("__")[0]
        while name in (*bound, *names):
            name = f"other_{name}"
        names.append(name)
    renamed: dict[c.Expr, c.Expr] = {c.Var(expr.var): c.Var(var := ", ".join(names))}
    element, *keep = (with_plain_names(c.substituted(part, renamed), bound.union(names)) for part in c.parts(expr)[1:])
    return c.Over(expr.fold, element, var, with_plain_names(expr.source, bound), *keep)
