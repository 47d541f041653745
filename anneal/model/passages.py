"""The text of an episode or a patch that a reader can see, and the part of it that a search has found."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from anneal.model.english import sentence
from anneal.model.patch import Patch
from anneal.model.trajectory import text_of
from anneal.model.versions import Version
from anneal.model.words import MIN_PART, fold, indexed_words, is_among, is_unspaced

EXCERPT = 170
LEAD = 45
MAX_SCANNED = 200_000  # characters of one passage in which an excerpt is looked for

Passage = tuple[str, str]
"""Where a text stands, and the text."""


def episode_passages(episode: Mapping[str, Any], decisions: Iterable[Mapping[str, Any]] = ()) -> Iterator[Passage]:
    """What the episode's page shows: no system prompt, and no result that answers no call.

    This reads the messages directly, as it is on the way of every episode into the store.
    """
    waiting: list[tuple[str | None, str]] = []
    for message in episode["messages"]:
        role, content = message["role"], message.get("content")
        if role == "user":
            yield "User", text_of(content)
        elif role == "assistant":
            yield "Agent", text_of(content)
            for call in message.get("tool_calls") or ():
                waiting.append((call.get("id"), name := call["function"]["name"]))
                yield "Call", f"{name} {_readable(call['function'].get('arguments'))}"
        elif role == "tool":
            id = message.get("tool_call_id")
            if answered := [each for each in waiting if each[0] == id] or [w for w in waiting if None in (id, w[0])]:
                waiting.remove(answered[0])
                yield f"Result of {answered[0][1]}", _readable(text_of(content) or content)
        elif role == "host":
            yield "Context", _flat([message.get("state"), message.get("context")])
    for decision in decisions:
        yield "Decision", _flat([decision.get(name) for name in ("reason", "tool", "by")])
        yield "Judged", _readable(decision.get("judged"))
    yield "Context", _flat(episode.get("context"))
    yield "Task", _flat(episode.get("task"))
    yield "Id", episode["id"]


def _readable(value: Any) -> str:
    """JSON text is decoded only where it has escapes, which hide letters and join words."""
    if isinstance(value, str) and "\\" in value:
        try:
            return _flat(json.loads(value))
        except (ValueError, RecursionError):
            return value
    return _flat(value)


def _flat(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join([f"{key}: {_flat(part)}" for key, part in value.items()])
    if isinstance(value, list | tuple):
        return ", ".join(filter(None, map(_flat, value)))
    return "" if value is None else str(value)


def patch_passages(version: Version) -> list[Passage]:
    """Its wording first, then how it is written, and where it came from."""
    origin = version.provenance
    return [
        *_written(version.body),
        ("Id", version.key),
        ("Note", _flat([origin.note, origin.quotes])),
        ("Other readings", _flat(origin.alternatives)),
        ("From", _flat([origin.source, version.author, origin.corrections, origin.episodes])),
        ("Status", version.status),
    ]


@lru_cache(maxsize=16384)
def _written(body: str) -> tuple[Passage, ...]:
    patch = Patch.of(data := json.loads(body))
    description = _flat(data.pop("description", None))
    wording = sentence(patch.rule).replace("`", "")
    return ("Rule", wording), ("Description", description), ("Written as", _flat(list(data.values())))


class Excerpt(NamedTuple):
    place: str
    parts: list[str]
    """Plain text and found text by turns, beginning with plain."""

    def __str__(self) -> str:
        return f"{self.place}: {''.join(self.parts)}"


def excerpt(passages: Iterable[Passage], words: Sequence[str]) -> Excerpt | None:
    """Where the words stand closest, in the first passage with the most of them. What was said comes before data."""
    best, found = ("", ""), list[str]()
    for passage in sorted(passages, key=lambda each: each[0] not in ("User", "Agent")):
        indexed = indexed_words(passage[1:])
        if len(held := [word for word in words if is_among(word, indexed)]) > len(found):
            best, found = passage, held
        if len(found) == len(words):
            break
    if not found:
        return None
    text = unicodedata.normalize("NFC", " ".join(best[1][:MAX_SCANNED].encode(errors="replace").decode().split()))
    spans = _spans(text, found)

    def closeness(at: int) -> tuple[int, int]:
        near = {word: end for _, end, word in reversed(spans[at : at + 30]) if end <= spans[at][0] + EXCERPT - LEAD}
        return len(near), spans[at][0] - max(near.values(), default=0)

    first = spans[max(range(min(len(spans), 200)), key=closeness)][0] if spans else 0
    start = 0 if first <= LEAD else text.find(" ", first - LEAD, first) + 1 or first - LEAD
    return Excerpt(best[0], _marked(text, spans, start, start + EXCERPT))


def _spans(text: str, words: Sequence[str]) -> list[tuple[int, int, str]]:
    """Where the words stand in the text as it is written, in order."""
    if text.isascii():
        folded, origins = text.lower(), list(range(len(text)))
    else:
        pieces = list(map(fold, text))
        folded, origins = "".join(pieces), [at for at, piece in enumerate(pieces) for _ in piece]
    spans = []
    for word in words:
        plain = re.escape(word)
        strict = plain if is_unspaced(word) else rf"(?<![^\W_]){plain}" + (r"(?![^\W_])" * (len(word) < MIN_PART))
        matches = list(re.finditer(strict, folded)) or list(re.finditer(plain, folded))  # the latter: inside an id
        spans += [(origins[match.start()], origins[match.end() - 1] + 1, word) for match in matches]
    return sorted(spans)


def _marked(text: str, spans: Sequence[tuple[int, int, str]], start: int, stop: int) -> list[str]:
    parts, at = list[str](), start
    for begin, end, _ in spans:
        if start <= begin and at < end <= stop:
            if parts and begin <= at:
                parts[-1] += text[at:end]
            else:
                parts += [text[at:begin], text[begin:end]]
            at = end
    parts.append(text[at:stop] + "…" * (stop < len(text)))
    return ["…" * (start > 0) + parts[0], *parts[1:]]
