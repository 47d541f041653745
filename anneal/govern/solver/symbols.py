"""JSON values as the solver sees them: a kind, and one real number.

The number is a number's value, a string's place in alphabetical order, or the identity of a list or an object.
Fields, lengths and history are uninterpreted functions of those, so that equal questions get equal answers.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from anneal.conditions.values import MISSING, UNKNOWN, instant
from anneal.govern.solver.shapes import Shape, choices_of
from anneal.govern.solver.smt import OutOfBudgetError, Z3Session, conjoin, disjoin, real
from anneal.model.coercion import types_of

PREAMBLE = """
(declare-datatypes ((Kind 0)) (((unsure) (missing) (null) (yes) (no) (number) (text) (list) (record))))
(declare-fun field_kind (Kind Real Kind Real) Kind)
(declare-fun field_value (Kind Real Kind Real) Real)
(declare-fun size (Kind Real) Int)
(declare-fun names_field (Real) Bool)
(declare-fun dated (Real) Bool)
(declare-fun day (Real) Real)
(define-fun plain_day ((t Real)) Bool (and (is_int (day t)) (<= 18000.0 (day t) 30000.0)))
(define-fun gap ((k Kind)) Bool (or (= k unsure) (= k missing)))
(define-fun verdict ((t Bool) (f Bool)) Kind (ite t yes (ite f no unsure)))
"""
PLAIN = {"unsure": UNKNOWN, "missing": MISSING, "null": None, "yes": True, "no": False}
"""The kinds that are values in themselves; their number is 0."""

_KINDS = {"null": ["null"], "boolean": ["yes", "no"], "string": ["text"], "array": ["list"], "object": ["record"]}
_BOUNDS = {"minimum": ">=", "maximum": "<=", "exclusiveMinimum": ">", "exclusiveMaximum": "<"}
_MAX_TERMS = 60_000  # z3's budget does not cover reading a problem in


class Value(NamedTuple):
    kind: str
    number: str = "0.0"

    def __str__(self) -> str:
        return f"{self.kind} {self.number}"

    def among(self, *kinds: str) -> str:
        return disjoin(f"(= {self.kind} {kind})" for kind in kinds)

    def field(self, key: "Value") -> "Value":
        return Value(f"(field_kind {self} {key})", f"(field_value {self} {key})")

    def equals(self, other: "Value") -> str:
        return f"(and (= {self.kind} {other.kind}) (= {self.number} {other.number}))"


class Symbols:
    """The names, strings and preferences of one problem."""

    def __init__(self, session: Z3Session) -> None:
        self.session = session
        self.places = {"": Fraction(0)}
        self.needs: list[str] = []
        """Assumptions without which a model can seldom be turned into a witness. No proof rests on them."""
        self.likes: list[str] = []
        """Assumptions that make a witness easier to read."""
        self._sorted = [""]
        self._names: dict[Any, str] = {}
        self.orders: list[tuple[Value, Value]] = []
        """The pairs that are compared by size."""
        self._measures: set[str] = set()
        self._described: dict[object, tuple[Callable[[str], str], set[str]]] = {}
        self._count = 0

    def _name(self) -> str:
        self._count += 1
        if self._count > _MAX_TERMS:
            raise OutOfBudgetError
        return f"t{self._count}"

    def define(self, sort: str, term: str) -> str:
        self.session.say(f"(define-fun {(name := self._name())} () {sort} {term})")
        return name

    def value(self, kind: str, number: str = "0.0") -> Value:
        return Value(self.define("Kind", kind), number if number == "0.0" else self.define("Real", number))

    def verdict(self, true: str, false: str) -> Value:
        return self.value(f"(verdict {true} {false})")

    def test(self, known: str, true: str) -> Value:
        return self.value(f"(ite {known} (ite {true} yes no) unsure)")

    def number(self, known: str, number: str) -> Value:
        return self.value(f"(ite {known} number unsure)", number)

    def first_of(self, cases: Sequence[tuple[str, Value]], otherwise: Value) -> Value:
        """The value of the first case whose term is true."""
        for when, value in reversed(cases):
            otherwise = self.value(*(f"(ite {when} {a} {b})" for a, b in zip(value, otherwise, strict=True)))
        return otherwise

    def data(self, kind: str, number: str) -> Value:
        """A value that comes from outside."""
        value = self.value(kind, number)
        self.session.require(f"(=> {value.among('null', 'yes', 'no')} (= {value.number} 0.0))")
        self.session.require(f"(=> {value.among('text')} (>= {value.number} 0.0))")
        self.likes.append(f"(not {value.among('missing', 'null')})")
        self.likes.append(f"(=> {value.among('text')} (and (> {value.number} 0.0) (not (names_field {value.number}))))")
        self.likes.append(f"(=> {value.among('number')} (and (is_int {number}) (>= {number} 0.0)))")
        return value

    def free(self, key: Any, sort: str, operands: Iterable[Value] = ()) -> str:
        """A function of the operands that may be anything, but is the same function for the same key."""
        given = [str(operand) for operand in operands]
        if (name := self._names.get((key, sort))) is None:
            name = self._names[key, sort] = self._name()
            self.session.say(f"(declare-fun {name} ({'Kind Real ' * len(given)}) {sort})")
        return f"({name} {' '.join(given)})" if given else name

    def assumption(self, term: str) -> str:
        """A name for the term, by which a query can assume it."""
        known = (("assume", term), "Bool") in self._names
        name = self.free(("assume", term), "Bool")
        if not known:
            self.session.require(f"(=> {name} {term})")
        return name

    def constant(self, value: Any) -> Value:
        """For anything but a list or an object."""
        if isinstance(value, str):
            return Value("text", real(self._place(value)))
        plain = next((kind for kind, meaning in PLAIN.items() if meaning is value), None)
        return Value(plain) if plain else Value("number", real(value))

    def note_field(self, name: str) -> None:
        """A witness uses a field's name as data only where it has to."""
        self.session.require(f"(names_field {real(self._place(name))})")

    def _place(self, text: str) -> Fraction:
        if text not in self.places:
            index = bisect_left(self._sorted, text)
            low = self.places[self._sorted[index - 1]]
            high = self.places[self._sorted[index]] if index < len(self._sorted) else low + 2
            # The mediant lies between the two, and its digits grow far more slowly than the midpoint's.
            self.places[text] = Fraction(low.numerator + high.numerator, low.denominator + high.denominator)
            self._sorted.insert(index, text)
        return self.places[text]

    def measure(self, function: str, classes: Mapping[str, frozenset[str]]) -> None:
        """Note that the problem reads the `size` or the `day` of strings, or whether one is `within` a class."""
        if function == "within" and not self.measures(function):
            cases = [
                f"(and (= g {real(self._place(group))}) (= m {real(self._place(member))}))"
                for group in sorted(classes)
                for member in sorted(classes[group])
            ]
            self.session.say(f"(define-fun within ((m Real) (g Real)) Bool (or (= m g) {disjoin(cases)}))")
        elif function != "within":
            self.describe(function, self._size_of if function == "size" else self._day_of)
        self._measures.add(function)

    def measures(self, function: str) -> bool:
        return function in self._measures

    def describe(self, key: object, fact: Callable[[str], str]) -> None:
        """Have `describe_strings` assert `fact` of each known string."""
        self._described.setdefault(key, (fact, set()))

    def describe_strings(self) -> None:
        """Tell the solver what the problem needs to know of the strings that it has not been told of yet."""
        while any(len(done) < len(self.places) for _, done in self._described.values()):  # a fact may bring a string
            for fact, done in self._described.values():
                for text in sorted(self.places.keys() - done):
                    done.add(text)
                    self.session.require(fact(text))
        while self.orders and self.measures("day"):
            # Dates in one format and zone sort as their texts do, and a witness has no others.
            a, b = (side.number for side in self.orders.pop())
            self.needs.append(f"(=> (and (dated {a}) (dated {b})) (= (< {a} {b}) (< (day {a}) (day {b}))))")

    def _size_of(self, text: str) -> str:
        return f"(= (size text {real(self.places[text])}) {len(text)})"

    def _day_of(self, text: str) -> str:
        place = real(self.places[text])
        if not (moment := instant(text)):
            return f"(not (dated {place}))"
        return f"(and (dated {place}) (= (day {place}) {real(Fraction(moment.timestamp()) / 86400)}))"

    def fits(self, value: Value, shape: Shape) -> str:
        """That the value is there and has this shape."""
        return f"(and (not (gap {value.kind})) {disjoin(self._fits(value, option) for option in shape.options)})"

    def _fits(self, value: Value, option: Mapping[str, Any]) -> str:
        choices, types = choices_of(option), types_of(option)
        if choices is not None and not any(isinstance(choice, dict | list) for choice in choices):
            return disjoin(value.equals(self.constant(choice)) for choice in choices)
        limits = [f"({op} {value.number} {real(option[key])})" for key, op in _BOUNDS.items() if _sets(option, key)]
        if "integer" in types and "number" not in types:
            limits.append(f"(is_int {value.number})")
        kinds = value.among(*kinds_of(types))
        return f"(and {kinds if types else 'true'} (=> {value.among('number')} {conjoin(limits)}))"


def kinds_of(types: Iterable[str]) -> list[str]:
    """The solver's kinds for these JSON Schema types."""
    return [kind for name in sorted(types) for kind in _KINDS.get(name, ["number"])]


def _sets(option: Mapping[str, Any], key: str) -> bool:
    return type(option.get(key)) in (int, float)
