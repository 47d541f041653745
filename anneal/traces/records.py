"""JSON values from a file that holds one to a line, or long lists of them, each with its place.

Every value goes through the standard decoder, so a file means the same however it is laid out. This module only
walks the outermost brackets, so that a list need not fit in memory.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from anneal.conditions.values import MAX_NESTING, too_deep
from anneal.errors import InputError
from anneal.runtime.files import reading

MAX_RECORD = 64 * 2**20
WINDOW = 2**20
"""A list or an object of up to this many characters is decoded in one go."""

_SPACE = re.compile(r"[\s\ufeff]*")  # `cat` leaves byte order marks between files
_MULTILINE = re.compile(r'[\[{ \t]*\n|.*\n[ \t"\]}]')  # an indented document, as opposed to one line of many
_LONGEST_TOKEN = len(r"\ud83d\ude00")
_SYNTAX_HINTS = {
    **dict.fromkeys("]}", "look for a comma too many, or an unmatched bracket"),
    **dict.fromkeys("/#", "JSON has no comments"),
    "`": "remove the Markdown fence",
    "'": "JSON needs double quotes",
}
_decode = json.JSONDecoder().raw_decode

Wraps = Callable[[Mapping[str, Any], str, str | None], bool]
"""Whether an object with these members is only an envelope for the list under this key, given the first such key."""


class Record(NamedTuple):
    place: str
    value: Any
    """An `InputError` where the text could not be read, so that the caller can choose to go on."""


class Item(NamedTuple):
    place: str
    value: Any
    envelope: Mapping[str, Any] = {}
    """The other members of the object around its list."""
    line: int = 0
    """Where the list around it starts, or 0 if it is in none."""


def records(path: Path) -> Iterator[Record]:
    with reading(path), path.open(encoding="utf-8-sig") as file:
        for item in items(file, str(path)):
            yield Record(item.place, item.value)


def items(file: TextIO, name: str, wraps: Wraps = lambda *_: False) -> Iterator[Item]:
    """After a broken line reading goes on with the next. After a fault in a longer document it cannot."""
    text = _Text(file, name)
    while text.peek():
        line, multiline = text.line, bool(_MULTILINE.match(text.buffer, text.at, text.at + WINDOW))
        try:
            yield from _document(text, wraps)
        except InputError as error:
            if multiline or text.line != line:
                yield Item(error.place or name, error)
                return
            yield Item(f"{name}:{line}", InputError(error.message, place=f"{name}:{line}", hint=error.hint))
            text.skip_line()


def too_large(what: str, place: str) -> InputError:
    return InputError(f"{what} may have {MAX_RECORD >> 20} MB", place=place)


class _TooLongError(InputError):
    pass


class _Text:
    """A window that moves over a file."""

    def __init__(self, file: TextIO, name: str) -> None:
        self.file, self.name = file, name
        self.buffer, self.at, self.line, self.passed = "", 0, 1, 0

    @property
    def place(self) -> str:
        return f"{self.name}:{self.line}"

    def peek(self) -> str:
        """The next character that is not a space, or none at the end."""
        while True:
            if space := _SPACE.match(self.buffer, self.at):
                self._move(space.end())
            if len(self.buffer) - self.at >= WINDOW // 2 or not self._extend():
                return self.buffer[self.at : self.at + 1]

    def take(self, expected: str) -> str:
        if not (found := self.peek()) or found not in expected:
            raise InputError(f"not JSON: expecting {' or '.join(map(repr, expected))}", place=self.place)
        self.at += 1
        return found

    def parts(self, brackets: str) -> Iterator[None]:
        """Stop before each part of a list or an object, for the caller to read it."""
        self.take(brackets[0])
        if self.peek() == brackets[1]:
            self.at += 1
            return
        yield
        while self.take("," + brackets[1]) == ",":
            yield

    def value(self, limit: int = MAX_RECORD) -> Any:
        self.peek()
        too_nested = f"values may nest {MAX_NESTING} deep"
        while True:
            try:
                value, end = _decode(self.buffer, self.at)
                break
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or error.pos > len(self.buffer) - _LONGEST_TOKEN
                if cut_off and len(self.buffer) - self.at >= limit:
                    raise _TooLongError(f"a record may have {MAX_RECORD >> 20} MB", place=self.place) from None
                if not (cut_off and self._extend()):
                    line = self.line + self.buffer.count("\n", self.at, error.pos)
                    hint = (
                        _SYNTAX_HINTS.get(self.buffer[error.pos : error.pos + 1]) if "Expecting" in error.msg else None
                    )
                    message = f"not JSON: {error.msg.removesuffix(' at')}"
                    raise InputError(message, place=f"{self.name}:{line}", hint=hint) from None
            except ValueError:
                raise InputError("a number has too many digits", place=self.place) from None
            except RecursionError:
                raise InputError(too_nested, place=self.place) from None
        brackets = self.buffer.count("[", self.at, end) + self.buffer.count("{", self.at, end)
        if brackets > MAX_NESTING and too_deep(value):
            raise InputError(too_nested, place=self.place)
        self._move(end)
        return value

    def skip_line(self) -> None:
        while (end := self.buffer.find("\n", self.at)) < 0:
            self._move(len(self.buffer))
            if not self._extend():
                return
        self._move(end)

    def _move(self, to: int) -> None:
        self.line += self.buffer.count("\n", self.at, to)
        self.passed += to - self.at
        self.at = to

    def _extend(self) -> bool:
        """Double what is ahead, so that decoding a long value again and again takes linear time in all."""
        more = self.file.read(max(WINDOW, len(self.buffer) - self.at))
        if more:
            self.buffer, self.at = self.buffer[self.at :] + more, 0
        return bool(more)


def _document(text: _Text, wraps: Wraps) -> Iterator[Item]:
    place, line, opening = text.place, text.line, text.peek()

    def items_of(values: Any, envelope: Mapping[str, Any]) -> Iterator[Item]:
        return (Item(f"{place}, item {number}", value, envelope, line) for number, value in enumerate(values, 1))

    def streamed() -> Iterator[Any]:
        return (text.value() for _ in text.parts("[]"))

    try:
        whole = text.value(WINDOW if opening in "[{" else MAX_RECORD)
    except _TooLongError:
        if opening not in "[{":
            raise
    else:
        members = whole if isinstance(whole, dict) else {}
        lists = [key for key, part in members.items() if isinstance(part, list)]
        if opened := next((key for key in lists if wraps(members, key, None)), None):
            keys = [key for key in lists if key == opened or wraps(members, key, opened)]
            for values in [members.pop(key) for key in keys]:
                yield from items_of(values, members)
        elif isinstance(whole, list):
            yield from items_of(whole, {})
        else:
            yield Item(place, whole)
        return

    if opening == "[":
        yield from items_of(streamed(), {})
        return
    members, held, opened = {}, 0, None
    for _ in text.parts("{}"):
        start, key = text.passed, str(text.value())
        text.take(":")
        if text.peek() == "[" and wraps(members, key, opened):
            opened = opened or key
            yield from items_of(streamed(), members)
            continue
        members[key] = text.value()
        if (held := held + text.passed - start) > MAX_RECORD:
            raise too_large("a record", place)
    if not opened:
        yield Item(place, members)
