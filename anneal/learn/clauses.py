"""The simple tests from which conditions are built, each with a cost: how surprising it would be as a rule.

A clause says when to intervene. A cost of 1 takes the evidence of one corrected task.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, permutations
from typing import Any, NamedTuple

from anneal.learn import names
from anneal.learn.hints import Hints
from anneal.learn.table import Table, rows_of
from anneal.learn.terms import Term, look_ups, look_ups_of, sample, terms
from anneal.model import condition as c
from anneal.model.values import is_number

SAID_NO = 0.4  # a check that did not pass: the commonest rule there is
NOT_CALLED = 0.45  # dearer, so that a check which always passed in good runs has to pass, and not just be made
PLAIN = 0.6  # a flag, a label, or a limit whose name fits
RELATION = 0.8  # two values compared; there are many such pairs
UNUSUAL = 1.3  # a shape, a sum, or a comparison that rules seldom make
ARBITRARY = 2.2  # a number chosen to fit the data, or a limit whose name does not fit
UNRELATED = 0.5  # on top, for an earlier call that shares none of its arguments with this one
NUDGE = 0.05  # settles a tie and nothing more

MOST_LABELS = 12  # a field with more values is not a fixed set of choices
MOST_CUTS = 6  # thresholds tried for one number
MOST_SUMMANDS = 8  # numbers tried in sums, of which there are cubically many
SHARED_BY = 3  # values that must share a prefix before it is a format and not part of someone's name
DAYS_A_YEAR = 365.25
CONSENT = r"(?i)\b(yes|yeah|yep|confirm(ed)?|go ahead|proceed|approved?|ok(ay)?|sure|please do)\b"

UNITS = frozenset(("days", "years", "amount", "count", "num", "of", "per", "threshold"))

_OPPOSITE = {"==": "!=", "<": ">=", ">": "<=", "in": "not in"}
_OPPOSITE |= {right: left for left, right in _OPPOSITE.items()}


class Idea(NamedTuple):
    expr: c.Expr
    cost: float
    natural: bool = False
    """It reads as a reason to refuse, even with no good call to compare with."""


@dataclass(frozen=True, slots=True)
class Clause:
    expr: c.Expr
    cost: float
    natural: bool
    true: int
    false: int

    @property
    def procedural(self) -> bool:
        """Whether it only says that a call was left out, or answered no."""
        match self.expr:
            case c.Not(c.Past()) | c.Compare("!=", c.Past(), c.Const(True)):
                return True
        return False


def opposite(expr: c.Expr) -> c.Expr:
    """The negation, as a person would write it."""
    match expr:
        case c.Not(operand):
            return operand
        case c.Compare(op, left, right):
            return c.Compare(_OPPOSITE[op], left, right)
        case c.And(operands):
            return c.Or(tuple(map(opposite, operands)))
        case c.Over("any" | "all" as fold, element):
            return replace(expr, fold="all" if fold == "any" else "any", element=opposite(element))
    return c.Not(expr)


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """All that can be said about the calls of one tool."""

    table: Table
    terms: Sequence[Term]
    clauses: Sequence[Clause]


def vocabulary(table: Table, suspect: int, hints: Hints) -> Vocabulary:
    rows = sample(table)
    earlier = look_ups([table.moments[row] for row in rows])
    found = terms(table, rows, earlier)
    ideas = [
        *_history(table, earlier),
        *(idea for term in found for idea in _single(term, table, hints)),
        *(idea for term in found for idea in _thresholds(term, table, suspect, hints)),
        *_numbers(found, table),
        *_dates(found, table),
        *_matches(found, table, rows),
        Idea(c.Not(c.Apply("matches", (c.Fact("user_text"), c.Const(CONSENT)))), RELATION),
    ]
    takes = {step.tool for row in rows for step in table.moments[row].history if step.args}
    loose = {past for past in earlier if not past.where and past.tool in takes}
    splits: dict[c.Expr, tuple[int, int]] = {}
    clauses = []
    for expr, cost, natural in ideas:
        if expr not in splits:
            true, false = splits.get(opposite(expr), (None, None))[::-1]
            if true is None or false is None:
                false, true = table.split(expr.operand) if isinstance(expr, c.Not) else table.split(expr)[::-1]
            splits[expr] = true, false
            if suspect & ~false and true | false:
                unrelated = not loose.isdisjoint(look_ups_of([expr]))
                cost = (cost + UNRELATED * unrelated) * hints.discount(expr)
                clauses.append(Clause(expr, cost, natural and not unrelated, true, false))
    return Vocabulary(table, found, sorted(clauses, key=lambda clause: clause.cost))


def _history(table: Table, earlier: Sequence[c.Past]) -> Iterator[Idea]:
    for past in earlier:
        called = c.Past("called", past.tool, past.where)
        if past.tool != table.tool:
            yield Idea(c.Not(called), NOT_CALLED)
        if past.tool == table.tool:
            yield Idea(called, PLAIN + UNUSUAL * names.only_looks(past.tool))
        elif not names.only_looks(past.tool):
            yield Idea(called, UNUSUAL)


def _single(term: Term, table: Table, hints: Hints) -> Iterator[Idea]:
    def compared(op: str, value: Any) -> c.Expr:
        return c.Compare(op, term.expr, c.Const(value))

    answer = isinstance(term.expr, c.Past)
    if term.kind == "flag":
        # That a thing does not exist yet is no reason against creating it.
        fresh = "exist" in names.stems(term.name) and not names.CREATING.isdisjoint(names.words(table.tool))
        welcome = fresh or not names.BARS.isdisjoint(names.words(term.name))
        yield Idea(compared("!=", True), SAID_NO if answer else PLAIN, natural=term.origin == "result" and not welcome)
        yield Idea(compared("!=", False) if answer else compared("==", True), PLAIN)
    elif any(value is False for value in term.values):
        yield Idea(compared("==", False), PLAIN, natural=True)
    if any(value is None for value in term.values):
        yield Idea(compared("==", None), PLAIN, natural=answer)
        yield Idea(compared("!=", None), UNUSUAL)
    if term.origin == "args" and len(table.column(term.expr)) < len(table.moments):
        yield Idea(c.Not(c.Apply("has", (term.expr,))), RELATION)
        yield Idea(c.Apply("has", (term.expr,)), UNUSUAL)
    if term.kind == "list" and [] in term.values:
        yield Idea(c.Compare("==", _size(term), c.Const(0)), UNUSUAL)
    if term.kind == "text":
        yield from _labels(term, hints)
    if term.kind in ("text", "date") and term.origin == "args":
        yield from _shapes(term)


def _labels(term: Term, hints: Hints) -> Iterator[Idea]:
    seen = sorted({value for value in term.values if isinstance(value, str)})
    choices = declared = hints.choices(term.expr)
    if not declared:
        if _is_particular(term) or len(seen) > MOST_LABELS:
            return
        choices = list(filter(names.is_label, seen))
        if len(choices) * 2 < len(seen):
            return
    said = set(names.words(term.name))
    cost = PLAIN + NUDGE * (said.isdisjoint(names.RANKS) + said.isdisjoint(names.RANKS | names.KINDS))
    cost += 2 * NUDGE * (term.origin == "args")
    cost += RELATION * (said.isdisjoint(names.RANKS | names.KINDS) and term.origin != "context" and not declared)
    for value in choices:
        # What a look-up found has one right value and many wrong ones; elsewhere it is the exception that is named.
        lean = NUDGE / 2 if term.origin == "result" else -NUDGE / 2
        yield Idea(c.Compare("==", term.expr, c.Const(value)), cost + lean)
        yield Idea(c.Compare("!=", term.expr, c.Const(value)), cost - lean)
    for group in hints.classes_of(seen):
        yield Idea(c.Apply("is_a", (term.expr, c.Const(group))), RELATION)


def _is_particular(term: Term) -> bool:
    """Whether a field holds someone's details or free text, and so no value that a rule could name."""
    within = set(names.words(" ".join(map(c.spell, c.path_of(term.expr)[1]))))
    return names.is_personal(term.name) or not within.isdisjoint(names.PARTICULARS)


