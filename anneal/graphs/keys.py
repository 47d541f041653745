"""Finding the keys that link results and calls, from how values move between them. No name is interpreted."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from anneal.conditions.values import objects_in
from anneal.graphs.schemas import MAX_DEPTH, is_table
from anneal.model.graph import Key
from anneal.model.trajectory import Attempt, Trajectory

MAX_NAMES = 2000  # fields and arguments that are followed
MAX_SAMPLE = 200  # values of each
MAX_LENGTH = 100  # characters
MIN_WORDS = 5  # fewer values without a digit cannot be told from an enum
MIN_SHARE = 0.2  # of an argument's values that a field must hold; below that the two meet by chance
STEADY = 0.9  # how often a field must be the same for the same key; a write changes it now and then

_DATE_OR_AMOUNT = re.compile(
    r"\d{4}\D\d\d?\D\d\d?(?!\d)|\d\d?[-/.]\d\d?[-/.]\d{2,4}(?!\d)|\d{4}-\d\d$|\d\d?:\d\d"
    r"|(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d$|\W{0,2}[\d,]+[.,]\d\d?(?![\w.])|[$€£¥]|[\d,.]+ ?[$€£¥%]"
)

Argument = tuple[str, str]
"""A tool, and the dotted path to a value in its arguments."""


def leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each plain value with its dotted path, to which a list adds nothing."""
    if isinstance(value, list):
        for item in value:
            yield from leaves(item, path)
    elif not isinstance(value, dict):
        yield ".".join(path), value
    elif len(path) < MAX_DEPTH:
        for name, part in value.items():
            yield from leaves(part, (*path, name))


def _as_id(value: Any) -> str | None:
    """The value as text, if it could name a thing. Models write 5 and "5" alike."""
    if isinstance(value, str):
        return value if 0 < len(value) <= MAX_LENGTH and not _DATE_OR_AMOUNT.match(value) else None
    return str(value) if type(value) is int and 0 <= value < 10**MAX_LENGTH else None


def _is_lookup(name: str, call: Attempt, values: set[Any]) -> bool:
    """Whether the call returned an object for its one argument, or for the one that comes back as the field `name`."""
    if not (isinstance(call.result, dict) and len(call.result) > 2):
        return False
    echoed = [key for key, value in call.result.items() if isinstance(value, str | int) and value in values]
    return len(values) == 1 or echoed == [name]


@dataclass(slots=True)
class _Field:
    """What has been seen of the fields of one name, in any result."""

    tools: set[str] = field(default_factory=set)
    holders: dict[tuple[str, frozenset[str]], dict[str, Any]] = field(default_factory=dict)
    """For each value and kind of object, the other plain fields of the latest such object."""
    compared: Counter[str] = field(default_factory=Counter)
    agreed: Counter[str] = field(default_factory=Counter)
    passed: set[str] = field(default_factory=set)
    episodes: int = 0
    """Those in which it was passed, while `passed` had room."""
    references: int = 0
    copies: int = 0
    """Calls that passed it with most of its object, as an address is passed."""
    lookups: int = 0
    """Calls that it alone steered to an object."""
    is_numeric: bool = False

    def hold(self, id: str, name: str, plain: Mapping[str, Any]) -> None:
        others, place = {key: value for key, value in plain.items() if key != name}, (id, frozenset(plain))
        self.is_numeric |= not isinstance(plain[name], str) or (id.isdecimal() and len(id) < 5)
        if (earlier := self.holders.get(place)) is not None and earlier != others:
            self.compared.update(others.keys())
            self.agreed.update(key for key, value in others.items() if earlier[key] == value)
        if earlier is not None or len(self.holders) < MAX_SAMPLE:
            self.holders[place] = others

    @property
    def determines_its_object(self) -> bool:
        """Whether objects with the same value agree on a good part of the fields that tell objects apart."""
        varying = [
            name for name in self.compared if len({held[name] for held in self.holders.values() if name in held}) > 1
        ]
        steady = [name for name in varying if self.agreed[name] >= STEADY * self.compared[name]]
        return 3 * len(steady) >= len(varying)

    @property
    def is_reference(self) -> bool:
        return len(self.passed) > 1 and (self.lookups > 1 or self.references > self.copies)

    @property
    def is_code(self) -> bool:
        """Whether its values are mostly made up, such as `W-1042` or an email address, and not words or numbers."""
        coded = sum(any(letter.isdigit() or letter == "@" for letter in id) for id in self.passed)
        return not self.is_numeric and 2 * coded >= len(self.passed)

    @property
    def forms(self) -> set[str]:
        """The patterns of its values, such as `E00000`."""
        return {re.sub(r"\d", "0", id) for id in self.passed}

    @property
    def identifies(self) -> bool:
        """A plain word or number may be a city, an enum or an amount, so it must pass every test."""
        if not self.is_reference:
            return False
        if self.is_code:
            return self.lookups > 1 or self.determines_its_object
        keeps_growing = len(self.passed) >= max(MIN_WORDS, self.episodes / 3)
        return keeps_growing and self.lookups > 1 and self.determines_its_object


