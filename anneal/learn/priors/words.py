"""Comparing words across inflection, spelling and language."""

import re
import unicodedata
from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files

from anneal.conditions.nouns import tool_words, words_of
from anneal.learn.weights import WEIGHTS

UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]+")
"""Scripts that put no spaces between words. There a word is looked for inside a run of text."""
_ENDINGS = {"s", "es", "e", "n", "en", "d", "ed", "ing", "er", "ers", "ment", "ments", "able", "ped", "ned", "ged"}
_ENDINGS |= {"a", "o", "i", "t", "as", "os", "ar", "ee", "us", "ado", "ada", "ung", "ly", "y", "ies", "ied"}
_SHORTEST_STEM = 4
_SHORTEST_PART = 5  # of a compound; shorter words occur inside others by chance

Words = tuple[str, ...]


@lru_cache(maxsize=65536)
def folded(text: str) -> str:
    """Without case or accents. German's `ae`, `oe` and `ue` count as accents, since names in code use them."""
    if UNSPACED.search(text):
        return unicodedata.normalize("NFKC", text).casefold()
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return re.sub(r"(?<=[^aeq][aou])e(?=[^\Wsd]|[sd]\w)", "", plain.casefold())


@lru_cache(maxsize=65536)
def name_words(name: str) -> Words:
    """The words of a field's name or of a value."""
    return tuple(map(folded, words_of(name)))


def tool_name_words(tool: str) -> Words:
    return tuple(map(folded, tool_words(tool)))


def _lines(file: str) -> list[str]:
    text = files(__package__).joinpath(file).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


@cache
def cue_table() -> dict[str, frozenset[str]]:
    """For each word or phrase, the cues that it gives."""
    table = defaultdict(set)
    for line in _lines("cues.txt"):
        cue, _, words = line.partition(": ")
        for word in words.split():
            table[folded(word)].add(cue)
    return {word: frozenset(cues) for word, cues in table.items()}


def cues(*words: str) -> frozenset[str]:
    return frozenset().union(*(cue_table().get(word, ()) for word in words))


@cache
def thesaurus() -> dict[str, dict[str, set[int]]]:
    """The groups of each word, filed under its first letters."""
    index: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for group, line in enumerate(_lines("thesaurus.txt")):
        for word in map(folded, line.split()):
            index[word[:3]][word].add(group)
    return dict(index)


@lru_cache(maxsize=65536)
def _groups(word: str) -> frozenset[int]:
    near = thesaurus().get(word[:3], {})
    if "_" in word or (word in near and len(word) < 2 * _SHORTEST_PART):
        return frozenset(near.get(word, ()))
    found = [groups for other, groups in near.items() if word == other or _is_inflection(word, other)]
    if not found or len(word) >= 2 * _SHORTEST_PART:  # a compound, or a word with a negating prefix
        for at in range(len(word) - _SHORTEST_PART + 1):
            parts = thesaurus().get(word[at : at + 3], {}).items()
            found += [groups for other, groups in parts if len(other) >= _SHORTEST_PART and word.startswith(other, at)]
    return frozenset().union(*found)


def _shared_start(one: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _is_inflection(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    stem = _shared_start(one, other)
    if stem == len(shorter) and stem > 2 and longer[stem:] in _ENDINGS:
        return True
    if "_" in longer or stem < _SHORTEST_STEM:
        return False
    if stem == _SHORTEST_STEM:
        return {shorter[stem:], longer[stem:]} <= {"", *_ENDINGS}
    return len(shorter) - stem <= 2 and len(longer) - stem <= stem


def _is_typo(one: str, other: str) -> bool:
    """One letter is added, lost or changed, or two have changed places."""
    if min(len(one), len(other)) <= _SHORTEST_PART or one[0] != other[0]:
        return False
    start = _shared_start(one, other)
    a, b = one[start:], other[start:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


@lru_cache(maxsize=262144)
def likeness(name: str, said: str) -> float:
    """How surely a word in a note stands for a word in a name, from 0 to 1."""
    if name == said or said in (f"{name}s", f"{name}es") or name in (f"{said}s", f"{said}es"):
        return 1.0
    if UNSPACED.match(name) and name in said:
        return 1.0
    shorter, longer = sorted((name, said), key=len)
    is_part = len(shorter) >= _SHORTEST_PART and shorter in longer and "_" not in longer
    is_part |= len(name) == _SHORTEST_STEM and said.startswith(name) and bool(_groups(said[_SHORTEST_STEM:]))
    if _is_inflection(name, said) or _is_typo(name, said) or is_part:
        return WEIGHTS.inflected
    return WEIGHTS.synonym if _groups(name) & _groups(said) else 0.0
