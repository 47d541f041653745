"""Reading a text through its escapes: those of JSON and Python, of URLs, and of HTML."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

MAX_NESTED = 8  # JSON text within JSON text
MAX_MIXED = 2  # layers of other kinds
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}


@dataclass(frozen=True)
class _Escaping:
    sign: str
    pattern: re.Pattern[str]
    decode: Callable[[str], str]


def _without_backslash(escape: str) -> str:
    if escape[1] == "u":
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "surrogatepass")
    if escape[1] == "x":
        return _characters(bytes.fromhex(escape.replace("\\x", "")))
    return _CONTROLS.get(escape[1], escape[1])


def _without_percent(escape: str) -> str:
    return " " if escape == "+" else _characters(bytes.fromhex(escape.replace("%", "")))


def _characters(content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("latin-1")


def _bytes_after(sign: str) -> str:
    """A pattern for one character: a sequence of UTF-8, or else a single byte."""
    return rf"{sign}(?i:[c-f][0-9a-f](?:{sign}[89ab][0-9a-f]){{1,3}}|[0-9a-f]{{2}})"


_BACKSLASH = _Escaping(
    "\\",
    re.compile(
        r"\\u(?i:d[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|[0-9a-f]{4})|" + _bytes_after(r"\\x") + r"|\\(?:[ntrbf]|[^\w])"
    ),
    _without_backslash,
)
_KINDS = (
    _BACKSLASH,
    _Escaping("%", re.compile(_bytes_after("%")), _without_percent),
    _Escaping("+", re.compile(_bytes_after("%") + r"|\+"), _without_percent),
    _Escaping("&", re.compile(r"&#?\w{1,10};"), html.unescape),
)


@dataclass(frozen=True)
class Decoding:
    """A text with some layers of escapes undone."""

    text: str
    source: "tuple[Decoding, _Escaping] | None" = None

    def place(self, at: int) -> int:
        """Where a position in this text lies in the original."""
        if not self.source:
            return at
        ends, shifts = self._shifts
        return self.source[0].place(at + shifts[bisect_right(ends, at) - 1])

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        assert self.source
        (outer, kind), ends, shifts = self.source, [0], [0]
        for match in kind.pattern.finditer(outer.text):
            shifts.append(shifts[-1] + len(match[0]) - len(kind.decode(match[0])))
            ends.append(match.end() - shifts[-1])
        return ends, shifts


def decodings(text: str, mixed_layers: int = MAX_MIXED) -> Iterator[Decoding]:
    """The text itself, and each other text that it may be an escaped form of."""
    waiting, seen = [(Decoding(text), 0, 0)], {text}
    for outer, nested, mixed in waiting:
        yield outer
        for kind in _KINDS:
            depth = (nested + 1, mixed) if kind is _BACKSLASH else (nested, mixed + 1)
            if kind.sign in outer.text and depth[0] <= MAX_NESTED and depth[1] <= mixed_layers:
                inner = _decoded(outer.text, kind)
                if inner not in seen:
                    seen.add(inner)
                    waiting.append((Decoding(inner, (outer, kind)), *depth))


def _decoded(text: str, kind: _Escaping) -> str:
    return kind.pattern.sub(lambda match: kind.decode(match[0]), text)
