"""Short conjunctions of clauses that hold at suspect moments and spare the good ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from anneal.conditions import tree as c
from anneal.learn.terms.predicates import Clause
from anneal.learn.weights import WEIGHTS

LONGEST = 3  # clauses; nobody reviews a longer learned rule with confidence
BEAM = 24  # conjunctions of each length that are tried with one clause more
MOST_ALTERNATIVES = 8  # more than anyone would answer questions about


@dataclass(slots=True, eq=False)
class Conjunction:
    clauses: tuple[Clause, ...]
    fires_if_unknown: bool
    rows: int
    """Where it fires."""
    cost: float
    equals: list["Conjunction"] = field(default_factory=list)
    """Dearer ones that fire at the very same rows."""
    parts: tuple["Conjunction", ...] = ()
    """Where it has several clauses, each of them alone."""

    @property
    def exprs(self) -> tuple[c.Expr, ...]:
        return tuple(clause.expr for clause in self.clauses)

    def alternatives(self) -> list[tuple[c.Expr, ...]]:
        """Its equals, and itself with one clause exchanged for an equal of that clause."""
        exprs = self.exprs
        exchanged = [
            (*exprs[:place], *other.exprs, *exprs[place + 1 :])
            for place, part in enumerate(self.parts)
            for other in part.equals
        ]
        return [*(other.exprs for other in self.equals), *exchanged][:MOST_ALTERNATIVES]


def all_of(exprs: Sequence[c.Expr]) -> c.Expr:
    return c.TRUE if not exprs else exprs[0] if len(exprs) == 1 else c.And(tuple(exprs))


def conjunctions(
    clauses: Sequence[Clause],
    within: int,
    wanted: int,
    spared: int,
    *,
    tolerance: int,
    fires_if_unknown: bool,
    longest: int = LONGEST,
) -> list[Conjunction]:
    """Those that fire at some `wanted` row and at no more than `tolerance` `spared` ones, among the rows `within`."""
    singles: dict[int, Conjunction] = {}
    for clause in clauses:
        rows = within & (~clause.false if fires_if_unknown else clause.true)
        if rows & wanted:
            _keep(singles, Conjunction((clause,), fires_if_unknown, rows, clause.cost))
    found = {rows: each for rows, each in singles.items() if (rows & spared).bit_count() <= tolerance}
    partners = [each for each in singles.values() if each.rows & spared and ~each.rows & spared]
    frontier = partners
    for _ in range(longest - 1):
        frontier = sorted(frontier, key=lambda each: -_promise(each, wanted, spared))[:BEAM]
        longer: dict[int, Conjunction] = {}
        for first in frontier:
            for second in partners:
                rows = first.rows & second.rows
                if rows & wanted and rows & spared not in (first.rows & spared, second.rows & spared):
                    cost = first.cost + second.cost + WEIGHTS.conjunction
                    both = Conjunction(first.clauses + second.clauses, fires_if_unknown, rows, cost)
                    both.parts = (*(first.parts or (first,)), second)
                    _keep(longer if rows & spared else found, both)
        frontier = list(longer.values())
    return list(found.values())


def _keep(known: dict[int, Conjunction], new: Conjunction) -> None:
    old = known.setdefault(new.rows, new)
    clauses = set(map(id, new.clauses))
    if any(set(map(id, each.clauses)) == clauses for each in (old, *old.equals)):
        return
    if new.cost < old.cost:
        known[new.rows], new.equals, old.equals = new, [old, *old.equals][:MOST_ALTERNATIVES], []
    elif len(old.equals) < MOST_ALTERNATIVES:
        old.equals.append(new)


def _promise(each: Conjunction, wanted: int, spared: int) -> float:
    """Information gain, as in FOIL, for each unit of cost."""
    hits, misses = (each.rows & wanted).bit_count(), (each.rows & spared).bit_count()
    before = wanted.bit_count() / (wanted.bit_count() + spared.bit_count())
    return hits * math.log(hits / (hits + misses) / before) / each.cost
