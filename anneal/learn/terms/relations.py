"""Clauses that set one term against another: limits, sums, dates, equality and membership."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, permutations
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.printer import spell
from anneal.conditions.values import is_number
from anneal.learn.priors import names
from anneal.learn.terms.clauses import ARBITRARY, NUDGE, PLAIN, RELATION, UNUSUAL, ClauseSpec, opposite
from anneal.learn.terms.paths import Term
from anneal.learn.terms.table import TruthTable

MOST_SUMMANDS = 8  # numbers tried in sums, of which there are cubically many
DAYS_A_YEAR = 365.25
USUAL_PERIODS = (1, 7, 14, 30, 60, 90, 180, 365)  # in days: those that policies name
UNITS = frozenset(("days", "years", "amount", "count", "num", "of", "per", "threshold"))


def relations(found: Sequence[Term], table: TruthTable, rows: Sequence[int]) -> list[ClauseSpec]:
    return [*_numbers(found, table), *_dates(found, table), *_matches(found, table, rows)]


def size_of(term: Term) -> c.Expr:
    return c.Apply("len", (term.expr,)) if term.kind == "list" else term.expr


def is_limit(term: Term) -> bool:
    said = set(names.words(spell(term.expr)))
    return term.origin == "context" and not said.isdisjoint(names.FLOORS | names.CEILINGS | {"limits", "thresholds"})


def _fit(limit: Term, *about: str) -> float:
    """The share of the words in a limit's name that are also in the names of what it is set against."""
    own = names.stems(limit.name) - names.stems(" ".join(names.FLOORS | names.CEILINGS | UNITS))
    return len(own & names.stems(" ".join(about))) / len(own) if own else 1.0


def _numbers(found: Sequence[Term], table: TruthTable) -> Iterator[ClauseSpec]:
    counted = [term for term in found if term.kind in ("number", "list") and not _is_serial(term)]
    limits = [term for term in counted if is_limit(term)]
    amounts = [term for term in counted if not is_limit(term)]
    for amount in amounts:
        for limit in limits:
            fit = _fit(limit, amount.name, table.tool) if amount.origin == "args" or _fit(limit, amount.name) else 0
            floor = not names.FLOORS.isdisjoint(names.words(limit.name))
            for rank, op in enumerate(("<", "<=") if floor else (">", ">=")):
                cost = PLAIN if fit == 1 else ARBITRARY - fit * PLAIN
                yield ClauseSpec(c.Compare(op, size_of(amount), limit.expr), cost + NUDGE * rank, natural=fit == 1)
    for left, right in combinations(amounts, 2):
        if left.kind == right.kind == "list":
            if left.origin == right.origin == "args":
                yield ClauseSpec(c.Compare("!=", size_of(left), size_of(right)), RELATION)
        elif "list" not in (left.kind, right.kind):
            akin = not names.stems(left.name).isdisjoint(names.stems(right.name) - names.stems(" ".join(names.LOOKING)))
            for wanted, held in ((left, right), (right, left)):
                asks = _is_demand(wanted) and _is_supply(held)
                cost = PLAIN if asks else RELATION if wanted.origin == "args" or akin else ARBITRARY
                yield ClauseSpec(c.Compare(">", wanted.expr, held.expr), cost + NUDGE * (not asks), natural=asks)
            for op in (">=", "<=", "!="):
                yield ClauseSpec(
                    c.Compare(op, left.expr, right.expr), UNUSUAL if akin or left.origin == "args" else ARBITRARY
                )
    few = amounts[:MOST_SUMMANDS]
    for asked, held in permutations(few, 2):
        if asked.origin == "args" and held.origin != "args":
            for bound in [*limits, *few]:
                ceiling = not names.CEILINGS.isdisjoint(names.words(bound.name))
                related = _fit(bound, held.name, table.tool) == 1 if bound in limits else bound.root == held.root
                if ceiling and related and bound not in (asked, held):
                    total = c.Arith("+", size_of(held), size_of(asked))
                    yield ClauseSpec(c.Compare(">", total, bound.expr), RELATION)
    for term in found:
        for whole in _totals(term):
            for other in [*limits, *few]:
                if other.kind == "number":
                    yield ClauseSpec(c.Compare(">", whole, other.expr), UNUSUAL)
                    yield ClauseSpec(c.Compare("<", whole, other.expr), UNUSUAL)


def _is_demand(term: Term) -> bool:
    return term.origin == "args" or not names.DEMANDS.isdisjoint(names.words(term.name))


def _is_supply(term: Term) -> bool:
    said = set(names.words(term.name))
    return term.origin != "args" and not said.isdisjoint(names.SUPPLIES) and said.isdisjoint(names.DEBTS)


def _is_serial(term: Term) -> bool:
    return term.kind == "number" and names.words(term.name)[-1:] in (("id",), ("zip",), ("pin",), ("phone",))


