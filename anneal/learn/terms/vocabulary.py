"""All the clauses that are worth trying on one tool, evaluated over its calls."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.printer import spell
from anneal.conditions.values import is_number
from anneal.learn.priors import names
from anneal.learn.priors.hints import Hints
from anneal.learn.terms.clauses import (
    ARBITRARY,
    CONSENT,
    NOT_CALLED,
    NUDGE,
    PLAIN,
    RELATION,
    SAID_NO,
    UNRELATED,
    UNUSUAL,
    Clause,
    ClauseSpec,
    opposite,
)
from anneal.learn.terms.paths import Term, look_ups, look_ups_of, sample, terms
from anneal.learn.terms.relations import is_limit, relations, size_of
from anneal.learn.terms.table import TruthTable, rows_of

MOST_LABELS = 12  # a field with more values is not a fixed set of choices
MOST_CUTS = 6  # thresholds tried for one number
SHARED_BY = 3  # values that must share a prefix before it is a format and not part of someone's name
LARGEST = 1e15  # beyond this, floats no longer hold every whole number


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """All that can be said about the calls of one tool."""

    table: TruthTable
    terms: Sequence[Term]
    clauses: Sequence[Clause]
    hints: Hints


def vocabulary(table: TruthTable, suspect: int, hints: Hints) -> Vocabulary:
    rows = sample(table)
    earlier = look_ups([table.moments[row] for row in rows])
    found = terms(table, rows, earlier)
    ideas = [
        *_history(table, earlier),
        *(idea for term in found for idea in _single(term, table, hints)),
        *(idea for term in found for idea in _thresholds(term, table, suspect, hints)),
        *relations(found, table, rows),
        ClauseSpec(c.Not(c.Apply("matches", (c.Fact("user_text"), c.Const(CONSENT)))), RELATION),
    ]
    takes = {step.tool for row in rows for step in table.moments[row].history if step.args}
    loose = {past for past in earlier if not past.where and past.tool in takes}
    clauses: dict[c.Expr, Clause] = {}
    for expr, cost, natural in sorted(ideas, key=lambda idea: idea.cost):
        true, false = table.split(expr)
        if expr not in clauses and suspect & ~false and true | false:
            unrelated = not loose.isdisjoint(look_ups_of([expr]))
            cost = (cost + UNRELATED * unrelated) * hints.discount(expr)
            clauses[expr] = Clause(expr, cost, natural and not unrelated, true, false)
    return Vocabulary(table, found, sorted(clauses.values(), key=lambda clause: clause.cost), hints)


def _history(table: TruthTable, earlier: Sequence[c.Past]) -> Iterator[ClauseSpec]:
    for past in earlier:
        called = c.Past(c.Query.CALLED, past.tool, past.where)
        if past.tool != table.tool:
            yield ClauseSpec(c.Not(called), NOT_CALLED)
        if past.tool == table.tool:
            yield ClauseSpec(called, PLAIN + UNUSUAL * names.only_looks(past.tool))
        elif not names.only_looks(past.tool):
            yield ClauseSpec(called, UNUSUAL)


def _single(term: Term, table: TruthTable, hints: Hints) -> Iterator[ClauseSpec]:
    def compared(op: str, value: Any) -> c.Expr:
        return c.Compare(op, term.expr, c.Const(value))

    answer = isinstance(term.expr, c.Past)
    if term.kind == "flag":
        # That a thing does not exist yet is no reason against creating it.
        fresh = "exist" in names.stems(term.name) and not names.CREATING.isdisjoint(names.words(table.tool))
        welcome = fresh or not names.BARS.isdisjoint(names.words(term.name))
        yield ClauseSpec(
            compared("!=", True), SAID_NO if answer else PLAIN, natural=term.origin == "result" and not welcome
        )
        yield ClauseSpec(compared("!=", False) if answer else compared("==", True), PLAIN)
    elif any(value is False for value in term.values):
        yield ClauseSpec(compared("==", False), PLAIN, natural=True)
    if any(value is None for value in term.values):
        yield ClauseSpec(compared("==", None), PLAIN, natural=answer)
        yield ClauseSpec(compared("!=", None), UNUSUAL)
    if term.origin == "args" and len(table.column(term.expr)) < len(table.moments):
        yield ClauseSpec(c.Not(c.Apply("has", (term.expr,))), RELATION)
        yield ClauseSpec(c.Apply("has", (term.expr,)), UNUSUAL)
    if term.kind == "list" and [] in term.values:
        yield ClauseSpec(c.Compare("==", size_of(term), c.Const(0)), UNUSUAL)
    if term.kind == "text":
        yield from _labels(term, hints)
    if term.kind in ("text", "date") and term.origin == "args":
        yield from _shapes(term)


def _labels(term: Term, hints: Hints) -> Iterator[ClauseSpec]:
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
        yield ClauseSpec(c.Compare("==", term.expr, c.Const(value)), cost + lean)
        yield ClauseSpec(c.Compare("!=", term.expr, c.Const(value)), cost - lean)
    for group in hints.classes_of(seen):
        yield ClauseSpec(c.Apply("is_a", (term.expr, c.Const(group))), RELATION)


def _is_particular(term: Term) -> bool:
    """Whether a field holds someone's details or free text, and so no value that a rule could name."""
    within = set(names.words(" ".join(map(spell, c.path_of(term.expr)[1]))))
    return names.is_personal(term.name) or not within.isdisjoint(names.PARTICULARS)


