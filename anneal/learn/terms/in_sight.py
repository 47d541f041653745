"""The facts at one call, as a list to pick from, and the tests that a person can put on one without an expression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.english import Narrator
from anneal.conditions.nouns import noun_for
from anneal.conditions.printer import spell
from anneal.conditions.values import is_number
from anneal.errors import InputError
from anneal.learn.evidence.moments import Moment
from anneal.learn.priors.names import is_secret
from anneal.learn.terms.paths import Paths
from anneal.learn.terms.term import NOW, Kind, Term, with_plain_names
from anneal.model.adjustments import date_from, number_from

MOST_FACTS = 150
_TEXTS = {"is": "is", "is_not": "is not", "starts": "starts with"}
_NUMBERS = {"over": "is more than", "under": "is less than", "is": "is", "is_not": "is not"}
_DATES = {"after": "is after the date", "before": "is before the date"}
_AGES = {
    "past": "is in the past",
    "older": "is more than so many days ago",
    "newer": "is less than so many days ago",
    "sooner": "is less than so many days away",
}
_SIZES = {"longer": "has more entries than", "shorter": "has fewer entries than"}
_FLAGS = {"true": "is true", "false": "is false"}
_TESTS = {Kind.TEXT: _TEXTS, Kind.NUMBER: _NUMBERS, Kind.DATE: _DATES, Kind.LIST: _SIZES, Kind.FLAG: _FLAGS}


@dataclass(frozen=True)
class FactInSight:
    term: Term
    group: str
    label: str
    tests: dict[str, str]
    """The words for each test that suits it."""

    @property
    def name(self) -> str:
        return spell(self._quantified(self.term.expr))

    @property
    def pointer(self) -> str:
        """What a correction's `facts` calls it. For a part of each member, that is the list."""
        return spell(self.term.loop.holder.expr if self.term.loop else self.term.expr)

    @property
    def values(self) -> list[Any]:
        return list(self.term.values)

    def condition(self, test: str, text: str) -> c.Expr:
        """The test, with what was typed for its value. Several texts are told apart by commas."""
        if test not in self.tests:
            raise InputError("choose one of its tests", place=self.label)
        if not (text := text.strip()) and test not in ("past", *_FLAGS):
            raise InputError(f'give a value after "{self.tests[test]}"', place=self.label)
        return self._quantified(self._test(test, text))

    def chosen_in(self, clauses: Sequence[c.Expr]) -> tuple[str, str] | None:
        """The test and the text from which `condition` makes one of these clauses."""
        for clause in clauses:
            body = clause.element if isinstance(clause, c.Over) else clause
            last = c.parts(body)[-1:]
            text = ", ".join(str(part.value) for each in last for part in c.walk(each) if isinstance(part, c.Const))
            for test in self.tests:
                try:
                    if self.condition(test, text) == clause:
                        return test, "" if test in _FLAGS else text
                except InputError:
                    continue
        return None

    def _quantified(self, body: c.Expr) -> c.Expr:
        return with_plain_names(self.term.loop.over(c.Fold.ANY, body)) if self.term.loop else body

    def _test(self, test: str, text: str) -> c.Expr:
        fact = self.term.expr
        if test in _FLAGS:
            return c.Compare("==", fact, c.Const(test == "true"))
        if test == "past":
            return c.Compare(">=", c.Apply("days_between", (fact, NOW)), c.Const(0 if self._has_time else 1))
        if test in _DATES:
            return c.Compare(">" if test == "after" else "<", fact, c.Const(date_from(text, self.label)))
        if test == "starts":
            return c.Apply("startswith", (fact, c.Const(text)))
        if self.term.kind == Kind.TEXT:
            words = [text] if text in self.values else [word.strip() for word in text.split(",") if word.strip()]
            if len(words) == 1:
                return c.Compare("==" if test == "is" else "!=", fact, c.Const(words[0]))
            return c.Compare("in" if test == "is" else "not in", fact, c.Items(tuple(map(c.Const, words))))
        if test in _AGES:
            fact = c.Apply("days_between", (NOW, fact) if test == "sooner" else (fact, NOW))
        elif test in _SIZES:
            fact = c.Apply("len", (fact,))
        op = {"is": "==", "is_not": "!="}.get(test) or (">" if test in ("over", "older", "longer") else "<")
        return c.Compare(op, fact, c.Const(number_from(text, self.label)))

    @property
    def _has_time(self) -> bool:
        """A bare date is in the past only once its day is over."""
        return any(":" in str(value) for value in self.values)


def facts_in_sight(moment: Moment) -> list[FactInSight]:
    """The call's own arguments come first, then the context, and then what earlier calls told."""
    terms = Paths([moment]).terms
    has_clock = any(term.expr == NOW for term in terms)
    kept = [term for term in terms if term.kind in _TESTS and term.expr != NOW and _is_offered(term)]
    kept.sort(key=lambda term: (("args", "context", "result").index(term.origin), _depth(term)))
    groups: dict[str, dict[str, FactInSight]] = {}
    for term in kept[:MOST_FACTS]:
        tests = _TESTS[term.kind] | (_AGES if term.kind == Kind.DATE and has_clock else {})
        fact = FactInSight(term, _group(term), _label(term), tests)
        groups.setdefault(fact.group, {}).setdefault(fact.label, fact)
    return [fact for group in groups.values() for fact in group.values()]


def _is_offered(term: Term) -> bool:
    """Not a secret, and not the first or last member of a list, for which "any member" stands."""
    keys = (part.key for expr in _sources(term) for part in c.walk(expr) if isinstance(part, c.Get))
    return not is_secret(term.key) and not any(isinstance(key, c.Const) and is_number(key.value) for key in keys)


def _sources(term: Term) -> Iterator[c.Expr]:
    yield term.expr
    if term.loop:
        yield term.loop.source


def _depth(term: Term) -> int:
    return sum(isinstance(part, c.Lookup) for expr in _sources(term) for part in c.walk(expr))


def _group(term: Term) -> str:
    root = next((part for expr in _sources(term) for part in c.walk(expr) if isinstance(part, c.Lookup)), None)
    if root is None:
        return "This call" if term.origin == "args" else "The context"
    noun = noun_for(root)
    return f"From `{root.tool}`" if isinstance(root, c.Past) and not noun else f"The {noun}"


def _label(term: Term) -> str:
    narrator = Narrator(_sources(term))
    if not term.loop:
        return narrator.phrase(term.expr)
    members = f"any of {narrator.phrase(term.loop.holder.expr)}"
    if isinstance(term.expr, c.Var):
        return members
    with narrator.inside(term.loop.over(c.Fold.ANY, term.expr)):
        return f"for {members}, {narrator.phrase(term.expr)}"
