"""Which field of a refused form an error is about, and which characters of it."""

from typing import NamedTuple

from anneal.errors import AnnealError
from anneal.server.pages.fields import FieldError

_AROUND = 60


class FieldFault(NamedTuple):
    start: int = 0
    end: int = 0
    """Both count UTF-16 units, as a browser does."""
    line: int | None = None
    """From 1, if the field has several."""
    pieces: tuple[str, str, str] | None = None
    """The line before, at and after the fault, unless the fault is the whole text."""


def fault_in(error: AnnealError | None, name: str, text: str | None, marks: bool = True) -> FieldFault | None:
    """An error names its field, or has a spot in the text that was sent in it or in one of that text's lines."""
    if isinstance(error, FieldError):
        return FieldFault() if error.field == name else None
    if not (marks and error and error.spot and text):
        return None
    offset = 0
    for part in [text] if error.spot.text in (text, text.strip()) else text.split("\n"):
        if error.spot.text in (part, part.strip()):
            offset += part.index(error.spot.text)
            return _marked(text, offset + error.spot.start, offset + error.spot.end)
        offset += len(part) + 1
    return None


def _marked(text: str, start: int, end: int) -> FieldFault:
    if text[start:end] == text.strip():
        return FieldFault()
    before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
    pieces = ("…" * (len(before) > _AROUND) + before[-_AROUND:], text[start:end].strip("\n"), after[:_AROUND])
    units = [len(text[:at].encode("utf-16-le", "surrogatepass")) // 2 for at in (start, end)]
    return FieldFault(units[0], units[1], text.count("\n", 0, start) + 1 if "\n" in text.strip() else None, pieces)
