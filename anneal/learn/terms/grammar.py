"""The predicates that the types of some terms allow."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from typing import Any

from anneal.conditions import tree as c
from anneal.learn.priors import names
from anneal.learn.priors.note import Note
from anneal.learn.priors.schemas import Schemas
from anneal.learn.priors.words import cues, folded
from anneal.learn.terms import numbers
from anneal.learn.terms.paths import Paths
from anneal.learn.terms.predicates import CONSENT, Form, Predicate, opposite
from anneal.learn.terms.table import TruthTable
from anneal.learn.terms.term import Kind, Term, shared_loop
from anneal.learn.terms.thresholds import is_limit, orders, thresholds
from anneal.learn.weights import WEIGHTS

MOST_LABELS = 16  # a field with more values is not a fixed set of choices
MOST_NUMBERS = 24  # of those that are compared in pairs
SHARED_BY = 3  # values that must share an affix before it is a format and not part of someone's name
_AFFIXES = {"startswith": r"^\D+(?=\d{3})|^[^\W_]+[-_:/]", "endswith": r"@[\w.-]+$|\.[a-z]{2,4}$"}


@dataclass(frozen=True)
class Grammar:
    table: TruthTable
    suspect: int
    """The rows that a rule should stop. Thresholds are looked for between these and the good ones."""
    paths: Paths
    terms: Sequence[Term]
    schemas: Schemas
    known_labels: Mapping[str, Sequence[str]]
    """The values that each field has had anywhere."""
    note: Note | None = None
    """Its numbers and phrases are tried as constants."""
    relevance: Callable[[Term], float] = lambda term: 1
    """Terms are combined only if one of them is relevant, the more relevant first."""
    is_named: Callable[[str], bool] = lambda label: False
    """Only a label that is named picks the members to count or to add up."""
    is_spelled_out: Callable[[str], bool] = lambda label: False
    """A value of a field that has very many is tried only if it is."""

    def predicates(self) -> Iterator[Predicate]:
        """A test of one member stands for "some member", and for "every member"."""
        for each in (*self._calls(), *self._singles(), *self._numbers(), *self._matches()):
            if loop := each.loop or (each.form not in (Form.MEMBERSHIP, Form.EQUALITY) and shared_loop(*each.terms)[1]):
                yield replace(each, loop=loop)
                if self.note and each.form not in (Form.NOT_CALLED, Form.MEMBERSHIP, Form.EQUALITY):
                    yield replace(each, loop=loop, fold=c.Fold.ALL)
            else:
                yield each

    def _calls(self) -> Iterator[Predicate]:
        for past, term in self.paths.look_ups.items():
            called = replace(past, question=c.Query.CALLED)
            if past.tool != self.table.tool:
                yield Predicate(c.Not(called), Form.NOT_CALLED, (term,))
            yield Predicate(called, Form.CALLED, (term,))
        yield Predicate(c.Not(c.Apply("matches", (c.Fact("user_text"), c.Const(CONSENT)))), Form.CONSENT, ())

    def _singles(self) -> Iterator[Predicate]:
        for term in filter(self.relevance, self.terms):
            yield from self._flags(term)
            yield from self._presence(term)
            if term.kind == Kind.TEXT:
                yield from self._labels(term)
                yield from self._affixes(term)
                yield from self._phrases(term)
            if term.kind == Kind.LIST:
                yield from self._contents(term)

    def _flags(self, term: Term) -> Iterator[Predicate]:
        if term.kind == Kind.FLAG:
            yield _compared(term, "!=", True, Form.FLAG)
            is_answer = isinstance(term.expr, c.Past)
            yield (
                replace(_compared(term, "!=", False, Form.FLAG), op="==")
                if is_answer
                else _compared(term, "==", True, Form.FLAG)
            )
        elif any(value is False for value in term.values):
            yield replace(_compared(term, "==", False, Form.FLAG), op="!=")

    def _presence(self, term: Term) -> Iterator[Predicate]:
        values, has = list(term.values), c.Apply("has", (term.expr,))
        if None in values:
            yield replace(_compared(term, "==", None, Form.PRESENCE), op="!=")
            yield replace(_compared(term, "!=", None, Form.PRESENCE), op="==")
        is_optional = (
            term.origin == "args" and len(self.table.column(term.expr)) < len(self.table.moments)
            if not term.loop
            else False
        )
        if is_optional or (term.origin == "args" and "" in values):
            given = c.And((has, c.Compare("!=", term.expr, c.Const("")))) if term.kind == Kind.TEXT else has
            yield Predicate(opposite(given), Form.PRESENCE, (term,), "!=")
            yield Predicate(given, Form.PRESENCE, (term,), "==")
        if term.kind in (Kind.LIST, Kind.TABLE) and not all(values):
            size = c.Apply("len", (term.expr,))
            yield Predicate(c.Compare("==", size, c.Const(0)), Form.PRESENCE, (term,), "!=")
            yield Predicate(c.Compare(">", size, c.Const(0)), Form.PRESENCE, (term,), "==")

    def labels(self, term: Term) -> list[str]:
        if declared := self.schemas.choices(term.expr):
            return declared
        seen = sorted(
            {value for value in term.values if isinstance(value, str)} | {*self.known_labels.get(term.key, ())}
        )
        if names.is_secret(term.key):
            return []
        if self.note and term.origin == "args":
            seen += [value for value in self.note.values_for(term.name) if folded(value) not in map(folded, seen)]
        if names.is_personal(term.key) or "prose" in cues(*term.name, *term.holders[-1:]) or len(seen) > MOST_LABELS:
            return (
                []
                if names.is_personal(term.key)
                else [each for each in seen if self.is_spelled_out(each) and not names.is_key(each)]
            )
        labels = [
            value
            for value in seen
            if names.is_label(value) or (len(seen) < len(term.seen) / 2 and names.is_phrase(value))
        ]
        return labels if len(labels) * 2 >= len(seen) else []

    def _labels(self, term: Term) -> Iterator[Predicate]:
        labels, is_declared = self.labels(term), bool(self.schemas.choices(term.expr))
        for label in labels:
            for op in ("==", "!="):
                yield replace(_compared(term, op, label, Form.LABEL), values=(label,), is_declared=is_declared)
        for group in self.schemas.classes_of(labels):
            yield Predicate(c.Apply("is_a", (term.expr, c.Const(group))), Form.CLASS, (term,), "==", (group,))
        if self.note and labels and not term.loop:
            column = self.table.column(term.expr)
            usual = sorted({str(value) for row, value in column.items() if self.table.moments[row].good})
            if 1 < len(usual) < len(labels):
                yield Predicate(
                    c.Compare("not in", term.expr, c.Items(tuple(map(c.Const, usual)))),
                    Form.LABEL,
                    (term,),
                    "!=",
                    tuple(usual),
                )

    def _contents(self, term: Term) -> Iterator[Predicate]:
        """A list of labels has one, or lacks it."""
        lists = [*(value for value in term.values if isinstance(value, list)), self.known_labels.get(term.key, ())]
        members = {member for value in lists for member in value if names.is_label(member)}
        for label in sorted(filter(self.is_named, members)):
            for op, test in (("==", "in"), ("!=", "not in")):
                yield Predicate(c.Compare(test, c.Const(label), term.expr), Form.LABEL, (term,), op, (label,))

    def _affixes(self, term: Term) -> Iterator[Predicate]:
        values = {value for value in term.values if isinstance(value, str)}
        if names.is_secret(term.key) or (term.origin != "args" and not self.note):
            return
        said = (
            [*self.note.quoted, *(t.written for t in self.note.tokens if t.kind == "literal" or t.written.isupper())]
            if self.note
            else []
        )
        for function, pattern in _AFFIXES.items():
            counts = Counter(found[0] for value in values if (found := re.search(pattern, value)))
            shared = [affix for affix, count in counts.items() if count >= SHARED_BY or self.is_named(affix)]
            ends = str.startswith if function == "startswith" else str.endswith
            quoted = [
                part for part in said if len(part) > 1 and any(ends(value, part) and value != part for value in values)
            ]
            for affix in sorted({*shared, *quoted})[:MOST_LABELS]:
                test = c.Apply(function, (term.expr, c.Const(affix)))
                yield Predicate(test, Form.AFFIX, (term,), "==", (affix,))
                yield Predicate(c.Not(test), Form.AFFIX, (term,), "!=", (affix,))

    def _phrases(self, term: Term) -> Iterator[Predicate]:
        """Free text holds something that the note says."""
        texts, lowered = [value for value in term.values if isinstance(value, str)], c.Apply("lower", (term.expr,))
        for phrase in self.note.phrases_in(texts) if self.note and any(" " in text for text in texts) else ():
            for op, test in (("==", "in"), ("!=", "not in")):
                yield Predicate(c.Compare(test, c.Const(phrase), lowered), Form.PHRASE, (term,), op, (phrase,))

    def numbers(self) -> list[Term]:
        """The most relevant first."""
        found = numbers.amounts(self.terms, lambda term: list(filter(self.is_named, self.labels(term))))
        found += [*numbers.spans(self.terms), *numbers.call_counts(self.table.tool, self.paths.look_ups)]
        if self.note and "character" in self.note.cues:
            found += numbers.text_lengths(self.terms)
        return sorted(found, key=lambda term: (term.cost - self.relevance(term), term.origin != "args"))

    def _numbers(self) -> Iterator[Predicate]:
        found = self.numbers()
        spans = [term for term in found if term.unit == "day" and term.parts and term.cue is None]
        amounts = [term for term in found if term not in spans][:MOST_NUMBERS]
        combined = list(self._combined([*amounts, *spans]))
        for term in [*found, *(combined if self.note else ())]:
            yield from thresholds(term, self.table, self.suspect, self.note, self.schemas)
        for span in spans:
            yield from orders(span)
        for left, right in [*combinations(amounts, 2), *((a, b) for a in [*spans, *combined] for b in amounts)]:
            is_new = {leaf.expr for leaf in left.leaves}.isdisjoint(leaf.expr for leaf in right.leaves)
            if (
                is_new
                and numbers.comparable(left, right)
                and shared_loop(left, right)[0]
                and max(self.relevance(left), self.relevance(right)) >= WEIGHTS.echo
            ):
                yield from self._limits(left, right)

    def _combined(self, found: Sequence[Term]) -> Iterator[Term]:
        """What is asked for, added to what there is already. Any other sum or product only if the note has its cue."""
        if self.note:
            named = (term for term in found if term.origin == "args" or self.relevance(term) >= WEIGHTS.echo)
            found = sorted(named, key=lambda term: term.cost - self.relevance(term))
        for term in numbers.combinations_of([term for term in found if term.cue != "again" and not is_limit(term)]):
            is_running_total = term.cue == "sum" and [part.origin for part in term.parts].count("args") == 1
            if is_running_total or (self.note and term.cue in self.note.cues):
                yield term

    def _limits(self, left: Term, right: Term) -> Iterator[Predicate]:
        if left.origin == "context" or (right.origin == "args" and left.origin != "args" and not left.parts):
            left, right = right, left
        value = numbers.in_unit_of(left, right)
        is_sum = isinstance(left.expr, c.Arith)
        for op in (">", "<") if is_sum or left.cue == "again" or right.cue == "again" else (">", "<", ">=", "<=", "!="):
            yield Predicate(c.Compare(op, value, right.expr), Form.LIMIT, (left, right), op)
        if not self.note or left.cue in ("product", "difference") or right.parts:
            return
        for figure, factor in self.note.factors():
            for one, other in ((left, right), (right, left)):
                for op in (">", "<"):
                    share = c.Arith("*", other.expr, c.Const(factor))
                    yield Predicate(c.Compare(op, one.expr, share), Form.LIMIT, (one, other), op, figure=figure)

    def _matches(self) -> Iterator[Predicate]:
        """Equality and membership, between terms that are seen to share a value or that have one name."""
        terms = [
            term
            for term in self.terms
            if term.kind in (Kind.TEXT, Kind.DATE, Kind.TABLE)
            or (term.kind == Kind.NUMBER and names.is_personal(term.key))
        ]
        pairs: dict[tuple[int, int], None] = {}
        for row in {row for term in terms for row in term.seen}:
            places: dict[Any, set[int]] = defaultdict(set)
            for place, term in enumerate(terms):
                for value in term.seen.get(row, ()):
                    for member in value if isinstance(value, dict) else [value]:
                        if member and isinstance(member, str | int):
                            places[member].add(place)
            for holders in places.values():
                pairs |= dict.fromkeys(permutations(holders, 2))
        for (one, first), (other, second) in permutations(enumerate(terms), 2) if self.note else ():
            if first.key == second.key and (first.origin, second.origin) == ("context", "result") and not second.loop:
                pairs |= dict.fromkeys([(one, other), (other, one)])
        paths = {term.expr for term in terms}
        for one, other in sorted(pairs):
            if (self.relevance(terms[one]) or self.relevance(terms[other])) and not _is_crossed(
                terms[one], terms[other], paths
            ):
                yield from _matching(terms[one], terms[other], is_first=one < other)


def _compared(term: Term, op: str, value: Any, form: Form) -> Predicate:
    return Predicate(c.Compare(op, term.expr, c.Const(value)), form, (term,), op)


def _is_crossed(one: Term, other: Term, paths: set[c.Expr]) -> bool:
    """Whether two objects both have both fields. Then like is compared with like."""
    if one.key == other.key or not (isinstance(one.expr, c.Get) and isinstance(other.expr, c.Get)):
        return False
    return (
        one.expr.base != other.expr.base and {c.at(one.expr.base, other.key), c.at(other.expr.base, one.key)} <= paths
    )


def _matching(left: Term, right: Term, *, is_first: bool) -> Iterator[Predicate]:
    """`left` is one value, or each of a list in turn. `right` is one value, or the values to be among."""
    is_echo = left.expr in c.walk(right.expr) or right.expr in c.walk(left.expr)  # a look-up repeats its own key
    if left.kind == Kind.TABLE or (is_echo and right.kind != Kind.TABLE):
        return
    terms, equal = (left, right), c.Compare("==", left.expr, right.expr)
    if right.kind == Kind.TABLE:
        if not right.loop:
            inside: c.Expr = c.Compare("in", left.expr, right.expr)
            yield Predicate(inside, Form.MEMBERSHIP, terms, "==", loop=left.loop)
            yield Predicate(opposite(inside), Form.MEMBERSHIP, terms, "!=", loop=left.loop)
    elif right.loop is left.loop or not right.loop:
        if is_first or right.loop is not left.loop:
            if right.loop is left.loop or (left.loop and left.loop.holder.origin == "args"):
                yield Predicate(opposite(equal), Form.EQUALITY, terms, "!=", loop=left.loop)
            if right.loop is left.loop:
                yield Predicate(equal, Form.EQUALITY, terms, "==", loop=left.loop)
    else:
        is_plain = isinstance(right.expr, c.Var)
        inside = (
            c.Compare("in", left.expr, right.loop.source)
            if is_plain
            else right.loop.over(c.Fold.ANY, c.Compare("==", right.expr, left.expr))
        )
        yield Predicate(inside, Form.MEMBERSHIP, terms, "==", loop=left.loop)
        yield Predicate(opposite(inside) if is_plain else c.Not(inside), Form.MEMBERSHIP, terms, "!=", loop=left.loop)
        if left.loop and is_first and "args" in (left.loop.holder.origin, right.loop.holder.origin):
            var = f"{left.loop.var}, {right.loop.var}"
            paired = c.substituted(equal, {c.Var(name): value for name, value in c.loop_names(var).items()})
            both = c.Apply("zip", (left.loop.source, right.loop.source))
            yield Predicate(c.Over(c.Fold.ANY, paired, var, both), Form.EQUALITY, terms, "==")