class KeyFinder:
    """Reads episodes one at a time, in time linear in their size, and keeps samples of a fixed size."""

    def __init__(self) -> None:
        self._fields: dict[str, _Field] = {}
        self._uses: Counter[Argument] = Counter()
        self._links: defaultdict[str, Counter[Argument]] = defaultdict(Counter)
        """For each field, how many of an argument's values it held in the same episode."""

    def add(self, episode: Trajectory) -> None:
        calls = [call for call in episode.calls if call.succeeded]
        found: defaultdict[str, dict[str, tuple[int, dict[str, Any]]]] = defaultdict(dict)
        for call in calls:
            for name, id, plain in self._read(call):
                found[id].setdefault(name, (call.index, plain))
        passed: defaultdict[str, set[str]] = defaultdict(set)
        for call in calls:
            given = list(leaves(call.args)) if isinstance(call.args, dict) else []
            values = {value for _, value in given}
            for path, value in given:
                argument, text = (call.tool, path), _as_id(value)
                if argument not in self._uses and len(self._uses) >= MAX_NAMES:
                    continue
                self._uses[argument] += 1
                for name, (first, plain) in found.get(text or "", {}).items():
                    self._links[name][argument] += 1
                    if first < call.index or len(given) == 1 or _is_lookup(name, call, values):
                        passed[name].add(str(text))
                        self._note_use(name, plain, call, values)
        for name, ids in passed.items():
            if len((seen := self._fields[name]).passed) < MAX_SAMPLE:
                seen.passed |= ids
                seen.episodes += 1

    def _read(self, call: Attempt) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """Each field of the result that could be a key, with its value and the plain fields of its object."""
        for holder in objects_in(call.result):
            plain = {name: value for name, value in holder.items() if not isinstance(value, dict | list)}
            for name, value in () if is_table(holder) else plain.items():
                if name and (id := _as_id(value)) and (name in self._fields or len(self._fields) < MAX_NAMES):
                    seen = self._fields.get(name) or self._fields.setdefault(name, _Field())
                    seen.tools.add(call.tool)
                    seen.hold(id, name, plain)
                    yield name, id, plain

    def _note_use(self, name: str, plain: Mapping[str, Any], call: Attempt, values: set[Any]) -> None:
        seen, along = self._fields[name], sum(value in values for key, value in plain.items() if key != name)
        if along > 1 and 2 * along >= len(plain) - 1:
            seen.copies += 1
        else:
            seen.references += 1
        seen.lookups += _is_lookup(name, call, values)

    def keys(self) -> dict[str, Key]:
        """The fields that identify their objects, and those that refer to such objects from others."""
        carriers = {
            name: {argument for argument, count in links.items() if count >= MIN_SHARE * self._uses[argument]}
            for name, links in sorted(self._links.items())
        }
        sure = {name for name in carriers if self._fields[name].identifies}
        carrying = {argument for name in sure for argument in carriers[name]}
        codes = {name for name in carriers if self._fields[name].is_code and self._fields[name].is_reference}
        found = {
            name: self._fields[name]
            for name in carriers
            if name in sure or (name in codes and carriers[name] & carrying)
        }
        forms = {name: seen.forms for name, seen in found.items()}
        # A manager whom nobody looked up is an employee all the same, if their ids have the same letters.
        pointers = [name for name in found if not found[name].lookups and all(form.strip("0") for form in forms[name])]
        keys = {}
        for name, seen in found.items():
            alike = [carriers[other] for other in pointers if seen.lookups and forms[other] <= forms[name]]
            taken: dict[str, list[str]] = {}
            for tool, path in sorted(carriers[name].union(*alike)):
                taken.setdefault(tool, []).append(path)
            if taken:
                keys[name] = Key(returned_by=sorted(seen.tools), taken_by=taken)
        return keys
