"""The numbers that can be computed from terms: lengths, sums, spans of time, and counts of calls."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, permutations

from anneal.conditions import tree as c
from anneal.conditions.nouns import keyed_thing, last_key
from anneal.learn.priors.note import DAYS_IN
from anneal.learn.priors.words import name_words
from anneal.learn.terms.term import Kind, Term, shared_loop
from anneal.learn.weights import WEIGHTS

MOST_DATES = 10
MOST_OPERANDS = 8  # numbers tried in sums and products, which are then set against a third


def derived(expr: c.Expr, cue: str | None, *parts: Term, unit: str | None = None, cost: float = 0) -> Term:
    """A number computed from `parts`. It is about the call if any of them is."""
    origin = "args" if any(part.origin == "args" for part in parts) else parts[0].origin
    name = tuple(word for part in parts for word in part.name)
    cost += max(part.cost for part in parts)
    loop = None if isinstance(expr, c.Over) else shared_loop(*parts)[1]
    return Term(expr, Kind.NUMBER, origin, parts[0].key, name, parts[0].holders, cost, {}, loop, unit, parts, cue)


def amounts(terms: Sequence[Term], labels: Callable[[Term], Sequence[str]]) -> list[Term]:
    """Numbers as they are, lengths of lists, and sums over lists. `labels` gives the values that may pick members."""
    plain = [replace(term, unit=_unit(term)) for term in terms if term.kind == Kind.NUMBER and not _is_serial(term)]
    found = [*plain]
    for term in terms:
        if term.kind in (Kind.LIST, Kind.TABLE):
            found.append(derived(c.Apply("len", (term.expr,)), "count", term, unit="count"))
        if term.loop and term.kind == Kind.TEXT:
            for label in labels(term):
                picked = c.Compare("==", term.expr, c.Const(label))
                count = derived(
                    term.loop.over(c.Fold.SUM, c.Const(1), picked), "count", term, unit="count", cost=WEIGHTS.step
                )
                sums = [
                    derived(term.loop.over(c.Fold.SUM, each.expr, picked), "sum", term, each, cost=WEIGHTS.step)
                    for each in plain
                    if each.loop is term.loop
                ]
                found += [replace(each, label=label) for each in (count, *sums)]
    members = [term for term in plain if term.loop]
    for term in members:
        assert term.loop
        found.append(derived(term.loop.over(c.Fold.SUM, term.expr), "sum", term, unit=term.unit, cost=WEIGHTS.step))
    for one, other in combinations(members, 2):
        if one.loop and one.loop is other.loop:
            total = one.loop.over(c.Fold.SUM, c.Arith("*", one.expr, other.expr))
            found.append(derived(total, "sum", one, other, cost=WEIGHTS.relation))
    return found


def text_lengths(terms: Sequence[Term]) -> list[Term]:
    texts = [term for term in terms if term.kind == Kind.TEXT and term.origin == "args"]
    return [
        derived(c.Apply("len", (term.expr,)), "character", term, unit="character", cost=WEIGHTS.step) for term in texts
    ]


def spans(terms: Sequence[Term]) -> Iterator[Term]:
    dates = sorted((term for term in terms if term.kind == Kind.DATE), key=lambda term: term.cost)[:MOST_DATES]
    for earlier, later in permutations(dates, 2):
        if shared_loop(earlier, later)[0]:
            yield derived(c.Apply("days_between", (earlier.expr, later.expr)), None, earlier, later, unit="day")


def call_counts(tool: str, look_ups: Mapping[c.Past, Term]) -> Iterator[Term]:
    """How often the tool has been called before: for the same values, for one of them, or at all."""
    own = [(past, term) for past, term in look_ups.items() if past.tool == tool and not term.loop]
    for past, term in own:
        for where in dict.fromkeys([*((pair,) for pair in past.where), past.where, ()]):
            holders = tuple(word for _, value in where for word in _last_words(value))
            cost = WEIGHTS.step * abs(len(where) - 1)
            yield Term(
                c.Past(c.Query.COUNT, tool, where),
                Kind.NUMBER,
                "result",
                tool,
                term.name,
                holders,
                cost,
                unit="count",
                cue="again",
            )


def _last_words(value: c.Expr) -> tuple[str, ...]:
    return name_words(keyed_thing(last_key(value)))


def combinations_of(numbers: Sequence[Term]) -> Iterator[Term]:
    """Sums, differences and products of two numbers."""
    for one, other in combinations(numbers[:MOST_OPERANDS], 2):
        if one.loop is not other.loop:
            continue
        if comparable(one, other):
            yield derived(c.Arith("+", one.expr, other.expr), "sum", one, other, unit=one.unit, cost=WEIGHTS.step)
            for left, right in ((one, other), (other, one)):
                yield derived(
                    c.Arith("-", left.expr, right.expr), "difference", left, right, unit=one.unit, cost=WEIGHTS.relation
                )
        yield derived(c.Arith("*", one.expr, other.expr), "product", one, other, cost=WEIGHTS.relation)


def comparable(one: Term, other: Term) -> bool:
    """Time is only ever set against time, and a number of things never against money."""
    if "count" in (one.unit, other.unit) and any(term.unit != "count" and _is_money(term) for term in (one, other)):
        return False
    return (one.unit in DAYS_IN) == (other.unit in DAYS_IN) and "character" not in (one.unit, other.unit)


def _is_money(term: Term) -> bool:
    return "money" in term.says


def in_unit_of(span: Term, other: Term) -> c.Expr:
    """A span of days, in the unit of what it is compared with."""
    if span.unit == other.unit or span.unit != "day" or other.unit not in DAYS_IN:
        return span.expr
    days = DAYS_IN[other.unit][-1 if other.unit == "year" else 0]
    return c.Arith("/", span.expr, c.Const(days)) if days > 1 else c.Arith("*", span.expr, c.Const(round(1 / days)))


def _unit(term: Term) -> str | None:
    named = [cue for cue in term.says & DAYS_IN.keys() if not (cue == "minute" and "min" in term.name)]
    if named and "demand" not in term.says and "per" not in term.name and "pro" not in term.name:
        return min(named)
    return "year" if "age" in term.says else "day" if "period" in term.says else None


def _is_serial(term: Term) -> bool:
    return term.name[-1:] in (("id",), ("zip",), ("pin",), ("phone",))
