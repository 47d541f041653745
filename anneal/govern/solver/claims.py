"""Two-valued statements about three-valued conditions: what the solver is asked, and the evaluator confirms."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from anneal.conditions import tree as c
from anneal.conditions.evaluator import holds
from anneal.conditions.facts import Facts
from anneal.model.rule import Rule


@dataclass(frozen=True, slots=True)
class Is:
    """The condition has this value, and so is not unknown."""

    condition: c.Expr
    value: bool = True


@dataclass(frozen=True, slots=True)
class Untrue:
    claim: Claim


@dataclass(frozen=True, slots=True)
class AllOf:
    claims: tuple[Claim, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Possibly:
    """With the context held fixed, some arguments of `tool` and some history make the claim true."""

    claim: Claim
    tool: str | None = None


@dataclass(frozen=True, slots=True)
class On:
    """This patch applies to the run, as in a canary it may not."""

    patch: str


Leaf = Is | Possibly | On
Claim = bool | Leaf | Untrue | AllOf


def untrue(claim: Claim) -> Claim:
    if isinstance(claim, bool):
        return not claim
    return claim.claim if isinstance(claim, Untrue) else Untrue(claim)


def all_of(*claims: Claim) -> Claim:
    if any(claim is False for claim in claims):
        return False
    rest = tuple(claim for claim in claims if claim is not True)
    return AllOf(rest) if len(rest) > 1 else next(iter(rest), True)


def any_of(*claims: Claim) -> Claim:
    return untrue(all_of(*map(untrue, claims)))


def scoped(rule: Rule) -> c.Expr:
    """The rule's condition together with the state in its scope."""
    if rule.state is None:
        return rule.when
    return c.And((c.Compare("==", c.Fact("state"), c.Const(rule.state)), rule.when))


def fires(rule: Rule) -> Claim:
    return Untrue(Is(scoped(rule), False)) if rule.fires_if_unknown else Is(scoped(rule))


def leaves(claim: Claim) -> Iterator[Leaf]:
    if isinstance(claim, Untrue):
        yield from leaves(claim.claim)
    elif isinstance(claim, AllOf):
        for part in claim.claims:
            yield from leaves(part)
    elif not isinstance(claim, bool):
        yield claim


def conditions(claim: Claim) -> list[c.Expr]:
    return [leaf.condition for leaf in leaves(claim) if isinstance(leaf, Is)]


def with_leaves(claim: Claim, change: Callable[[Leaf], Claim]) -> Claim:
    if isinstance(claim, Untrue):
        return untrue(with_leaves(claim.claim, change))
    if isinstance(claim, AllOf):
        return all_of(*(with_leaves(part, change) for part in claim.claims))
    return claim if isinstance(claim, bool) else change(claim)


def with_conditions(claim: Claim, change: Callable[[c.Expr], c.Expr]) -> Claim:
    """The claim about changed conditions, with those that have become constants folded away."""

    def changed(leaf: Leaf) -> Claim:
        if not isinstance(leaf, Is):
            return leaf
        condition = change(leaf.condition)
        return condition.value is leaf.value if isinstance(condition, c.Const) else Is(condition, leaf.value)

    return with_leaves(claim, changed)


def true_of(claim: Claim, facts: Facts) -> bool:
    """The reference evaluator's word on a claim about one moment."""
    return with_leaves(claim, lambda leaf: isinstance(leaf, Is) and holds(leaf.condition, facts) is leaf.value) is True
