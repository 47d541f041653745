"""The sentences of a written policy, and which of them speak of a tool."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from anneal.learn.priors.note import BOUNDS, Note
from anneal.learn.priors.words import cues, likeness, tool_name_words
from anneal.learn.weights import WEIGHTS

MAX_SENTENCES = 2000
MOST_ABOUT_A_TOOL = 16
FEW_SENTENCES = 20
_BULLET = re.compile(r"^[\s>*•+#-]*(\d+[.)]\s)?")
_NAME = re.compile(r"`?\w+_\w+`?:")  # of a tool that nobody has called yet
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-ZÀ-Þ])|(?<=。)")


class Sentence(NamedTuple):
    text: str
    heading: str
    is_alternative: bool = False
    """It stands in a list of which any one item is enough."""


class Policy:
    def __init__(self, texts: Iterable[str], descriptions: dict[str, str], tools: Collection[str]) -> None:
        self._texts, self._descriptions, self._tools = list(texts), descriptions, tools

    @cached_property
    def _sentences(self) -> list[Sentence]:
        return list(dict.fromkeys(each for text in self._texts for each in _read(text, self._tools)))[:MAX_SENTENCES]

    @cached_property
    def _uses(self) -> Counter[str]:
        texts = {each.text for each in self._sentences}
        return Counter([*(token.text for text in texts for token in Note(text).words), *[""] * len(texts)])

    def rarity(self, word: str) -> float:
        """From 1 for a word that few sentences have, to 0 for one that half of them do, which tells none apart."""
        return min(1, max(0, 1.25 - 2.5 * (self._uses[word] - 1) / max(self._uses[""], FEW_SENTENCES)))

    def about(self, tool: str) -> list[Sentence]:
        """Its description, and the sentences under its name or that name it. Failing those, the ones with its words."""
        own = [Sentence(text, tool) for text in _SENTENCE_END.split(self._descriptions.get(tool, "")) if text]
        name = re.compile(rf"(?<![\w-]){re.escape(tool)}(?![\w-])")
        if named := [each for each in self._sentences if name.search(each.heading) or name.search(each.text)]:
            return [*own, *named][:MOST_ABOUT_A_TOOL]
        general = [
            each for each in self._sentences if not (each.heading in self._tools or _NAME.fullmatch(f"{each.heading}:"))
        ]
        shares = {each: _share(tool, each) for each in general}
        return [*own, *sorted((each for each in general if shares[each] >= 0.5), key=lambda each: -shares[each])][
            :MOST_ABOUT_A_TOOL
        ]


def _read(text: str, tools: Collection[str]) -> Iterator[Sentence]:
    heading, choice_at = "", None
    for line in filter(str.strip, text.splitlines()):
        plain, indent = _BULLET.sub("", line).replace("**", "").strip(), len(line) - len(line.lstrip())
        if line.startswith("#") or plain.strip(":`") in tools or _NAME.fullmatch(plain):
            heading, choice_at = plain.strip(":`"), None
        elif plain.endswith(":") and re.search(r"(?i)\b(any|one of|either)\b", plain):
            choice_at = indent if choice_at is None else choice_at
        else:
            choice_at = choice_at if choice_at is not None and indent > choice_at else None
            for sentence in _statements(plain) if not plain.endswith(":") else ():
                yield Sentence(sentence, heading, choice_at is not None)


def _statements(line: str) -> list[str]:
    """Its sentences. One that sets no demand, ban or limit explains the one before, and stays with it."""
    found: list[str] = []
    for sentence in _SENTENCE_END.split(line):
        if found and Note(sentence).cues.isdisjoint(("forbid", "permit", *BOUNDS)):
            found[-1] += f" {sentence}"
        else:
            found.append(sentence)
    return found


def _share(tool: str, sentence: Sentence) -> float:
    """How much of a tool's name is in a sentence or its heading. The first word, usually the verb, must be."""
    said = [token.text for token in Note(f"{sentence.heading}. {sentence.text}").words]
    words = [word for word in tool_name_words(tool) if "filler" not in cues(word)]
    found = [any(likeness(word, other) >= WEIGHTS.synonym for other in said) for word in words]
    return sum(found) / len(found) if found and (found[0] or (words[-1].endswith("en") and found[-1])) else 0