def _shapes(term: Term) -> Iterator[ClauseSpec]:
    """The formats of an argument: what its values start with, or that they are dates."""
    values = {value for value in term.values if isinstance(value, str)}
    patterns = [r"^\d{4}-\d\d-\d\d"] if term.kind == "date" else []
    if not names.is_secret(term.name):
        starts = Counter(found[0] for value in values if (found := re.match(r"\D+(?=\d{3})", value)))
        shared = sorted(start for start, count in starts.items() if count >= SHARED_BY)
        patterns += [f"^{re.escape(start)}".replace("\\#", "#") for start in shared[:MOST_LABELS]]
    for pattern in patterns:
        fits = c.Apply("matches", (term.expr, c.Const(pattern)))
        yield ClauseSpec(c.Not(fits), RELATION)
        yield ClauseSpec(fits, UNUSUAL)


def _thresholds(term: Term, table: TruthTable, suspect: int, hints: Hints) -> Iterator[ClauseSpec]:
    """Cuts at a number from a note or the graph, or at the roundest one between a good value and a suspect one."""
    if term.kind not in ("number", "list") or names.is_personal(term.name) or is_limit(term):
        return
    expr = size_of(term)
    for cut in hints.cuts(expr):
        yield from (ClauseSpec(cut, RELATION), ClauseSpec(opposite(cut), RELATION))
    for number in hints.numbers:
        for op in (">", "<"):
            yield ClauseSpec(
                c.Compare(op, expr, c.Const(number)), PLAIN + NUDGE * (term.origin != "args"), natural=True
            )
    column = {row: value for row, value in table.column(expr).items() if is_number(value) and abs(value) < LARGEST}
    good = {value for row, value in column.items() if table.moments[row].good}
    bad = {column[row] for row in rows_of(suspect) if row in column}
    if len(good) < 2 and not any(moment.firm for moment in table.moments):
        return  # one good value does not say where the good ones end
    steps = list(pairwise(sorted(good | bad)))
    rising = [(low, high) for low, high in steps if low in good and high in bad]
    falling = [(low, high) for low, high in steps if low in bad and high in good]
    for low, high in _spread(rising):
        yield ClauseSpec(
            c.Compare(">", expr, c.Const(_roundest(low, high))),
            UNUSUAL if low == 0 and term.origin == "result" else ARBITRARY,
        )
    for low, high in _spread(falling):
        yield ClauseSpec(c.Compare("<", expr, c.Const(-_roundest(-high, -low))), ARBITRARY)


def _spread(gaps: list[tuple[float, float]]) -> list[tuple[float, float]]:
    return gaps if len(gaps) <= MOST_CUTS else [gaps[i * (len(gaps) - 1) // (MOST_CUTS - 1)] for i in range(MOST_CUTS)]


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, and short of, `high`."""
    for power in range(math.ceil(math.log10(max(abs(low), abs(high)))) + 1, -7, -1):
        for unit in (10**power, 5 * 10 ** (power - 1)):
            if (cut := math.ceil(low / unit) * unit) < high:
                return int(cut) if cut == int(cut) else round(float(cut), 7)
    return low
