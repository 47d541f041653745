"""From a model to plain facts. This is a best effort: nothing is believed until the evaluator agrees."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.facts import Log, Step
from anneal.conditions.values import MISSING, UNKNOWN, is_gap, same
from anneal.govern.solver.encoder import Encoder
from anneal.govern.solver.shapes import ANYTHING, specimen
from anneal.govern.solver.symbols import PLAIN, Value

_MAX_SIZE = 500  # of a string, a list or a history in a witness
_SOME_TOOL = "some_lookup"  # for a call whose tool does not matter
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PATTERN_STEPS = [
    (r"\(\?[a-zA-Z]+\)|\\[bAz]|(?<![\[\\])\^|(?<!\\)\$", ""),
    (r"\[\\?([^\]^])[^\]]{0,99}\]", r"\1"),
    (r"\\d", "1"),
    (r"\\[wS]", "a"),
    (r"\\s", " "),
    (r"\((?:\?:)?([^()|]{0,99})[^()]{0,999}\)", r"\1"),
    (r"\|.*|(?<!\\)[*+?]|\\", ""),
]


class Model:
    """The values that z3's last model gives to a moment's terms."""

    def __init__(self, moment: Encoder) -> None:
        self.moment, self.terms = moment, dict(moment.terms)
        symbols = moment.symbols
        values = list(dict.fromkeys(self.terms.values()))
        self._raw = symbols.session.values([part for value in values for part in value])
        sized = ("list", "record", "text") if symbols.measures("size") else ("list",)
        extra = [f"(size {value})" for value in values if self._raw[value.kind] in sized]
        if symbols.measures("day"):
            extra += [f"({function} {value.number})" for value in values for function in ("dated", "day")]
        self._raw |= symbols.session.values(extra)
        self._strings = {place: text for text, place in symbols.places.items()}
        self._known = dict(self._strings)
        self._literals = {self._identity(e): e for e in self.terms if isinstance(e, c.Items | c.Object)}

    def _identity(self, expr: c.Expr) -> tuple[str, Fraction]:
        return self._raw[self.terms[expr].kind], self._raw[self.terms[expr].number]

    def scalar(self, expr: c.Expr) -> Any:
        """The value of a term, with a list or an object left empty."""
        kind, number = self._identity(expr)
        if kind == "number":
            return int(number) if number.denominator == 1 or abs(number) > 2**53 else float(number)
        if kind == "text":
            if number not in self._strings:
                self._strings[number] = self._invent(self.terms[expr], number)
            return self._strings[number]
        return PLAIN.get(kind, [] if kind == "list" else {})

    def _invent(self, value: Value, place: Fraction) -> str:
        """A string that is none of the known ones, and does what the model asks of it."""
        if self._raw.get(f"(dated {value.number})"):
            days = min(max(self._raw[f"(day {value.number})"], -700_000), 2_900_000)
            text = (_EPOCH + timedelta(days=float(days))).isoformat().removesuffix("T00:00:00+00:00")
            return text if text not in self._strings.values() else f"{text[:10]}T00:00:00"
        words, ordered, ends = [], False, {"startswith": "", "endswith": ""}
        for expr in self.terms:
            if isinstance(expr, c.Compare | c.Apply) and ("text", place) in self._operands(expr):
                match expr, self._identity(expr)[0]:
                    case c.Apply("matches", (_, c.Const(str(pattern)))), "yes":
                        words.append(_text_matching(pattern))
                    case c.Apply(end, (_, c.Const(str(part)))), "yes" if end in ends:
                        ends[end] = max(ends[end], part, key=len)
                    case c.Compare("in", c.Const(str(part))), "yes":
                        words.append(part)
                    case c.Compare("<" | "<=" | ">" | ">="), _:
                        ordered = True
        if any(ends.values()):
            middle = " ".join(dict.fromkeys(words)) or len(self._strings) - len(self._known) + 1
            return f"{ends['startswith']}{middle}{ends['endswith']}"
        if ordered and not words:
            below = self._known[max((known for known in self._known if known < place), default=Fraction(0))]
            between = {number for kind, number in map(self._identity, self.terms) if kind == "text" and number < place}
            return below + "!" * (1 + len(between))
        text = " ".join(dict.fromkeys(words))
        size = self._raw.get(f"(size {value})")
        if size is not None and size > 0:
            filler = "xyzwvutsrq"[(len(self._strings) - len(self._known)) % 10]
            return text.ljust(min(int(size), _MAX_SIZE), filler)
        return text or f"other{len(self._strings) - len(self._known) or ''}"

    def _operands(self, expr: c.Expr) -> list[tuple[str, Fraction]]:
        return [self._identity(part) for part in c.parts(expr) if part in self.terms]

    def situation(self) -> dict[str, Any]:
        """The facts, with the keys of an `Example`."""
        fields = defaultdict(list)
        for expr in self.terms:
            if isinstance(expr, c.Get):
                fields[expr.base].append(expr)
        found: dict[str, Any] = {"tool": self.moment.tool} if self.moment.tool else {}
        for name in c.FACTS:
            if c.Fact(name) in self.terms and not is_gap(value := self._build([c.Fact(name)], fields)):
                found[name] = value
        return found | ({"history": history} if (history := self._history(fields)) else {})

    def _build(self, aliases: list[c.Expr], fields: dict[c.Expr, list[c.Get]], depth: int = 0) -> Any:
        """The value at one place, which several terms may name."""
        value = self.scalar(first := aliases[0])
        if not isinstance(value, dict | list) or depth > 60:
            return value
        literal = None if isinstance(first, c.Fact) else self._literals.get(self._identity(first))
        if isinstance(literal, c.Items):
            return [self._build([item], fields, depth + 20) for item in literal.items]
        if isinstance(literal, c.Object):
            return {name: self._build([part], fields, depth + 20) for name, part in literal.fields}
        inner: dict[Any, list[c.Expr]] = defaultdict(list)
        for get in (get for alias in aliases for get in fields.get(alias, ())):
            if not is_gap(self.scalar(get)):
                inner[self.scalar(get.key)].append(get)
        members = {key: self._build(gets, fields, depth + 1) for key, gets in inner.items()}
        shape = self.moment.shapes.get(first, ANYTHING)
        size = min(int(self._raw.get(f"(size {self.terms[first]})", 0)), _MAX_SIZE)
        if isinstance(value, list):
            filler = specimen(shape.item())
            return [members.get(index, members.get(index - size, filler)) for index in range(size)]
        members |= {name: specimen(shape.field(name)) for name in shape.required if name not in members}
        if c.Apply("len", (first,)) in self.terms:
            members |= {f"key{index}": None for index in range(size - len(members))}
        return members

    def _history(self, fields: dict[c.Expr, list[c.Get]]) -> list[dict[str, Any]]:
        asked: dict[str, tuple[str, dict[str, Any], list[c.Past]]] = {}
        for past in self.terms:
            if isinstance(past, c.Past) and self.scalar(past) is not UNKNOWN:
                where = {name: self._build([part], fields) for name, part in past.where}
                asked.setdefault(json.dumps([past.tool, where], default=str), (past.tool, where, []))[2].append(past)
        steps: list[Step] = []
        places: dict[int, int] = {}
        # The narrowest questions go first, because their calls count towards the wider ones.
        for tool, where, terms in sorted(asked.values(), key=lambda question: -len(question[1])):
            answers = {past.question: self.scalar(past) for past in terms}
            if not answers[c.Query.CALLED]:
                continue
            built = {
                question: self._build([t for t in terms if t.question == question], fields) for question in answers
            }
            latest = Log(steps).ask(c.Query.RESULT, tool, where)
            result = built.get(c.Query.RESULT, None if latest is MISSING else latest)
            earlier = built.get(c.Query.RESULTS, [])[:-1]
            count = max(answers.get(c.Query.COUNT, 0), len(earlier) + 1)
            lacking = min(max(count - Log(steps).ask(c.Query.COUNT, tool, where), not same(latest, result)), _MAX_SIZE)
            results = [*[result] * lacking, *earlier, result]
            steps += [Step(tool, where, each) for each in results[len(results) - lacking :]]
            if c.Query.POSITION in answers:
                places[Log(steps).ask(c.Query.POSITION, tool, where) - 1] = answers[c.Query.POSITION]
        return [step._asdict() for step in (*_in_places(steps, places), *self._records(fields))]

    def _records(self, fields: dict[c.Expr, list[c.Get]]) -> Iterator[Step]:
        """A look-up for each record that is known."""
        aliases: dict[tuple[str, Fraction], list[c.Record]] = defaultdict(list)
        for record in self.terms:
            if isinstance(record, c.Record) and not is_gap(self.scalar(record)):
                aliases[self._identity(record)].append(record)
        for records in aliases.values():
            where = {name: self._build([part], fields) for record in records for name, part in record.where}
            yield Step(_SOME_TOOL, where, self._build([*records], fields) | where)


def _in_places(steps: list[Step], places: dict[int, int]) -> list[Step]:
    """The steps in an order that gives some of them, by index, the positions that they should have."""
    others, ordered = list(enumerate(steps)), list[Step]()
    for index, place in sorted(places.items(), key=lambda pair: pair[1]):
        # Earlier calls of the same tool must stay earlier.
        before = [
            (at, step) for at, step in others if at < index and step.tool == steps[index].tool and at not in places
        ]
        ordered += [step for _, step in before]
        ordered += [Step(_SOME_TOOL, {}, None)] * min(place - 1 - len(ordered), _MAX_SIZE)
        ordered.append(steps[index])
        others = [pair for pair in others if pair not in before and pair[0] != index]
    return ordered + [step for _, step in others]


def _text_matching(pattern: str) -> str:
    """A guess that is right for words, classes, repeats and alternatives."""
    text = pattern[:_MAX_SIZE]
    for old, new in _PATTERN_STEPS:
        text = re.sub(old, new, text)
    return re.sub(r"(.)\{(\d{1,2})(,\d*)?\}", lambda repeat: repeat[1] * int(repeat[2]), text)
