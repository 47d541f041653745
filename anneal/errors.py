"""The errors that users see: one line, a place, and a hint."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple


class Spot(NamedTuple):
    """The characters of a text that an error is about."""

    text: str
    start: int
    end: int


class AnnealError(ValueError):
    """Something that the user can put right."""

    def __init__(
        self, message: str, *, place: str | None = None, hint: str | None = None, spot: Spot | None = None
    ) -> None:
        super().__init__(message)
        self.message, self.place, self.hint, self.spot = message, place, hint, spot

    def __str__(self) -> str:
        line = f"{self.place}: {self.message}" if self.place else self.message
        return f"{line} ({self.hint})" if self.hint else line


class InputError(AnnealError):
    """Input that cannot be read, or that names something which is not there."""


class RefusedError(AnnealError):
    """A well-formed request that governance says no to."""


class StoreError(AnnealError):
    """The database is busy, full, damaged or out of reach."""


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A hint that gives the nearest known name, or else lists a few."""
    names = {candidate.lower(): candidate for candidate in sorted(known)}
    if close := get_close_matches(name.lower(), names, n=1):
        return f"did you mean {names[close[0]]!r}?"
    if not names:
        return None
    return "known: " + ", ".join(list(names.values())[:12]) + (", ..." if len(names) > 12 else "")
