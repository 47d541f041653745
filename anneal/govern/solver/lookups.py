"""Questions about the history as SMT terms: equal questions get equal answers, and related ones consistent answers."""

from __future__ import annotations

from typing import TYPE_CHECKING, assert_never

from anneal.conditions import tree as c
from anneal.govern.solver.smt import conjoin
from anneal.govern.solver.symbols import Value

if TYPE_CHECKING:
    from anneal.govern.solver.encoder import Encoder

MAX_RELATED = 50  # terms are related in pairs, which is quadratic


class LookupEncoder:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder, self.symbols, self.term, self.require = encoder, encoder.symbols, encoder.term, encoder.require
        self._asked: dict[str, list[c.Past]] = {}
        self._placed: list[c.Past] = []

    def record(self, record: c.Record) -> Value:
        """Any tool may have told of a record, so no schema bounds it."""
        keys, symbols = [self.term(part) for _, part in record.where], self.symbols
        name = (self.encoder.name, "record", tuple(field for field, _ in record.where))
        found = Value(symbols.free(name, "Kind", keys), symbols.free(name, "Real", keys))
        self.require(found.among("record", "missing"))
        known = self._known(record)
        for (field, _), value in zip(record.where, keys, strict=True):
            symbols.note_field(field)
            has_key = found.field(symbols.constant(field)).equals(value)
            self.require(f"(=> (and {known} {found.among('record')}) {has_key})")
            symbols.likes.append(value.among("text", "number"))
        return symbols.first_of([(known, found)], Value("unsure"))

    def past(self, past: c.Past) -> Value:
        known, called, symbols = self._known(past), self._answer(past, "called", "Bool"), self.symbols
        if past.question != c.Query.CALLED:
            self.term(c.Past(c.Query.CALLED, past.tool, past.where))
        match past.question:
            case c.Query.CALLED:
                self._relate(past, known)
                return symbols.test(known, called)
            case c.Query.COUNT:
                return symbols.number(known, f"(to_real {self._answer(past, 'count', 'Int')})")
            case c.Query.RESULTS:
                return symbols.first_of([(known, self._results(past))], Value("unsure"))
            case c.Query.RESULT:
                latest = self._result(past)
            case c.Query.POSITION:
                latest = self._position(past)
            case _:
                assert_never(past.question)
        return symbols.value(f"(ite {known} (ite {called} {latest.kind} missing) unsure)", latest.number)

    def _known(self, lookup: c.Lookup) -> str:
        return conjoin(f"(not (gap {self.term(part).kind}))" for _, part in lookup.where)

    def _answer(self, past: c.Past, question: str, sort: str) -> str:
        key = (self.encoder.name, question, past.tool, tuple(name for name, _ in past.where))
        return self.symbols.free(key, sort, [self.term(part) for _, part in past.where])

    def _result(self, past: c.Past) -> Value:
        result = self.symbols.data(self._answer(past, "result", "Kind"), self._answer(past, "result", "Real"))
        shape = self.encoder.shapes[past] = self.encoder.declared("result", past.tool)
        self.require(self.symbols.fits(result, shape))
        return result

    def _results(self, past: c.Past) -> Value:
        results = Value("list", self._answer(past, "results", "Real"))
        size, count = f"(size {results})", self._answer(past, "count", "Int")
        self.require(f"(and (<= 0 {size} {count}) (= (> {size} 0) {self._answer(past, 'called', 'Bool')}))")
        latest = self.term(c.Past(c.Query.RESULT, past.tool, past.where))
        for last in (f"(to_real (- {size} 1))", "(- 1.0)"):
            is_latest = results.field(Value("number", last)).equals(latest)
            self.require(f"(=> (and {self._known(past)} (> {size} 0)) {is_latest})")
        self.symbols.needs.append(f"(= {size} {count})")  # nothing in flight
        return results

    def _position(self, past: c.Past) -> Value:
        place = self._answer(past, "position", "Int")
        self.require(f"(>= {place} 1)")
        self.symbols.needs.append(f"(>= {place} {self._answer(past, 'count', 'Int')})")
        self.symbols.likes.append(f"(<= {place} {len(self._placed) + 2})")
        for other in self._placed[:MAX_RELATED]:
            if other.tool != past.tool:
                self.require(f"(distinct {place} {self._answer(other, 'position', 'Int')})")
        self._placed.append(past)
        return Value("number", f"(to_real {place})")

    def _relate(self, past: c.Past, known: str) -> None:
        """A call that answers one question also answers each that asks for fewer arguments."""
        called, count = self._answer(past, "called", "Bool"), self._answer(past, "count", "Int")
        self.require(f"(>= {count} (ite {called} 1 0))")
        self.symbols.needs.append(f"(=> {known} (= {called} (> {count} 0)))")  # nothing in flight
        self.symbols.likes.append(f"(<= {count} 1)")
        for _, part in past.where:
            self.symbols.likes.append(self.term(part).among("text", "number"))
        earlier = self._asked.setdefault(past.tool, [])
        for other in earlier[:MAX_RELATED]:
            wide, narrow = sorted((past, other), key=lambda question: len(question.where))
            wanted = dict(narrow.where)
            if dict(wide.where).keys() < wanted.keys():
                agree = conjoin(self.term(part).equals(self.term(wanted[name])) for name, part in wide.where)
                implied = f"(=> {self._answer(narrow, 'called', 'Bool')} {self._answer(wide, 'called', 'Bool')})"
                fewer = f"(<= {self._answer(narrow, 'count', 'Int')} {self._answer(wide, 'count', 'Int')})"
                self.require(f"(=> {agree} (and {implied} {fewer}))")
        earlier.append(past)
