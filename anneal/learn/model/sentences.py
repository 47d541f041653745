"""A policy cut into numbered sentences, and those into batches that one answer can cover."""

import re
from collections.abc import Sequence
from itertools import groupby
from textwrap import wrap
from typing import NamedTuple

BATCH_SIZE = 2600  # characters, whose patches and examples fit one answer
MAX_SENTENCE = 1000
_ITEM = re.compile(r"\s*(?:[-*•#|>]|\w{1,3}[.)]\s)")
_END = re.compile(r"(?<=[^\W\d]{2}[.!?])\s+(?=[^a-z])|(?<=[\d)\"'][.!?])\s+(?=[A-Z])|(?<=[。\uff01\uff1f])")


class Sentence(NamedTuple):
    number: int
    """From 1."""
    text: str
    line: int
    """Where its paragraph or list item starts."""
    indent: int
    block: int
    """The same for sentences with no blank line between them."""


def sentences_of(policy: str) -> list[Sentence]:
    """A line that only continues the one before it, as in wrapped prose, is joined to it."""
    passages: list[tuple[str, int, int]] = []
    block, before = 0, ""
    for number, line in enumerate(policy.splitlines(), 1):
        if not line.strip():
            block += 1
        elif before and not (before.startswith("#") or before.endswith(":") or _ITEM.match(line)):
            passages[-1] = (f"{passages[-1][0]} {line}", *passages[-1][1:])
        else:
            passages.append((line, number, block))
        before = line.strip()
    found: list[Sentence] = []
    for text, line_number, block in passages:
        indent, plain = min(12, len(text) - len(text.lstrip())), " ".join(text.split())
        start = marker.end() if (marker := _ITEM.match(plain)) else 0
        first, *rest = _END.split(plain[start:])
        for piece in (piece for part in (plain[:start] + first, *rest) for piece in wrap(part, MAX_SENTENCE)):
            found.append(Sentence(len(found) + 1, piece, line_number, indent, block))
    return found


def batches(sentences: Sequence[Sentence]) -> list[list[Sentence]]:
    """A block stays whole where it fits a batch, as its sentences often make one rule."""
    found: list[list[Sentence]] = []
    for _, group in groupby(sentences, lambda sentence: sentence.block):
        block = list(group)
        for part in [block] if _size(block) <= BATCH_SIZE else [[sentence] for sentence in block]:
            if found and _size(found[-1] + part) <= BATCH_SIZE:
                found[-1] += part
            else:
                found.append(part)
    return found


def _size(sentences: Sequence[Sentence]) -> int:
    return sum(len(sentence.text) for sentence in sentences)
