"""Several conditions as one that a person would write.

Each step keeps all three values, so the result is unknown just where the plain `or` of the conditions would be.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import TypeGuard

from anneal.conditions import tree as c
from anneal.conditions.values import is_number
from anneal.govern.solver.claims import Claim, Is, all_of, any_of, untrue

MAX_CASES = 8  # a reviewer can still take in an `or` of this many
CEILINGS, FLOORS, CHOICES = ("<", "<="), (">", ">="), ("==", "in")

Case = tuple[c.Expr, ...]
"""The terms of one `and`."""
Never = Callable[[Claim], bool]


def either(conditions: Iterable[c.Expr], never: Never) -> c.Expr | None:
    """The `or` of the conditions, or None if it would be too long to read."""
    cases = [case for condition in conditions for case in _cases(condition)]
    cases = _merge_constants(_merge_ranges(_merge_constants(cases, CEILINGS, FLOORS)), CHOICES)
    kept: list[Case] = []
    for case in sorted(cases, key=len):
        if not _adds_nothing(case, kept, never):
            kept.append(case)
        if len(kept) > 4 * MAX_CASES:
            return None
    for case in list(kept):
        if _adds_nothing(case, rest := [other for other in kept if other is not case], never):
            kept = rest
    return _factored(kept) if len(kept) <= MAX_CASES else None


def _cases(condition: c.Expr) -> list[Case]:
    if isinstance(condition, c.Or):
        return [case for part in condition.operands for case in _cases(part)]
    terms = condition.operands if isinstance(condition, c.And) else (condition,)
    choices = [term for term in terms if isinstance(term, c.Or)]
    if len(choices) == 1:  # as an earlier merge leaves it; multiplying out more could explode
        return [(*(term for term in terms if term != choices[0]), *case) for case in _cases(choices[0])]
    return [tuple(term for term in terms if term != c.TRUE)]


def _merge_constants(cases: list[Case], *kinds: Sequence[str]) -> list[Case]:
    """Merge the cases that differ only in the constant of one test, whose operators are of one kind."""
    tested = [(term.left, ops) for case in cases for term in case for ops in kinds if _is_test(term, ops)]
    for subject, ops in dict.fromkeys(tested):
        joined: dict[object, tuple[Case, c.Compare | None]] = {}
        for case in cases:
            test = next((term for term in case if _is_test(term, ops) and term.left == subject), None)
            key = frozenset(case) - {test}, test is None
            first, earlier = joined.setdefault(key, (case, test))
            if earlier and test:
                wider = _wider(earlier, test)
                joined[key] = tuple(wider if term == earlier else term for term in first), wider
        cases = [case for case, _ in joined.values()]
    return cases


def _merge_ranges(cases: list[Case]) -> list[Case]:
    """Merge the cases that differ only in a range, where those ranges overlap or touch."""
    ranges: dict[object, list[tuple[c.Compare, c.Compare, Case]]] = defaultdict(list)
    merged = []
    for case in cases:
        floors, ceilings = ([term for term in case if _is_test(term, ops)] for ops in (FLOORS, CEILINGS))
        if ends := next(((low, high) for low in floors for high in ceilings if low.left == high.left), None):
            ranges[ends[0].left, frozenset(case) - {*ends}].append((*ends, case))
        else:
            merged.append(case)
    for alike in ranges.values():
        top: c.Compare | None = None
        for low, high, case in sorted(alike, key=lambda span: _looseness(span[0]), reverse=True):
            if top and _meet(top, low):
                wider = _wider(top, high)
                merged[-1], top = tuple(wider if term == top else term for term in merged[-1]), wider
            else:
                merged.append(case)
                top = high
    return merged


def _meet(ceiling: c.Compare, floor: c.Compare) -> bool:
    """Whether every number is under the one or over the other."""
    (up_to, takes_top), (down_to, takes_bottom) = _looseness(ceiling), _looseness(floor)
    return (up_to, takes_top or takes_bottom) > (-down_to, False)


def _is_test(term: c.Expr, ops: Sequence[str]) -> TypeGuard[c.Compare]:
    if not (isinstance(term, c.Compare) and term.op in ops):
        return False
    if term.op == "in":
        return isinstance(term.right, c.Items) and all(isinstance(item, c.Const) for item in term.right.items)
    return isinstance(term.right, c.Const) and (term.op == "==" or is_number(term.right.value))


def _wider(one: c.Compare, other: c.Compare) -> c.Compare:
    if one.op not in CHOICES:
        return max(one, other, key=_looseness)
    values = tuple(dict.fromkeys(value for test in (one, other) for value in c.parts(test.right) or [test.right]))
    if len(values) > 1:
        return c.Compare("in", one.left, c.Items(values))
    return other if one.right == c.Items(()) else one


def _looseness(bound: c.Compare) -> tuple[float, bool]:
    """A sort key for bounds in the same direction: the greater key admits more numbers."""
    assert isinstance(bound.right, c.Const) and is_number(bound.right.value)
    return bound.right.value if "<" in bound.op else -bound.right.value, "=" in bound.op


def _adds_nothing(case: Case, others: Sequence[Case], never: Never) -> bool:
    if not others:
        return False
    mine, theirs = _all(case), _any(others)
    true_alone = all_of(Is(mine), untrue(Is(theirs)))
    unknown_alone = all_of(untrue(Is(mine, False)), Is(theirs, False))
    return never(any_of(true_alone, unknown_alone))


def _factored(cases: Sequence[Case]) -> c.Expr:
    shared = [term for term in cases[0] if all(term in case for case in cases)]
    rests = [tuple(term for term in case if term not in shared) for case in cases]
    return c.both(_all(shared), _any(rests) if all(rests) else c.TRUE)


def _all(terms: Iterable[c.Expr]) -> c.Expr:
    return reduce(c.both, [c.TRUE, *terms])


def _any(cases: Sequence[Case]) -> c.Expr:
    return c.Or(tuple(map(_all, cases))) if len(cases) > 1 else _all(cases[0])