def _shapes(term: Term) -> Iterator[Idea]:
    """The formats of an argument: what its values start with, or that they are dates."""
    values = {value for value in term.values if isinstance(value, str)}
    patterns = [r"^\d{4}-\d\d-\d\d"] if term.kind == "date" else []
    if not names.is_secret(term.name):
        starts = Counter(found[0] for value in values if (found := re.match(r"\D+(?=\d{3})", value)))
        shared = sorted(start for start, count in starts.items() if count >= SHARED_BY)
        patterns += [f"^{re.escape(start)}".replace("\\#", "#") for start in shared[:MOST_LABELS]]
    for pattern in patterns:
        fits = c.Apply("matches", (term.expr, c.Const(pattern)))
        yield Idea(c.Not(fits), RELATION)
        yield Idea(fits, UNUSUAL)


def _thresholds(term: Term, table: Table, suspect: int, hints: Hints) -> Iterator[Idea]:
    """Cuts at a number that a note gives, or at the roundest one between a good value and a suspect one."""
    if term.kind not in ("number", "list") or names.is_personal(term.name) or _is_limit(term):
        return
    expr = _size(term)
    for number in hints.numbers:
        for op in (">", "<"):
            yield Idea(c.Compare(op, expr, c.Const(number)), PLAIN + NUDGE * (term.origin != "args"), natural=True)
    column = {row: value for row, value in table.column(expr).items() if is_number(value) and math.isfinite(value)}
    good = {value for row, value in column.items() if table.moments[row].good}
    bad = {column[row] for row in rows_of(suspect) if row in column}
    if len(good) < 2 and not any(moment.firm for moment in table.moments):
        return  # one good value does not say where the good ones end
    steps = list(pairwise(sorted(good | bad)))
    rising = [(low, high) for low, high in steps if low in good and high in bad]
    falling = [(low, high) for low, high in steps if low in bad and high in good]
    for low, high in _spread(rising):
        yield Idea(
            c.Compare(">", expr, c.Const(_roundest(low, high))),
            UNUSUAL if low == 0 and term.origin == "result" else ARBITRARY,
        )
    for low, high in _spread(falling):
        yield Idea(c.Compare("<", expr, c.Const(-_roundest(-high, -low))), ARBITRARY)


