"""Outcomes, from a table of them or from a score in a trace."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from anneal.conditions.values import ORDERS, is_number, read_result
from anneal.errors import InputError
from anneal.traces.records import Record
from anneal.traces.tables import Header, Names, Table

COLUMNS: Names = {
    "id": ("id", "episode id", "episode", "trace id", "run id", "session id", "case id"),
    "outcome": ("outcome", "success", "result"),
}
_WORDS = {
    **dict.fromkeys(["success", "succeeded", "pass", "passed", "correct", "true", "yes", "y", "1"], "success"),
    **dict.fromkeys(["failure", "failed", "fail", "incorrect", "false", "no", "n", "0"], "failure"),
}


class Label(NamedTuple):
    id: str
    outcome: str


def outcome_of(value: Any) -> str | None:
    """The outcome that a word, a boolean, 0 or 1 plainly stands for."""
    return _WORDS.get(re.sub(r"[.,]0+$", "", str(value).strip().lower()))


def read(table: Table, header: Header) -> Iterator[Record]:
    """A row with an empty outcome has not been judged yet, and says nothing."""
    seen: dict[str, str] = {}
    for place, cells in table.rows(header):
        if isinstance(cells, InputError):
            yield Record(place, cells)
            continue
        id, word = cells[header.roles["id"]], cells[header.roles["outcome"]]
        if not word:
            continue
        if not (outcome := outcome_of(word)):
            hint = "write success or failure"
            yield Record(place, InputError(f"{word[:40]!r} is not an outcome", place=place, hint=hint))
        elif seen.setdefault(id, outcome) != outcome:
            yield Record(place, InputError(f"{id!r} is both a success and a failure", place=place))
        else:
            yield Record(place, Label(id, outcome))


class Score(NamedTuple):
    """A score that decides the outcome, as in `correct` or `quality>=0.8`."""

    name: str
    order: str | None = None
    threshold: float = 0

    @classmethod
    def of(cls, text: str) -> Self:
        if not (found := re.fullmatch(r"([^<>=]+?)\s*(?:([<>]=?)\s*(-?\d*\.?\d+))?", text.strip())):
            raise InputError(f"cannot read the score {text!r}", hint="write NAME, or a test such as 'NAME>=0.8'")
        return cls(found[1], found[2], float(found[3] or 0))

    def outcome(self, value: Any) -> str:
        if self.order and is_number(number := read_result(value)):
            return "success" if ORDERS[self.order](number, self.threshold) else "failure"
        if not self.order and (outcome := outcome_of(value)):
            return outcome
        hint = "it is not a number" if self.order else f"say what passes, as in --score '{self.name}>=0.8'"
        raise InputError(f"the score {self.name!r} is {str(value)[:40]!r}, which is no outcome", hint=hint)
