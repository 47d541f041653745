"""Choosing few, cheap rules that deal with many cases."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from anneal.conditions import tree as c
from anneal.learn.evidence.moments import Case, Moment
from anneal.learn.terms.table import TruthTable, rows_of
from anneal.learn.weights import WEIGHTS
from anneal.model.patch import Patch


@dataclass(slots=True, eq=False)
class Candidate:
    tool: str
    clauses: tuple[c.Expr, ...]
    fires_if_unknown: bool
    cost: float
    credit: Mapping[Case, float]
    """The cases that it deals with, and how well."""
    disturbed: int = 0
    rewrite: Mapping[str, Any] | None = None
    """A patch's `do`. Without it, the call is stopped."""
    alternatives: Sequence[tuple[c.Expr, ...]] = ()
    suggestion: Patch | None = None
    procedural: bool = False
    natural: bool = False
    is_stated: bool = False
    """It rests on somebody's words, or on an edit that nothing else explains, and not on a count of failures."""
    quotes: Sequence[str] = ()
    search_size: int = 0
    is_tested: bool = True
    """Its tool has more than one good call."""
    asks_for: tuple[c.Past, c.Expr] | None = None
    """A look-up that has to be made wherever the clauses hold, and what is then a reason to refuse."""
    note: str | None = None

    def settle(self, settled: dict[Case, float]) -> None:
        for case, share in self.credit.items():
            settled[case] = max(share, settled.get(case, 0))

    def stated(self) -> "Candidate":
        return replace(self, is_stated=True)

    @property
    def idea(self) -> tuple[object, ...]:
        """What it says, leaving the tool aside."""
        suggested = self.suggestion.id if self.suggestion else None
        return frozenset(self.clauses), self.fires_if_unknown, repr(self.rewrite), suggested, self.asks_for, self.note


class CaseIndex:
    """The cases that lie in one table."""

    def __init__(self, table: TruthTable, cases: Iterable[Case]) -> None:
        stakes: dict[Moment, list[tuple[Case, float]]] = defaultdict(list)
        for case in cases:
            for moment, credit in case.moments.items():
                if moment.tool == table.tool:
                    stakes[moment].append((case, credit))
        self._stakes = [stakes.get(moment, ()) for moment in table.moments]
        self.rows = table.where(stakes.__contains__)

    def credit(self, rows: int) -> dict[Case, float]:
        found: dict[Case, float] = {}
        for row in rows_of(rows & self.rows):
            for case, credit in self._stakes[row]:
                if credit > found.get(case, 0):
                    found[case] = credit
        return found


def worth(credit: Mapping[Case, float], settled: Mapping[Case, float] = {}) -> float:
    """The evidence for a rule, counted by task, beyond the credit that other rules have `settled`."""
    best: dict[tuple[str, bool], float] = {}
    runs: Counter[tuple[str, bool]] = Counter()
    for case, share in credit.items():
        if (more := share - settled.get(case, 0)) > 0:
            key = case.task, case.source == "declined"
            best[key] = max(best.get(key, 0), more * case.weight)
            runs[key] += 1
    return sum(value * (1 + WEIGHTS.repeat * math.log(runs[key])) for key, value in best.items())


def profit(chosen: Sequence[Candidate], settled: Mapping[Case, float]) -> float:
    """What some rules are worth together, less what they cost."""
    credit = {case: share for each in chosen for case, share in each.credit.items()}
    return worth(credit, settled) - sum(each.cost + WEIGHTS.disturbance * each.disturbed for each in chosen)


def cover(candidates: Sequence[Candidate], settled: dict[Case, float]) -> list[Candidate]:
    """Take the most profitable candidate for as long as one pays, and note in `settled` what it deals with."""
    siblings: dict[object, list[int]] = defaultdict(list)
    for place, candidate in enumerate(candidates):
        siblings[candidate.idea].append(place)
    costs = [candidate.cost for candidate in candidates]

    def entry(place: int) -> tuple[float, int]:
        candidate = candidates[place]
        return costs[place] + WEIGHTS.disturbance * candidate.disturbed - worth(candidate.credit, settled), place

    # Profit only falls as cases are settled, so a stale entry is an upper bound; a precedent pushes a fresh one.
    queue = sorted(map(entry, range(len(candidates))))
    chosen: list[Candidate] = []
    while queue and queue[0][0] < 0:
        loss, place = entry(heapq.heappop(queue)[1])
        if loss >= 0:
            continue
        if queue and (loss, place) > queue[0]:
            heapq.heappush(queue, (loss, place))
            continue
        chosen.append(best := candidates[place])
        best.settle(settled)
        for sibling in siblings.pop(best.idea, ()):
            costs[sibling] *= WEIGHTS.precedent
            heapq.heappush(queue, entry(sibling))
    return chosen
