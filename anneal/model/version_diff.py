"""The difference between two versions of a patch, word by word."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from anneal.model.english import sentence
from anneal.model.patch import Patch
from anneal.model.versions import APPROVED, Version

MOST_WORDS = 2000  # matching is quadratic, so longer texts count as changed whole
Pieces = list[tuple[str, bool]]
"""A text in pieces, each with whether the other version lacks it."""


class ChangedField(NamedTuple):
    name: str
    """`rule` for the patch in plain English, and otherwise the path of a key, such as `scope.tool`."""
    old: Pieces
    new: Pieces

    def to_data(self) -> dict[str, Any]:
        old, new = ("".join(text for text, _ in pieces) for pieces in (self.old, self.new))
        return {"field": self.name, "old": old, "new": new}


def predecessor(version: Version, versions: Sequence[Version]) -> Version | None:
    """The earlier version that it would take the place of, or else the one just before it."""
    earlier = [other for other in versions if other.version < version.version]
    return next(reversed([other for other in earlier if other.status in APPROVED] or earlier), None)


def changed_fields(old: Patch, new: Patch) -> list[ChangedField]:
    before, after = ({"rule": sentence(patch.rule)} | dict(_leaves(patch.to_data())) for patch in (old, new))
    texts = ((name, before.get(name, ""), after.get(name, "")) for name in before | after)
    return [ChangedField(name, *_marked(one, other)) for name, one, other in texts if one != other]


def _leaves(data: dict[str, Any], path: str = "") -> Iterator[tuple[str, str]]:
    for key, value in data.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, f"{path}{key}.")
        else:
            is_plain = isinstance(value, str) and value and "args." not in path  # there, "1" is not 1
            yield path + key, value if is_plain else json.dumps(value, ensure_ascii=False)


def _marked(old: str, new: str) -> tuple[Pieces, Pieces]:
    one, other = (re.findall(r"`[^`]*`|\w+(?:[.,]\d+)*|\s+|.", text) for text in (old, new))
    if max(len(one), len(other)) > MOST_WORDS:
        return [(old, True)], [(new, True)]
    steps = SequenceMatcher(str.isspace, one, other, autojunk=False).get_opcodes()
    return (
        [("".join(one[start:end]), step != "equal") for step, start, end, _, _ in steps if start < end],
        [("".join(other[start:end]), step != "equal") for step, _, _, start, end in steps if start < end],
    )
