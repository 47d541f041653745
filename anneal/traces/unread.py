"""Parts of a trace that a reader does not understand. They are left out, and never in silence."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

MAX_KINDS = 20
_MAX_KIND_LENGTH = 100
_OTHERS = "other kinds"


class Unread(NamedTuple):
    """Stands among a file's contents where a part was left out."""

    kind: str
    hint: str | None = None


@dataclass
class UnreadKind:
    kind: str
    count: int
    place: str
    """Where the first is."""
    hint: str | None = None

    def __str__(self) -> str:
        return f"{self.kind} ({self.count:,}, first at {self.place})" + (f"; {self.hint}" if self.hint else "")


_noted: ContextVar[list[Unread] | None] = ContextVar("unread", default=None)


def note(what: str, name: Any = None) -> None:
    """Report a part of the record that is being read, as in `note("content part", "hologram")`.

    `name` is the format's own word for the kind, never a user's text. What is known to hold neither a call nor
    anyone's words, such as an image, reasoning or a count of tokens, is understood and needs no note.
    """
    if (noted := _noted.get()) is not None:
        noted.append(of(what, name))


def of(what: str, name: Any = None) -> Unread:
    return Unread(what if name is None else f"{what} {str(name)[:_MAX_KIND_LENGTH]!r}")


@contextmanager
def collecting() -> Iterator[list[Unread]]:
    """Gather the notes of the readers that run inside, however deep they are called."""
    noted: list[Unread] = []
    token = _noted.set(noted)
    try:
        yield noted
    finally:
        _noted.reset(token)


def count(kinds: list[UnreadKind], part: Unread, place: str) -> None:
    """Add a part to a tally. Kinds past the first `MAX_KINDS` are counted together."""
    found = next((each for each in kinds if each.kind == part.kind), None)
    if not found and len(kinds) <= MAX_KINDS:
        kinds.append(
            UnreadKind(part.kind, 0, place, part.hint) if len(kinds) < MAX_KINDS else UnreadKind(_OTHERS, 0, place)
        )
    (found or kinds[-1]).count += 1
