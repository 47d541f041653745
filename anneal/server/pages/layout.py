"""Nested values laid out for reading, and the differences between two of them."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from anneal.conditions.values import MISSING, is_gap, same
from anneal.server.pages.fields import Path, label_of
from anneal.text import counted

MAX_LEAVES = 400
MAX_DEPTH = 6
MAX_COLUMNS = 6
FOLD_LEAVES = 8
FOLD_LENGTH = 240


class ValueChange(NamedTuple):
    label: str
    old: Any
    new: Any
    """Either is MISSING where that side has no such value."""


def changes(old: Any, new: Any) -> list[ValueChange]:
    """The smallest parts in which two calls' arguments differ."""
    return list(_changes((), *({} if is_gap(side) or side is None else side for side in (old, new))))


def _changes(path: Path, old: Any, new: Any) -> Iterator[ValueChange]:
    if same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _changes((*path, key), old.get(key, MISSING), new.get(key, MISSING))
    elif isinstance(old, list) and isinstance(new, list) and any(isinstance(item, dict) for item in old + new):
        # What agrees at either end is set aside, so that removing one record does not change all those after it.
        start, ends = 0, [len(old), len(new)]
        while start < min(ends) and same(old[start], new[start]):
            start += 1
        while start < min(ends) and same(old[ends[0] - 1], new[ends[1] - 1]):
            ends = [end - 1 for end in ends]
        for at in range(start, max(ends)):
            sides = (side[at] if at < end else MISSING for side, end in zip((old, new), ends, strict=True))
            yield from _changes((*path, at), *sides)
    else:
        yield ValueChange(label_of(path), old, new)


def layout(data: Any) -> str:
    """How a value is shown: as a `record`, a `table`, a `list`, one `line`, `text`, or as `json` if it is huge."""
    if isinstance(data, str):
        return "text" if "\n" in data or len(data) > FOLD_LENGTH else "line"
    if not (isinstance(data, dict | list) and data):
        return "line"
    if _leaves(data) > MAX_LEAVES:
        return "json"
    if isinstance(data, dict):
        return "record"
    if not any(isinstance(item, dict | list) for item in data):
        return "line"
    is_flat = all(isinstance(item, dict) and item and all(layout(v) == "line" for v in item.values()) for item in data)
    return "table" if is_flat and len(columns(data)) <= MAX_COLUMNS else "list"


def columns(records: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record))


def gist(data: Any) -> str:
    """What stands for a value while it is folded. Empty if it is short enough to be shown whole."""
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False, default=str)
    if len(text) <= FOLD_LENGTH and _leaves(data) <= FOLD_LEAVES:
        return ""
    if isinstance(data, dict):
        return (
            f"{counted(len(data), 'field')}: {', '.join(name[:30] for name in list(data)[:3])}{', …' * (len(data) > 3)}"
        )
    return counted(len(data), "item") if isinstance(data, list) else f"{text[:90]}…"


def indented(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, indent=2, default=str)


def _leaves(data: Any, depth: int = 0) -> int:
    if not isinstance(data, dict | list):
        return 1
    if depth == MAX_DEPTH:
        return MAX_LEAVES + 1
    return sum(_leaves(part, depth + 1) for part in (data.values() if isinstance(data, dict) else data))