def _spread(gaps: list[tuple[float, float]]) -> list[tuple[float, float]]:
    return gaps if len(gaps) <= MOST_CUTS else [gaps[i * (len(gaps) - 1) // (MOST_CUTS - 1)] for i in range(MOST_CUTS)]


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, and short of, `high`."""
    for power in range(math.ceil(math.log10(max(abs(low), abs(high)))) + 1, -7, -1):
        for unit in (10**power, 5 * 10 ** (power - 1)):
            if (cut := math.ceil(low / unit) * unit) < high:
                return int(cut) if cut == int(cut) else round(float(cut), 7)
    return low


def _size(term: Term) -> c.Expr:
    return c.Apply("len", (term.expr,)) if term.kind == "list" else term.expr


def _is_limit(term: Term) -> bool:
    said = set(names.words(c.spell(term.expr)))
    return term.origin == "context" and not said.isdisjoint(names.FLOORS | names.CEILINGS | {"limits", "thresholds"})


def _fit(limit: Term, *about: str) -> float:
    """The share of the words in a limit's name that are also in the names of what it is set against."""
    own = names.stems(limit.name) - names.stems(" ".join(names.FLOORS | names.CEILINGS | UNITS))
    return len(own & names.stems(" ".join(about))) / len(own) if own else 1.0


def _numbers(found: Sequence[Term], table: Table) -> Iterator[Idea]:
    counted = [term for term in found if term.kind in ("number", "list") and not _is_serial(term)]
    limits = [term for term in counted if _is_limit(term)]
    amounts = [term for term in counted if not _is_limit(term)]
    for amount in amounts:
        for limit in limits:
            fit = _fit(limit, amount.name, table.tool) if amount.origin == "args" or _fit(limit, amount.name) else 0
            floor = not names.FLOORS.isdisjoint(names.words(limit.name))
            for rank, op in enumerate(("<", "<=") if floor else (">", ">=")):
                cost = PLAIN if fit == 1 else ARBITRARY - fit * PLAIN
                yield Idea(c.Compare(op, _size(amount), limit.expr), cost + NUDGE * rank, natural=fit == 1)
    for left, right in combinations(amounts, 2):
        if left.kind == right.kind == "list":
            if left.origin == right.origin == "args":
                yield Idea(c.Compare("!=", _size(left), _size(right)), RELATION)
        elif "list" not in (left.kind, right.kind):
            akin = not names.stems(left.name).isdisjoint(names.stems(right.name) - names.stems(" ".join(names.LOOKING)))
            for wanted, held in ((left, right), (right, left)):
                asks = _is_demand(wanted) and _is_supply(held)
                cost = PLAIN if asks else RELATION if wanted.origin == "args" or akin else ARBITRARY
                yield Idea(c.Compare(">", wanted.expr, held.expr), cost + NUDGE * (not asks), natural=asks)
            for op in (">=", "<=", "!="):
                yield Idea(
                    c.Compare(op, left.expr, right.expr), UNUSUAL if akin or left.origin == "args" else ARBITRARY
                )
    few = amounts[:MOST_SUMMANDS]
    for asked, held in permutations(few, 2):
        if asked.origin == "args" and held.origin != "args":
            for bound in [*limits, *few]:
                ceiling = not names.CEILINGS.isdisjoint(names.words(bound.name))
                related = _fit(bound, held.name, table.tool) == 1 if bound in limits else bound.root == held.root
                if ceiling and related and bound not in (asked, held):
                    total = c.Arith("+", _size(held), _size(asked))
                    yield Idea(c.Compare(">", total, bound.expr), RELATION)
    for term in found:
        for whole in _totals(term):
            for other in [*limits, *few]:
                if other.kind == "number":
                    yield Idea(c.Compare(">", whole, other.expr), UNUSUAL)
                    yield Idea(c.Compare("<", whole, other.expr), UNUSUAL)


def _is_demand(term: Term) -> bool:
    return term.origin == "args" or not names.DEMANDS.isdisjoint(names.words(term.name))


def _is_supply(term: Term) -> bool:
    said = set(names.words(term.name))
    return term.origin != "args" and not said.isdisjoint(names.SUPPLIES) and said.isdisjoint(names.DEBTS)


def _is_serial(term: Term) -> bool:
    return term.kind == "number" and names.words(term.name)[-1:] in (("id",), ("zip",), ("pin",), ("phone",))


def _totals(term: Term) -> Iterator[c.Expr]:
    for element in _elements(term, is_number) if term.kind == "list" else ():
        yield c.Over("sum", element, "item", term.expr)


def _elements(term: Term, wanted: Callable[[Any], bool]) -> list[c.Expr]:
    """The ways from a member of a list, named `item`, to a value of the wanted kind."""
    first = next((value[0] for value in term.values if isinstance(value, list) and value), None)
    if isinstance(first, dict):
        return [c.at(c.Var("item"), key) for key in sorted(first) if wanted(first[key])]
    return [c.Var("item")] if wanted(first) else []


def _is_clock(term: Term) -> bool:
    return term.origin == "now" or (isinstance(term.expr, c.Past) and not term.expr.where)


def _dates(found: Sequence[Term], table: Table) -> Iterator[Idea]:
    dates = [term for term in found if term.kind == "date"]
    limits = [term for term in found if term.kind == "number" and _is_limit(term)]
    for earlier, later in permutations(dates, 2):
        days = c.Apply("days_between", (earlier.expr, later.expr))
        about = (c.spell(earlier.expr), c.spell(later.expr))
        yield Idea(c.Compare("<", days, c.Const(0)), RELATION, natural=_is_clock(earlier) or _is_clock(later))
        for limit in limits:
            said = set(names.words(limit.name))
            span = c.Arith("/", days, c.Const(DAYS_A_YEAR)) if said & {"age", "years"} else days
            floor = not said.isdisjoint(names.FLOORS)
            born = "age" in said and "birth" in names.stems(about[0])
            fits = born if "age" in said else _fit(limit, table.tool, *about) == 1
            yield Idea(c.Compare("<" if floor else ">", span, limit.expr), PLAIN if fits else ARBITRARY, natural=fits)
        for usual in (1, 7, 14, 30, 60, 90, 180, 365):
            yield Idea(c.Compare(">", days, c.Const(usual)), ARBITRARY)


def _matches(found: Sequence[Term], table: Table, rows: Sequence[int]) -> Iterator[Idea]:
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


def _membership(left: Term, right: Term, way: c.Expr | None, *, ordered: bool) -> Iterator[Idea]:
    if left.root == right.root and left.origin != "args":
        return
    cost = RELATION if "args" in (left.origin, right.origin) else RELATION + 2 * NUDGE
    if way is None:
        joined = any(left.expr == part for part in c.walk(right.expr))  # a look-up echoes its own argument
        if ordered and left.kind != "list" and not joined:
            yield Idea(c.Compare("==", left.expr, right.expr), cost)
            yield Idea(c.Compare("!=", left.expr, right.expr), cost)
        return
    many = left.kind == "list"
    if many and left.origin != "args":
        return
    member = c.Var("each") if many else left.expr
    inside: c.Expr = c.Compare("in", member, right.expr)
    # `any` is false over an empty list, even where the value to look for has not been fetched.
    if way != c.Var("item") or (left.origin == "result" and right.kind == "list"):
        inside = c.Over("any", c.Compare("==", way, member), "item", right.expr)
    for test in (opposite(inside), inside):
        yield Idea(c.Over("any", test, "each", left.expr) if many else test, cost)
