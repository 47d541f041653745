"""A reading of a correction: its clauses, each with the words that it accounts for and the calls where it holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from anneal.conditions import tree as c
from anneal.learn.priors.mentions import Account
from anneal.learn.terms.predicates import Form, Predicate


@dataclass(frozen=True, eq=False)
class Part:
    """A clause, with what the words say of it and where it is true and false."""

    expr: c.Expr
    account: Account
    cost: float
    true: int
    false: int
    predicate: Predicate | None = None

    @property
    def score(self) -> float:
        return self.account.score - self.cost

    @property
    def facts(self) -> frozenset[str]:
        """The names of what it tests, by which readings are told to be about the same thing."""
        leaves = self.predicate.leaves if self.predicate else ()
        return frozenset(leaf.key for leaf in leaves if leaf.origin != "now")


@dataclass(frozen=True, eq=False)
class Interpretation:
    shown: tuple[Part, ...]
    """What the correction itself shows: that a call was left out, or that an argument is not what it should be."""
    said: tuple[Part, ...]
    rewrite: Mapping[str, Any] | None = None
    score: float = 0
    account: Account = field(default_factory=Account)

    @property
    def parts(self) -> tuple[Part, ...]:
        return (*self.said, *self.shown)

    @property
    def facts(self) -> frozenset[str]:
        return frozenset().union(*(part.facts for part in self.parts))

    @property
    def words_score(self) -> float:
        """Its score if history had no say."""
        return self.account.score - sum(part.cost for part in self.parts)


def is_plain(predicate: Predicate) -> bool:
    return not any(isinstance(term.expr, c.Arith) for term in predicate.terms)


def tests_what_is_set(part: Part, reading: Interpretation) -> bool:
    changed = {c.at(c.Fact("args"), name) for name in (reading.rewrite or {}).get("set_args", ())}
    return bool(changed) and not changed.isdisjoint(c.walk(part.expr))


def go_together(one: Part, other: Part, *, of_one_member: bool = False) -> bool:
    """Whether two clauses say different things. Of one fact, a note may rule out several values, or give two bounds."""
    if one is other or one.expr == other.expr:
        return False
    first, second = one.predicate, other.predicate
    if one.account.has_unnamed_value or other.account.has_unnamed_value:
        return False  # history may supply the value for a rule on one field, but not a whole further clause
    if not (first and second):
        return True
    mine, theirs = one.account.gains.keys(), other.account.gains.keys()
    if mine and (mine <= theirs or theirs <= mine):
        return False
    if first.figure and second.figure and first.figure.size == second.figure.size:
        return False
    if first.loop and first.loop is second.loop and not of_one_member:
        return False
    if {leaf.expr for leaf in first.leaves} != {leaf.expr for leaf in second.leaves}:
        return True
    if first.values and second.values:
        return first.op == second.op == "!=" and set(first.values).isdisjoint(second.values)
    return (bool(first.values) != bool(second.values) and Form.PRESENCE not in (first.form, second.form)) or bool(
        first.figure and second.figure and first.op[0] != second.op[0]
    )