def _totals(term: Term) -> Iterator[c.Expr]:
    for element in _elements(term, is_number) if term.kind == "list" else ():
        yield c.Over(c.Fold.SUM, element, "item", term.expr)


def _elements(term: Term, wanted: Callable[[Any], bool]) -> list[c.Expr]:
    """The ways from a member of a list, named `item`, to a value of the wanted kind."""
    first = next((value[0] for value in term.values if isinstance(value, list) and value), None)
    if isinstance(first, dict):
        return [c.at(c.Var("item"), key) for key in sorted(first) if wanted(first[key])]
    return [c.Var("item")] if wanted(first) else []


def _is_clock(term: Term) -> bool:
    return term.origin == "now" or (isinstance(term.expr, c.Past) and not term.expr.where)


def _dates(found: Sequence[Term], table: TruthTable) -> Iterator[ClauseSpec]:
    dates = [term for term in found if term.kind == "date"]
    limits = [term for term in found if term.kind == "number" and is_limit(term)]
    for earlier, later in permutations(dates, 2):
        days = c.Apply("days_between", (earlier.expr, later.expr))
        about = (spell(earlier.expr), spell(later.expr))
        yield ClauseSpec(c.Compare("<", days, c.Const(0)), RELATION, natural=_is_clock(earlier) or _is_clock(later))
        for limit in limits:
            said = set(names.words(limit.name))
            span = c.Arith("/", days, c.Const(DAYS_A_YEAR)) if said & {"age", "years"} else days
            floor = not said.isdisjoint(names.FLOORS)
            born = "age" in said and "birth" in names.stems(about[0])
            fits = born if "age" in said else _fit(limit, table.tool, *about) == 1
            yield ClauseSpec(
                c.Compare("<" if floor else ">", span, limit.expr), PLAIN if fits else ARBITRARY, natural=fits
            )
        for usual in USUAL_PERIODS:
            yield ClauseSpec(c.Compare(">", days, c.Const(usual)), ARBITRARY)


def _matches(found: Sequence[Term], table: TruthTable, rows: Sequence[int]) -> Iterator[ClauseSpec]:
    """Equality and membership, between terms that are seen to share a value."""
    seen: dict[tuple[int, int, c.Expr | None], None] = {}
    ways = [_elements(term, lambda value: isinstance(value, str | int)) for term in found]
    columns = [table.column(term.expr) for term in found]
    for row in rows:
        places: dict[Any, list[tuple[int, c.Expr | None]]] = defaultdict(list)
        for place, column in enumerate(columns):
            for way, value in _members(column.get(row), ways[place]):
                if value and (isinstance(value, str) or (type(value) is int and names.is_personal(found[place].name))):
                    places[value].append((place, way))
        for holders in places.values():
            for (left, own), (right, way) in permutations(dict.fromkeys(holders), 2):
                if left != right and own in (None, c.Var("item")) and found[left].kind != "object":
                    seen[left, right, way] = None
    for left, right, way in seen:
        yield from _membership(found[left], found[right], way, ordered=left < right)


def _members(value: Any, ways: Sequence[c.Expr]) -> Iterator[tuple[c.Expr | None, Any]]:
    if isinstance(value, dict):
        yield from ((c.Var("item"), key) for key in value)
    elif isinstance(value, list):
        for way in ways:
            key = way.key.value if isinstance(way, c.Get) and isinstance(way.key, c.Const) else None
            yield from ((way, item.get(key) if isinstance(item, dict) else item) for item in value)
    else:
        yield None, value


def _membership(left: Term, right: Term, way: c.Expr | None, *, ordered: bool) -> Iterator[ClauseSpec]:
    if left.root == right.root and left.origin != "args":
        return
    cost = RELATION if "args" in (left.origin, right.origin) else RELATION + 2 * NUDGE
    if way is None:
        joined = any(left.expr == part for part in c.walk(right.expr))  # a look-up echoes its own argument
        if ordered and left.kind != "list" and not joined:
            yield ClauseSpec(c.Compare("==", left.expr, right.expr), cost)
            yield ClauseSpec(c.Compare("!=", left.expr, right.expr), cost)
        return
    many = left.kind == "list"
    if many and left.origin != "args":
        return
    member = c.Var("entry") if many else left.expr
    inside: c.Expr = c.Compare("in", member, right.expr)
    # `any` is false over an empty list, even where the value to look for has not been fetched.
    if way != c.Var("item") or (left.origin == "result" and right.kind == "list"):
        inside = c.Over(c.Fold.ANY, c.Compare("==", way, member), "item", right.expr)
    for test in (opposite(inside), inside):
        yield ClauseSpec(c.Over(c.Fold.ANY, test, "entry", left.expr) if many else test, cost)
