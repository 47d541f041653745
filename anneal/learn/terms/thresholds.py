"""The constants that a number is tried against: those that someone has stated, and those that fit the history."""

import math
from collections.abc import Iterator
from itertools import pairwise

from anneal.conditions import tree as c
from anneal.conditions.values import is_number
from anneal.learn.priors.names import is_personal
from anneal.learn.priors.note import DAYS_IN, Figure, Note
from anneal.learn.priors.schemas import Schemas
from anneal.learn.priors.words import cues, likeness
from anneal.learn.terms.predicates import Form, Predicate, opposite
from anneal.learn.terms.table import TruthTable, rows_of
from anneal.learn.terms.term import Term

MOST_THINGS = 50  # a larger number in a note is an amount, and not the length of a list
MOST_CUTS = 6  # thresholds tried for one number
LARGEST = 1e15  # beyond this, floats no longer hold every whole number
USUAL_PERIODS = (1, 7, 14, 30, 60, 90, 180, 365)  # in days: those that policies name


def thresholds(term: Term, table: TruthTable, suspect: int, note: Note | None, schemas: Schemas) -> Iterator[Predicate]:
    for cut in schemas.cuts(term.expr):
        for test in (cut, opposite(cut)):
            assert isinstance(test, c.Compare)
            yield Predicate(test, Form.THRESHOLD, (term,), test.op, is_declared=True)
    for figure in note.figures if note else ():
        yield from _stated(term, figure)
    if not (term.loop or is_limit(term) or (is_personal(term.key) and not term.unit) or isinstance(term.expr, c.Arith)):
        yield from _fitted(term, table, suspect)


def is_limit(term: Term) -> bool:
    return term.origin == "context" and not cues(*term.name, *term.holders).isdisjoint(("least", "most", "limits"))


def _stated(term: Term, figure: Figure) -> Iterator[Predicate]:
    limits = [figure.value]
    if figure.unit in DAYS_IN and term.unit in DAYS_IN and figure.unit != term.unit:
        limits = [figure.value * days / DAYS_IN[term.unit][0] for days in DAYS_IN[figure.unit]]
    elif figure.unit == "percent":
        limits.append(figure.value / 100)
    elif (
        figure.unit is None and term.unit == "day" and any("age" in leaf.says or is_birth(leaf) for leaf in term.leaves)
    ):
        limits = [figure.value * DAYS_IN["year"][-1]]
    elif (figure.unit == "character") != (term.unit == "character") or (
        figure.unit in DAYS_IN and term.unit == "count"
    ):
        return
    if term.unit == "count" and figure.value > MOST_THINGS:
        return
    for limit in limits:
        for op in (">", ">=", "<", "<="):
            # A count of earlier calls leaves out the one being judged.
            shown, bound = (">=", limit - (op == ">=")) if term.cue == "again" else (op, limit)
            if term.cue != "again" or (op[0] == ">" and bound > 0):
                yield Predicate(
                    c.Compare(shown, term.expr, _constant(bound)), Form.THRESHOLD, (term,), op, figure=figure
                )


def is_birth(term: Term) -> bool:
    return any(likeness("birth", word) for word in term.name)


def _fitted(term: Term, table: TruthTable, suspect: int) -> Iterator[Predicate]:
    """The roundest number between a good value and a suspect one."""
    column = {row: value for row, value in table.column(term.expr).items() if is_number(value) and abs(value) < LARGEST}
    good = {value for row, value in column.items() if table.moments[row].good}
    bad = {column[row] for row in rows_of(suspect) if row in column}
    if len(good) < 2 and good != {0} and not any(moment.firm for moment in table.moments):
        return  # one good value does not say where the good ones end
    steps = list(pairwise(sorted(good | bad)))
    for low, high in _spread([(low, high) for low, high in steps if low in good and high in bad]):
        usual = [days for days in USUAL_PERIODS if term.unit == "day" and low <= days < high]
        yield Predicate(
            c.Compare(">", term.expr, _constant(min(usual, default=roundest(low, high)))), Form.THRESHOLD, (term,), ">"
        )
    for low, high in _spread([(low, high) for low, high in steps if low in bad and high in good]):
        yield Predicate(c.Compare("<", term.expr, _constant(-roundest(-high, -low))), Form.THRESHOLD, (term,), "<")


def orders(span: Term) -> Iterator[Predicate]:
    """One date lies before the other. A date without a time is past only when the whole day is."""
    earlier = span.parts[0]
    is_day = all(len(value) == 10 for value in earlier.values if isinstance(value, str))
    yield Predicate(
        c.Compare(*((">=", span.expr, c.Const(1)) if is_day else (">", span.expr, c.Const(0)))),
        Form.ORDER,
        (span,),
        ">",
    )
    yield Predicate(c.Compare(">=", span.expr, c.Const(0)), Form.ORDER, (span,), ">=")


def _constant(number: float) -> c.Const:
    return c.Const(int(number) if number == int(number) else round(float(number), 7))


def _spread(gaps: list[tuple[float, float]]) -> list[tuple[float, float]]:
    return gaps if len(gaps) <= MOST_CUTS else [gaps[i * (len(gaps) - 1) // (MOST_CUTS - 1)] for i in range(MOST_CUTS)]


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, and short of, `high`."""
    for power in range(math.ceil(math.log10(max(abs(low), abs(high)))) + 1, -7, -1):
        for unit in (10**power, 5 * 10 ** (power - 1)):
            if (cut := math.ceil(low / unit) * unit) < high:
                return float(cut)
    return low
